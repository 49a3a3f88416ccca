analytics_dep = dependency('gstreamer-analytics-1.0', version: '>= 1.24',
  required: get_option('analytics'), include_type: 'system')

# What the shared library and the elements both do with a frame.
frame_needs = [gst_deps, analytics_dep, core_dep, integrity_dep]
frames_lib = static_library('nnpipe-frames',
  'analytics_meta.cpp',
  'attachment.cpp',
  'bin_elements.cpp',
  'decoder_census.cpp',
  'frame_converter.cpp',
  'metas.cpp',
  'region_metas.cpp',
  'scalers.cpp',
  'segment_repair.cpp',
  'source_audit.cpp',
  'stream_position.cpp',
  'video_frame.cpp',
  cpp_args: analytics_dep.found() ? '-DNNPIPE_HAVE_ANALYTICS' : [],
  dependencies: frame_needs,
)
frames_dep = declare_dependency(link_with: frames_lib, include_directories: '.', dependencies: frame_needs)

subdir('api')

element_needs = [frames_dep, nnpipe_dep, stream_dep, zones_dep, privacy_dep, draw_dep, publish_dep]
cores_lib = static_library('nnpipe-cores',
  'background_task.cpp',
  'element_core.cpp',
  'frame_queue.cpp',
  'infer_core.cpp',
  'liveness.cpp',
  'meter.cpp',
  'model_keeper.cpp',
  'output_caps.cpp',
  'postproc_core.cpp',
  'preproc_core.cpp',
  'properties.cpp',
  'publisher.cpp',
  'queries.cpp',
  'results_reader.cpp',
  'shared_results.cpp',
  'source_file_check.cpp',
  dependencies: element_needs,
)
elements_lib = static_library('nnpipe-elements',
  'elements.cpp',
  'nninfer.cpp',
  'nnpostproc.cpp',
  'nnpreproc.cpp',
  link_with: cores_lib,
  dependencies: element_needs,
  override_options: cold_options + apart,
)
plugin_core_dep = declare_dependency(
  link_with: elements_lib,
  include_directories: '.',
  dependencies: element_needs,
)

plugin_symbols = meson.current_source_dir() / 'plugin.map'
plugin = shared_module('gstnnpipe', 'plugin.cpp',
  cpp_args: '-DNNPIPE_PLUGIN_DIR="@0@"'.format(plugin_install_dir),
  dependencies: plugin_core_dep,
  link_args: '-Wl,--version-script=' + plugin_symbols,
  link_depends: plugin_symbols,
  install: true,
  install_dir: plugin_install_dir,
  install_rpath: '$ORIGIN/..',
)

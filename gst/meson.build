element_needs = [gst_deps, stream_dep, draw_dep, publish_dep]
cores_lib = static_library('nnpipe-cores',
  'background_task.cpp',
  'element_core.cpp',
  'frame_converter.cpp',
  'frame_queue.cpp',
  'infer_core.cpp',
  'metas.cpp',
  'meter.cpp',
  'model_keeper.cpp',
  'output_caps.cpp',
  'postproc_core.cpp',
  'preproc_core.cpp',
  'properties.cpp',
  'publisher.cpp',
  'queries.cpp',
  'video_frame.cpp',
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
)

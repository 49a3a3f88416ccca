plugin_core = static_library('nnpipe-elements',
  'element_core.cpp',
  'elements.cpp',
  'frame_converter.cpp',
  'infer_core.cpp',
  'inference_queue.cpp',
  'metas.cpp',
  'meter.cpp',
  'nninfer.cpp',
  'nnpostproc.cpp',
  'nnpreproc.cpp',
  'output_caps.cpp',
  'postproc_core.cpp',
  'properties.cpp',
  'publisher.cpp',
  'queries.cpp',
  'video_frame.cpp',
  dependencies: [gst_deps, model_dep, draw_dep, publish_dep],
)
plugin_core_dep = declare_dependency(
  link_with: plugin_core,
  include_directories: '.',
  dependencies: [gst_deps, model_dep, draw_dep, publish_dep],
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

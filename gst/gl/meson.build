gl_dep = dependency('gstreamer-gl-1.0', version: '>= 1.22', required: get_option('gl'),
  include_type: 'system')
if not gl_dep.found()
  subdir_done()
endif

# A module, so that the plugin needs no GL library.
gl_symbols = meson.current_source_dir() / 'module.map'
gl_module = shared_module('nnpipe-gl', 'gl_preprocessor.cpp', 'tensor_shader.cpp',
  '../common/memory_caps.cpp', '../common/video_frame.cpp',
  dependencies: [root_dep, gst_deps, preproc_dep, gl_dep],
  link_args: '-Wl,--version-script=' + gl_symbols,
  link_depends: gl_symbols,
  override_options: cold_options,
  install: true,
  install_dir: gl_install_dir,
)

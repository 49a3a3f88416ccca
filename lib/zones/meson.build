zones_dep = declare_dependency()
if get_option('zones').allowed()
  zones_lib = static_library('nnpipe-zones',
    'counter.cpp',
    'plane_figures.cpp',
    'veil.cpp',
    dependencies: core_dep,
    override_options: cold_options,
  )
  zones_dep = declare_dependency(
    link_with: zones_lib,
    compile_args: '-DNNPIPE_HAVE_ZONES',
    dependencies: core_dep,
  )
endif

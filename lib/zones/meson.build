zones_lib = static_library('nnpipe-zones',
  'counter.cpp',
  'plane_figures.cpp',
  'zone_analytics.cpp',
  dependencies: core_dep,
  override_options: cold_options,
)
zones_dep = declare_dependency(link_with: zones_lib, dependencies: core_dep)

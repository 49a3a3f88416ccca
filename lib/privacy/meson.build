privacy_lib = static_library('nnpipe-privacy',
  'veil.cpp',
  dependencies: core_dep,
)
privacy_dep = declare_dependency(link_with: privacy_lib, dependencies: core_dep)

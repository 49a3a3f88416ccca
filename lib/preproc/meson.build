preproc_needs = [core_dep, hwy_dep]
preproc_lib = static_library('nnpipe-preproc',
  'kernels.cpp',
  'motion_gate.cpp',
  'preprocessor.cpp',
  'tap_table.cpp',
  dependencies: preproc_needs,
)
preproc_dep = declare_dependency(link_with: preproc_lib, dependencies: preproc_needs)

preproc_needs = [core_dep, hwy_dep, opencv_dep]
kernels_lib = static_library('nnpipe-preproc-kernels', 'filter_kernels.cpp', 'kernels.cpp',
  dependencies: preproc_needs,
  # Highway includes each file of kernels again for each instruction set.
  override_options: no_unity,
)
preproc_lib = static_library('nnpipe-preproc',
  'filter_scaler.cpp',
  'filter_table.cpp',
  'motion_gate.cpp',
  'preprocessor.cpp',
  'scale_plan.cpp',
  'tap_table.cpp',
  'turning_writer.cpp',
  'warp.cpp',
  'wide_samples.cpp',
  link_with: kernels_lib,
  dependencies: preproc_needs,
)
preproc_dep = declare_dependency(link_with: preproc_lib, dependencies: preproc_needs)

check_lib = static_library('nnpipe-check',
  'agreement.cpp',
  'coco_map.cpp',
  'input_comparison.cpp',
  'npy_file.cpp',
  'output_comparison.cpp',
  'picture.cpp',
  'ranking.cpp',
  'result_comparison.cpp',
  'trial.cpp',
  dependencies: model_dep,
  override_options: cold_options,
)
check_dep = declare_dependency(link_with: check_lib, dependencies: model_dep)

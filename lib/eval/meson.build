eval_needs = [model_dep]
eval_lib = static_library('nnpipe-eval',
  'agreement.cpp',
  'coco_map.cpp',
  'input_comparison.cpp',
  'npy_file.cpp',
  'offline_runner.cpp',
  'output_comparison.cpp',
  'preprocessing_search.cpp',
  'ranking.cpp',
  'result_comparison.cpp',
  'timing.cpp',
  dependencies: eval_needs,
  override_options: cold_options,
)
eval_dep = declare_dependency(link_with: eval_lib, dependencies: eval_needs)

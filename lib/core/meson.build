core_needs = [base_dep]
core_lib = static_library('nnpipe-core',
  'class_filter.cpp',
  'class_limits.cpp',
  'columns.cpp',
  'events.cpp',
  'geometry.cpp',
  'image.cpp',
  'label_format.cpp',
  'orientation.cpp',
  'picture.cpp',
  'results.cpp',
  'skeleton.cpp',
  'tensor.cpp',
  'tensor_memory.cpp',
  'user_code.cpp',
  dependencies: core_needs,
)
core_dep = declare_dependency(link_with: core_lib, dependencies: core_needs)

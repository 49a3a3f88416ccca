privacy_lib = static_library('nnpipe-privacy',
  'blur.cpp',
  'blur_check.cpp',
  'box_memory.cpp',
  'privacy_mask.cpp',
  'reference_frame.cpp',
  dependencies: draw_dep,
)
privacy_dep = declare_dependency(link_with: privacy_lib, dependencies: draw_dep)

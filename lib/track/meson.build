track_lib = static_library('nnpipe-track',
  'assignment.cpp',
  'class_votes.cpp',
  'imm_filter.cpp',
  'measurement_noise.cpp',
  'track.cpp',
  'tracker.cpp',
  dependencies: core_dep,
)
track_dep = declare_dependency(link_with: track_lib, dependencies: core_dep)

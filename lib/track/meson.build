track_lib = static_library('nnpipe-track',
  'appearance.cpp',
  'appearance_sampler.cpp',
  'assignment.cpp',
  'class_votes.cpp',
  'identity_tracker.cpp',
  'imm_filter.cpp',
  'measurement_noise.cpp',
  'overlaps.cpp',
  'track.cpp',
  'tracker.cpp',
  dependencies: core_dep,
)
track_dep = declare_dependency(link_with: track_lib, dependencies: core_dep)

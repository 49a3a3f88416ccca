stream_needs = [model_dep, track_dep]
stream_lib = static_library('nnpipe-stream',
  'admission.cpp',
  'assembler.cpp',
  'cascade.cpp',
  'engine.cpp',
  'feeder.cpp',
  'intake.cpp',
  'kept_tensors.cpp',
  'region_picker.cpp',
  'scene.cpp',
  'shared_engines.cpp',
  'stream_clock.cpp',
  'tiles.cpp',
  'trails.cpp',
  dependencies: stream_needs,
  override_options: cold_options,
)
stream_dep = declare_dependency(link_with: stream_lib, dependencies: stream_needs)

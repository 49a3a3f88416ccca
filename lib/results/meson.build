results_needs = [schedule_dep, track_dep]
results_lib = static_library('nnpipe-results',
  'feed_tracker.cpp',
  'frame_decoder.cpp',
  'frame_result_cache.cpp',
  'given_feed.cpp',
  'inference_record.cpp',
  'input_builder.cpp',
  'kept_tensors.cpp',
  'region_picker.cpp',
  'region_result_cache.cpp',
  'result_builder.cpp',
  'tiles.cpp',
  'trails.cpp',
  dependencies: results_needs,
  override_options: cold_options,
)
results_dep = declare_dependency(link_with: results_lib, dependencies: results_needs)

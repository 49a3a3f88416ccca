results_needs = [schedule_dep, track_dep, pictures_dep]
# It stands apart so that the shared library can have it without the decoders and their libraries.
kept_tensors_lib = static_library('nnpipe-kept-tensors', 'kept_tensors.cpp',
  dependencies: results_needs,
  override_options: cold_options,
)
results_lib = static_library('nnpipe-results',
  'configured_model.cpp',
  'feed_tracker.cpp',
  'frame_decoder.cpp',
  'frame_result_cache.cpp',
  'gallery.cpp',
  'given_feed.cpp',
  'inference_record.cpp',
  'input_builder.cpp',
  'region_alignment.cpp',
  'region_picker.cpp',
  'region_result_cache.cpp',
  'result_builder.cpp',
  'text_votes.cpp',
  'tiles.cpp',
  'trails.cpp',
  link_with: kept_tensors_lib,
  dependencies: results_needs,
  override_options: cold_options,
)
results_dep = declare_dependency(link_with: results_lib, dependencies: results_needs)

schedule_needs = [model_dep]
schedule_lib = static_library('nnpipe-schedule',
  'admission.cpp',
  'inference_scheduler.cpp',
  'latency_estimator.cpp',
  'model_slot.cpp',
  'outage_counter.cpp',
  'scheduling_policy.cpp',
  'shared_schedulers.cpp',
  'stream_clock.cpp',
  'timing_stats.cpp',
  dependencies: schedule_needs,
  override_options: cold_options,
)
schedule_dep = declare_dependency(link_with: schedule_lib, dependencies: schedule_needs)

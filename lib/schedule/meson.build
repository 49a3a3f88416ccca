schedule_needs = [model_dep]
schedule_lib = static_library('nnpipe-schedule',
  'admission.cpp',
  'inference_scheduler.cpp',
  'model_slot.cpp',
  'outage_counter.cpp',
  'shared_schedulers.cpp',
  'stream_clock.cpp',
  dependencies: schedule_needs,
  override_options: cold_options,
)
schedule_dep = declare_dependency(link_with: schedule_lib, dependencies: schedule_needs)

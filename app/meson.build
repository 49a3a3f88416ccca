# From a config to a plan. It has no GStreamer in it.
plan_needs = [root_dep, config_dep]
plan_lib = static_library('nnpipe-plan',
  'config/config_file.cpp',
  'config/diagnostics.cpp',
  'config/entries.cpp',
  'config/flows.cpp',
  'config/key_reader.cpp',
  'config/overrides.cpp',
  'config/paths.cpp',
  'config/picture_set.cpp',
  'config/secrets.cpp',
  'config/shard.cpp',
  'plan/counts_files.cpp',
  'plan/descriptors.cpp',
  'plan/element_list.cpp',
  'plan/encoder_choice.cpp',
  'plan/launch_line.cpp',
  'plan/live_settings.cpp',
  'plan/model_elements.cpp',
  'plan/plan.cpp',
  'plan/signature.cpp',
  'plan/sink_elements.cpp',
  'plan/sound_elements.cpp',
  'plan/source_elements.cpp',
  'plan/source_use.cpp',
  dependencies: plan_needs,
  override_options: setup_options,
)
plan_dep = declare_dependency(link_with: plan_lib, dependencies: plan_needs)

app_dep = disabler()
app_needs = [plan_dep, plugin_core_dep, json_dep]
if get_option('tools').require(reads_pictures, error_message: 'it needs -Dpictures').disabled()
  subdir_done()
endif
foreach name : ['gstreamer-app-1.0', 'libcurl', 'libdrm']
  found = dependency(name, required: get_option('tools'), include_type: 'system')
  if not found.found()
    subdir_done()
  endif
  app_needs += found
endforeach

subdir('web')

app_lib = static_library('nnpipe-app',
  'events/chat_client.cpp',
  'events/clip_recorder.cpp',
  'events/event_asker.cpp',
  'events/event_folder.cpp',
  'events/event_recorder.cpp',
  'events/snapshot_renderer.cpp',
  'original/main_stream.cpp',
  'original/original_recorder.cpp',
  'original/packet_file.cpp',
  'original/packet_tap.cpp',
  'runtime/any_picture.cpp',
  'runtime/application.cpp',
  'runtime/backlogs.cpp',
  'runtime/context.cpp',
  'runtime/debug_dump.cpp',
  'runtime/decode_limiter.cpp',
  'runtime/delay_gate.cpp',
  'runtime/delay_limit.cpp',
  'runtime/element_maker.cpp',
  'runtime/flow_graph.cpp',
  'runtime/flow_graph_recovery.cpp',
  'runtime/frame.cpp',
  'runtime/frame_fan_out.cpp',
  'runtime/frame_src.cpp',
  'runtime/inference_pipeline.cpp',
  'runtime/input_frames.cpp',
  'runtime/input_pipeline.cpp',
  'runtime/job_pause.cpp',
  'runtime/main_loop.cpp',
  'runtime/mosaic_compositor.cpp',
  'runtime/output_files.cpp',
  'runtime/output_mosaic.cpp',
  'runtime/output_pipeline.cpp',
  'runtime/picture_reader.cpp',
  'runtime/picture_writer.cpp',
  'runtime/pipeline.cpp',
  'runtime/recording.cpp',
  'runtime/render_pipeline.cpp',
  'runtime/reorder_watch.cpp',
  'runtime/shutdown.cpp',
  'runtime/signals.cpp',
  'runtime/sound_branch.cpp',
  'runtime/source_setup.cpp',
  'runtime/timeline.cpp',
  'status/console.cpp',
  'status/json_output.cpp',
  'status/output_queue.cpp',
  'status/preview_tap.cpp',
  'status/stats_collector.cpp',
  'status/stats_report.cpp',
  'status/system_load.cpp',
  'validation/devices.cpp',
  'validation/host_capabilities.cpp',
  'validation/loaded_config.cpp',
  'validation/model_preload.cpp',
  'validation/on_demand.cpp',
  'validation/original_video.cpp',
  'validation/preflight.cpp',
  'validation/source_check.cpp',
  'validation/stream_check.cpp',
  'validation/trial_run.cpp',
  web_sources,
  dependencies: app_needs,
  override_options: setup_options,
)
app_dep = declare_dependency(link_with: app_lib, dependencies: app_needs)

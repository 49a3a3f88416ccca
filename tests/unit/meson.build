# Each links only its own folder of lib/, so an include across folders fails here.
units = {
  'app': app_dep,
  'app_timing': app_dep,
  'blend': draw_dep,
  'boundaries': config_dep,
  'config': config_dep,
  'counts': zones_dep,
  'decode': decode_dep,
  'draw': draw_dep,
  'graph': graph_dep,
  'line_writer': publish_dep,
  'integrity': integrity_dep,
  'outbox': publish_dep,
  'preproc': preproc_dep,
  'privacy': privacy_dep,
  'publish': publish_dep,
  'scan': decode_dep,
  'stream': stream_dep,
  'track': track_dep,
  'url': app_dep,
  'zones': zones_dep,
}
foreach name, tested : units
  test(name, executable(name + '_test', name + '_test.cpp',
    dependencies: [test_dep, tested],
    override_options: name == 'preproc' ? ['optimization=1'] : test_options,
  ), timeout: 300)
endforeach

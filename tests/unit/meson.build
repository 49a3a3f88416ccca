# Each links only its own folder of lib/, so an include across folders fails here.
foreach name, tested : {
  'app': app_dep,
  'blend': draw_dep,
  'config': config_dep,
  'decode': decode_dep,
  'draw': draw_dep,
  'graph': graph_dep,
  'preproc': preproc_dep,
  'publish': publish_dep,
  'scan': decode_dep,
  'stream': stream_dep,
  'track': track_dep,
}
  test(name, executable(name + '_test', name + '_test.cpp',
    dependencies: [test_dep, tested],
    override_options: name == 'preproc' ? ['optimization=1'] : test_options,
  ), timeout: 300)
endforeach

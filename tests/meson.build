subdir('benchmarks')

gtest_dep = dependency('gtest', main: true, required: get_option('tests'), include_type: 'system')
gmock_dep = dependency('gmock', required: get_option('tests'), include_type: 'system')
if not (gtest_dep.found() and gmock_dep.found())
  subdir_done()
endif

test_dep = declare_dependency(dependencies: [gtest_dep, gmock_dep], include_directories: '.')
# Optimising the tests themselves would double the time that a build takes.
test_options = ['optimization=0']

app_test_dep = declare_dependency(sources: files('app/installation.cpp'), dependencies: app_dep)

# Each links only the library that it tests.
units = {
  'app/app': app_test_dep,
  'app/app_timing': app_test_dep,
  'app/plan': plan_dep,
  'app/runtime': app_test_dep,
  'app/url': plan_dep,
  'backends/tensor_layout': runtime_dep,
  'decoding/decode': decode_dep,
  'decoding/scan': decode_dep,
  'drawing/blend': draw_dep,
  'drawing/draw': draw_dep,
  'drawing/layout': draw_dep,
  'integrity/integrity': integrity_dep,
  'models/config': config_dep,
  'models/graph': graph_dep,
  'models/recognition': model_dep,
  'preprocessing/preproc': preproc_dep,
  'privacy/privacy': privacy_dep,
  'publishing/line_writer': publish_dep,
  'publishing/outbox': publish_dep,
  'publishing/publish': publish_dep,
  'scheduling/inference_scheduler': schedule_dep,
  'scheduling/latency_estimator': schedule_dep,
  'scheduling/scheduling_policy': schedule_dep,
  'scheduling/stream': results_dep,
  'tracking/box_index': track_dep,
  'tracking/feed': results_dep,
  'tracking/identity': track_dep,
  'tracking/track': track_dep,
  'zones/counts': zones_dep,
  'zones/counts_file': zones_dep,
  'zones/rules': zones_dep,
  'zones/zone_specs': config_dep,
  'zones/zones': zones_dep,
}
unit_tests = []
foreach path, tested : units
  name = fs.name(path)
  program = executable(name + '_test', path + '_test.cpp',
    dependencies: [test_dep, tested],
    override_options: name == 'preproc' ? ['optimization=1'] : test_options,
  )
  test(name, program, suite: 'units', timeout: 300)
  if not is_disabler(program)
    unit_tests += program
  endif
endforeach
if gl_dep.found()
  test('gl', executable('gl_test', 'preprocessing/gl_test.cpp',
    cpp_args: '-DGL_MODULE_FILE="@0@"'.format(gl_module.full_path()),
    dependencies: [test_dep, frames_dep, nnpipe_dep, preproc_dep],
    override_options: ['optimization=1'],
  ), depends: gl_module, timeout: 300)
endif
alias_target('units', unit_tests)

shared_module('gstboardelements', 'app/board_elements.cpp',
  dependencies: gst_deps,
  override_options: test_options,
)

subdir('backends')
subdir('elements')
subdir('isolation')
subdir('fuzz')

# Only so that the compiler and the linter see them. A test builds them against an install.
static_library('nnpipe-examples', '../pipelines/embed/read-results.c', '../pipelines/embed/own-regions.cpp',
  '../pipelines/own-code/rows.c',
  dependencies: nnpipe_dep,
  override_options: test_options + no_unity,
)

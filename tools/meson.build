cli_dep = dependency('CLI11', required: get_option('tools'), include_type: 'system')
if not cli_dep.found()
  subdir_done()
endif
tool_deps = [app_dep, cli_dep, flatbuffers_dep, minizip_dep]

running_lib = static_library('nnpipe-running-commands',
  'models.cpp',
  'run.cpp',
  'support/command.cpp',
  'support/download.cpp',
  'support/installation.cpp',
  'support/progress.cpp',
  'support/wheel.cpp',
  cpp_args: '-DNNPIPE_BIN_DIR="@0@"'.format(get_option('bindir')),
  dependencies: tool_deps,
  override_options: setup_options,
)

executable('nnpipe-demo', 'demo_main.cpp',
  link_with: running_lib,
  dependencies: tool_deps,
  override_options: setup_options + no_unity,
)

executable('nnpipe',
  'bench.cpp',
  'check.cpp',
  'doctor.cpp',
  'eval.cpp',
  'init.cpp',
  'inspect.cpp',
  'main.cpp',
  'predict.cpp',
  'verify.cpp',
  'datasets/coco_dataset.cpp',
  'datasets/dataset.cpp',
  'datasets/folder_datasets.cpp',
  'predict/config_text.cpp',
  'predict/findings.cpp',
  'predict/jobs.cpp',
  'self_test/kernel_checks.cpp',
  'self_test/report.cpp',
  'self_test/runtime_checks.cpp',
  'self_test/tiny_models.cpp',
  'self_test/video_checks.cpp',
  'support/description_editor.cpp',
  'support/description_writer.cpp',
  'support/picture_pipeline.cpp',
  'support/reference.cpp',
  link_with: running_lib,
  dependencies: [tool_deps, eval_dep],
  override_options: setup_options,
  install: true,
  install_rpath: '$ORIGIN' / from_bindir_to_prefix / get_option('libdir'),
)

cli_dep = dependency('CLI11', required: get_option('tools'), include_type: 'system')
if not cli_dep.found()
  subdir_done()
endif
tool_deps = [app_dep, cli_dep, flatbuffers_dep, minizip_dep]

fetch_deps = [root_dep, config_dep, gst_deps, minizip_dep, dependency('libcurl', include_type: 'system')]
fetch_lib = static_library('nnpipe-zoo-fetch',
  'support/download.cpp',
  'support/installation.cpp',
  'support/progress.cpp',
  'support/wheel.cpp',
  'support/zoo_fetch.cpp',
  cpp_args: '-DNNPIPE_BIN_DIR="@0@"'.format(get_option('bindir')),
  dependencies: fetch_deps,
  override_options: setup_options,
)

executable('nnpipe-fetch', 'fetch_main.cpp',
  link_with: fetch_lib,
  dependencies: fetch_deps,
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
  'models.cpp',
  'predict.cpp',
  'run.cpp',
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
  'support/command.cpp',
  'support/description_editor.cpp',
  'support/description_writer.cpp',
  'support/picture_pipeline.cpp',
  'support/reference.cpp',
  link_with: fetch_lib,
  dependencies: [tool_deps, eval_dep],
  override_options: setup_options,
  install: true,
  install_rpath: '$ORIGIN' / from_bindir_to_prefix / get_option('libdir'),
)

tool_deps = [app_dep, check_dep, plugin_core_dep, json_dep]
foreach name : ['CLI11', 'gstreamer-app-1.0', 'libcurl', 'libdrm', 'libexif', 'libturbojpeg', 'spng']
  found = dependency(name, required: get_option('tools'), include_type: 'system')
  if not found.found()
    subdir_done()
  endif
  tool_deps += found
endforeach

executable('nnpipe',
  'app/application.cpp',
  'app/console.cpp',
  'app/context.cpp',
  'app/debug_dump.cpp',
  'app/element_maker.cpp',
  'app/machine.cpp',
  'app/picture_reader.cpp',
  'app/pipeline.cpp',
  'app/preflight.cpp',
  'app/reporter.cpp',
  'app/screen.cpp',
  'app/signals.cpp',
  'app/sink.cpp',
  'app/source.cpp',
  'app/stage.cpp',
  'bench.cpp',
  'check.cpp',
  'coco_dataset.cpp',
  'command.cpp',
  'dataset.cpp',
  'description_editor.cpp',
  'description_writer.cpp',
  'devices.cpp',
  'doctor.cpp',
  'download.cpp',
  'eval.cpp',
  'folder_datasets.cpp',
  'init.cpp',
  'inspect.cpp',
  'main.cpp',
  'models.cpp',
  'picture_file.cpp',
  'picture_pipeline.cpp',
  'progress.cpp',
  'reference.cpp',
  'run.cpp',
  'verify.cpp',
  cpp_args: '-DNNPIPE_BIN_DIR="@0@"'.format(get_option('bindir')),
  dependencies: tool_deps,
  override_options: cold_options,
  install: true,
  install_rpath: '$ORIGIN' / from_bindir_to_prefix / get_option('libdir'),
)

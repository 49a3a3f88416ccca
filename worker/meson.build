worker = executable('nnpipe-worker', 'main.cpp', 'server.cpp',
  dependencies: runtime_dep,
  override_options: cold_options,
  install: true,
  install_dir: worker_install_dir,
)

core_needs = [
  declare_dependency(include_directories: lib_includes), fmt_dep, glib_dep, threads_dep, dl_dep,
]
core_lib = static_library('nnpipe-core',
  'broker_address.cpp',
  'class_filter.cpp',
  'columns.cpp',
  'events.cpp',
  'files.cpp',
  'geometry.cpp',
  'image.cpp',
  'installation.cpp',
  'machine.cpp',
  'results.cpp',
  'skeleton.cpp',
  'storage.cpp',
  'tensor.cpp',
  'text.cpp',
  'url.cpp',
  cpp_args: [
    '-DNNPIPE_BACKEND_DIR="@0@"'.format(backend_install_dir),
    '-DNNPIPE_PUBLISHER_DIR="@0@"'.format(publisher_install_dir),
    '-DNNPIPE_WORKER_DIR="@0@"'.format(worker_install_dir),
    '-DNNPIPE_ZOO_DIR="@0@"'.format(zoo_install_dir),
  ],
  dependencies: core_needs,
)
core_dep = declare_dependency(link_with: core_lib, dependencies: core_needs)

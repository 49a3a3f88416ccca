base_needs = [
  declare_dependency(include_directories: lib_includes), fmt_dep, glib_dep, threads_dep, dl_dep,
]
base_lib = static_library('nnpipe-base',
  'broker_address.cpp',
  'exif.cpp',
  'files.cpp',
  'installation.cpp',
  'resources.cpp',
  'text.cpp',
  'url.cpp',
  cpp_args: [
    '-DNNPIPE_BACKEND_DIR="@0@"'.format(backend_install_dir),
    '-DNNPIPE_GL_DIR="@0@"'.format(gl_install_dir),
    '-DNNPIPE_PUBLISHER_DIR="@0@"'.format(publisher_install_dir),
    '-DNNPIPE_USER_CODE_DIR="@0@"'.format(user_code_install_dir),
    '-DNNPIPE_WORKER_DIR="@0@"'.format(worker_install_dir),
    '-DNNPIPE_ZOO_DIR="@0@"'.format(zoo_install_dir),
  ],
  dependencies: base_needs,
  override_options: cold_options,
)
base_dep = declare_dependency(link_with: base_lib, dependencies: base_needs)

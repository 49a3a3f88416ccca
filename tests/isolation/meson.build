faulty_backend = shared_module('nnpipe-backend-faulty', 'faulty_backend.cpp',
  dependencies: backend_dep,
  override_options: test_options,
)

if gst_check_dep.found()
  test('isolation', executable('host_test', 'host_test.cpp', '../elements/manners.cpp',
    cpp_args: [
      '-DPLUGIN_FILE="@0@"'.format(plugin.full_path()),
      '-DBACKEND_FOLDER="@0@"'.format(meson.current_build_dir()),
    ],
    dependencies: [test_dep, gst_deps, gst_check_dep, core_dep],
    include_directories: '../..',
    override_options: test_options,
  ), depends: [plugin, worker, faulty_backend], timeout: 300)
endif

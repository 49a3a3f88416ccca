gst_check_dep = dependency('gstreamer-check-1.0', required: get_option('tests'), include_type: 'system')
if not gst_check_dep.found()
  subdir_done()
endif

# The tests link it too, to hold its gate.
finder_backend = shared_library('nnpipe-backend-finder', 'finder_backend.cpp',
  dependencies: backend_dep,
)

crowd_backend = shared_module('nnpipe-backend-crowd', 'crowd_backend.cpp',
  dependencies: backend_dep,
)

# For a program that is run under ThreadSanitizer to preload.
shared_module('glib-locks', 'glib_locks.cpp', dependencies: gst_deps)

test('elements', executable('elements_test',
  analytics_dep.found() ? ['analytics_test.cpp'] : [],
  'api_test.cpp',
  'cascade_test.cpp',
  'change_test.cpp',
  'dma_buf_test.cpp',
  'frames_test.cpp',
  'glib_locks.cpp',
  'harness.cpp',
  'lifetime_test.cpp',
  'live_test.cpp',
  'manners.cpp',
  'memory_test.cpp',
  'motion_test.cpp',
  'postproc_log_test.cpp',
  'privacy_test.cpp',
  'sharing_test.cpp',
  'streaming_test.cpp',
  cpp_args: [
    '-DPLUGIN_FILE="@0@"'.format(plugin.full_path()),
    '-DBACKEND_FOLDER="@0@"'.format(meson.current_build_dir()),
  ],
  link_with: finder_backend,
  link_depends: crowd_backend,
  export_dynamic: true,
  dependencies: [test_dep, gst_deps, gst_check_dep, json_dep, core_dep, nnpipe_dep, analytics_dep],
  include_directories: '../..',
  override_options: test_options + no_unity,
), depends: [plugin, worker], timeout: 300)

wanted = get_option('benchmarks')
if wanted.allowed()
  executable('isolation_benchmark', 'isolation_benchmark.cpp',
    dependencies: results_dep,
    override_options: cold_options,
  )
  executable('counting_benchmark', 'counting_benchmark.cpp',
    include_directories: '..',
    dependencies: zones_dep,
    override_options: cold_options,
  )
  executable('crowd_benchmark', 'crowd_benchmark.cpp',
    include_directories: '..',
    dependencies: zones_dep,
    override_options: cold_options,
  )
  executable('tracking_benchmark', 'tracking_benchmark.cpp',
    dependencies: track_dep,
    override_options: cold_options,
  )
endif

gst_app_dep = dependency('gstreamer-app-1.0', required: wanted, include_type: 'system')
if gst_app_dep.found()
  executable('pipeline_benchmark', 'pipeline_benchmark.cpp',
    include_directories: '../..',
    dependencies: [gst_deps, gst_app_dep, core_dep, json_dep],
    override_options: cold_options,
  )
  shared_module('nnpipe-backend-idle', 'idle_backend.cpp', dependencies: backend_dep)
endif

yuv_dep = cpp.find_library('yuv', has_headers: 'libyuv.h', required: wanted)
dnn_dep = cpp.find_library('opencv_dnn', dirs: opencv_dirs, required: wanted)
if yuv_dep.found() and dnn_dep.found()
  benchmark('kernels', executable('kernel_benchmark',
    'decode_cases.cpp', 'draw_cases.cpp', 'peers.cpp', 'preproc_cases.cpp', 'rounds.cpp',
    include_directories: '..',
    dependencies: [preproc_dep, decode_dep, draw_dep, json_dep, opencv_dep, dnn_dep, yuv_dep],
    override_options: cold_options,
  ), timeout: 300)
endif

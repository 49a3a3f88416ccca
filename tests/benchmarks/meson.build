wanted = get_option('benchmarks')
if wanted.allowed()
  executable('isolation_benchmark', 'isolation_benchmark.cpp',
    dependencies: stream_dep,
    override_options: cold_options,
  )
  executable('tracking_benchmark', 'tracking_benchmark.cpp',
    dependencies: track_dep,
    override_options: cold_options,
  )
endif

yuv_dep = cpp.find_library('yuv', has_headers: 'libyuv.h', required: wanted)
dnn_dep = cpp.find_library('opencv_dnn', dirs: opencv_dirs, required: wanted)
if yuv_dep.found() and dnn_dep.found()
  benchmark('preproc', executable('preproc_benchmark', 'preproc_benchmark.cpp', 'peers.cpp',
    include_directories: '..',
    dependencies: [preproc_dep, opencv_dep, dnn_dep, yuv_dep],
  ), timeout: 300)
endif

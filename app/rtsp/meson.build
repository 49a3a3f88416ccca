rtsp_dep = dependency('gstreamer-rtsp-server-1.0', required: get_option('rtsp'), include_type: 'system')
app_needs += rtsp_dep
rtsp_sources = rtsp_dep.found() ? files('rtsp_server.cpp', 'rtsp_stream.cpp') : files('no_rtsp_stream.cpp')

rtsp_dep = dependency('gstreamer-rtsp-server-1.0', required: get_option('rtsp'), include_type: 'system')
app_needs += rtsp_dep
if rtsp_dep.found()
  rtsp_sources = files('rtsp_clients.cpp', 'rtsp_server.cpp', 'rtsp_stream.cpp', 'shared_encoder.cpp')
else
  rtsp_sources = files('no_rtsp_stream.cpp')
endif

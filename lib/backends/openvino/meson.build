backend_modules += {'openvino': {'sources': files(
  'api.cpp',
  'backend.cpp',
  'device.cpp',
  'frozen_graph.cpp',
  'model_file.cpp',
  'ports.cpp',
)}}

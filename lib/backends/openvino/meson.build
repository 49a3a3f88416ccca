backend_modules += {'openvino': {'sources': files(
  'api.cpp',
  'backend.cpp',
  'device.cpp',
  'model_file.cpp',
  'ports.cpp',
  '../common/frozen_graph.cpp',
)}}

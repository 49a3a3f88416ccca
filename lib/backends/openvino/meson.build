backend_modules += {'openvino': {'sources': files(
  'api.cpp',
  'backend.cpp',
  'device.cpp',
  '../common/frozen_graph.cpp',
  'model_file.cpp',
  'ports.cpp',
)}}

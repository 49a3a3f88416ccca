backend_modules += {'onnxruntime': {'sources': files(
  '../common/tidl_artifacts.cpp',
  'api.cpp',
  'backend.cpp',
  'built_in.cpp',
  'loaded_model.cpp',
  'log.cpp',
  'model_nodes.cpp',
  'offload.cpp',
  'plugin.cpp',
  'provider.cpp',
  'provider_defaults.cpp',
  'tidl.cpp',
)}}

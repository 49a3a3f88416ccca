backend_modules += {'onnxruntime': {'sources': files(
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
  '../common/tidl_artifacts.cpp',
)}}

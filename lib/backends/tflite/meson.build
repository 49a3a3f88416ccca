backend_modules += {'tflite': {'sources': files(
  '../common/tidl_artifacts.cpp',
  'api.cpp',
  'backend.cpp',
  'delegate_library.cpp',
  'external_delegate.cpp',
  'interpreter.cpp',
  'observer.cpp',
  'transposed_convolution.cpp',
  'vendors.cpp',
)}}

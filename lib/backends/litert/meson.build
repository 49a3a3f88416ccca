backend_modules += {'litert': {'sources': files(
  'accelerator.cpp',
  'api.cpp',
  'backend.cpp',
  'port.cpp',
  'vulkan.cpp',
)}}

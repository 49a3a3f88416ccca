armnn_libraries = [
  cpp.find_library('armnn', required: false),
  cpp.find_library('armnnTfLiteParser', required: false),
]
if (armnn_libraries[0].found() and armnn_libraries[1].found()
    and cpp.has_header('armnnTfLiteParser/ITfLiteParser.hpp'))
  backend_modules += {'armnn': {
    'sources': files('backend.cpp', 'plan.cpp'),
    'dependencies': armnn_libraries,
  }}
endif

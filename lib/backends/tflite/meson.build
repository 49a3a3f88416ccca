backend_modules += {'tflite': {'sources': files('api.cpp', 'backend.cpp')}}

backend_modules += {'onnxruntime': {'sources': files('api.cpp', 'backend.cpp')}}

backend_modules += {'nbg': {'sources': files('api.cpp', 'backend.cpp', 'graph_file.cpp', 'port.cpp')}}

backend_modules += {'dlr': {
  'sources': files('api.cpp', 'backend.cpp', 'bundle.cpp', 'graph.cpp', 'operator_library.cpp'),
  'dependencies': json_dep,
}}

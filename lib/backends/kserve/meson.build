# From 7.87 a timeout need not wait for a name server.
kserve_curl = dependency('libcurl', version: '>= 7.87', required: get_option('kserve'),
  include_type: 'system',
)
if kserve_curl.found()
  backend_modules += {'kserve': {
    'sources': files('access.cpp', 'answer.cpp', 'backend.cpp', 'connection.cpp', 'messages.cpp'),
    'dependencies': [json_dep, kserve_curl],
  }}
endif

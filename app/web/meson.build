web_sources = files('address.cpp')
http_dep = dependency('libmicrohttpd', version: '>= 0.9.71', required: get_option('http'), include_type: 'system')
if http_dep.found()
  app_needs += http_dep
  web_sources += files(
    'access.cpp', 'connection_list.cpp', 'metrics.cpp', 'server.cpp', 'status_json.cpp', 'viewer.cpp',
  )
  web_sources += configure_file(input: 'assets.h.in', output: 'assets.h', configuration: {
    'PAGE': fs.read('page.html'),
    'SCRIPT': fs.read('page.js'),
    'STYLE': fs.read('page.css'),
  })
else
  web_sources += files('no_server.cpp')
endif

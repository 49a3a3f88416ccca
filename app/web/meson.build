web_sources = files('address.cpp')
http_dep = dependency('libmicrohttpd', version: '>= 0.9.71', required: get_option('http'), include_type: 'system')
if not http_dep.found()
  web_sources += files('no_server.cpp')
  subdir_done()
endif

app_needs += http_dep
web_sources += files(
  'access.cpp', 'answer.cpp', 'api.cpp', 'connection_list.cpp', 'metrics.cpp', 'server.cpp',
  'status_json.cpp', 'viewer.cpp',
)
assets = []
foreach file : [
  'openapi.json', 'page/index.html', 'page/page.css', 'page/page.js', 'page/cameras.js',
  'page/cards.js', 'page/chart.js', 'page/common.js', 'page/editor.js', 'page/events.js',
]
  assets += 'Asset("' + fs.name(file) + '", R"asset(' + fs.read(file) + ')asset")'
endforeach
web_sources += configure_file(input: 'assets.h.in', output: 'assets.h', configuration: {
  'ASSETS': ',\n'.join(assets),
})

# Each is a module, so that the plugin does not depend on its library, or on TLS.
publisher_symbols = meson.current_source_dir() / 'publisher.map'
foreach name, library : {
  'kafka': ['rdkafka', '>= 1.8'], 'mqtt': ['libmosquitto', '>= 2.0'], 'webhook': ['libcurl', '>= 7.87'],
}
  client_dep = dependency(library[0], version: library[1], required: get_option(name), include_type: 'system')
  if client_dep.found()
    shared_module('nnpipe-publisher-' + name, name + '.cpp',
      dependencies: [core_dep, client_dep],
      link_args: '-Wl,--version-script=' + publisher_symbols,
      link_depends: publisher_symbols,
      override_options: cold_options,
      install: true,
      install_dir: publisher_install_dir,
    )
  endif
endforeach

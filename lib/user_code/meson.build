if get_option('user_code').disabled()
  subdir_done()
endif

# A module, so that it costs nothing unless a script or a decoder of the user's is named.
user_code_symbols = meson.current_source_dir() / 'module.map'
shared_module('nnpipe-user-code',
  'code_process.cpp',
  'module.cpp',
  'reply_reader.cpp',
  'request_writer.cpp',
  dependencies: [runtime_dep, json_dep],
  link_args: '-Wl,--version-script=' + user_code_symbols,
  link_depends: user_code_symbols,
  override_options: cold_options,
  install: true,
  install_dir: user_code_install_dir,
)

executable('nnpipe-decoder-host', 'decoder_host.cpp',
  dependencies: [base_dep, json_dep],
  override_options: cold_options,
  install: true,
  install_dir: user_code_install_dir,
)

subdir('nnpipe')

# Each links only its own folder of lib/, so an include across folders fails here.
foreach name, tested : {
  'config': config_dep,
  'decode': decode_dep,
  'draw': draw_dep,
  'graph': graph_dep,
  'preproc': preproc_dep,
  'publish': publish_dep,
}
  test(name, executable(name + '_test', name + '_test.cpp',
    dependencies: [test_dep, tested],
    override_options: name == 'preproc' ? ['optimization=1'] : test_options,
  ), timeout: 300)
endforeach

# Comparing types drops the makers' attributes, which is harmless.
vendor_args = ['-Wno-attributes', '-Wno-ignored-attributes']
foreach folder : get_option('vendor_headers')
  vendor_args += '-isystem' + folder
endforeach
test('vendor-api', executable('vendor_api_test', 'vendor_api_test.cpp',
  cpp_args: vendor_args,
  include_directories: lib_includes,
  dependencies: test_dep,
  override_options: test_options,
))

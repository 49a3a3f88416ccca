api_tests += files('api_test.cpp')

# The set-up keeps the library beside the folder of headers.
foreach folder : get_option('vendor_headers')
  if fs.exists(folder / '..' / 'lib' / 'libopenvino_c.so')
    shared_module('openvino-accelerator', 'accelerator.cpp',
      cpp_args: [vendor_args, '-fvisibility=default'],
      dependencies: [dl_dep, cpp.find_library('openvino_c', dirs: folder / '..' / 'lib')],
      override_options: test_options,
    )
    break
  endif
endforeach

api_tests += files('api_test.cpp')

ort_stand_in = static_library('ort-stand-in-common', 'stand_in.cpp', override_options: test_options)
shared_module('ort-stand-in', link_whole: ort_stand_in, dependencies: dl_dep)
foreach sdk : ['80', '82', '90', '120']
  shared_module('ort-tidl-' + sdk, 'tidl_stand_in.cpp',
    cpp_args: '-DTIDL_SDK=' + sdk,
    link_whole: ort_stand_in,
    dependencies: dl_dep,
    override_options: test_options,
  )
endforeach

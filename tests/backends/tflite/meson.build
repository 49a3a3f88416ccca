api_tests += files('api_test.cpp')

executable('cycles', 'cycles.cpp', dependencies: backend_needs, override_options: test_options)

if cpp.has_header('tensorflow/lite/c/common.h', args: vendor_args)
  stand_in_delegate = shared_module('stand_in_delegate', 'stand_in_delegate.cpp',
    cpp_args: vendor_args,
    dependencies: dl_dep,
    override_options: test_options,
  )
  # The tests copy this one to where it does not find its driver.
  stand_in_driver = shared_library('stand_in_driver', 'stand_in_driver.cpp')
  shared_module('dependent_delegate', 'needs_driver.cpp',
    objects: stand_in_delegate.extract_all_objects(recursive: false),
    link_with: stand_in_driver,
    dependencies: dl_dep,
  )
endif

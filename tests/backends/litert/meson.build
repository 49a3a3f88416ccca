api_tests += files('api_test.cpp')

shared_module('other_litert', 'other_release.cpp')

api_tests += files('api_test.cpp')
shared_module('openvx-stand-in', 'stand_in.c')

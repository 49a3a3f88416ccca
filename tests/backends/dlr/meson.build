# Operator libraries for the bundles that the tests write. The real DLR runs them.
shared_module('operators', 'operators.c', name_prefix: '')
shared_module('operators-tidl', 'operators.c', name_prefix: '', c_args: '-DWITH_TIDL_MODULE')

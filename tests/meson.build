subdir('benchmarks')

gtest_dep = dependency('gtest', main: true, required: get_option('tests'), include_type: 'system')
gmock_dep = dependency('gmock', required: get_option('tests'), include_type: 'system')
if not (gtest_dep.found() and gmock_dep.found())
  subdir_done()
endif

test_dep = declare_dependency(dependencies: [gtest_dep, gmock_dep], include_directories: '.')
# Optimising the tests themselves would double the time that a build takes.
test_options = ['optimization=0']

subdir('unit')
subdir('backends')
subdir('elements')
subdir('isolation')
subdir('fuzz')

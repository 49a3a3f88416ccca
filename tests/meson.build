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

# Only so that the compiler and the linter see them. A test builds them against an install.
static_library('nnpipe-examples', '../pipelines/embed/read-results.c', '../pipelines/embed/own-regions.cpp',
  dependencies: nnpipe_dep,
  override_options: test_options + apart,
)

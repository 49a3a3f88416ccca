app_needs = [config_dep]
app_lib = static_library('nnpipe-app',
  'chain.cpp',
  'config_file.cpp',
  'entries.cpp',
  'flows.cpp',
  'key_reader.cpp',
  'launch_line.cpp',
  'model_chain.cpp',
  'paths.cpp',
  'plan.cpp',
  'problems.cpp',
  'secrets.cpp',
  'sink_chain.cpp',
  'source_chain.cpp',
  dependencies: app_needs,
  override_options: cold_options,
)
app_dep = declare_dependency(link_with: app_lib, dependencies: app_needs)

publish_needs = [core_dep, json_dep]
json_lib = static_library('nnpipe-json', 'json.cpp', dependencies: publish_needs)
publish_lib = static_library('nnpipe-publish',
  'backlog.cpp',
  'broker_loader.cpp',
  'broker_publisher.cpp',
  'change_detector.cpp',
  'credentials.cpp',
  'line_file.cpp',
  'line_writer.cpp',
  'outbox.cpp',
  'sender.cpp',
  'spool.cpp',
  link_with: json_lib,
  dependencies: publish_needs,
  override_options: cold_options,
)
publish_dep = declare_dependency(link_with: [publish_lib, json_lib], dependencies: publish_needs)

publish_needs = [core_dep, json_dep]
publish_lib = static_library('nnpipe-publish',
  'backlog.cpp',
  'broker_loader.cpp',
  'broker_publisher.cpp',
  'change_detector.cpp',
  'credentials.cpp',
  'csv.cpp',
  'json.cpp',
  'line_file.cpp',
  'line_writer.cpp',
  'outbox.cpp',
  'repeated_embeddings.cpp',
  'sender.cpp',
  'spool.cpp',
  dependencies: publish_needs,
  override_options: cold_options,
)
publish_dep = declare_dependency(link_with: publish_lib, dependencies: publish_needs)

fuzz_lib = static_library('nnpipe-fuzz', 'targets.cpp',
  '../../app/api/input_edit.cpp',
  '../../lib/backends/hailo/detections.cpp',
  '../../lib/backends/hailo/hef_file.cpp',
  '../../lib/backends/rknn/model_file.cpp',
  '../../lib/user_code/reply_reader.cpp',
  dependencies: [backend_dep, plan_dep, integrity_dep, json_dep, runtime_dep, zones_dep],
  override_options: ['optimization=0'],
)
if not get_option('fuzzers')
  # Only so that every compiler and the linter see it.
  static_library('nnpipe-fuzz-entry', 'entry.cpp', cpp_args: '-DNNPIPE_FUZZ_TARGET=config')
  subdir_done()
endif

fuzzers = []
foreach name : [
  'bundle', 'config', 'container', 'counts', 'description', 'edit', 'exif', 'exporter',
  'jevois', 'labels', 'manifest', 'metadata', 'modelinfo', 'npu', 'reply', 'scales', 'sei',
  'tensors',
]
  fuzzers += executable(name + '_fuzzer', 'entry.cpp',
    cpp_args: '-DNNPIPE_FUZZ_TARGET=' + name,
    link_args: '-fsanitize=fuzzer',
    link_with: fuzz_lib,
  )
endforeach
alias_target('fuzzers', fuzzers)

project('gst-nnpipe', 'c', 'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: [
    'buildtype=release', 'cpp_std=c++20', 'warning_level=2',
    # Most of a file's time goes to the same headers and templates, so a target is compiled as one.
    'unity=on', 'unity_size=64',
  ],
)

fs = import('fs')
cpp = meson.get_compiler('cpp')

plugin_install_dir = get_option('libdir') / 'gstreamer-1.0'
worker_install_dir = get_option('libdir') / 'nnpipe'
backend_install_dir = worker_install_dir / 'backends'
gl_install_dir = worker_install_dir / 'gl'
publisher_install_dir = worker_install_dir / 'publishers'
user_code_install_dir = worker_install_dir / 'user-code'
zoo_install_dir = get_option('datadir') / 'nnpipe' / 'zoo'

# With this, an installed program finds the rest wherever the prefix has moved to.
from_bindir_to_prefix = '.'
foreach _ : get_option('bindir').split('/')
  from_bindir_to_prefix = from_bindir_to_prefix / '..'
endforeach

add_project_arguments(
  '-DNNPIPE_VERSION="@0@"'.format(meson.project_version()),
  cpp.get_supported_arguments(
    '-fvisibility=hidden',
    '-fvisibility-inlines-hidden',
    '-Wshadow',
    # Designated initialisers leave members at their defaults on purpose.
    '-Wno-missing-field-initializers',
    # GCC 12 reports overlaps that do not exist in std::string concatenation.
    '-Wno-restrict',
    # GCC then collects its garbage less often. The largest targets need this much in any case.
    '--param=ggc-min-heapsize=524288',
  ),
  language: 'cpp',
)

# For code that reads files and settings at the start, or only hands frames on.
setup_options = get_option('optimization') in ['2', '3'] ? ['optimization=g'] : []

# For code that does little for each frame. It builds in half the time, and is smaller.
cold_options = get_option('optimization') in ['2', '3'] ? ['optimization=1'] : []

# For code that runs for each frame, and leaves its loops over pixels or values to Highway.
warm_options = get_option('optimization') == '3' ? ['optimization=2'] : []

# For a target whose files use the same names on purpose.
no_unity = ['unity=off']

threads_dep = dependency('threads')
dl_dep = dependency('dl')
glib_dep = dependency('glib-2.0', include_type: 'system')
gst_deps = []
foreach name : ['gstreamer-1.0', 'gstreamer-allocators-1.0', 'gstreamer-base-1.0', 'gstreamer-video-1.0']
  gst_deps += dependency(name, version: '>= 1.22', include_type: 'system')
endforeach
fmt_dep = dependency('fmt', version: '>= 9', include_type: 'system')
flatbuffers_dep = dependency('flatbuffers', version: '>= 2.0.6', include_type: 'system')
flatbuffers_dep = flatbuffers_dep.partial_dependency(compile_args: true, includes: true)
minizip_dep = dependency('minizip', include_type: 'system')
cpp.has_header('protozero/pbf_reader.hpp', required: true)
json_dep = dependency('nlohmann_json', include_type: 'system')
hwy_dep = dependency('libhwy', version: '>= 1.0.3', include_type: 'system')
yaml_dep = dependency('yaml-cpp', version: '>= 0.7', include_type: 'system')
pango_deps = [
  dependency('pangoft2', required: get_option('pango'), include_type: 'system'),
  dependency('fontconfig', required: get_option('pango'), include_type: 'system'),
]

# opencv4.pc names every module, and Debian's per-module packages do not have it. Take only the
# headers' folder from it, and link the two modules that are needed.
opencv_pc = dependency('opencv4', required: false, include_type: 'system')
opencv_dirs = []
if opencv_pc.found()
  opencv_headers = opencv_pc.partial_dependency(compile_args: true, includes: true)
  opencv_dirs += opencv_pc.get_variable('libdir')
else
  opencv_headers = declare_dependency(compile_args: [
    '-isystem' + meson.get_external_property('sys_root', '') + '/usr/include/opencv4',
  ])
endif
opencv_dep = declare_dependency(dependencies: [
  opencv_headers,
  cpp.find_library('opencv_core', dirs: opencv_dirs),
  cpp.find_library('opencv_imgproc', dirs: opencv_dirs),
])

# Headers are named from lib/, and all others from here.
root_dep = declare_dependency(include_directories: '.')

custom_target('checked-includes',
  command: [find_program('scripts/check-includes'), '@OUTPUT@', '@DEPFILE@'],
  output: 'checked-includes',
  depfile: 'checked-includes.d',
  build_by_default: true,
)

subdir('lib')
subdir('worker')
subdir('gst')
subdir('configs')
subdir('app')
subdir('tools')
subdir('packaging')
if not meson.is_subproject()
  subdir('tests')
endif

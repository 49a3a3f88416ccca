api_header = files('../../include/nnpipe/nnpipe.h')
api_symbols = configure_file(input: 'symbols.map.in', output: 'symbols.map',
  configuration: {'VERSION': meson.project_version()},
)

api_lib = shared_library('nnpipe-1.0',
  'array.cpp',
  'category.cpp',
  'detection.cpp',
  'meta_types.cpp',
  'picture.cpp',
  'results.cpp',
  'source_audit.cpp',
  'text.cpp',
  'tree.cpp',
  dependencies: [frames_dep, results_dep, publish_dep],
  # Its types and metas stay registered, so it must not be unloaded.
  link_args: ['-Wl,--version-script=' + meson.current_build_dir() / 'symbols.map', '-Wl,-z,nodelete'],
  link_depends: api_symbols,
  override_options: cold_options,
  soversion: '0',
  version: meson.project_version(),
  install: true,
)
install_headers(api_header, subdir: 'nnpipe-1.0/nnpipe')

gst_core_dep = dependency('gstreamer-1.0')
nnpipe_dep = declare_dependency(
  link_with: api_lib,
  include_directories: '../../include',
  dependencies: gst_deps[0],
  variables: {'pluginsdir': fs.parent(meson.current_build_dir())},
)
meson.override_dependency('nnpipe-1.0', nnpipe_dep)

import('pkgconfig').generate(
  name: 'nnpipe',
  filebase: 'nnpipe-1.0',
  description: 'Reads and writes the results of the gst-nnpipe elements',
  libraries: ['-L${libdir}', '-lnnpipe-1.0'],
  requires: 'gstreamer-1.0',
  subdirs: 'nnpipe-1.0',
  variables: {'pluginsdir': '${libdir}/gstreamer-1.0'},
)
# For scripts/env. The file that Meson makes for a build tree has the installed layout in it.
configure_file(input: 'nnpipe-1.0-uninstalled.pc.in', output: '@BASENAME@', configuration: {
  'VERSION': meson.project_version(),
  'BUILD': meson.project_build_root(),
  'SOURCE': meson.project_source_root(),
})

# The scanner runs a program of its own, which has no sanitizer and is for the build machine.
introspection = get_option('introspection').disable_auto_if(
  meson.is_cross_build() or get_option('b_sanitize') != 'none')
if find_program('g-ir-scanner', required: introspection).found() and dependency(
  'gobject-introspection-1.0', required: introspection).found()
  import('gnome').generate_gir(api_lib,
    sources: api_header,
    namespace: 'Nnpipe',
    nsversion: '1.0',
    header: 'nnpipe/nnpipe.h',
    includes: 'Gst-1.0',
    export_packages: 'nnpipe-1.0',
    dependencies: gst_core_dep,
    extra_args: ['--quiet', '--warn-all'],
    fatal_warnings: get_option('werror'),
    install: true,
  )
endif

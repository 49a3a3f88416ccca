draw_needs = [core_dep, hwy_dep, opencv_dep]
draw_sources = files(
  'blend.cpp',
  'canvas.cpp',
  'caption.cpp',
  'cell_rows.cpp',
  'cpu_renderer.cpp',
  'display_list.cpp',
  'font.cpp',
  'label_placer.cpp',
  'mask_painter.cpp',
  'osd.cpp',
  'overlay_layout.cpp',
  'palette.cpp',
  'plane.cpp',
  'sprite_renderer.cpp',
  'zone_layout.cpp',
)
draw_args = []
if pango_deps[0].found() and pango_deps[1].found()
  draw_needs += pango_deps
  draw_sources += files('system_font.cpp')
  draw_args += '-DNNPIPE_HAVE_PANGO'
endif
draw_lib = static_library('nnpipe-draw', draw_sources, cpp_args: draw_args, dependencies: draw_needs)
draw_dep = declare_dependency(link_with: draw_lib, dependencies: draw_needs)

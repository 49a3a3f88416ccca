pictures_needs = [core_dep]
reads_pictures = true
foreach name : ['libturbojpeg', 'spng']
  found = dependency(name, required: get_option('pictures'), include_type: 'system')
  reads_pictures = reads_pictures and found.found()
  pictures_needs += found
endforeach
pictures_lib = static_library('nnpipe-pictures',
  reads_pictures ? 'picture_file.cpp' : 'no_picture_file.cpp',
  dependencies: pictures_needs,
  override_options: cold_options,
)
pictures_dep = declare_dependency(link_with: pictures_lib, dependencies: pictures_needs)

opencv_dnn = cpp.find_library('opencv_dnn', dirs: opencv_dirs, required: false)
if opencv_dnn.found() and cpp.has_header('opencv2/dnn.hpp', dependencies: opencv_dep)
  backend_modules += {'opencv': {
    'sources': files(
      'backend.cpp',
      'darknet.cpp',
      'model_files.cpp',
      'network.cpp',
      'onnx.cpp',
      'target.cpp',
      'tensorflow.cpp',
      '../common/frozen_graph.cpp',
    ),
    'dependencies': [opencv_dep, opencv_dnn],
  }}
endif

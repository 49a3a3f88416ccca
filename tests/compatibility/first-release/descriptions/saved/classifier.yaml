inference:
  backend: onnxruntime
  delegate: none
  threads: 1

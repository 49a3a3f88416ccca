# A model description for gst-nnpipe. A key that is commented out shows what is in force without it.
# Check the pre-processing against the training code, or with 'nnpipe verify'.
model: depth.onnx
# The model has no class names, so results have ids only. Give a file, a list, or one of coco80,
# coco90, coco91 and voc21:
# labels: labels.txt

preprocess:
  # Width x height of the model's input, such as 640x480; needed only when the model leaves it open.
  # From the input's shape.
  size: 64x32
  # How the frame is fitted to the model's input. From the depth family.
  resize: stretch
  # Channels of the model's input. From the depth family.
  color: rgb
  # Order of the input tensor's dimensions. From the input's shape.
  layout: nchw
  # Subtracted from pixels of 0 to 255: one number, or three in the tensor's channel order. From the
  # depth family.
  mean: 123.675,116.28,103.53
  # Divides after the mean is subtracted, in place of scale: one number or three. From the depth
  # family.
  std: 58.395,57.12,57.375

inference:
  # The runtime, such as onnxruntime, tflite, openvino or opencv. From the first that loads the
  # file.
  # backend: onnxruntime
  # What the runtime hands the graph to: none, a name such as cuda, tidl or vx, a device, or a
  # library's path. From the backend.
  # delegate: none
  # Threads for one inference. From the backend.
  # threads: 1
  # Whether the runtime has a process of its own, which it cannot crash the application from. From
  # the default.
  # isolation: process

postprocess:
  # The model's family, such as yolov8, yolox, ssd or classification. From --set decoder.
  decoder: depth
  # Least score to report. From the depth family.
  threshold: 0

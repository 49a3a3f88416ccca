# A model description for gst-nnpipe. A key that is commented out shows what is in force without it.
# Check the pre-processing against the training code, or with 'nnpipe verify'.
model: echo.onnx
# The model has no class names, so results have ids only. Give a file, a list, or one of coco80,
# coco90, coco91 and voc21:
# labels: labels.txt

preprocess:
  # Width x height of the model's input, such as 640x480; needed only when the model leaves it open.
  # From the input's shape.
  size: 2x2
  # How the frame is fitted to the model's input. From --set resize.
  resize: letterbox
  # Where a letterboxed picture lies. From the default.
  align: center
  # Pixel value around a letterboxed picture, before mean and scale. From --set pad.
  pad: 114
  # Channels of the model's input. From --set color.
  color: bgr
  # Order of the input tensor's dimensions. From the input's shape.
  layout: nchw
  # Subtracted from pixels of 0 to 255: one number, or three in the tensor's channel order. From
  # --set mean.
  mean: 1,2,3
  # Divides after the mean is subtracted, in place of scale: one number or three. From --set std.
  std: 2,4,8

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
  # The model's family, such as yolov8, yolox, ssd or classification. From what the model looks
  # like.
  decoder: classification
  # Least score to report. From the classification family.
  threshold: 0
  # Most classes that a classifier reports; 5 if not set. From --set top-k.
  top-k: 12
  # What turns the model's numbers into scores. From --set activation.
  activation: none

# A model description for gst-nnpipe. A key that is commented out shows what is in force without it.
# Check the pre-processing against the training code, or with 'nnpipe verify'.
model: detector.onnx
labels: 
  - "x"
  - "y: 猫"

preprocess:
  # Width x height of the model's input, such as 640x480; needed only when the model leaves it open.
  # From the input's shape.
  size: 64x32
  # How the frame is fitted to the model's input. From the end-to-end family.
  resize: letterbox
  # Where a letterboxed picture lies. From the end-to-end family.
  align: center
  # Pixel value around a letterboxed picture, before mean and scale. From the end-to-end family.
  pad: 114
  # Channels of the model's input. From the end-to-end family.
  color: rgb
  # Order of the input tensor's dimensions. From the input's shape.
  layout: nchw
  # Subtracted from pixels of 0 to 255: one number, or three in the tensor's channel order. From the
  # end-to-end family.
  mean: 0
  # Divides after the mean is subtracted, in place of scale: one number or three. From the
  # end-to-end family.
  std: 255

inference:
  backend: onnxruntime
  delegate: none
  threads: 1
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
  decoder: end-to-end
  # Least score to report. From --set threshold.
  threshold: 0.1
  # Overlap above which the weaker of two boxes of one class is dropped. From --set iou.
  iou: 0.2
  # What turns the model's numbers into scores. From the family.
  # activation: none
  # What a detector's outputs hold, such as 'box, objectness, classes', with semicolons between
  # outputs. From the family.
  # columns: "box, score, class-id"
  # What the numbers for a box are relative to. From the family.
  # box-coding: direct
  # Order and meaning of a box's four numbers. From the family.
  # box-format: xyxy
  # Whether boxes are in pixels of the model's input or run from 0 to 1. From the family.
  # box-units: pixels
  # Which overlapping boxes drop each other. From the family.
  # suppression: none

# A model description for gst-nnpipe. A key that is commented out shows what is in force without it.
# Check the pre-processing against the training code, or with 'nnpipe verify'.
model: finder.onnx
# The model has no class names, so results have ids only. Give a file, a list, or one of coco80,
# coco90, coco91 and voc21:
# labels: labels.txt

preprocess:
  # Width x height of the model's input, such as 640x480; needed only when the model leaves it open.
  # From the input's shape.
  size: 80x60
  # How the frame is fitted to the model's input. From the ssd family.
  resize: stretch
  # Channels of the model's input. From the ssd family.
  color: rgb
  # Order of the input tensor's dimensions. From the input's shape.
  layout: nchw
  # Divides after the mean is subtracted, in place of scale: one number or three. From --set std.
  std: 1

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
  decoder: ssd
  # Least score to report. From the ssd family.
  threshold: 0.5
  # What turns the model's numbers into scores. From the family.
  # activation: none
  # What a detector's outputs hold, such as 'box, objectness, classes', with semicolons between
  # outputs. From the family.
  # columns: "box; class-id; score; count"
  # What the numbers for a box are relative to. From the family.
  # box-coding: direct
  # Order and meaning of a box's four numbers. From the family.
  # box-format: yxyx
  # Whether boxes are in pixels of the model's input or run from 0 to 1. From the family.
  # box-units: normalized
  # Which overlapping boxes drop each other. From the family.
  # suppression: none
  # Give each detection the id of its track. From --set track.
  track: true
  # The stream's name in results; the element's name if not set. From --set stream-id.
  stream-id: door

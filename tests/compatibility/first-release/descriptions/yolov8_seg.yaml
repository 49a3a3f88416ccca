# A model description for gst-nnpipe. A key that is commented out shows what is in force without it.
# Check the pre-processing against the training code, or with 'nnpipe verify'.
model: yolov8_seg.onnx
# The model has no class names, so results have ids only. Give a file, a list, or one of coco80,
# coco90, coco91 and voc21:
# labels: labels.txt

preprocess:
  # Width x height of the model's input, such as 640x480; needed only when the model leaves it open.
  # From the input's shape.
  size: 160x96
  # How the frame is fitted to the model's input. From the yolov8-seg family.
  resize: letterbox
  # Where a letterboxed picture lies. From the yolov8-seg family.
  align: center
  # Pixel value around a letterboxed picture, before mean and scale. From the yolov8-seg family.
  pad: 114
  # Channels of the model's input. From the yolov8-seg family.
  color: rgb
  # Order of the input tensor's dimensions. From the input's shape.
  layout: nchw
  # Subtracted from pixels of 0 to 255: one number, or three in the tensor's channel order. From the
  # yolov8-seg family.
  mean: 0
  # Divides after the mean is subtracted, in place of scale: one number or three. From the
  # yolov8-seg family.
  std: 255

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
  decoder: yolov8-seg
  # Least score to report. From the yolov8-seg family.
  threshold: 0.3
  # Overlap above which the weaker of two boxes of one class is dropped. From the family.
  # iou: 0.45
  # Most detections for a frame; 100 if not set. From --set max-detections.
  max-detections: 1
  # What turns the model's numbers into scores. From the family.
  # activation: none
  # What a detector's outputs hold, such as 'box, objectness, classes', with semicolons between
  # outputs. From the family.
  # columns: "box, classes, mask; prototypes"
  # What the numbers for a box are relative to. From the family.
  # box-coding: direct
  # Order and meaning of a box's four numbers. From the family.
  # box-format: cxcywh
  # Whether boxes are in pixels of the model's input or run from 0 to 1. From the family.
  # box-units: pixels
  # Which overlapping boxes drop each other. From the family.
  # suppression: per-class

# A model description for gst-nnpipe. A key that is commented out shows what is in force without it.
# Check the pre-processing against the training code, or with 'nnpipe verify'.
model: segmenter.onnx
labels: 
  - "left"
  - "right"

preprocess:
  # Width x height of the model's input, such as 640x480; needed only when the model leaves it open.
  # From the input's shape.
  size: 64x32
  # How the frame is fitted to the model's input. From the segmentation family.
  resize: stretch
  # Channels of the model's input. From the segmentation family.
  color: rgb
  # Order of the input tensor's dimensions. From the input's shape.
  layout: nchw
  # With no mean and std, the model gets the plain pixels. For a float input, set them as in
  # training: std 255 gives 0 to 1, and mean and std 127.5 give -1 to 1.
  # mean: 0
  # std: 255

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
  decoder: segmentation
  # Least score to report. From the segmentation family.
  threshold: 0.5

# Finds and tracks COCO's 80 classes. Get the model with: nnpipe models fetch yolox_s
inputs:
  street:
    source: samples/vtest.avi
    frames: 100
models:
  detector:
    model_path: yolox_s
    track: true
outputs:
  video:
    sink: detection.webm
results: results.jsonl

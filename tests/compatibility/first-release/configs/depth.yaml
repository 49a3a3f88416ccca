# Colours each pixel by its distance. Bring a model such as Depth Anything or MiDaS as depth.onnx.
inputs:
  portrait:
    source: samples/astronaut.png
    loop: true
    framerate: 10
    frames: 50
models:
  distance:
    model_path: depth.onnx
    task: depth
outputs:
  video:
    sink: depth.webm
results: results.jsonl

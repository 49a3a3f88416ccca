# Adds a vector to each face's results. Bring an ArcFace model as arcface.onnx.
inputs:
  portrait:
    source: samples/astronaut.png
    loop: true
    framerate: 10
    frames: 50
models:
  faces:
    model_path: samples/face_detection_short_range.tflite
    labels: face
  identity:
    model_path: arcface.onnx
    task: embedding
    regions: face
    mean: 127.5
    std: 127.5
outputs:
  video:
    sink: embedding.webm
flows:
  main: [portrait, [faces, identity], video]
results: results.jsonl

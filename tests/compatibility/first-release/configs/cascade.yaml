# Finds faces, and then 468 landmarks in a crop of each.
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
  landmarks:
    model_path: samples/face_landmark.tflite
    regions: face
outputs:
  video:
    sink: cascade.webm
flows:
  main: [portrait, [faces, landmarks], video]
results: results.jsonl

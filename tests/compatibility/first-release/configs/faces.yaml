# Finds faces with MediaPipe's BlazeFace.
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
outputs:
  video:
    sink: faces.webm
results: results.jsonl

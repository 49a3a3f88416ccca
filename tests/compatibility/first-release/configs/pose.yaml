# Finds one person's joints with MediaPipe's BlazePose.
inputs:
  portrait:
    source: samples/astronaut.png
    loop: true
    framerate: 10
    frames: 50
models:
  body:
    model_path: samples/pose_landmark_full.tflite
    labels: person
outputs:
  video:
    sink: pose.webm
results: results.jsonl

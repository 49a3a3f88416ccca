# Tints the pixels that show a person, with MediaPipe's selfie segmenter.
inputs:
  portrait:
    source: samples/astronaut.png
    loop: true
    framerate: 10
    frames: 50
models:
  people:
    model_path: samples/selfie_segmentation.tflite
    labels: [background, person]
    opacity: 0.5
outputs:
  video:
    sink: segmentation.webm
results: results.jsonl

# Names the picture's three likeliest classes. Get the model with: nnpipe models fetch mobilenet_v2
inputs:
  portrait:
    source: samples/astronaut.png
    loop: true
    framerate: 10
    frames: 50
models:
  classifier:
    model_path: mobilenet_v2
    top-k: 3
outputs:
  video:
    sink: classification.webm
results: results.jsonl

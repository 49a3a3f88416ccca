title: Entrée
inputs:
  cam:
    source: swing/%d.jpg
    framerate: 10
    frames: 10
    zones:
      côté: [[0.6, 0], [1, 0], [1, 1], [0.6, 1]]
    lines:
      gate: {points: [[80, 120], [80, 0]], directions: [right, left]}
models:
  finder: {model_path: finder.onnx, std: 1, viz_threshold: "0.5", labels: [nothing, 猫]}
results: results.jsonl
tags: {site: north}

# Four tiles from one input, which is decoded once. The face detector is loaded once.
title: One picture, four ways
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
  people:
    model_path: samples/selfie_segmentation.tflite
    labels: [background, person]
  body:
    model_path: samples/pose_landmark_full.tflite
    labels: person
outputs:
  video:
    sink: mosaic.webm
    width: 840
    height: 1180
    overlay-perf-type: graph
flows:
  faces: [portrait, faces, video, [10, 110, 400, 400]]
  landmarks: [portrait, [faces, landmarks], video, [430, 110, 400, 400]]
  people: [portrait, people, video, [10, 550, 400, 400]]
  body: [portrait, body, video, [430, 550, 400, 400]]
results: results.jsonl

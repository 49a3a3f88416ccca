title: Every key
log_level: 2
x-size: &size {width: 1280, height: 720}
inputs:
  door:
    source: rtsp://viewer:p@ss/word%21@127.0.0.1:554/live
    drop: no
    shard: 0
    zones:
      till:
        points: [[0.1, 0.5], [0.4, 0.5], [0.4, 1], [0.1, 1]]
        classes: person
        anchor: center
        margin: 0.2
        delay: 500ms
        dwell: 1min
    lines:
      door: {points: [[500, 300], [900, 300]], directions: [in, out]}
    blur: person
    save: {folder: events, snapshot: True, clip: [dwell], before: 10s, after: 2, max-size: 64, bitrate: 1000000}
  hall: {<<: *size, source: /dev/video0, format: rggb10, framerate: 30000/1001, sen-id: imx219, subdev-id: 2, ldc: off}
  stills: {source: frames/%04d.jpg, index: 1, loop: yes, frames: "100"}
  pattern: {source: videotestsrc, pattern: smpte}
  fragment: {gstreamer: videotestsrc ! queue}
models:
  people: {model_path: people.onnx, labels: coco80, track: on, viz_threshold: 0.6}
  kinds: {model: kinds.onnx, topN: 3, preprocess: {std: 255}, inference: {threads: 1}, postprocess: {activation: softmax}, regions: person}
  masks: {model_path: masks.onnx, alpha: 0.4}
outputs:
  screen: {sink: kmssink, width: 1920, height: 1080, layout: grid, connector: 39, overlay-perf-type: graph}
  wall: {<<: *size, sink: window, overlay-performance: true}
  archive: door.mp4
  rtp: {sink: remote, host: 127.0.0.1, port: 8081, encoding: h264, bitrate: 2000000, gop-size: 15, encoder: x264enc}
  jpeg: {sink: remote, host: 127.0.0.1, port: 8082, payloader: multipartmux}
  element: {sink: fakesink, properties: {sync: false}}
flows:
  door: [door, people, screen]
  recorded: [door, people, archive]
  cascade: [hall, [people, kinds], screen]
  tile: [stills, masks, wall, [0, 60, 640, 360]]
  video: [pattern, null, rtp]
  preview: [pattern, null, jpeg]
  plain: [fragment, null, element]
  several:
    input: pattern
    models: [people, masks]
    outputs: [wall, wall]
    mosaic:
      a: {pos_x: 640, pos_y: 60, width: 320, height: 180}
      b: {pos_x: 960, pos_y: 60, width: 320, height: 180}
    debug: {enable_mask: 7, out_dir: dumps, start_frame: 1, end_frame: 10}
results: mqtt://127.0.0.1:1883/site/{stream}
publish: changes
tags: {site: north}
spool: spool
spool-size: 16

# Counts people, sends each event to an MQTT broker on this machine, and saves a snapshot of each
# crossing and long stay. 'scripts/demo people-counting' gets the clip, and does the first two:
#   nnpipe models fetch yolox_s
#   nnpipe run people-counting.yaml --http      # and open http://127.0.0.1:8080/
#   mosquitto_sub -h localhost -t 'nnpipe/#'    # in another terminal
title: People counting
inputs:
  street:
    source: samples/vtest.avi       # or rtsp://..., or /dev/video0
    loop: true
    # Points are shares of the frame's width and height. A person is where their feet are.
    zones:
      junction:
        points: [[0.3, 0.36], [0.72, 0.36], [0.8, 0.64], [0.34, 0.56]]
        dwell: 10s
    lines:
      road:
        points: [[0.84, 0.8], [0.84, 0.25]]
        directions: [east, west]
models:
  people:
    model_path: yolox_s
    classes: person
flows:
  street: [street, people]
results: mqtt://localhost:1883/nnpipe/{stream}
publish: events
save:
  folder: events
  snapshot: [cross, dwell]

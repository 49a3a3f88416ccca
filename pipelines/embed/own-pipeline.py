#!/usr/bin/python3
"""Reads results in a pipeline of its own: own-pipeline.py MODEL FILE. It needs python3-gi."""

import sys

import gi

import nnpipe

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

Gst.init(None)
pipeline = Gst.parse_launch(
    "filesrc name=source ! decodebin ! nnpreproc ! nninfer name=infer ! nnpostproc draw=false"
    " ! appsink name=sink sync=false max-buffers=2"
)
pipeline.get_by_name("infer").set_property("model", sys.argv[1])
pipeline.get_by_name("source").set_property("location", sys.argv[2])
sink = pipeline.get_by_name("sink")

pipeline.set_state(Gst.State.PLAYING)
while not (failure := pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR)):
    sample = sink.emit("try-pull-sample", Gst.SECOND // 10)
    if sample and (frame := nnpipe.read(sample)):
        print(f"frame {frame.number}:", [tuple(map(round, one.box)) for one in frame.detections])
    elif sink.get_property("eos"):
        failure = pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR)
        break
pipeline.set_state(Gst.State.NULL)
sys.exit(failure.parse_error()[0].message if failure else 0)

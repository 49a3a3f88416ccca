#!/usr/bin/python3
"""Plays a camera, and switches to each model whose name is typed: change-model.py MODEL

The input's end stops it. SOURCE and SINK replace the camera and the window. It needs python3-gi.
"""

import os
import sys
import threading

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

Gst.init(None)
pipeline = Gst.parse_launch(
    f"{os.environ.get('SOURCE', 'v4l2src')} ! nnpreproc ! nninfer name=infer"
    f" ! nnpostproc results=- ! {os.environ.get('SINK', 'autovideosink')}"
)
infer = pipeline.get_by_name("infer")


def read_models() -> None:
    for line in sys.stdin:
        infer.set_property("model", line.strip())
    pipeline.send_event(Gst.Event.new_eos())


infer.set_property("model", sys.argv[1])
pipeline.set_state(Gst.State.PLAYING)
threading.Thread(target=read_models, daemon=True).start()
while True:
    message = pipeline.get_bus().timed_pop(Gst.CLOCK_TIME_NONE)
    if message.type == Gst.MessageType.LATENCY:
        pipeline.recalculate_latency()
    elif message.has_name("GstMessageWarning") or message.has_name("GstMessageError"):
        print(message.get_structure().get_value("gerror").message, file=sys.stderr)
    if message.type in (Gst.MessageType.EOS, Gst.MessageType.ERROR):
        break
pipeline.set_state(Gst.State.NULL)
sys.exit(message.type == Gst.MessageType.ERROR)

#!/usr/bin/python3
"""Changes results in a pad probe, which drops small detections: probe.py MODEL FILE LEAST_HEIGHT

It needs python3-gi.
"""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("Nnpipe", "1.0")
from gi.repository import Gst, Nnpipe  # noqa: E402


def drop_small(_pad: Gst.Pad, info: Gst.PadProbeInfo) -> Gst.PadProbeReturn:
    results = Nnpipe.Results.from_buffer(info.get_buffer())
    for index in reversed(range(results.get_n_detections())):
        _, top, _, bottom = results.get_detection(index).get_box()
        if bottom - top < float(sys.argv[3]):
            results.remove_detection(index)
    results.attach_in_probe(info)
    return Gst.PadProbeReturn.OK


Gst.init(None)
pipeline = Gst.parse_launch(
    "filesrc name=file ! decodebin ! videoconvert ! nnpreproc ! nninfer name=infer"
    " ! nnpostproc name=decode ! nnpostproc draw=true results=- ! fakesink"
)
pipeline.get_by_name("infer").set_property("model", sys.argv[1])
pipeline.get_by_name("file").set_property("location", sys.argv[2])
pipeline.get_by_name("decode").get_static_pad("src").add_probe(Gst.PadProbeType.BUFFER, drop_small)
pipeline.set_state(Gst.State.PLAYING)
ends = Gst.MessageType.EOS | Gst.MessageType.ERROR
message = pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, ends)
pipeline.set_state(Gst.State.NULL)
if message.type == Gst.MessageType.ERROR:
    sys.exit(message.parse_error()[0].message)

"""Pipelines around the backend that misbehaves to order."""

from pathlib import Path

from support.pipeline import AS_IF_LIVE, model_stage

POISON = 255


def line(infer="", levels=(64,), model="m.bin", live=False):
    Path("frames.raw").write_bytes(b"".join(bytes([level]) * 192 for level in levels))
    caps = "video/x-raw,format=RGB,width=8,height=8,framerate=25/1"
    if live:
        caps, infer = f"{caps} ! {AS_IF_LIVE}", f"mode=every-frame {infer}"
    elements = model_stage(model, post="activation=none", infer=f"backend=faulty {infer}")
    return f"filesrc location=frames.raw blocksize=192 ! {caps} ! {elements} ! fakesink"

"""Runs in the virtual machine, with Debian's Python, and writes what it saw to seen.json."""

import json
from pathlib import Path

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstAllocators", "1.0")
from gi.repository import Gst, GstAllocators  # noqa: E402

SHAPE = "format=NV12,width=640,height=360"
CAMERA = f"v4l2src io-mode=dmabuf extra-controls=c,osd_text_mode=2 ! video/x-raw,{SHAPE}"
ECHO = "nninfer model=echo.onnx mode=every-frame ! nnpostproc activation=none top-k=100000"


def first_frame(line, given=None):
    """The pipeline, which plays on, and its first buffer."""
    pipeline = Gst.parse_launch(f"{line} ! appsink name=sink sync=false max-buffers=1")
    pipeline.set_state(Gst.State.PLAYING)
    if given:
        pipeline.get_by_name("source").emit("push-buffer", given)
    for _ in range(300):
        if sample := pipeline.get_by_name("sink").emit("try-pull-sample", Gst.SECOND):
            return pipeline, sample.get_buffer()
        if message := pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR):
            raise RuntimeError(message.parse_error())
    raise TimeoutError(line)


def is_dma_buf(frame):
    return GstAllocators.is_dmabuf_memory(frame.peek_memory(0))


def try_preprocessor(name):
    stage = f"nnpreproc name=pre preprocessor={name} ! {ECHO} results={name}.jsonl"
    pipeline, frame = first_frame(f"{CAMERA} ! {stage}")
    stats = pipeline.get_by_name("pre").props.stats
    seen = {key: stats.get_value(key) for key in ("memory", "preprocessor", "import-copied")}
    seen["leaves in a DMA-BUF"] = is_dma_buf(frame)
    del frame
    pipeline.set_state(Gst.State.NULL)
    return seen


def try_blurring_a_frame_in_use():
    camera, frame = first_frame(CAMERA)
    before = frame.extract_dup(0, frame.get_size())
    source = f'appsrc name=source format=time caps="video/x-raw(memory:DMABuf),{SHAPE}"'
    stage = "nnpreproc std=1 ! nninfer model=finder.onnx ! nnpostproc blur=all draw=false"
    pipeline, blurred = first_frame(f"{source} ! {stage}", frame)
    seen = {
        "leaves in a DMA-BUF": is_dma_buf(blurred),
        "blurred": blurred.extract_dup(0, blurred.get_size()) != before,
        "original kept": frame.extract_dup(0, frame.get_size()) == before,
    }
    for one in (pipeline, camera):
        one.set_state(Gst.State.NULL)
    return seen


Gst.init(None)
report = {name: try_preprocessor(name) for name in ("cpu", "gl")}
Path("seen.json").write_text(json.dumps(report | {"in use": try_blurring_a_frame_in_use()}))

"""Runs models on a file, a camera or a stream."""

import contextlib
import os
import re
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ._native import Error, native
from ._pipeline import FileName, MjpegCameraFound, ModelSpec, Pipeline, stages_of
from ._results import Frame

# uridecodebin takes any HTTP address for a download, and holds back its first frames.
MJPEG_CAMERA = (
    "souphttpsrc name=nnpipe-source is-live=true do-timestamp=true"
    " ! multipartdemux single-stream=true ! decodebin"
)


@dataclass(frozen=True)
class Fragment:
    """A source in gst-launch's syntax, such as `Fragment("udpsrc port=5000 ! tsdemux")`."""

    text: str


def run(
    source: FileName | int | Fragment,
    model: ModelSpec | Sequence[ModelSpec],
    *,
    picture: bool = True,
    **properties: object,
) -> Generator[Frame, None, None]:
    """Yields each frame of a file, a URL, a camera or a Fragment, with what the model found.

    `properties` are those of the three elements, with underscores. For a cascade, `model` is a
    list, in which a model with properties of its own is a mapping with the key "model"; the keyword
    arguments are then the first model's. A live source's frames are dropped if the loop is slow.
    A video that is cut short or damaged raises Error after its last frame.
    """
    stages = stages_of(model, properties)
    head, location = _source_of(source)
    try:
        yield from _play(head, location, _name_of(source), stages, picture)
    except MjpegCameraFound:
        camera = {"location": location["uri"]}
        yield from _play(MJPEG_CAMERA, camera, _name_of(source), stages, picture)


def _play(
    head: str,
    location: dict[str, str],
    source_name: str,
    stages: list[dict[str, object]],
    picture: bool,
) -> Generator[Frame, None, None]:
    with contextlib.closing(Pipeline(head, stages, source_name)) as pipeline:
        for name, place in location.items():
            pipeline.set(["nnpipe-source"], name, place)
        yield from pipeline.frames(picture, location.get("uri", ""))


def _source_of(source: FileName | int | Fragment) -> tuple[str, dict[str, str]]:
    """Only a Fragment's text is parsed. All else is a property's value."""
    if isinstance(source, Fragment):
        return f"{source.text} ! decodebin", {}
    name = f"/dev/video{source}" if isinstance(source, int) else os.path.expanduser(source)
    if name.startswith(("/dev/video", "/dev/v4l/")):
        return "v4l2src name=nnpipe-source ! decodebin", {"device": name}
    if not re.match(r"[a-zA-Z][a-zA-Z0-9+.-]*://", name):
        if not os.path.isfile(name):
            raise Error(
                f"{name}: there is no such file. Check the path, or for a GStreamer source "
                "of your own pass nnpipe.Fragment(...)."
            )
        name = Path(name).absolute().as_uri()
    return "uridecodebin name=nnpipe-source" + _from_device_memory(name), {"uri": name}


def _from_device_memory(uri: str) -> str:
    """A Jetson's decoders give memory that only nvvidconv can read. That takes no plain RGB."""
    converter = native().gst_element_factory_find(b"nvvidconv")
    if converter:
        native().gst_object_unref(converter)
    return " ! nvvidconv" if converter and not uri.lower().endswith((".png", ".bmp")) else ""


def _name_of(source: FileName | int | Fragment) -> str:
    if isinstance(source, Fragment):
        return "the fragment"
    return f"/dev/video{source}" if isinstance(source, int) else os.fspath(source)

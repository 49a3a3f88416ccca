"""Runs neural networks on video with gst-nnpipe, and gives the results as dataclasses and arrays.

import nnpipe

for frame in nnpipe.run("clip.mp4", model="yolox_nano.onnx", labels="coco80"):
    for found in frame.detections:
        print(frame.number, found.label, found.box)
"""

from ._model import Model
from ._native import Error
from ._pipeline import PipelineWarning
from ._reader import read
from ._results import Box, Category, Detection, Findings, Frame, Tensor, Text
from ._runner import Fragment, run
from ._scripting import ClassMap, DecoderContext, ScriptFrame

__all__ = [
    "Box",
    "Category",
    "ClassMap",
    "DecoderContext",
    "Detection",
    "Error",
    "Findings",
    "Fragment",
    "Frame",
    "Model",
    "PipelineWarning",
    "ScriptFrame",
    "Tensor",
    "Text",
    "read",
    "run",
]

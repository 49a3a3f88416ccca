"""The models and the picture that the files in compatibility/first-release were written for."""

import numpy as np

from support import heads, models
from support.pipeline import source_of
from support.places import ROOT

STORED = ROOT / "tests" / "compatibility" / "first-release"

SHAPE = (1, 3, heads.HEIGHT, heads.WIDTH)
RAMP = np.float32(np.indices((32, 64))[1])


def write_model(name):
    """Writes NAME.onnx."""
    file, random = f"{name}.onnx", np.random.default_rng(1)
    if name in ("yolov8_obb", "yolov8_pose", "yolov8_seg"):
        classes = 1 if name == "yolov8_pose" else 3
        return models.fixed(getattr(heads, name)(random, classes)[0], SHAPE, file)
    if name == "echo":
        return models.echo([1, 3, 2, 2], name=file)
    if name == "finder":
        return models.finder(80, 60, file)
    output = {
        "classifier": [[0.1, 0.6, 0.3]],
        "depth": [RAMP],
        "detector": [[[8, 4, 40, 20, 0.9, 1], [44, 8, 60, 30, 0.2, 0]]],
        "embedding": [[3, 0, 4, 0]],
        "raw": [[[1.5, -2], [0, 7]]],
        "segmenter": [[RAMP, 63 - RAMP]],
    }[name]
    return models.fixed([np.float32(output)], name=file)


def picture():
    """A bright rectangle on a colour, as RGB."""
    rgb = np.full((120, 160, 3), (20, 60, 100), np.uint8)
    rgb[40:80, 40:100] = 255
    return rgb


def pipeline_for(description):
    stage = f"nnpreproc ! nninfer model={description} ! nnpostproc results=results.jsonl"
    return f"{source_of(picture())} ! {stage} ! fakesink"

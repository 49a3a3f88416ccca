"""Pictures and real models that the tests of the commands share."""

import json

import cv2
import numpy as np

PEOPLE = "media/coco/images/000000252219.jpg"


def model_in(data, name):
    return data / json.loads((data / "expected" / f"{name}.json").read_text())["file"]


def pattern(width=48, height=32):
    """Smooth, and different in each channel."""
    coarse = np.random.default_rng(3).integers(256, size=(4, 6, 3), dtype=np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)

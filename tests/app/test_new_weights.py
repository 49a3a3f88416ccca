"""A reload notices new weights however they were put in place."""

import os
from pathlib import Path

import onnx
import pytest

from support import models
from support.app import Running, coloured


def write_weights(score, place):
    made = onnx.load(models.fixed(models.ssd_outputs([[0, 0, 1, 1]] * 99, [1] * 99, [score] * 99)))
    if place == "external":
        Path("w.data").unlink(missing_ok=True)
        onnx.save(made, "net.onnx", save_as_external_data=True, location="w.data", size_threshold=0)
    else:
        onnx.save(made, "net.onnx")
    os.utime("net.onnx", (1, 1))


@pytest.mark.parametrize("place", ["external", "same size and time"])
def test_they_take_effect(place):
    def shows(score):
        results = Path("results.jsonl")
        return results.exists() and f'"score":{score}' in results.read_text()

    write_weights(0.75, place)
    model = {"model_path": "net.onnx", "std": 1, "max-detections": 1}
    site = {"inputs": {"cam": coloured("red")}, "models": {"m": model}, "results": "results.jsonl"}
    with Running(**site) as app:
        app.wait_until(lambda: shows(0.75))
        write_weights(0.875, place)
        app.reload()
        app.wait_until(lambda: shows(0.875))

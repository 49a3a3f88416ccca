"""Runs a variant of the conformance model on one picture."""

import numpy as np

from support.pipeline import model_stage, only_error, read_results, source_of, succeed
from support.routes import HEIGHT, WIDTH, expected_output

PICTURE = np.random.default_rng(2).integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)
EXPECTED = expected_output(PICTURE)[None]
PLANAR = np.moveaxis(EXPECTED, -1, 1)
SIZE = f"size={WIDTH}x{HEIGHT}"


def options(**values):
    return "options='o," + ",".join(f'{key}="{value}"' for key, value in values.items()) + "'"


def line_for(model, infer, pre=""):
    elements = model_stage(model, f"mean=0 std=255 {pre}", "decoder=raw", infer)
    return f"{source_of(PICTURE)} ! {elements} ! fakesink"


def tensors():
    """The last run's outputs by name, in their order."""
    (frame,) = read_results()
    return {one["name"]: np.reshape(one["values"], one["shape"]) for one in frame["tensors"]}


def run_tiny(model, infer, pre="color=rgb", env=None):
    return succeed(line_for(model, infer, pre), env)


def error_of(model, infer, env=None):
    return only_error(line_for(model, infer, "color=rgb"), env)


def assert_outputs(**wanted):
    found = tensors()
    assert list(found) == list(wanted)
    for name, values in wanted.items():
        assert found[name].shape == values.shape
        np.testing.assert_allclose(found[name], values, atol=1e-4)

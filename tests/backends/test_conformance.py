"""What every backend must do, by every route that can be run here."""

from pathlib import Path

import numpy as np
import pytest

from support.pipeline import read_results, succeed, trio
from support.routes import HEIGHT, WIDTH, all_routes, expected_output

ROUTES = [
    pytest.param(one, id=f"{one.backend}-{one.name}", marks=[pytest.mark.slow] * one.slow)
    for one in all_routes()
]
PICTURES = np.random.default_rng(1).integers(0, 256, (12, HEIGHT, WIDTH, 3), np.uint8)


def pipeline(route, setup, infer=""):
    Path("frames.raw").write_bytes(PICTURES.tobytes())
    caps = f"video/x-raw,format=RGB,width={WIDTH},height={HEIGHT},framerate=25/1"
    infer = f"backend={route.backend} {setup.infer} {infer}"
    elements = trio(setup.model, "color=rgb mean=0 std=255", "decoder=raw", infer)
    return (
        f"filesrc location=frames.raw blocksize={PICTURES[0].size} ! {caps} ! {elements} ! fakesink"
    )


def outputs():
    for frame in read_results():
        (tensor,) = frame["tensors"]
        values = np.reshape(tensor["values"], tensor["shape"])[0]
        yield values if values.shape[-1] == 4 else np.moveaxis(values, 0, -1)


@pytest.mark.parametrize("route", ROUTES)
def test_every_frame_gets_its_own_answer(route):
    setup = route.make()
    succeed(pipeline(route, setup), setup.env)
    np.testing.assert_allclose(list(outputs()), expected_output(PICTURES), atol=route.tolerance)

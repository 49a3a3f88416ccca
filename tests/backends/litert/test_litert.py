"""LiteRT's versions, accelerators and settings."""

from pathlib import Path

import numpy as np
import pytest

from support import tflite
from support.pipeline import (
    assert_mentions,
    model_stage,
    only_error,
    read_results,
    run,
    runtime_of,
    source_of,
    succeed,
    warnings_of,
)
from support.places import BUILD
from support.routes import HEIGHT, WIDTH, expected_output
from support.routes.litert import software_gpu

PICTURE = np.random.default_rng(4).integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)


def line(model, infer=""):
    elements = model_stage(
        model, "color=rgb mean=0 std=255", "decoder=raw", f"backend=litert {infer}"
    )
    return f"{source_of(PICTURE)} ! {elements} ! fakesink"


def summary(finished):
    runtime = runtime_of(finished)
    return [runtime[key] for key in ("delegate", "offloaded_nodes", "nodes", "subgraphs")]


def values():
    return np.array(read_results()[0]["tensors"][0]["values"])


# LiteRT ignores settings under a name that it does not know, so this also checks that name.
@pytest.mark.parametrize(
    ("infer", "wanted"), [("", ["xnnpack", 8, 8, 1]), ("delegate=none", ["none", 0, 8, 0])]
)
def test_nodes_are_counted(infer, wanted):
    assert summary(succeed(line(tflite.convolution(nodes=8), infer))) == wanted


@pytest.mark.parametrize(
    ("library", "reason"),
    [
        (BUILD / "tests/backends/litert/libother_litert.so", "ABI version is 1.70.0"),
        ("libm.so.6", "older than 2.4"),
        ("./absent.so", "cannot open shared object file"),
    ],
)
def test_other_releases_are_refused(library, reason):
    error = only_error(line(tflite.convolution()), {"NNPIPE_LITERT_LIBRARY": str(library)})
    assert_mentions(error, reason, "NNPIPE_LITERT_LIBRARY")


@pytest.mark.parametrize(
    ("infer", "parts"),
    [
        ("delegate=vx", ["no delegate 'vx'", "backend to tflite"]),
        ("delegate=gpu", ["the delegate gpu finds no GPU", "Vulkan"]),
        ("delegate=npu", ["the delegate npu needs the option dispatch_folder"]),
        # LiteRT itself carries on with the CPU.
        ("delegate=npu options=o,dispatch_folder=.", ["takes none of the model's 1 nodes"]),
        ("options=o,precision=fp16", ["no option 'precision'"]),
        ("delegate=gpu options=o,precision=int4", ["'int4'", "fp16 or fp32"]),
    ],
)
def test_what_cannot_be_had_is_an_error(infer, parts):
    no_drivers = {"VK_ICD_FILENAMES": "absent.json"}
    assert_mentions(only_error(line(tflite.convolution(), infer), no_drivers), *parts)


def test_bad_models():
    assert "unresolved custom op: Mystery" in only_error(line(tflite.convolution(custom="Mystery")))
    model = Path(tflite.convolution())
    model.write_bytes(model.read_bytes()[:-200])
    assert "truncated" in only_error(line(model))


def test_quantisation_is_read():
    succeed(line(tflite.echo([1, HEIGHT, WIDTH, 3], "int8", (1 / 255, -128))))
    np.testing.assert_allclose(values(), PICTURE.ravel() / 255, atol=1e-4)


@pytest.mark.parametrize("delegate", ["none", "xnnpack"])
def test_a_hundred_starts_leave_nothing_behind(delegate):
    module = BUILD / "lib" / "backends" / "libnnpipe-backend-litert.so"
    finished = run([BUILD / "tests/backends/tflite/cycles", module, tflite.convolution(), delegate])
    assert finished.returncode == 0, finished.stderr


@pytest.mark.slow
def test_the_gpu_keeps_its_programs_and_says_that_it_is_emulated():
    pipeline = line(tflite.convolution(nodes=3), "delegate=gpu options=o,precision=fp16")
    for cache in ("miss", "hit"):
        finished = succeed(pipeline, software_gpu())
        assert summary(finished) == ["gpu", 3, 3, 1]
        assert runtime_of(finished)["cache"] == cache
        assert "only an emulation" in warnings_of(finished)[0]
        assert 1e-5 < np.abs(values() - expected_output(PICTURE).ravel()).max() < 5e-3

from pathlib import Path

import pytest

from support import tflite
from support.pipeline import assert_mentions, runtime_of, succeed
from support.routes.armnn import need_armnn
from support.tiny_runs import (
    EXPECTED,
    PICTURE,
    assert_outputs,
    error_of,
    line_for,
    options,
    run_tiny,
)

ARMNN = "backend=armnn "


@pytest.fixture(autouse=True)
def installed():
    need_armnn()


def test_the_default_is_the_cpu():
    runtime = runtime_of(run_tiny(tflite.convolution(), ARMNN))
    assert (runtime["delegate"], runtime["device"]) == ("none", "CPU")
    assert_outputs(features=EXPECTED)


def test_the_layers_of_a_named_backend_are_counted():
    """The parser makes the ReLU a layer of its own."""
    runtime = runtime_of(run_tiny(tflite.convolution(), ARMNN + options(backends="cpuref")))
    assert (runtime["delegate"], runtime["nodes"], runtime["offloaded_nodes"]) == ("CpuRef", 2, 2)


@pytest.mark.parametrize(
    ("settings", "parts"),
    [
        ("delegate=EthosNAcc,CpuRef", ["no usable backend EthosNAcc", "CpuRef"]),
        ("delegate=CpuRef " + options(backends="CpuAcc"), ["only one"]),
        (options(speed="high"), ["no option 'speed'"]),
        (options(**{"reduce-fp32-to-fp16": "maybe"}), ["maybe", "true or false"]),
    ],
)
def test_a_wrong_backend_or_option_is_an_error(settings, parts):
    assert_mentions(error_of(tflite.convolution(), ARMNN + settings), *parts)


def test_a_truncated_file_is_refused():
    model = Path(tflite.convolution())
    model.write_bytes(model.read_bytes()[:200])
    assert "truncated" in error_of(model, ARMNN)


def test_quantised_ports_keep_their_meaning():
    run_tiny(tflite.echo([1, *PICTURE.shape], "int8", (1 / 255, -128)), ARMNN)
    assert_outputs(values=PICTURE.reshape(1, -1) / 255)


def test_two_models_share_the_applications_process():
    line = line_for(tflite.convolution(), ARMNN + "isolation=none", "color=rgb")
    finished = succeed(f"{line} {line.replace('results.jsonl', 'second.jsonl')}")
    assert "ArmNN" not in finished.stdout
    assert_outputs(features=EXPECTED)
    Path("second.jsonl").replace("results.jsonl")
    assert_outputs(features=EXPECTED)

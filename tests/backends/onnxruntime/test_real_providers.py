"""Intel's provider on the CPU, and Qualcomm's plug-in on its emulator."""

from pathlib import Path

import numpy as np
import pytest

from backends.onnxruntime.builds import (
    counts,
    divided_model,
    real_openvino,
    real_qnn,
    refusal,
    runtime,
)
from support.pipeline import assert_mentions, model_stage, read_results, runtime_of, succeed

pytestmark = pytest.mark.slow

# Each gives the delegate, its options and the environment.
PROVIDERS = {
    "openvino-1.22": lambda: ("openvino", "device_type=CPU", real_openvino("1.22.0")),
    "openvino-1.24": lambda: ("openvino", "device_type=CPU", real_openvino("1.24.1")),
    "qnn": lambda: (real_qnn(), "backend_type=htp", None),
}


def play(infer, env=None):
    elements = model_stage(
        divided_model(), "mean=128 std=32", "decoder=raw", f"backend=onnxruntime {infer}"
    )
    finished = succeed(f"videotestsrc num-buffers=1 ! {elements} ! fakesink", env)
    return runtime_of(finished), read_results()[0]["tensors"][0]["values"]


def cached_files():
    return {path: path.stat().st_ino for path in Path("compiled").glob("*/files/*")}


@pytest.mark.parametrize("name", PROVIDERS)
def test_a_divided_model_is_counted_cached_and_compiled_again_when_cut_short(name):
    delegate, options, env = PROVIDERS[name]()
    _, expected = play("")
    assert np.ptp(expected) > 0.02

    def start():
        found, values = play(f"delegate={delegate} options=o,{options}", env)
        assert counts(found) == (6, 7, 2)
        np.testing.assert_allclose(values, expected, atol=3e-3)
        return found["cache"]

    assert start() == "miss"
    first = cached_files()
    assert start() == "hit"
    assert cached_files() == first != {}
    for path in first:
        path.write_bytes(path.read_bytes()[:3])
    assert [start(), start()] == ["miss", "hit"]


def test_openvino_names_its_default_device_and_gives_its_own_reasons():
    env = real_openvino("1.24.1")
    assert runtime("OpenVINOExecutionProvider", env)["device"] == "CPU"
    assert_mentions(refusal("openvino", env, "colour=red"), "refuses an option", "key: colour")
    assert_mentions(refusal("openvino", env, "device_type=GPU.9"), "cannot start", "GPU")


def test_qnn_without_its_backend_does_not_carry_on_on_the_cpu():
    text = refusal(real_qnn(), None, "backend_path=/absent/libQnnHtp.so")
    assert_mentions(text, "none of the model's nodes", "cannot open shared object file")


def test_two_models_in_one_process_share_a_plugin():
    infer = f"isolation=none delegate={real_qnn()} options=o,backend_type=htp"
    elements = (
        f"nnpreproc std=255 ! nninfer model={divided_model()} {infer} ! nnpostproc decoder=raw"
    )
    succeed(
        " ".join(
            f"videotestsrc num-buffers=2 ! {elements} results={index}.jsonl ! fakesink"
            for index in range(2)
        )
    )
    assert len(read_results("0.jsonl")) == 2
    assert read_results("0.jsonl")[1]["tensors"] == read_results("1.jsonl")[1]["tensors"]

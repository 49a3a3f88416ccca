"""Execution providers, against stand-ins for the builds that have them."""

import json
from pathlib import Path

import pytest

from backends.onnxruntime.builds import (
    CPU,
    ERROR,
    INFO,
    WARNING,
    calls,
    counts,
    divided_model,
    placement,
    refusal,
    runtime,
    stand_in,
    taking_all,
)
from support import models
from support.pipeline import assert_mentions, model_stage, runtime_of, succeed, warnings_of

FUSED = ["Fused (0)", "Fused (1)"]


def play(infer, env):
    elements = model_stage(
        models.convolution(), "std=255", "decoder=raw", f"backend=onnxruntime {infer}"
    )
    return succeed(f"videotestsrc num-buffers=1 ! {elements} ! fakesink", env)


@pytest.mark.parametrize(
    ("api", "name", "delegate", "options", "expected", "device"),
    [
        (8, "CUDA", "Cuda", "device_id=1", {"device_id": "1"}, "GPU.1"),
        (14, "CUDA", "CUDAExecutionProvider", "cudnn_x=2", {"cudnn_x": "2"}, "GPU.0"),
        (
            15,
            "OpenVINO",
            "openvino",
            "device_type=GPU_FP16",
            {"device_type": "GPU_FP16"},
            "GPU_FP16",
        ),
        (15, "Xnnpack", "XNNPACK", "intra_op_num_threads=3", {"intra_op_num_threads": "3"}, "CPU"),
        (15, "QNN", "qnn", "backend_path=libQnnGpu.so", {"backend_path": "libQnnGpu.so"}, "GPU"),
        (15, "SNPE", "snpe", "runtime=DSP", {"runtime": "DSP"}, "unknown"),
        (15, "ArmNN", "armnn", "", {"use_arena": "1"}, "CPU"),
        (20, "VSINPU", "vsinpu", "session.x=1", {}, "NPU"),
    ],
)
def test_a_provider_gets_its_options_by_this_versions_call(
    api, name, delegate, options, expected, device
):
    found = runtime(delegate, taking_all(api, name), options)
    assert calls(name) == [expected]
    assert (found["delegate"], found["device"]) == (name.lower(), device)
    assert ({"session.x": "1"} in calls("config")) == ("session.x" in options)


@pytest.mark.parametrize(
    ("api", "name", "script", "expected"),
    [
        # Compiled subgraphs are single nodes in the log, so the rest is taken from the file's.
        (8, "Tensorrt", placement(8, Tensorrt=FUSED, CPU=["Det (n3)"]), (6, 7, 2)),
        (
            15,
            "Tensorrt",
            placement(15, CUDA=["Det (n3)", "MemcpyToHost (m)"], Tensorrt=FUSED),
            (6, 7, 2),
        ),
        (15, "Tensorrt", placement(15, Tensorrt=FUSED, CPU=["FusedConv (x)"]), (None, None, 2)),
        (15, "CUDA", placement(15, CUDA=["Neg (n6)"] * 6, CPU=["Det (n3)"]), (6, 7, None)),
        (24, "CUDA", placement(24, CUDA=["Neg"] * 6 + ["Transpose"], CPU=["Det"]), (6, 7, None)),
        (
            24,
            "QNN",
            [("subgraph", "QNNExecutionProvider", "Conv", "Neg", "Tanh")] * 2
            + [("subgraph", CPU, "Det")],
            (6, 7, 2),
        ),
        (
            20,
            "VSINPU",
            [
                (
                    "log",
                    "default",
                    INFO,
                    "number of partitions supported by VSINPU: 1; number of nodes in the graph: 7;"
                    " number of nodes supported by VSINPU: 3",
                ),
                *placement(20, VSINPU=FUSED[:1], CPU=["FusedConv (x)"]),
            ],
            (3, 7, 1),
        ),
    ],
)
def test_partial_offload_is_counted_in_the_models_nodes(api, name, script, expected):
    assert counts(runtime(name, stand_in(api, name, script), model=divided_model())) == expected


@pytest.mark.parametrize("api", [8, 15, 24])
def test_a_provider_that_takes_nothing_is_an_error_with_its_logged_reason(api):
    script = [("log", "session", ERROR, "no driver"), *placement(api, CUDA=["Conv ()", "Relu ()"])]
    text = refusal("tensorrt", stand_in(api, "Tensorrt CUDA", script))
    assert_mentions(text, "none of the model's nodes on TensorrtExecutionProvider", "no driver")


@pytest.mark.parametrize(
    ("name", "script", "options", "parts"),
    [
        ("CUDA", [("refuse-provider", "libcudnn.so.9: no file")], "", ["cannot start", "libcudnn"]),
        ("CUDA", [("refuse-model", "out of memory")], "", ["on CUDAExecutionProvider", "memory"]),
        ("CUDA", [], "colour=red", ["refuses an option", '"colour"']),
        ("VSINPU", [], "colour=red", ["no option 'colour'"]),
        ("ArmNN", [], "use_arena=yes", ["use_arena is 'yes'", "0 to 1"]),
        ("CUDA", [], "graph_optimization_level=most", ["'most'", "extended"]),
        ("Novel", [], "", ["cannot start NovelExecutionProvider", "Unknown provider name"]),
        (
            "OpenVINO",
            [
                (
                    "log",
                    "default",
                    WARNING,
                    "Failed at OV NPU.Falling back to OV CPU for execution",
                ),
                *placement(20, OpenVINO=FUSED[:1]),
            ],
            "device_type=NPU",
            ["cannot compile the model for NPU"],
        ),
    ],
)
def test_a_refusal_has_its_reason(name, script, options, parts):
    assert_mentions(refusal(name, stand_in(20, name, script), options), *parts)


def test_a_missing_provider_is_an_error_that_lists_those_of_the_build():
    text = refusal("tensorrt", stand_in(15, "CUDA"))
    assert_mentions(text, "no execution provider 'tensorrt'", "cuda, or none", "onnxruntime-gpu")


def test_a_damaged_model_is_not_blamed_on_the_provider():
    model = Path(models.convolution())
    model.write_bytes(model.read_bytes().replace(b"Relu", b"Nope"))
    assert "export it again" in refusal("cuda", taking_all(20, "CUDA"), model=model)


def test_an_absent_gpu_can_fall_back_to_the_cpu():
    finished = play("delegate=cuda options=o,device_id=7 fallback=true", taking_all(20, "CUDA"))
    assert_mentions(" ".join(warnings_of(finished)), "Invalid device ID")
    assert (runtime_of(finished)["delegate"], runtime_of(finished)["device"]) == ("none", "CPU")


def test_a_build_that_does_not_tell_its_placement_gives_a_warning():
    finished = play("delegate=cuda", stand_in(15, "CUDA"))
    assert_mentions(" ".join(warnings_of(finished)), "does not say whether")
    assert runtime_of(finished)["offloaded_nodes"] is None


def test_tensorrt_keeps_its_engine_and_builds_a_stale_one_again():
    script = placement(20, Tensorrt=FUSED[:1])
    for extra, built, read in [([], 1, 0), ([], 0, 1), ([("stale-engine",)], 1, 1)]:
        env = stand_in(20, "Tensorrt CUDA", script + extra)
        finished = play("delegate=tensorrt options=o,device_id=1", env)
        assert (len(calls("built engine")), len(calls("read engine"))) == (built, read)
        assert calls("CUDA")[0] == {"device_id": "1"}
    assert_mentions(" ".join(warnings_of(finished)), "compiled again")


def test_the_users_own_cache_is_left_alone():
    runtime("tensorrt", taking_all(20, "Tensorrt"), "trt_engine_cache_path=mine")
    assert calls("Tensorrt") == [{"trt_engine_cache_path": "mine"}]


def test_a_plugin_runs_on_an_accelerator_unless_another_device_is_named():
    provider = "OpenVINOExecutionProvider"
    devices = [(provider, 0, "CPU"), (f"{provider}.AUTO", 2, "NPU"), (provider, 1, "GPU.0")]
    script = [("device", *device) for device in devices] + placement(24, OpenVINO=FUSED)
    env = stand_in(24, "", script)
    assert runtime("./plugin.so", env)["device"] == "GPU.0"
    assert runtime("./plugin.so", env, "device_type=cpu,num_of_threads=3")["device"] == "CPU"
    gpu, cpu = calls(provider)
    assert (gpu["type"], cpu["type"], len(calls("unregistered"))) == ("1", "0", 2)
    assert list(json.loads(gpu["load_config"])["GPU"]) == ["CACHE_DIR"]
    assert json.loads(cpu["load_config"])["CPU"]["INFERENCE_NUM_THREADS"] == "3"
    assert_mentions(refusal("./plugin.so", env, "device_type=NPU"), "'NPU'", "CPU, GPU.0")


@pytest.mark.parametrize(
    ("api", "reason"),
    [(None, "cannot open shared object file"), (15, "1.22 or later"), (24, "finds no device")],
)
def test_a_plugin_that_cannot_serve_is_an_error(api, reason):
    assert_mentions(refusal("./plugin.so", api and stand_in(api, "")), "plugin.so", reason)

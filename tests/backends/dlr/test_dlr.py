"""What is particular to TVM bundles, on the real DLR."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from support.pipeline import (
    assert_mentions,
    model_stage,
    only_error,
    read_results,
    runtime_of,
    source_of,
    succeed,
    warnings_of,
)
from support.routes import BIAS, HEIGHT, WEIGHTS, WIDTH, expected_output
from support.routes.dlr import params_of, write_bundle

PICTURE = np.random.default_rng(2).integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)
LIBRARY = Path("bundle/deploy_lib.so")
GRAPH = Path("bundle/deploy_graph.json")
PARAMS = Path("bundle/deploy_params.params")


def line(model, infer=""):
    elements = model_stage(model, "color=rgb mean=0 std=255", "decoder=raw", infer)
    return f"{source_of(PICTURE)} ! {elements} ! fakesink"


def run_rightly(model, infer="", env=None):
    finished = succeed(line(model, infer), env)
    (frame,) = read_results()
    assert frame["tensors"]
    for tensor in frame["tensors"]:
        values = np.moveaxis(np.reshape(tensor["values"], tensor["shape"])[0], 0, -1)
        np.testing.assert_allclose(values, expected_output(PICTURE), atol=1e-4)
    return finished


def offload_of(finished):
    runtime = runtime_of(finished)
    counts = (runtime[key] for key in ("nodes", "offloaded_nodes", "subgraphs"))
    return runtime["delegate"], runtime["device"], *counts


def build_for_arm(path):
    data = bytearray(Path(path).read_bytes())
    data[18] = 183
    Path(path).write_bytes(data)


def cut(path):
    path.write_bytes(path.read_bytes()[: min(path.stat().st_size * 2 // 3, 4096)])


@pytest.mark.parametrize("model", ["bundle", LIBRARY, PARAMS])
def test_any_part_names_the_bundle_whatever_lies_beside_it(model):
    write_bundle(device=1)
    Path("bundle/classes.json").write_text("[]")
    for stray in "libdlr.so", "other.so", "another.params":
        Path("bundle", stray).write_text("stray")
    assert offload_of(run_rightly(model, "backend=dlr")) == ("none", "CPU", 1, 0, 0)


def test_ti_bundles_hold_files_for_two_machines():
    build_for_arm(write_bundle(".evm", functions=["absent"]))
    for file in LIBRARY, GRAPH, PARAMS:
        file.symlink_to(f"{file.name}.evm")
    assert_mentions(only_error(line(LIBRARY)), "built for arm64", "this machine is x86-64")
    write_bundle(".pc")
    Path("temporary").mkdir()
    run_rightly(LIBRARY, env={"TMPDIR": "temporary"})
    assert list(Path("temporary").iterdir()) == []


def rename_weights(*stems):
    for stem in stems:
        shutil.copy(PARAMS, f"bundle/{stem}.params")
    PARAMS.unlink()


FAULTS = {
    "no graph": (GRAPH.unlink, "has no graph (*.json)"),
    "no weights": (PARAMS.unlink, "has no file of weights (*.params)"),
    "board's weights": (lambda: PARAMS.rename(f"{PARAMS}.evm"), "only for another machine"),
    "two weights": (lambda: rename_weights("a", "b"), "both a.params and b.params"),
    "relay vm": (lambda: GRAPH.rename("bundle/code.ro"), "Relay virtual machine"),
    "empty weights": (lambda: PARAMS.write_text(""), "deploy_params.params is empty"),
    "cut graph": (lambda: cut(GRAPH), "deploy_graph.json is not a whole TVM graph"),
    "cut weights": (lambda: cut(PARAMS), "deploy_params.params is truncated"),
    "cut library": (lambda: cut(LIBRARY), "deploy_lib.so is truncated"),
    "other json": (lambda: GRAPH.write_text(json.dumps({"a": 1})), "not a whole TVM graph"),
    "lost weight": (lambda: PARAMS.write_bytes(params_of({"p0": WEIGHTS})), "lacks the weight p1"),
    "other weights": (
        lambda: PARAMS.write_bytes(params_of({"p0": BIAS, "p1": BIAS})),
        "another shape for the weight p0",
    ),
    "other library": (lambda: write_bundle(functions=["pool"]), "lacks the function pool"),
    "failing operator": (lambda: write_bundle(planes=1), "convolve wants 3 planes of floats"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_bundle_is_one_error_with_its_cause(fault):
    write_bundle()
    damage, cause = FAULTS[fault]
    damage()
    elements = model_stage(LIBRARY, "mean=0 std=255", "decoder=raw", "isolation=none")
    assert cause in only_error(f"{source_of(PICTURE)} ! {elements} ! fakesink")


@pytest.mark.parametrize(
    ("functions", "counts"),
    [
        (["tidl_0", "tvmgen_default_tidl_main_0"], (2, 2, 2)),
        (["tidl_0", "convolve"], (None, None, 1)),
    ],
)
def test_tidl_subgraphs_are_counted_but_give_a_share_only_of_the_whole(functions, counts):
    finished = run_rightly(write_bundle(functions=functions), "delegate=tidl")
    assert offload_of(finished) == ("tidl", "TIDL", *counts)


@pytest.mark.parametrize(
    ("bundle", "infer", "parts"),
    [
        ({}, "delegate=tidl", ["no TIDL subgraph"]),
        ({}, "delegate=vulkan", ["no delegate 'vulkan'", "gpu, opencl or tidl"]),
        ({}, "options=o,core=1", ["no option 'core'"]),
        ({"device": 1}, "delegate=opencl", ["compiled for CPU", "cannot run on OpenCL"]),
        ({"device": 2}, "", ["cannot load the bundle for CUDA", "built with CUDA"]),
        (
            {"functions": ["tidl_1"], "library": "operators-tidl.so"},
            "delegate=tidl",
            ["libvx_tidl_rt.so: cannot open shared object file", "TI's build of DLR"],
        ),
    ],
)
def test_a_device_that_cannot_run_the_bundle_is_an_error(bundle, infer, parts):
    assert_mentions(only_error(line(write_bundle(**bundle), infer)), *parts)


def test_threads_come_from_the_environment():
    finished = run_rightly(write_bundle(), "threads=2 isolation=none", {"TVM_NUM_THREADS": "3"})
    assert runtime_of(finished)["threads"] == 3
    (warning,) = warnings_of(finished)
    assert "Set TVM_NUM_THREADS=2" in warning

"""What is particular to VeriSilicon's compiled graphs."""

from pathlib import Path

import numpy as np
import pytest

from support.pipeline import (
    assert_mentions,
    model_stage,
    only_error,
    read_results,
    run,
    runtime_of,
    source_of,
    succeed,
)
from support.places import BUILD
from support.routes import HEIGHT, WIDTH, expected_output
from support.routes.nbg import (
    A311D,
    AFFINE,
    FIXED,
    IMX8MP,
    STAND_IN,
    compiled_for,
    simulator,
    write_graph,
)

PICTURE = np.random.default_rng(3).integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)
PREPROCESS = "color=rgb mean=0 std=255"
UNKNOWN_FORMAT = (3, 0)
LOGGED = STAND_IN | {"STAND_IN_LOG": "driver.log"}


def line(model, infer=""):
    return (
        f"{source_of(PICTURE)} ! {model_stage(model, PREPROCESS, 'decoder=raw', infer)} ! fakesink"
    )


def specs(picture, result):
    return f"input-tensors={picture} output-tensors={result}"


def check_results(path="results.jsonl"):
    (frame,) = read_results(path)
    (tensor,) = frame["tensors"]
    values = np.moveaxis(np.reshape(tensor["values"], tensor["shape"])[0], 0, -1)
    np.testing.assert_allclose(values, expected_output(PICTURE), atol=0.025)


def run_rightly(model, infer="", env=STAND_IN):
    finished = succeed(line(model, infer), env)
    check_results()
    return runtime_of(finished)


@pytest.mark.parametrize(
    ("version", "encoding"),
    [
        ((1, 2), FIXED),
        ((1, 3), AFFINE),
        ((1, 7), AFFINE),
        ((1, 9), FIXED),
        ((1, 40), AFFINE),
        ((2, 5), FIXED),
        ((2, 5), AFFINE),
    ],
)
def test_each_format_describes_its_own_tensors(version, encoding):
    runtime = run_rightly(write_graph(version, encoding), "delegate=npu isolation=none", LOGGED)
    told = [runtime[key] for key in ("version", "device", "nodes", "offloaded_nodes")]
    assert told == ["6.4.0:1", "NPU 0x88", 2, 2]
    assert Path("driver.log").read_text() == "released\n"


def test_layers_in_software_leave_the_share_unknown():
    assert run_rightly(write_graph(software=True))["offloaded_nodes"] is None


@pytest.mark.parametrize(
    ("encoding", "form"), [(FIXED, "8S:1x{}x8x12:DFP:6"), (AFFINE, "8U:1x{}x8x12:AA:0.0078125:16")]
)
def test_specs_stand_in_for_a_format_that_is_not_known(encoding, form):
    run_rightly(write_graph(UNKNOWN_FORMAT, encoding), specs(form.format(3), form.format(4)))


def test_specs_may_round_the_scale():
    run_rightly(write_graph(), specs("8U:1x3x8x12:AA:0.007812:16", "8U:1x4x8x12:AA:0.007813:16"))


@pytest.mark.parametrize(
    ("graph", "infer", "parts"),
    [
        ({}, "input-tensors=8U:1x8x12x3", ["gives uint8 1x8x12x3", "has uint8 1x3x8x12"]),
        ({}, "output-tensors=8U:1x4x8x12:AA:0.5:16", ["scale 0.5", "scale 0.0078125"]),
        ({}, "output-tensors=8U:4,8U:4", ["gives 2 tensors", "has 1"]),
        ({"version": UNKNOWN_FORMAT}, "", ["format 3.0", "'input-tensors'"]),
        (
            {"version": UNKNOWN_FORMAT},
            specs("8U:1x3x8x12", "8U:1x4x8x12"),
            ["tensor specs", "NPU model (it is for 0x88", "format 3.0", "driver is 6.4.0:1"],
        ),
        ({"target": 0x9F}, "", ["compiled for the NPU 0x9f", "this one is 0x88"]),
        ({"kind": 1}, "", ["input 0 is not a tensor", "preprocessing node"]),
        ({}, "delegate=gpu", ["no delegate 'gpu'", "Set delegate to npu"]),
        ({}, "options=o,check_target=maybe", ["check_target, true or false"]),
    ],
)
def test_what_does_not_fit_is_an_error_naming_both_sides(graph, infer, parts):
    assert_mentions(only_error(line(write_graph(**graph), infer), STAND_IN), *parts)


def test_the_check_of_the_target_can_be_turned_off():
    run_rightly(write_graph(target=0x9F), "options=o,check_target=false")


@pytest.mark.parametrize(("version", "length"), [((1, 30), 100), ((1, 30), 800), ((2, 5), 500)])
def test_a_truncated_file_never_reaches_the_driver(version, length):
    model = Path(write_graph(version))
    model.write_bytes(model.read_bytes()[:length])
    assert_mentions(only_error(line(model), LOGGED), "truncated", f"it has {length} bytes")
    assert not Path("driver.log").exists()


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        ("vxCreateGraph", "cannot make a graph"),
        ("vxImportKernelFromURL", "cannot import the file"),
        ("vxCreateGenericNode", "cannot make a node"),
        ("vxCreateTensor2", "cannot attach a tensor of uint8 1x3x8x12"),
        ("vxVerifyGraph", "cannot verify the graph"),
        ("vxProcessGraph", "cannot run the graph"),
    ],
)
def test_everything_is_released_whichever_step_fails(function, cause):
    env = LOGGED | {"STAND_IN_FAIL": function}
    assert cause in only_error(line(write_graph(), "isolation=none"), env)
    assert Path("driver.log").read_text() == "released\n"


def test_a_missing_npu_names_its_kernel_module():
    env = STAND_IN | {"STAND_IN_FAIL": "vxCreateContext"}
    assert "/dev/galcore" in only_error(line(write_graph()), env)


@pytest.mark.slow
def test_the_declarations_are_checked_against_the_headers():
    simulator(A311D)
    finished = run([BUILD / "tests/backends/vendor_api_test", "--gtest_filter=*OpenVx*"])
    assert "[  PASSED  ] 3 tests" in finished.stdout, finished.stdout


@pytest.mark.slow
def test_the_simulator_is_kept_from_another_npus_graph():
    error = only_error(line(compiled_for(IMX8MP, "affine").model), simulator(A311D))
    assert_mentions(error, "compiled for the NPU 0x9f", "this one is 0x88")


@pytest.mark.slow
def test_two_graphs_share_the_simulators_context():
    branches = []
    for kind in "affine", "fixed":
        setup = compiled_for(A311D, kind, f"{kind}.nb")
        branches.append(line(setup.model, "isolation=none").replace("results.jsonl", kind))
    assert "6.4.6:1214689" in succeed(" ".join(branches), setup.env).stdout
    check_results("affine")
    check_results("fixed")

"""TI's provider in each SDK's form, against stand-ins, and the check of its artifacts."""

from pathlib import Path

import pytest

from backends.onnxruntime.builds import (
    TIDL,
    calls,
    counts,
    divided_model,
    placement,
    refusal,
    runtime,
    tidl_stand_in,
)
from support import models, tidl
from support.pipeline import assert_mentions, model_stage, succeed, warnings_of

GROUPS = [(0, 1, 2), (4, 5, 6)]


@pytest.mark.parametrize("sdk", TIDL)
def test_each_sdk_gets_its_options_in_its_own_layout(sdk):
    folder = tidl.write_artifacts("onnxrt", "compiled-here", GROUPS, nodes=7)
    options = {"artifacts_folder": str(folder.resolve()), "debug_level": "2"}
    if sdk != "8.0":
        options |= {"priority": "3", "max_pre_empt_delay": "5"}
    if not sdk.startswith("8."):
        options["core_number"] = "2"
    if sdk == "later":
        options["core_start_idx"] = "1"
    script = placement(TIDL[sdk][1], TIDL=["TIDL_0 (a)", "TIDL_1 (b)"], CPU=["Det (n3)"])
    text = ",".join(f"{key}={value}" for key, value in options.items())
    found = runtime("TIDL", tidl_stand_in(sdk, script), text, divided_model())
    assert calls("TIDL") == [options]
    assert counts(found) == (6, 7, 2)
    assert found["device"] == f"C7x core {options.get('core_number', 1)}"


@pytest.mark.parametrize(("nodes", "levels"), [(7, [{"level": "0"}]), (6, [])])
def test_the_graph_is_optimised_only_if_the_compilers_was(nodes, levels):
    tidl.write_artifacts("onnxrt", groups=[range(nodes)])
    found = runtime("tidl", tidl_stand_in("11.0"), model=divided_model())
    assert (calls("optimization"), counts(found)) == (levels, (nodes, nodes, 1))


@pytest.mark.parametrize("sdk", ["8.2", "11.0"])
def test_a_stale_bundle_that_the_provider_carries_on_without_is_an_error(sdk):
    tidl.write_artifacts("onnxrt")
    line = "Final number of subgraphs created are : 1, - Offloaded Nodes - 0, Total Nodes - 0"
    script = [("print", line), *placement(TIDL[sdk][1], CPU=["FusedConv ()"])]
    text = refusal("tidl", tidl_stand_in(sdk, script))
    assert_mentions(text, "none of the model's nodes", "0x20211201", "compile the model again")


@pytest.mark.parametrize(
    ("sdk", "options", "part"),
    [
        ("8.0", "priority=1", "before SDK 8.2"),
        ("8.2", "core_number=2", "before SDK 9.0"),
        ("11.0", "core_number=0", "from 1 to 4"),
        ("11.0", "max_pre_empt_delay=soon", "milliseconds"),
        ("11.0", "core=1", "no option 'core'"),
        ("11.0", "artifacts_folder=nowhere", "not a folder"),
        pytest.param("later", "name=" + "x" * 512, "511 bytes", id="long"),
    ],
)
def test_an_option_that_would_be_ignored_or_misread_is_an_error(sdk, options, part):
    tidl.write_artifacts("onnxrt")
    assert part in refusal("tidl", tidl_stand_in(sdk), options)
    assert calls("TIDL") == []


def test_a_missing_library_is_named():
    assert "SDK's libonnxruntime.so" in refusal("tidl", None)
    env = tidl_stand_in("11.0")
    Path("ti/libvx_tidl_rt.so").unlink()
    assert_mentions(refusal("tidl", env), "libvx_tidl_rt.so", "cannot open shared object file")


def test_a_bundle_without_metadata_suits_only_the_sdk_that_wrote_it():
    folder = tidl.write_artifacts("onnxrt", "bundle/artifacts")
    (folder / "onnxrtMetaData.txt").unlink()
    Path("bundle/model").mkdir()
    model = models.convolution("bundle/model/m.onnx")
    runtime("tidl", tidl_stand_in("8.0"), model=model)
    assert calls("TIDL")[0]["artifacts_folder"] == str(folder.resolve())
    text = refusal("tidl", tidl_stand_in("8.2"), model=model)
    assert_mentions(text, "onnxrtMetaData.txt is missing", "before SDK 8.2")


@pytest.mark.parametrize(
    ("file", "content", "part"),
    [
        ("subgraph_1_tidl_net.bin", None, "is missing"),
        ("subgraph_1_tidl_io_1.bin", b"", "is empty"),
        ("subgraph_0_tidl_net.bin", b"version https://", "Git LFS"),
        ("subgraph_1_tidl_net.bin", b"\x29\x04\x25\x20" + bytes(99), "stamp 0x20250429"),
        ("subgraph_1_tidl_io_1.bin", bytes(100), "has 100 bytes"),
        ("allowedNode.txt", b"2\n3\n0\n", "as many nodes"),
        ("allowedNode.txt", b"1\n0\n", "lists no nodes"),
        ("onnxrtMetaData.txt", b"numGraphNodes=0\n", "numGraphNodes"),
        ("onnxrtMetaData.txt", b"numGraphNodes=7\n0:subGraphName=\n", "0:subGraphName"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_artifacts_never_reach_the_provider(file, content, part):
    path = tidl.write_artifacts("onnxrt", groups=GROUPS, nodes=7) / file
    path.unlink()
    if content is not None:
        path.write_bytes(content)
    assert_mentions(refusal("tidl", tidl_stand_in("11.0")), file, part)
    assert calls("TIDL") == []


def test_an_absent_or_empty_folder_is_an_error():
    env = tidl_stand_in("11.0")
    assert_mentions(refusal("tidl", env), "there is no folder", "artifacts_folder")
    Path("artifacts").mkdir()
    assert "the folder is empty" in refusal("tidl", env)


def test_an_unknown_stamp_and_another_models_size_are_warnings():
    tidl.write_artifacts("onnxrt", nodes=50, version=(0x20300101, 400000))
    elements = model_stage(models.convolution(), "std=255", "decoder=raw", "delegate=tidl")
    line = f"videotestsrc num-buffers=1 ! {elements} ! fakesink"
    text = " ".join(warnings_of(succeed(line, tidl_stand_in("later"))))
    assert_mentions(text, "0x20300101 (unknown)", "400000 bytes (unknown)", "a graph of 50")

from pathlib import Path

import numpy as np
import onnx
import pytest

from support import models
from support.pipeline import assert_mentions, nnpipe, report
from support.samples import model_in


def test_inspect_shows_the_file_and_where_each_setting_came_from():
    output = models.Quantized(np.float32([[0, 25.5]]))
    model = models.fixed([output], metadata={"names": "['a', 'b']", "note": "x\x1b[2Jy"})
    Path("fixed.yaml").write_text("preprocess:\n  std: 255\n")
    found = report("inspect", model, "--nodes", "--set", "top_k=1")
    assert found["inputs"] == [{"name": "image", "type": "float32", "shape": [1, 3, 32, 64]}]
    assert found["outputs"][0]["quantization"] == {"scale": 0.1, "zero_point": 0}
    assert (found["operators"], found["weight_bytes"]) == ({"QuantizeLinear": 1}, 13)
    assert found["nodes"][0]["attributes"] == {"axis": "0"}
    origins = {key: entry["origin"] for key, entry in found["settings"].items()}
    assert origins["std"] == "fixed.yaml:2: std"
    assert origins["top-k"] == "--set top-k"
    assert "metadata 'names'" in origins["labels"]
    assert "classification family" in origins["resize"]

    text = nnpipe("inspect", model).stdout
    assert_mentions(text, "uint8 1x2, scale 0.1", "QuantizeLinear", "fixed.yaml:2")
    assert "\x1b" not in text


def test_inspect_shows_what_it_can_of_a_model_that_does_not_run():
    model = models.fixed([np.zeros((1, 300, 3), np.float32)])
    assert "no decoder" in report("inspect", model)["problem"]
    Path(model).write_bytes(Path(model).read_bytes()[:100])
    assert_mentions(nnpipe("inspect", model, status=1).stderr, model, "truncated")
    assert "Did you mean 'color'" in nnpipe("inspect", model, "-s", "colr=bgr", status=1).stderr
    nnpipe("inspect", status=2)


def test_inspect_reads_real_graphs(data):
    file = model_in(data, "yolov8_layout")
    graph, found = onnx.load(file).graph, report("inspect", file, "--nodes")
    assert [node["type"] for node in found["nodes"]] == [node.op_type for node in graph.node]
    assert (
        found["weight_bytes"] >= sum(len(weights.raw_data) for weights in graph.initializer) > 1e6
    )

    found = report("inspect", model_in(data, "ssd_mobilenet_v1_quant"), "--nodes")
    wanted = {"padding": "SAME", "stride_w": "2", "stride_h": "2", "dilation_w": "1"}
    assert found["nodes"][0]["type"] == "CONV_2D"
    assert found["nodes"][0]["attributes"].items() >= wanted.items()
    assert found["nodes"][-1]["attributes"]["num_classes"] == "90"
    assert list(found["attachments"]) == ["labelmap.txt"]

    found = report("inspect", model_in(data, "espcn_x2"), "--nodes")
    ports = [port["name"] for port in found["inputs"] + found["outputs"]]
    assert ports == ["IteratorGetNext", "NCHW_output"]
    convolution = next(node for node in found["nodes"] if node["type"] == "Conv2D")
    assert convolution["attributes"]["strides"] == "[1, 1, 1, 1]"
    assert (
        "edgetpu-custom-op"
        in report("inspect", model_in(data, "edgetpu_face_detector"))["operators"]
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ssd_mobilenet_v1_quant", "yolov8_layout", "espcn_x2"])
def test_inspect_does_not_crash_on_a_damaged_file(data, name):
    """It prints what it could read, or else one error."""
    printed = 0
    whole, random = model_in(data, name).read_bytes(), np.random.default_rng(1)
    for _ in range(30):
        damaged = np.frombuffer(whole, np.uint8).copy()
        # Structure lies at both ends, and weights in between.
        damaged[random.integers(-20000, 3000, 40)] = random.integers(256, size=40)
        Path("damaged.model").write_bytes(damaged.tobytes())
        # With no backend, only our own readers see the file.
        finished = nnpipe(
            "inspect", "damaged.model", "--nodes", "-s", "backend=absent", status=(0, 1)
        )
        if finished.returncode == 0:
            assert finished.stdout.startswith("damaged.model: ")
            assert "\nNodes\n" in finished.stdout
            printed += 1
        else:
            assert (finished.stdout, len(finished.stderr.splitlines())) == ("", 1)
    assert printed > 0, "no damaged file was read far enough to be printed"

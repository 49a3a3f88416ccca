from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

from support import models
from support.pipeline import assert_mentions, infer, nnpipe, report, source_of
from support.samples import PEOPLE, model_in, pattern


def test_init_writes_a_description_that_changes_nothing_and_keeps_an_old_one():
    table = np.float32([[[8, 4, 40, 20, 0.9, 1]] * 2])
    Path("a b").mkdir()
    model = models.fixed([table], name="a b/#net.onnx")
    before = report("inspect", model, "-s", "labels=x,y: z", "-s", "iou=0.2")["settings"]
    assert (
        report("init", model, "-s", "labels=x,y: z", "-s", "iou=0.2")["description"]
        == "a b/#net.yaml"
    )
    after = report("inspect", "a b/#net.yaml")["settings"]
    assert {key: after[key]["value"] for key in after if key != "labels"} == {
        key: before[key]["value"] for key in before if key != "labels"
    }
    assert infer(source_of(pattern()), "'a b/#net.yaml'")["detections"][0]["label"] == "y: z"
    assert_mentions(
        Path("a b/#net.yaml").read_text(),
        "# Channels of the model's input. From the end-to-end family.",
        "  # box-format: xyxy",
    )

    Path("a b/#net.yaml").write_text("mine: [")
    assert "--force" in nnpipe("init", model, status=1).stderr
    assert Path("a b/#net.yaml").read_text() == "mine: ["
    nnpipe("init", model, "--force")
    assert "decoder: end-to-end" in Path("a b/#net.yaml").read_text()


def test_init_says_when_nothing_is_convincing():
    Image.fromarray(pattern()).save("photo.png")
    model = models.fixed([np.float32([[[0, 0, 64, 32, 0.99, 1]] * 2])])
    assert "None of these is convincing" in nnpipe("init", model, "--image", "photo.png").stdout
    assert np.asarray(Image.open("fixed-annotated.png")).shape == pattern().shape


def rewired(data, gain, columns):
    """The end-to-end detector, taking other pixels and with its columns in another order."""
    model = onnx.load(model_in(data, "end2end_layout"))
    graph, make = model.graph, onnx.helper.make_node
    del model.metadata_props[:]
    graph.input[0].name, graph.output[0].name = "pixels", "rows"
    graph.initializer.append(onnx.numpy_helper.from_array(np.float32(gain), "gain"))
    graph.initializer.append(onnx.numpy_helper.from_array(np.int64(columns), "columns"))
    graph.node.insert(0, make("Mul", ["pixels", "gain"], ["images"]))
    graph.node.append(make("Gather", ["output0", "columns"], ["rows"], axis=2))
    onnx.save(model, "rewired.onnx")
    return "rewired.onnx"


@pytest.mark.slow
def test_init_finds_the_scaling_and_the_box_layout_from_a_photo(data):
    found = report("init", rewired(data, 1 / 255, [1, 0, 3, 2, 4, 5]), "--image", data / PEOPLE)
    assert found["convincing"]
    assert_mentions(found["settings"], "mean=0 std=1 ", "box-format=yxyx")
    picture = np.asarray(Image.open(data / PEOPLE))
    best = infer(source_of(picture), "rewired.onnx")["detections"][0]
    assert best["box"] == pytest.approx([2, 161, 131, 405], abs=12)


@pytest.mark.parametrize(
    ("name", "photo", "wanted"),
    [
        (
            "ultraface_rfb_320",
            "media/photos/grace_hopper.jpg",
            "color=rgb layout=nchw mean=127 std=128",
        ),
        pytest.param(
            "yolox_nano", PEOPLE, "color=bgr layout=nchw mean=0 std=1", marks=pytest.mark.slow
        ),
        pytest.param(
            "road_segmentation_adas",
            "media/coco/images/000000261888.jpg",
            "mean=0 std=1",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_init_on_real_models(data, name, photo, wanted):
    found = report("init", model_in(data, name), "--image", data / photo, "--output", "out.yaml")
    assert found["convincing"]
    assert wanted in found["settings"]

"""nnpipe inspect, init, eval and verify."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from support import models, tflite
from support.models import FLOAT
from support.pipeline import assert_mentions, infer, nnpipe, report, source_of

PEOPLE = "media/coco/images/000000252219.jpg"


def model_in(data, name):
    return data / json.loads((data / "expected" / f"{name}.json").read_text())["file"]


def pattern(width=48, height=32):
    """Smooth, and different in each channel."""
    coarse = np.random.default_rng(3).integers(256, size=(4, 6, 3), dtype=np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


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
    assert [port["name"] for port in found["inputs"] + found["outputs"]] == [
        "IteratorGetNext",
        "NHWC_output",
    ]
    convolution = next(node for node in found["nodes"] if node["type"] == "Conv2D")
    assert convolution["attributes"]["strides"] == "[1, 1, 1, 1]"
    assert (
        "edgetpu-custom-op"
        in report("inspect", model_in(data, "edgetpu_face_detector"))["operators"]
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ssd_mobilenet_v1_quant", "yolov8_layout", "espcn_x2"])
def test_inspect_survives_damage(data, name):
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
        assert "damaged.model" in finished.stdout or "absent" in finished.stderr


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
        ("ultraface_rfb_320", "media/photos/grace_hopper.jpg", "color=rgb layout=nchw mean=127 std=128"),
        pytest.param("yolox_nano", PEOPLE, "color=bgr layout=nchw mean=0 std=1", marks=pytest.mark.slow),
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


def coco_scores(truths, detections):
    annotations = COCO(truths)
    scorer = COCOeval(annotations, annotations.loadRes(detections), "bbox")
    scorer.evaluate()
    scorer.accumulate()
    scorer.summarize()
    return dict(
        zip(
            ["map", "map_50", "map_75", "map_small", "map_medium", "map_large"],
            scorer.stats,
            strict=False,
        )
    )


def test_eval_agrees_with_pycocotools_on_crowds_ties_and_many_boxes():
    random = np.random.default_rng(1)
    origins, sizes = random.uniform(0, 200, (40, 2)), random.uniform(8, 150, (40, 2))
    truths = np.c_[origins, sizes]
    guesses = np.repeat(truths, 6, 0) + random.normal(0, 4, (240, 4)) * [1, 1, 0.3, 0.3]
    classes = np.repeat(np.minimum(np.arange(40) % 5, 2), 6)
    rows = np.c_[
        guesses[:, :2], guesses[:, :2] + guesses[:, 2:], random.integers(1, 9, 240) / 10, classes
    ]
    model = models.fixed([np.float32([rows])], (1, 3, 352, 352))

    Path("set/pictures").mkdir(parents=True)
    images, annotations = [], []
    for image in (9, 3, 5):
        Image.new("RGB", (352, 352)).save(f"set/pictures/{image}.png")
        images.append({"id": image, "file_name": f"{image}.png", "width": 352, "height": 352})
        for i in random.choice(40, 0 if image == 5 else 25, replace=False):
            entry = {
                "image_id": image,
                "category_id": (2, 4, 7)[classes[6 * i]],
                "bbox": truths[i].tolist(),
            }
            annotations.append(
                entry
                | {
                    "id": len(annotations) + 1,
                    "iscrowd": int(i % 7 == 0),
                    "area": 0.8 * sizes[i].prod(),
                }
            )
    categories = [
        {"id": i, "name": name} for i, name in ((7, "c"), (2, "a"), (4, "b"), (8, "unused"))
    ]
    Path("set/instances.json").write_text(
        json.dumps(
            {"info": {}, "images": images, "annotations": annotations, "categories": categories}
        )
    )

    found = report(
        "eval",
        model,
        "set",
        "-s",
        "labels=a,b,c",
        "-s",
        "max-detections=300",
        "--save-detections",
        "found.json",
    )
    wanted = coco_scores("set/instances.json", "found.json")
    assert (found["detections"], found["class_ids"]) == (720, "name")
    assert 0.05 < wanted["map"] < 0.9
    assert {key: found[key] for key in wanted} == pytest.approx(wanted, abs=1e-9)

    Path("set/pictures/3.png").unlink()
    assert_mentions(nnpipe("eval", model, "set", status=1).stderr, "3.png", "--images")


def test_eval_of_a_real_detector(data):
    coco = data / "media" / "coco"
    found = report("eval", model_in(data, "fastestdet"), coco, "--save-detections", "found.json")
    wanted = coco_scores(coco / "instances.json", "found.json")
    assert {key: found[key] for key in wanted} == pytest.approx(wanted, abs=1e-9)


def test_eval_of_a_classifier():
    """The model says which of six places in the picture is brightest."""
    model = tflite.echo([1, 1, 6, 1])
    for folder, orders in {
        "Tabby_cat": [[5, 4, 3, 2, 1, 0], [0, 1, 2, 3, 4, 5]],
        "4": [[0, 1, 2, 3, 4, 5]] * 2,
    }.items():
        Path("set", folder).mkdir(parents=True)
        for i, order in enumerate(orders):
            Image.fromarray(np.uint8([order]) * 9).save(f"set/{folder}/{i}.png")
    Path("names.txt").write_text("tabby, tabby cat\nb\nc\nd\ne\nf\n")
    found = report("eval", model, "set", "-s", "labels=names.txt", "-s", "std=9", "-s", "layout=nhwc")
    assert (found["pictures"], found["top_1"], found["top_5"]) == (4, 0.25, 0.75)
    assert_mentions(nnpipe("eval", model, "set", status=1).stderr, "Tabby_cat", "set labels")


@pytest.mark.parametrize("palette", [False, True])
def test_eval_of_a_segmenter(palette):
    model = models.fixed([np.int64([[[0, 0, 1, 1], [0, 2, 2, 1]]])])
    truth = np.uint8([[0, 1, 1, 1], [0, 2, 3, 3 if palette else 255]]).repeat(5, 0).repeat(3, 1)
    for folder in ("images", "masks"):
        Path("set", folder).mkdir(parents=True)
    Image.new("RGB", (12, 10)).save("set/images/a.jpg")
    mask = Image.fromarray(truth)
    if palette:
        mask.putpalette([9, 9, 9, 200, 0, 0, 0, 200, 0, 0, 0, 200])
    mask.save("set/masks/a.png")
    found = report("eval", model, "set")
    assert found["miou"] == pytest.approx(np.mean([2 / 3, 2 / 4 if palette else 2 / 3, 1 / 2, 0]))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_jpeg_gives_the_pixels_that_opencv_reads(orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    Image.fromarray(pattern(45, 31)).save("photo.jpg", exif=exif)
    nnpipe("verify", models.fixed([np.float32([[1, 2]])]), "--image", "photo.jpg", "--save")
    np.testing.assert_array_equal(cv2.imread("fixed.known/picture.png"), cv2.imread("photo.jpg"))


def planar(pixels):
    return np.float32(pixels).transpose(2, 0, 1)[None]


def letterboxed(picture, top, pad):
    return np.pad(
        cv2.resize(picture, (24, 16)), ((top, 8 - top), (0, 0), (0, 0)), constant_values=pad
    )


# What Python did, where we letterbox to the centre with 114 and divide RGB by 255.
MISTAKES = {
    "swapped channels": lambda p: planar(letterboxed(p, 4, 114)[..., ::-1] / 255),
    "scale of 255": lambda p: planar(letterboxed(p, 4, 114)),
    "mean=123.675,116.28,103.53 std=58.395,57.12,57.375": lambda p: planar(
        (letterboxed(p, 4, 114) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    ),
    "other padding. Set resize=letterbox align=center pad=0": lambda p: planar(
        letterboxed(p, 4, 0) / 255
    ),
    "other padding. Set resize=letterbox align=top-left pad=114": lambda p: planar(
        letterboxed(p, 0, 114) / 255
    ),
    "resize=stretch": lambda p: planar(cv2.resize(p, (24, 24)) / 255),
    "resize=crop": lambda p: planar(cv2.resize(p[:, 8:40], (24, 24)) / 255),
    "another layout": lambda p: letterboxed(p, 4, 114)[None] / 255,
    "NHWC order": lambda p: letterboxed(p, 4, 114).reshape(1, 3, 24, 24) / 255,
    "not this picture": lambda p: planar(letterboxed(p[::-1], 4, 114) / 255),
    "another size": lambda p: planar(p),
}


@pytest.fixture
def echo():
    Image.fromarray(pattern()).save("photo.png")
    Path("echo.yaml").write_text(
        "preprocess: {resize: letterbox, pad: 114, std: 255}\npostprocess: {decoder: raw}"
    )
    nodes = [onnx.helper.make_node("Identity", ["image"], ["same"])]
    return models.save_onnx(
        "echo.onnx",
        nodes,
        [("image", FLOAT, [1, 3, 24, 24])],
        [("same", FLOAT, [1, 3, 24, 24])],
        {},
    )


def differs(model, *arguments):
    found = report("verify", model, "--image", "photo.png", *arguments, status=1)
    (cause,) = found["causes"]
    return found["first_difference"], cause


@pytest.mark.parametrize("cause", MISTAKES)
def test_verify_names_the_mistake_in_the_input(echo, cause):
    np.save("in.npy", MISTAKES[cause](pattern()))
    stage, found = differs(echo, "--input", "in.npy")
    assert stage == "input"
    assert cause in found


def test_verify_names_the_mistake_in_the_outputs(echo):
    right = planar(letterboxed(pattern(), 4, 114) / 255)
    np.save("in.npy", np.asfortranarray(right[0]).astype(">f8"))
    np.save("out.npy", right)
    assert report(
        "verify", echo, "--image", "photo.png", "--input", "in.npy", "--output", "out.npy"
    )["same"]
    wrong = {"another layout": right.transpose(0, 2, 3, 1), "sigmoid": 1 / (1 + np.exp(-right))}
    wrong |= {"4 times": right * 4, "runtime": right**2, "another shape": right[:, :2]}
    for cause, output in wrong.items():
        np.save("out.npy", output)
        stage, found = differs(echo, "--input", "in.npy", "--output", "out.npy")
        assert stage == "outputs"
        assert cause in found

    np.save("out.npy", MISTAKES["swapped channels"](pattern()))
    assert_mentions(differs(echo, "--output", "out.npy")[1], "swapped channels", "color=bgr")
    Path("out.npy").write_bytes(Path("out.npy").read_bytes()[:-9])
    assert_mentions(
        nnpipe("verify", echo, "-i", "photo.png", "--output", "out.npy", status=1).stderr,
        "out.npy",
        "cut short",
    )


@pytest.mark.parametrize(
    ("cause", "wanted"),
    [
        ("off by one", {"class_id": 2}),
        ("x and y are swapped", {"box": [4, 9, 20, 40]}),
        ("x, y, width, height", {"box": [9, 4, 31, 16]}),
        ("other scores", {"score": 0.6}),
        ("other names", {"label": "dog"}),
    ],
)
def test_verify_names_the_mistake_in_the_results(cause, wanted):
    Image.fromarray(pattern(64, 32)).save("photo.png")
    model = models.fixed([np.float32([[[9, 4, 40, 20, 0.9, 1], [0] * 6]])])
    right = {"class_id": 1, "score": 0.9, "box": [9, 4, 40, 20]}
    Path("results.json").write_text(json.dumps({"detections": [right | wanted]}))
    stage, found = differs(model, "--results", "results.json", "-s", "labels=ant,bee")
    assert stage == "results"
    assert cause in found


def test_verify_against_a_known_answer(echo):
    assert "--save" in nnpipe("verify", echo, status=1).stderr
    nnpipe("verify", echo, "--image", "photo.png", "--save")
    np.testing.assert_allclose(
        np.load("echo.known/output0.npy"), planar(letterboxed(pattern(), 4, 114) / 255), atol=1e-6
    )
    assert (
        "holds files already"
        in nnpipe("verify", echo, "--image", "photo.png", "--save", status=1).stderr
    )
    assert [stage["status"] for stage in report("verify", echo)["stages"]] == [
        "same",
        "same",
        "not compared",
    ]
    assert_mentions(
        nnpipe("verify", echo, "-s", "color=bgr", status=1).stdout,
        "first stage that differs: input",
        "color=rgb",
    )


def test_verify_against_another_backend(data):
    shutil.copy(data / PEOPLE, "photo.jpg")
    against = ("--image", "photo.jpg", "--against", model_in(data, "yolox_nano_tflite"))
    assert [
        stage["status"]
        for stage in report("verify", model_in(data, "yolox_nano"), *against)["stages"]
    ] == ["same"] * 3
    found = report(
        "verify", model_in(data, "yolox_nano"), *against, "--against-set", "std=255", status=1
    )
    assert "scale of 255" in found["causes"][0]
    assert report(
        "verify",
        model_in(data, "blazeface_short"),
        "-i",
        "photo.jpg",
        "--against-set",
        "delegate=none",
    )["same"]

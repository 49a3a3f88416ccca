"""TI's model bundles, in the shape of each generation."""

import json
import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from onnx import TensorProto

from backends.onnxruntime.builds import calls, tidl_stand_in
from support import models, tidl
from support.heads import overlap
from support.pipeline import (
    assert_mentions,
    infer,
    model_stage,
    nnpipe,
    only_error,
    report,
    runtime_of,
    source_of,
    succeed,
    warnings_of,
)
from support.samples import model_in, pattern

# COCO's ids run to 90, with gaps.
COCO_IDS = [id for id in range(1, 91) if id not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]
SCORE_BEFORE_LABEL = {"name": "DetectionBoxSL2BoxLS", "src_indices": [5, 4], "dst_indices": [4, 5]}
Y_BEFORE_X = {"src_indices": [1, 0, 3, 2], "dst_indices": [0, 1, 2, 3]}
FRAME = np.zeros((200, 400, 3), np.uint8)


def bundle(model, task, categories=None, folder="bundle", **sections):
    Path(folder, "model").mkdir(parents=True)
    for file in (model, *Path(model).parent.glob("weights.bin")):
        shutil.copy(file, Path(folder, "model"))
    session = {"model_path": f"model/{Path(model).name}", "artifacts_folder": "artifacts"}
    sections["session"] = session | sections.get("session", {})
    Path(folder, "param.yaml").write_text(json.dumps({"task_type": task} | sections, indent=1))
    if categories:
        write_dataset(folder, categories)
    return folder


def write_dataset(folder, categories):
    listed = [{"id": id, "name": name, "supercategory": "any"} for id, name in categories.items()]
    Path(folder, "dataset.yaml").write_text(json.dumps({"categories": listed[::-1]}))


def in_generation(generation, size, layout, mean, scale, bgr=False, padding=False, pad=0):
    """`mean` and `scale` are in the tensor's order."""
    preprocess = {"resize": [size, size], "crop": [size, size], "data_layout": layout}
    preprocess["reverse_channels"] = bgr
    postprocess = {"resize_with_pad": padding}
    if generation == "8.1":
        step = -1 if bgr else 1
        preprocess |= {"mean": mean[::step], "scale": scale[::step]}
        return {"preprocess": preprocess, "postprocess": postprocess}

    preprocess |= {"resize_with_pad": padding, "pad_color": [pad] * 3 if pad else 0}
    session = {"input_mean": mean, "input_scale": scale, "input_optimization": mean is None}
    if generation == "current":
        shape = [1, 3, size, size] if layout == "NCHW" else [1, size, size, 3]
        session["input_details"] = [{"name": 424, "shape": shape, "type": "tensor(float)"}]
        session |= {"target_device": "AM62A", "runtime_options": {"advanced_options:x[0]%": 1}}
    return {"preprocess": preprocess, "postprocess": postprocess, "session": session}


def names_in(data, file):
    return (data / "labels" / file).read_text().splitlines()


def first_reference(data, name):
    wanted = json.loads((data / "expected" / f"{name}.json").read_text())["results"][0]
    return wanted, source_of(cv2.imread(str(data / wanted["image"]))[..., ::-1])


def assert_finds_the_three_people(data, name, folder, slack):
    wanted, source = first_reference(data, name)
    found = infer(source, folder)["detections"]
    for person in wanted["detections"][:3]:
        best = max(found, key=lambda ours: overlap(ours["box"], person["box"]))
        assert overlap(best["box"], person["box"]) > 0.9
        assert (best["label"], best["model"]) == ("person", folder)
        assert best["score"] == pytest.approx(person["score"], abs=slack)


GENERATIONS = ["8.1", "8.2", "current"]


@pytest.mark.parametrize("generation", GENERATIONS)
def test_a_tflite_ssd(data, generation):
    name = "ssd_mobilenet_v1_quant"
    arithmetic = (None, None) if generation == "current" else ([128] * 3, [1 / 128] * 3)
    sections = in_generation(generation, 300, "NHWC", *arithmetic)
    sections["postprocess"] |= {"formatter": Y_BEFORE_X, "detection_thr": 0.05}
    sections["metric"] = {"label_offset_pred": {index: index + 1 for index in range(-1, 91)}}
    categories = dict(zip(COCO_IDS, names_in(data, "coco80.names"), strict=True))
    if generation != "current":
        sections["input_dataset"], categories = {"name": "coco"}, None
    folder = bundle(model_in(data, name), "detection", categories, **sections)
    assert_finds_the_three_people(data, name, folder, 0.05)


@pytest.mark.parametrize("generation", GENERATIONS)
@pytest.mark.parametrize(
    ("name", "scale", "bgr", "padding"),
    [("end2end_layout", 1 / 255, False, True), ("yolox_nano", 1, True, [True, "corner"])],
)
def test_an_onnx_yolo(data, generation, name, scale, bgr, padding):
    sections = in_generation(generation, 416, "NCHW", [0] * 3, [scale] * 3, bgr, padding, 114)
    sections["postprocess"] |= {"formatter": SCORE_BEFORE_LABEL, "normalized_detections": False}
    sections["metric"] = {"label_offset_pred": dict(enumerate(COCO_IDS))}
    categories = dict(zip(COCO_IDS, names_in(data, "coco80.names"), strict=True))
    folder = bundle(model_in(data, name), "detection", categories, **sections)
    assert_finds_the_three_people(data, name, folder, 0.03)


@pytest.mark.parametrize(
    ("generation", "name", "layout", "mean", "scale"),
    [
        ("8.1", "mobilenet_v1_025_float", "NCHW", [127.5] * 3, [1 / 127.5] * 3),
        ("8.2", "mobilenet_v1_025_float", "NCHW", [127.5] * 3, [1 / 127.5] * 3),
        ("current", "mobilenet_v1_025_quant", "NHWC", None, None),
    ],
)
def test_a_classifier(data, generation, name, layout, mean, scale):
    sections = in_generation(generation, 224, layout, mean, scale)
    sections["metric"] = {"label_offset_pred": -1}
    categories = dict(enumerate(names_in(data, "imagenet1001.txt")[1:]))
    folder = bundle(model_in(data, name), "classification", categories, **sections)
    wanted, source = first_reference(data, name)
    best = infer(source, folder)["classifications"][0]
    assert best["label"] == wanted["top"][0]["label"]
    assert best["score"] == pytest.approx(wanted["top"][0]["score"], abs=0.05)


@pytest.mark.parametrize("generation", GENERATIONS)
def test_a_segmenter(data, generation):
    sections = in_generation(generation, 257, "NHWC", [127.5] * 3, [1 / 127.5] * 3)
    categories = dict(enumerate(names_in(data, "voc21.txt")))
    folder = bundle(model_in(data, "deeplabv3_257"), "segmentation", categories, **sections)
    wanted, source = first_reference(data, "deeplabv3_257")
    assert {entry["label"]: entry["share"] for entry in infer(source, folder)["segments"]} == {
        entry["label"]: pytest.approx(entry["share"], abs=0.01) for entry in wanted["class_shares"]
    }


def tensor_of(picture, shape, element_type=TensorProto.FLOAT, **sections):
    folder = bundle(models.echo(shape, element_type), "classification", **sections)
    frame = infer(source_of(picture), folder, post=models.ECHO_SETTINGS)
    return np.moveaxis(models.echoed(frame).reshape(shape[1:]), 0, 2)


@pytest.mark.parametrize("generation", GENERATIONS)
def test_each_channel_gets_its_own_mean_and_scale_when_they_are_reversed(generation):
    picture, mean, scale = pattern(16, 16), [10, 20, 30], [0.5, 0.25, 0.125]
    sections = in_generation(generation, 16, "NCHW", mean, scale, bgr=True)
    found = tensor_of(picture, (1, 3, 16, 16), **sections)
    assert found == pytest.approx((picture[..., ::-1] - np.array(mean)) * scale, abs=0.01)


def test_a_null_mean_gives_plain_pixels():
    picture = pattern(16, 16)
    sections = in_generation("8.2", 16, "NCHW", None, None)
    assert (tensor_of(picture, (1, 3, 16, 16), TensorProto.UINT8, **sections) == picture).all()


def test_the_short_side_is_resized_and_the_middle_cut_out():
    picture = pattern(130, 72)
    found = tensor_of(picture, (1, 3, 28, 28), preprocess={"resize": 36, "crop": 28})
    # Half the size is 65 x 36, and the benchmark rounds the start of the crop up.
    assert found == pytest.approx(cv2.resize(picture, (65, 36))[4:32, 19:47], abs=1)


@pytest.mark.parametrize(("padding", "top"), [(True, 4), ([True, "corner"], 0)])
def test_padding_has_its_place_and_colour(padding, top):
    picture = pattern(16, 8)
    preprocess = {"resize": 16, "crop": 16, "resize_with_pad": padding, "pad_color": [1, 2, 3]}
    wanted = np.tile([1, 2, 3], (16, 16, 1))
    wanted[top : top + 8] = picture
    assert (tensor_of(picture, (1, 3, 16, 16), preprocess=preprocess) == wanted).all()


@pytest.mark.parametrize(
    ("sections", "size"),
    [
        ({"preprocess": {"resize": [8, 16], "crop": [8, 16]}}, "16x8"),
        ({"preprocess": {"crop": [8, 16], "mean": [0, 0, 0]}, "target_device": "pc"}, "8x16"),
    ],
)
def test_only_the_early_tidl_tools_write_the_width_first(sections, size):
    folder = bundle(models.echo((1, 3, "h", "w")), "classification", **sections)
    assert settings_of(folder)["size"] == size


def settings_of(model):
    return {key: entry["value"] for key, entry in report("inspect", model)["settings"].items()}


def rows(*values):
    return np.float32(values)


@pytest.mark.parametrize(
    ("outputs", "postprocess"),
    [
        ([rows([16, 8, 32, 24, 0.75]), np.int64([2])], {"formatter": "DetectionBoxSL2BoxLS"}),
        ([rows([16, 8, 32, 24, 0.75, 2])[None, None]], {"formatter": {"src_indices": [5, 4]}}),
        ([rows([0.75, 16, 8, 32, 24, 2])], {"formatter": {"src_indices": [1, 2, 3, 4, 5, 0]}}),
        ([rows([16, 8, 16, 16, 2, 0.75])], {"formatter": {"name": "DetectionXYWH2XYXY"}}),
        ([rows([9, 16, 8, 32, 24, 2, 0.75])], {"ignore_index": 0}),
        ([rows([2]), rows([0.75]), rows([16, 8, 32, 24])], {"shuffle_indices": [2, 0, 1]}),
        (
            [rows([0.25, 0.25, 0.5, 0.75]), rows(0.75), np.int64([2])],
            {"formatter": SCORE_BEFORE_LABEL, "normalized_detections": True},
        ),
    ],
)
def test_each_arrangement_of_a_detector_s_rows(outputs, postprocess):
    postprocess = {"normalized_detections": False} | postprocess
    sections = {"postprocess": postprocess, "metric": {"label_offset_pred": {2: 7}}}
    folder = bundle(models.fixed(outputs), "od", {2: "wrong", 7: "train"}, **sections)
    (found,) = infer(source_of(FRAME), folder)["detections"]
    assert (found["label"], found["score"], found["box"]) == ("train", 0.75, [100, 50, 200, 150])


def test_a_detector_with_no_rows_finds_nothing():
    outputs = [np.zeros((0, 5), np.float32), np.zeros(0, np.int64)]
    folder = bundle(models.fixed(outputs), "od", postprocess={"formatter": SCORE_BEFORE_LABEL})
    assert infer(source_of(FRAME), folder)["detections"] == []


def test_keypoints_are_scaled_as_their_box_is():
    model = models.fixed([rows([16, 8, 32, 24, 0.75, 0, 16, 16, 0.5, 32, 8, 0.25])])
    postprocess = {"formatter": SCORE_BEFORE_LABEL, "normalized_detections": False}
    folder = bundle(model, "keypoint_detection", postprocess=postprocess)
    person = {"id": 0, "name": "person", "keypoints": ["a", "b"], "skeleton": [[1, 2]]}
    Path(folder, "dataset.yaml").write_text(json.dumps({"categories": [person]}))
    (found,) = infer(source_of(FRAME), folder)["detections"]
    assert found["keypoints"] == [[100, 100, 0.5], [200, 50, 0.25]]
    assert settings_of(folder)["skeleton"] == "0-1"


def plain_bundle(**session):
    return bundle(models.classifier(0.25, 0.75), "classification", session=session)


def test_without_the_accelerator_the_cpu_is_used_and_that_is_said_once():
    line = f"videotestsrc num-buffers=3 ! {model_stage(plain_bundle())} ! fakesink"
    (warning,) = warnings_of(succeed(line))
    assert_mentions(warning, "bundle", "TIDL", "CPU")
    assert warnings_of(succeed(line.replace("nninfer", "nninfer delegate=none"))) == []
    assert "tidl" in only_error(line.replace("nninfer", "nninfer delegate=tidl")).lower()


def test_with_the_accelerator_its_provider_gets_the_bundle_s_artifacts():
    folder = bundle(models.convolution(), "segmentation")
    artifacts = tidl.write_artifacts("onnxrt", f"{folder}/artifacts")
    elements = model_stage(folder, post="decoder=raw task=raw")
    finished = succeed(f"videotestsrc num-buffers=1 ! {elements} ! fakesink", tidl_stand_in("11.0"))
    assert runtime_of(finished)["delegate"].lower() == "tidl"
    assert calls("TIDL")[-1]["artifacts_folder"] == str(artifacts.resolve())
    assert not any("CPU" in warning for warning in warnings_of(finished))


def test_a_path_of_the_machine_that_made_the_bundle_is_looked_for_in_it():
    folder = plain_bundle(model_path=["/build/elsewhere/fixed.onnx"])
    assert infer(source_of(FRAME), f"{folder}/")["classifications"][0]["class_id"] == 1


@pytest.mark.parametrize(
    ("change", "parts"),
    [
        ({"task_type": "stereo_disparity"}, ["param.yaml:", "'stereo_disparity' is not supported"]),
        ({"task_type": None}, ["param.yaml", "no task_type"]),
        ({"session": {"model_path": "model/gone.onnx"}}, ["param.yaml:", "gone.onnx", "Copy"]),
        ({"preprocess": {"crop": [1, 2, 3]}}, ["param.yaml:", "crop", "[height, width]"]),
        ({"preprocess": {"scale": [1, 0, 1]}}, ["param.yaml:", "scale", "zero"]),
        (
            {"task_type": "od", "postprocess": {"formatter": "DetectionBoxSL2Box"}},
            ["param.yaml:", "'DetectionBoxSL2BoxLS'"],
        ),
    ],
)
def test_a_bad_bundle_gets_one_error(change, parts):
    file = Path(bundle(models.fixed([rows(range(6))]), "classification"), "param.yaml")
    file.write_text(json.dumps(json.loads(file.read_text()) | change, indent=1))
    assert_mentions(only_error(f"videotestsrc ! {model_stage('bundle')} ! fakesink"), *parts)


# For each of TI's files: the input, a stand-in's outputs, and what must come of them. In a frame
# of 400 x 200, each detector's box is 100, 50, 200, 150, and its class has the id 3.
IMAGENET = {"mean": [123.675, 116.28, 103.53], "scale": [0.017125, 0.017507, 0.017429]}
FOLDED = {"mean": [0, 0, 0], "scale": [1, 1, 1]}
SCORES = [rows(np.eye(1001)[4])]
SSD = models.ssd_outputs([[0.25, 0.25, 0.75, 0.5]], [2], [0.75])
CLASS_MAP = [np.full((1, 16, 16), 3, np.uint8)]
DEPTH = [np.full((1, 1, 16, 16), 3, np.float32)]
SAMPLES = {
    "sdk8.1_example_classification": (
        (1, 224, 224, 3),
        SCORES,
        {"resize": "crop", "resize-to": "256x256", "mean": [128] * 3, "scale": [0.008] * 3},
    ),
    "sdk8.1_example_detection": ((1, 300, 300, 3), SSD, {"scale": [0.0078] * 3}),
    "sdk8.1_example_segmentation": ((1, 512, 512, 3), CLASS_MAP, {"mean": IMAGENET["mean"]}),
    "sdk8.2_example_detection": ((1, 300, 300, 3), SSD, IMAGENET | {"resize": "stretch"}),
    "sdk8.2_TFL-CL-0000": ((1, 224, 224, 3), SCORES, FOLDED | {"resize-to": "256x256"}),
    "sdk8.2_TFL-SS-2580": ((1, 512, 512, 3), CLASS_MAP, FOLDED | {"resize": "stretch"}),
    "sdk8.2_tidl-tools_classification": (
        (1, 224, 224, 3),
        [rows(np.eye(6)[3])],
        {"scale": [1 / 255] * 3, "color": "rgb"},
    ),
    "sdk9.0_fastdepth_handwritten": ((1, 3, 224, 224), DEPTH, {"task": "segmentation"}),
    "sdk9.0_midas_depth": ((1, 3, 256, 256), DEPTH, FOLDED | {"task": "depth"}),
    "sdk11.1_detr_config": (
        (1, 3, 800, 800),
        [
            rows([np.log(np.eye(92)[3] * 272 + 1), np.eye(92)[91] * 20]),
            rows([[0.375, 0.5, 0.25, 0.5]] * 2),
        ],
        IMAGENET | {"resize": "stretch"},
    ),
    "sdk11.1_efficientdet_lite1_config": (
        (1, 384, 384, 3),
        [rows([[0, 144, 96, 240, 192, 0.75, 3]])],
        {"resize": "letterbox", "align": "center", "pad": "127"},
    ),
    "sdk11.1_ssd_regnetx_bgr_config": (
        (1, 3, 320, 320),
        [rows([80, 80, 160, 240, 0.75]), np.int64([2])],
        {key: numbers[::-1] for key, numbers in IMAGENET.items()} | {"color": "bgr"},
    ),
    "sdk11.1_ssd_resnet34_config": (
        (1, 3, 1200, 1200),
        [rows([[0.25, 0.25, 0.5, 0.75]]), np.int64([[3]]), rows([0.75])],
        IMAGENET,
    ),
    "sdk11.1_yolov7_config": (
        (1, 3, 640, 640),
        [rows([160, 80, 320, 240, 0.75, 2])],
        {"resize": "letterbox", "align": "top-left", "pad": "114"},
    ),
}
UNSUPPORTED = "sdk11.1_6d_pose_config"


@pytest.fixture
def samples(data):
    return data.parent / "samples" / "ti-param"


def test_every_sample_has_a_case(samples):
    assert {file.stem for file in samples.iterdir()} == {*SAMPLES, UNSUPPORTED}


def test_the_sample_for_6d_poses_is_refused_by_name(samples):
    said = nnpipe("inspect", samples / f"{UNSUPPORTED}.yaml", status=1).stderr
    assert "'object_6d_pose_estimation' is not supported" in said


@pytest.mark.parametrize("name", SAMPLES)
def test_sample(samples, name):
    shape, outputs, wanted = SAMPLES[name]
    text = (samples / f"{name}.yaml").read_text().replace(".tflite", ".onnx")
    model = Path("bundle", re.search(r"^ +model_path: (.*)$", text, re.MULTILINE)[1].strip())
    model.parent.mkdir(parents=True)
    folded = wanted.get("scale") == FOLDED["scale"]
    element_type = TensorProto.UINT8 if folded else TensorProto.FLOAT
    models.fixed(outputs, shape, str(model), input_type=element_type)
    Path("bundle/param.yaml").write_text(text)
    write_dataset("bundle", {id: f"id {id}" for id in range(1000 if outputs is SCORES else 6)})

    settings = settings_of("bundle")
    if "std" in settings:
        settings["scale"] = ",".join(str(1 / float(std)) for std in settings["std"].split(","))
    for key, value in wanted.items():
        if isinstance(value, list):
            found = np.broadcast_to(np.float64(settings[key].split(",")), 3)
            assert found == pytest.approx(value, rel=1e-4), key
        else:
            assert settings[key] == value

    frame = infer(source_of(FRAME), "bundle")
    if "depth_maps" in frame:
        assert frame["depth_maps"][0]["mean"] == 3
    elif "detections" in frame:
        (found,) = frame["detections"]
        assert (found["label"], found["score"]) == ("id 3", pytest.approx(0.75, abs=0.001))
        assert found["box"] == pytest.approx([100, 50, 200, 150], abs=0.1)
    else:
        assert (frame.get("segments") or frame["classifications"])[0]["label"] == "id 3"


def test_labels_of_another_count_than_the_bundles_are_doubted():
    bundle(models.fixed([rows([16, 8, 32, 24, 0.75, 1])]), "detection", {0: "cat", 1: "dog"})
    elements = model_stage("bundle", post="labels=none,cat,dog")
    line = f"videotestsrc num-buffers=1 ! {elements} ! fakesink"
    assert any("3 labels" in warning for warning in warnings_of(succeed(line)))

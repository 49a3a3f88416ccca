"""Settings beside which a `blur` could not work, and which are therefore errors."""

from pathlib import Path

import numpy as np
import pytest

from support import heads, models
from support.app import (
    H264,
    coloured,
    finder,
    play,
    write_clip,
    write_config,
)
from support.pipeline import (
    assert_mentions,
    model_stage,
    nnpipe,
    only_error,
    succeed,
)
from support.samples import model_in
from support.traffic import GATE, swing_source


def test_blurred_classes_add_up_and_a_misplaced_blur_is_an_error():
    site = {"inputs": {"cam": coloured("red", blur=["cat"])}, "blur": "dog"}
    site["models"] = {"m": finder(labels=["cat", "dog"], area=[0, 0, 80, 80])}
    printed = nnpipe("run", "--print-pipeline", write_config(**site))
    assert "cat,dog" in printed.stdout
    assert "outside its area is not blurred" in printed.stderr
    config = write_config(**site, outputs={"out": {"sink": "out.mp4", "blur": "all"}}, lines=GATE)
    said = nnpipe("check", config, status=1).stderr
    assert_mentions(said, "'blur' cannot stand in the output", "'lines' cannot stand in the config")


@pytest.mark.parametrize(
    ("post", "words"),
    [
        ("labels=cat,dog blur=dgo", ["property 'blur'", "Did you mean 'dog'?"]),
        ("labels=cat,dog blur=2", ["property 'blur'", "from 0 to 1"]),
        ("""blur='""'""", ["property 'blur'", "would hide nothing"]),
        ("! videocrop left=64 ! nnpostproc draw=true blur=all", ["cannot blur", "crops"]),
        (
            "draw=true ! videoflip video-direction=2 ! nnpostproc draw=true blur=all",
            ["cannot blur"],
        ),
        ("! compositor ! nnpostproc draw=true blur=all", ["cannot blur"]),
        ("! videocrop left=64 ! nnpostproc draw=true", ["cannot report or draw"]),
        (
            "draw=false ! videoflip video-direction=2 ! nnpreproc std=1"
            " ! nninfer model=finder.onnx ! nnpostproc blur=all",
            ["cannot blur"],
        ),
    ],
)
def test_a_blur_that_cannot_work_is_one_error_and_no_frame_leaves(post, words):
    elements = model_stage(models.finder(80, 60), "std=1", post)
    assert_mentions(only_error(f"{swing_source(2)} ! {elements} ! filesink location=out"), *words)
    assert not Path("out").exists() or Path("out").stat().st_size == 0


def test_only_a_detectors_classes_can_be_blurred():
    detector = model_stage(models.finder(80, 60), "std=1", "labels=none,person")
    classifier = model_stage(models.classifier(0.1, 0.9), "regions=all std=1", "labels=adult,child")
    line = f"{swing_source(2)} ! {detector} ! {classifier} blur=child ! fakesink"
    assert "'child' selects nothing" in only_error(line)


@pytest.mark.parametrize("value", [None, "", [], "auto", 2])
@pytest.mark.parametrize("place", ["top", "input", "model"])
def test_check_refuses_a_blur_that_hides_nobody(value, place):
    blur = {"top": {}, "input": {}, "model": {}} | {place: {"blur": value}}
    config = write_config(
        inputs={"cam": coloured("white", **blur["input"])},
        models={"m": finder(labels=["cat", "dog"], **blur["model"])},
        **blur["top"],
    )
    assert_mentions(nnpipe("check", config, status=1).stderr, "app.yaml:", "blur", "1 error")


@pytest.mark.parametrize(
    "slip",
    [
        {"blur_classes": "all"},
        {"postprocess": {"blur": "all"}},
        {"flows": {"f": {"input": "cam", "models": ["m"], "blur": "all"}}},
        {"inputs": {"cam": coloured("white"), "blur": "all"}},
        {"outputs": {"blur": ["all"]}},
        {"tags": {"site": "north", "blur": "all"}},
    ],
)
def test_a_misplaced_blur_is_never_ignored(slip):
    site = {"inputs": {"cam": coloured("white")}, "models": {"m": finder()}}
    config = write_config(**site | {"flows": {"f": ["cam", "m"]}} | slip)
    assert_mentions(nnpipe("check", config, status=1).stderr, "blur", "1 error")


@pytest.mark.parametrize(
    ("value", "words"),
    [("cat, dog", "square brackets"), ("cat,\n    dog", "square brackets"), ("false", "'none'")],
)
def test_a_blur_that_yaml_reads_as_something_else_is_refused(value, words):
    model = f"model_path: {models.finder(80, 60)}, std: 1, labels: [cat, dog], blur: {value}"
    write_clip("clip.mp4", f"{H264} ! mp4mux")
    Path("app.yaml").write_text(f"inputs: {{cam: clip.mp4}}\nmodels:\n  m: {{{model}}}\n")
    assert_mentions(nnpipe("check", "app.yaml", status=1).stderr, "blur", words)


def test_a_detector_that_is_refused_is_not_also_called_missing(data):
    detector = {"model_path": str(model_in(data, "yolox_nano")), "labels": "coco91"}
    config = write_config(inputs={"cam": coloured("white")}, models={"m": detector}, blur="person")
    assert_mentions(nnpipe("check", config, status=1).stderr, "91 labels", "1 error")


@pytest.mark.parametrize("element", ["nnpreproc", "nninfer"])
def test_a_blur_in_the_config_of_another_element_is_an_error(element):
    Path("privacy.yaml").write_text("postprocess:\n  blur: all\n")

    def line(post):
        stage = model_stage(models.finder(80, 60), "std=1", post)
        stage = stage.replace(element, f"{element} config=privacy.yaml", 1)
        return f"{swing_source(2)} ! {stage} ! fakesink"

    assert_mentions(only_error(line("")), "privacy.yaml:2", "nnpostproc")
    succeed(line("config=privacy.yaml"))
    succeed(line("blur=none"))


def test_input_tensors_are_not_dumped_beside_a_blur():
    site = {"inputs": {"cam": coloured("white", 2)}, "models": {"m": finder()}, "blur": "all"}
    said = play(**site, debug={"enable_mask": 7}, status=1).stderr
    assert_mentions(said, "input tensors", "enable_mask")
    assert not Path("debug_out").exists()
    play(**site, debug={"enable_mask": 6})


def test_a_models_picture_does_not_leave_as_a_tensor():
    upscaler = models.fixed([np.zeros((1, 3, 64, 64), np.float32)])
    detector = model_stage(models.finder(80, 60), "std=1", "blur=all")
    elements = f"{model_stage(upscaler, 'std=1', 'decoder=raw')} ! {detector}"
    assert "may be a picture" in only_error(f"{swing_source(2)} ! {elements} ! fakesink")

    entries = {"up": {"model_path": upscaler, "decoder": "raw", "std": 1}, "m": finder()}
    site = {"inputs": {"cam": coloured("white", 2)}, "flows": {"f": ["cam", ["up", "m"]]}}
    said = play(**site, models=entries, blur="all", debug={"enable_mask": 2}, status=1).stderr
    assert "output tensors" in said


@pytest.mark.parametrize(
    ("first", "second", "refused"),
    [("all", "none", "b"), ("all", "car", "b"), ("person", "car", "a"), ("car", "CAR", None)],
)
def test_a_second_flow_cannot_save_what_the_first_blurs(first, second, refused):
    labels = ["car", "person"]
    config = write_config(
        inputs={"cam": coloured("white", lines=GATE, save="events")},
        models={"m": finder(blur=first, labels=labels), "n": finder(blur=second, labels=labels)},
        flows={"a": ["cam", "m"], "b": ["cam", "n"]},
    )
    said = nnpipe("check", config, status=1 if refused else 0).stderr
    assert (f"the flow '{refused}' would save pictures" in said) == bool(refused)


def test_check_finds_a_flow_that_would_show_what_is_to_be_hidden():
    config = write_config(
        inputs={"cam": coloured("white", blur="all"), "other": coloured("white", lines=GATE)},
        models={"m": finder(lines=GATE)},
        outputs={"out": "fakesink"},
        flows={"safe": ["cam", "m"], "plain": ["cam", None, "out"], "twice": ["other", "m"]},
    )
    said = nnpipe("check", config, status=1).stderr
    assert_mentions(said, "the flow 'plain' has no detector", "sets the same thing", "2 errors")


@pytest.mark.parametrize("classes", [1, 80])
def test_a_detector_with_no_labels_beside_a_labelled_one_is_an_error(classes):
    table = np.float32(heads.yolov8(np.random.default_rng(1), classes)[0][0])
    nameless = models.fixed([table], (1, 3, heads.HEIGHT, heads.WIDTH))
    site = {"inputs": {"cam": coloured("red")}, "blur": "face", "outputs": {"o": "fakesink"}}
    site["models"] = {"far": {"model_path": nameless}, "near": finder(labels=["none", "face"])}
    config = write_config(**site, flows={"f": ["cam", ["far", "near"], "o"]})
    assert_mentions(nnpipe("check", config, status=1).stderr, "detector 1 of 2", "Set its labels")
    site["models"]["far"]["labels"] = "face" if classes == 1 else "coco80"
    nnpipe("check", write_config(**site, flows={"f": ["cam", ["far", "near"], "o"]}))


def test_a_class_that_a_head_with_class_ids_drops_as_background_cannot_be_blurred():
    rows = np.zeros((1, 300, 6), np.float32)
    rows[0, 0] = [4, 4, 20, 20, 0.9, 0]
    post = "decoder=end-to-end background=first labels=coco80 blur=person"
    line = f"{swing_source(1)} ! {model_stage(models.fixed([rows]), 'std=1', post)} ! fakesink"
    assert "'person' selects nothing" in only_error(line)

"""Cascades, tiles, tracking, class filters and shared models, on the real runtimes."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support import models
from support.mosaic import make_mosaic, score
from support.pipeline import (
    assert_mentions,
    infer,
    model_stage,
    only_error,
    read_results,
    source_of,
    succeed,
    warnings_of,
)

BLANK = "videotestsrc num-buffers=1"


def model_of(data, name):
    return data / json.loads((data / "expected" / f"{name}.json").read_text())["file"]


def picture(data, name):
    return np.asarray(Image.open(data / name).convert("RGB"))


def test_yunet_and_face_landmark_give_the_expected_points(data):
    references = json.loads((data / "expected" / "face_landmark.json").read_text())["results"]
    sources = [
        source_of(picture(data, reference["image"]), file=f"{i}.raw") + " ! all."
        for i, reference in enumerate(references)
    ]
    faces = f"nninfer model={model_of(data, 'yunet_n_dynamic')} ! nnpostproc labels=face"
    points = model_stage(model_of(data, "face_landmark"), "regions=face")
    succeed(
        f"concat name=all ! nnpreproc size=320x320 ! {faces} threshold=0.6 ! {points} ! fakesink "
        + " ".join(sources)
    )

    worst = 0
    for reference, frame in zip(references, read_results(), strict=True):
        for wanted, face in zip(reference["faces"], frame["detections"], strict=True):
            (mesh,) = face["detections"]
            assert (mesh["model"], len(mesh["keypoints"])) == ("face_landmark", 468)
            assert mesh["score"] == pytest.approx(wanted["presence"], abs=0.01)
            for point in wanted["keypoints"]:
                found = mesh["keypoints"][point["index"]][:2]
                worst = max(worst, np.abs(np.subtract(found, point["xy"])).max())
    print(f"largest difference: {worst:.2f} px")
    assert worst < 0.5


def test_a_third_model_runs_on_the_seconds_detections():
    outer = models.fixed(models.ssd_outputs([[0.5, 0.5, 1, 1]], [1], [0.9]), name="outer.onnx")
    inner = models.fixed(models.ssd_outputs([[0, 0, 0.5, 0.5]], [2], [0.8]), name="inner.onnx")
    first = f"nnpreproc ! nninfer model={outer} ! nnpostproc"
    second = f"nnpreproc regions=1 ! nninfer model={inner} ! nnpostproc"
    frame = infer(f"{BLANK} ! {first} ! {second}", models.classifier(0.25, 0.75), "regions=2")
    (car,) = frame["detections"]
    (plate,) = car["detections"]
    assert "classifications" not in car
    assert plate["box"] == [160, 120, 240, 180]
    assert plate["classifications"][0]["class_id"] == 1


@pytest.mark.parametrize("name", ["deimv2_atto", "yunet_n_dynamic"])
def test_batched_tiles_equal_single_ones(data, name):
    source = source_of(picture(data, "media/photos/face.jpg"))
    found = []
    for batch in (1, 8):
        elements = model_stage(
            model_of(data, name), "tiles=2x1 size=320x320", infer=f"max-batch={batch}"
        )
        succeed(f"{source} ! {elements} ! fakesink")
        found.append([[*one["box"], one["score"]] for one in read_results()[0]["detections"]])
    assert len(found[0]) >= 4
    np.testing.assert_allclose(found[1], found[0], atol=0.05)


def test_a_fixed_batch_is_filled_up():
    rgb = np.arange(48, dtype=np.uint8).reshape(4, 4, 3)
    model = models.echo([3, 4, 4, 3], batched=True)
    frame = infer(source_of(rgb), model, "std=1", models.ECHO_SETTINGS)
    np.testing.assert_array_equal(models.echoed(frame), rgb.ravel())
    error = only_error(f"{BLANK} ! {model_stage(models.echo([3, 4, 4, 3]))} ! fakesink")
    assert_mentions(error, "batch of 3", "batch size of 1")


@pytest.mark.slow
def test_tiles_find_the_small_objects_of_a_large_picture(data):
    rgb, truth = make_mosaic(data)
    model = model_of(data, "yolox_nano")
    (whole, _), (tiled, precision) = (
        score(infer(source_of(rgb), model, pre)["detections"], truth) for pre in ("", "tiles=8x5")
    )
    assert tiled > max(4 * whole, 0.25)
    assert precision > 0.5


@pytest.mark.slow
def test_a_file_is_tracked_the_same_way_alone_and_among_other_streams(data):
    def branch(clip, results):
        return (
            f"filesrc location={data}/media/video/{clip} ! matroskademux ! vp8dec ! nnpreproc "
            f"! nninfer model={model_of(data, 'yolox_nano')} "
            f"! nnpostproc track=true labels=coco80 classes=person results={results} ! fakesink "
        )

    def found(results):
        return [(frame["status"], frame["detections"]) for frame in read_results(results)]

    succeed(branch("one_person.webm", "alone.jsonl"))
    succeed(branch("one_person.webm", "a.jsonl") + branch("one_person.webm", "b.jsonl"))
    alone = found("alone.jsonl")
    assert found("a.jsonl") == found("b.jsonl") == alone
    people = [one for _, detections in alone for one in detections]
    assert sum("track_id" in one for one in people) > 0.9 * len(people)
    assert any(one["score"] < 0.3 for one in people)
    assert all("track_id" in one for one in people if one["score"] < 0.3)


def test_classes_filter_before_the_limits():
    boxes = [[0, 0, 0.5, 0.5], [0.5, 0.5, 1, 1]]
    detector = models.fixed(models.ssd_outputs(boxes, [0, 1], [0.9, 0.8]), name="ssd.onnx")
    frame = infer(BLANK, detector, post="labels=cat,dog classes=DOG max-detections=1")
    assert [one["label"] for one in frame["detections"]] == ["dog"]

    frame = infer(BLANK, models.classifier(0.5, 0.3, 0.2), post="classes=1,2 top-k=1")
    assert [one["class_id"] for one in frame["classifications"]] == [1]

    finished = succeed(
        f"{BLANK} ! {model_stage(detector, post='labels=cat,dog classes=dgo')} ! fakesink"
    )
    assert any("Did you mean 'dog'" in warning for warning in warnings_of(finished))


def test_classes_hide_the_rest_of_a_mask():
    logits = np.zeros((1, 3, 32, 64), np.float32)
    logits[0, 1, :, :32] = logits[0, 2, :, 32:] = 1
    elements = model_stage(models.fixed([logits]), post="classes=2 decoder=segmentation")
    black = f"{BLANK} pattern=black ! video/x-raw,format=RGB"
    succeed(f"{black} ! {elements} ! filesink location=out.raw")
    assert [(one["class_id"], one["share"]) for one in read_results()[0]["segments"]] == [(2, 0.5)]
    bottom = np.fromfile("out.raw", np.uint8).reshape(240, 320, 3)[200]
    assert (bottom[:150].any(), bottom[170:].any()) == (False, True)


@pytest.mark.parametrize(
    ("pre", "parts"),
    [
        ("area=1,2,3", ["'area'", "x, y, width and height"]),
        ("area=0,0,0,10", ["'area'", "x, y, width and height"]),
        ("area=0,0,1,1", ["'area'", "whole pixels"]),
        ("tiles=640x640", ["'tiles'", "columns x rows", "16"]),
        ("tiles=2x2", ["'tiles'", "only detections", "classification"]),
        ("tiles=2x2 regions=all", ["'tiles'", "'regions'"]),
    ],
)
def test_bad_coverage(pre, parts):
    error = only_error(f"{BLANK} ! {model_stage(models.classifier(0.25, 0.75), pre)} ! fakesink")
    assert_mentions(error, *parts)


def test_a_setting_that_would_do_nothing_is_a_warning():
    first = f"nnpreproc max-regions=3 ! nninfer model={models.classifier(0.25, 0.75)} ! nnpostproc"
    finished = succeed(f"{BLANK} ! {first} ! {model_stage('fixed.onnx', 'regions=all')} ! fakesink")
    assert_mentions(
        "\n".join(warnings_of(finished)), "nothing unless 'regions'", "no earlier model gives"
    )


def test_a_description_holds_the_same_settings():
    Path("net.yaml").write_text(
        f"model: {models.finder(64, 64)}\n"
        "preprocess: {std: 1, area: [100, 0, 100, 100], tiles: [2, 1]}\n"
        "inference: {mode: every-frame, max_latency: 5}\n"
        "postprocess: {track: yes, classes: [1]}\n"
    )
    rgb = np.zeros((100, 200, 3), np.uint8)
    rgb[20:80, 50:150] = 255
    found = [one for one in infer(source_of(rgb), "net.yaml")["detections"] if "track_id" in one]
    assert [one["box"] for one in found] == [pytest.approx([100, 20, 150, 80], abs=2)]

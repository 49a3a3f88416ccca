import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from support import models, tflite
from support.pipeline import assert_mentions, nnpipe, report
from support.samples import model_in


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
    found = report(
        "eval", model, "set", "-s", "labels=names.txt", "-s", "std=9", "-s", "layout=nhwc"
    )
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


def test_eval_leaves_out_what_a_description_says_of_streams():
    Path("set/1").mkdir(parents=True)
    Image.new("RGB", (8, 8)).save("set/1/a.png")
    stream = {"lines": {"a": [[0, 0], [1, 1]]}, "blur": "all", "results": "sent.jsonl"}
    settings = {"model": models.classifier(0.1, 0.9), "postprocess": stream | {"publish": "events"}}
    Path("net.yaml").write_text(json.dumps(settings))
    assert report("eval", "net.yaml", "set", "-s", "tags=a=b")["top_1"] == 1
    assert not Path("sent.jsonl").exists()

"""What `blur` hides, on each route by which a picture leaves."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from support import models
from support.app import coloured, finder, frames_of, picture_in, play, write_config
from support.pipeline import (
    assert_mentions,
    nnpipe,
    only_error,
    source_of,
    succeed,
    trio,
)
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


def speckled():
    """A bright square with fine detail, on a dark ground with some too."""
    noise = np.random.default_rng(1).integers(2, size=(120, 160, 1), dtype=np.uint8)
    picture = np.repeat(noise * 60, 3, axis=2)
    picture[40:80, 60:100] += 190
    return picture


def detail_in(picture):
    return np.abs(np.diff(picture.astype(int), axis=1)).mean()


@pytest.mark.parametrize("video_format", ["RGB", "NV12", "YUY2"])
def test_blur_hides_the_object_alone_even_when_nothing_is_drawn(video_format):
    elements = trio(models.finder(160, 120), "std=1", "blur=all draw=false")
    save = "videoconvert ! video/x-raw,format=RGB ! pngenc ! filesink location"
    source = f"{source_of(speckled(), video_format)} ! tee name=t"
    succeed(f"{source} ! queue ! {elements} ! {save}=out.png t. ! queue ! {save}=in.png")
    before, after = picture_in("in.png"), picture_in("out.png")
    assert detail_in(before[40:80, 60:100]) > 20
    assert detail_in(after[40:80, 60:100]) < 4
    assert np.array_equal(before[:32], after[:32])
    assert np.array_equal(before[:, 108:], after[:, 108:])


def test_blur_reaches_recordings_snapshots_and_clips():
    cv2.imwrite("scene.png", speckled())
    zones = {"all": [[0, 0], [1, 0], [1, 1], [0, 1]]}
    play(
        inputs={"cam": {"source": "scene.png", "loop": True, "frames": 5, "zones": zones}},
        models={"m": {"model_path": models.finder(160, 120), "std": 1, "text-size": 0}},
        outputs={"out": "out.mp4"},
        blur="all",
        save={"folder": "events", "clip": True},
    )
    (snapshot,), (clip,) = (Path("events/cam").glob(name) for name in ("*.jpg", "*.mp4"))
    for picture in [picture_in(snapshot), *frames_of(clip), *frames_of("out.mp4")]:
        assert detail_in(picture[48:72, 68:92]) < 5 < 15 < detail_in(picture[10:30, 10:150])


@pytest.mark.parametrize(
    ("post", "words"),
    [
        ("labels=cat,dog blur=dgo", ["property 'blur'", "Did you mean 'dog'?"]),
        ("labels=cat,dog blur=dog classes=cat", ["'dog' would stay visible", "'classes'"]),
    ],
)
def test_what_cannot_work_is_one_error(post, words):
    line = f"{swing_source(2)} ! {trio(models.finder(80, 60), 'std=1', post)} ! fakesink"
    assert_mentions(only_error(line), *words)


def test_check_finds_a_flow_that_would_show_what_is_to_be_hidden():
    config = write_config(
        inputs={"cam": coloured("white", blur="all"), "other": coloured("white", lines=GATE)},
        models={"m": finder(lines=GATE)},
        outputs={"out": "fakesink"},
        flows={"safe": ["cam", "m"], "plain": ["cam", None, "out"], "twice": ["other", "m"]},
    )
    said = nnpipe("check", config, status=1).stderr
    assert_mentions(said, "the flow 'plain' has no detector", "sets the same thing", "2 errors")

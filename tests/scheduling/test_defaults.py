"""How much of the machine a model gets, and max-rate."""

import os
import re
from pathlib import Path

import numpy as np
import pytest

from support import models
from support.app import Running, finder, last_result, moving_square, square_at, write_clip
from support.pipeline import AS_IF_LIVE, model_stage, read_results, run, succeed
from support.samples import model_in


def limited(rate, source, post=""):
    stage = model_stage(models.finder(80, 60), "std=1", post, f"max-rate={rate}")
    succeed(f"{source} ! {stage} ! videoconvert ! video/x-raw,format=RGB ! filesink location=out")
    return read_results()


@pytest.mark.parametrize("live", ["", f"! {AS_IF_LIVE}"])
@pytest.mark.parametrize(("rate", "inferred"), [(10, 30), (20, 60), (0.5, 2), (30, 90), (99, 90)])
def test_max_rate_follows_the_videos_time_and_the_other_frames_carry_results(rate, inferred, live):
    source = "videotestsrc num-buffers=90 pattern=white ! video/x-raw,width=64,framerate=30/1"
    stage = model_stage(models.finder(80, 60), "std=1", infer=f"max-rate={rate} mode=every-frame")
    succeed(f"{source} {live} ! {stage} ! fakesink")
    frames = read_results()
    assert [frame["status"] for frame in frames].count("inferred") == inferred
    assert [len(frame["detections"]) for frame in frames] == [1] * 90
    assert max(frame["age_ms"] for frame in frames) < 1000 / rate


def test_what_moves_between_two_inferences_is_still_hidden():
    pictures = [moving_square(i) for i in range(10)]
    for picture in pictures:
        picture[::2] //= 2
    Path("in").write_bytes(np.array(pictures).tobytes())
    source = "filesrc location=in ! rawvideoparse format=rgb width=160 height=120 framerate=10/1"
    frames = limited(2, source, "blur=all draw=false")
    assert [frame["frame"] for frame in frames if frame["status"] == "inferred"] == [0, 5]
    shown = np.fromfile("out", np.uint8).reshape(10, 120, 160, 3).astype(int)
    assert (np.abs(np.diff(shown[:, 44:76], axis=1)) > 100).mean() == 0


def test_the_app_takes_max_rate_in_a_models_entry():
    camera = {"source": write_clip("clip.avi", "jpegenc ! avimux"), "loop": True}
    site = {"inputs": {"cam": camera}, "models": {"m": finder(max_rate=2)}}
    with Running(**site, results="results.jsonl") as app:
        app.wait_until(lambda: last_result().get("frame", 0) >= 10)
        app.stop()
    inferred = [frame for frame in read_results()[:10] if frame["status"] == "inferred"]
    assert [frame["detections"][0]["box"] for frame in inferred] == [square_at(0), square_at(5)]


def workers_and_results(data, source, infer=""):
    stage = model_stage(model_in(data, "yolox_nano"), infer=infer)
    log = {"GST_DEBUG": "nninfer:4", "GST_DEBUG_NO_COLOR": "1"}
    said = succeed(f"{source} ! {stage} ! fakesink", log).stderr
    counts = re.findall(r"ends with (\d+) instances", said)
    return int(counts[-1]), [frame["detections"] for frame in read_results()]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_a_file_gets_more_instances_and_the_same_results(data):
    video = data / "media/video/pedestrians.mp4"
    assert run(["ffmpeg", "-i", video, "-frames:v", "100", "clip.mp4"]).returncode == 0
    source = "filesrc location=clip.mp4 ! decodebin"
    instances, results = workers_and_results(data, source)
    assert instances > 1
    assert workers_and_results(data, source, "instances=1") == (1, results)
    assert workers_and_results(data, source, "threads=1")[0] == 1


def test_a_camera_that_the_model_keeps_up_with_gets_none(data):
    source = "videotestsrc is-live=true num-buffers=8 ! video/x-raw,framerate=2/1"
    assert workers_and_results(data, source)[0] == 1

"""scripts/demo without a display, with a hub that serves its detector and one that does not."""

import os
import shutil
import socket
from pathlib import Path

import pytest

from support.pipeline import launch, read_results, run
from support.places import ROOT

pytestmark = pytest.mark.slow

OUTPUT = ROOT / "build-demo"


def run_demo(*example):
    shutil.rmtree(OUTPUT, ignore_errors=True)
    # A port that is ours, and on which nothing listens.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        env |= {"DISPLAY": "", "WAYLAND_DISPLAY": ""}
        demo = run([ROOT / "scripts" / "demo", *example], env, 1200)
    assert demo.returncode == 0, demo.stderr
    assert str(OUTPUT / "demo.webm") in demo.stderr

    shutil.copy(OUTPUT / "demo.webm", ".")
    played = launch("filesrc location=demo.webm ! matroskademux ! vp8dec ! fakesink")
    assert played.returncode == 0
    frames = read_results(OUTPUT / "results.jsonl")
    assert len(frames) >= 50
    return demo.stderr, [{found["label"] for found in findings_of(frame)} for frame in frames]


def findings_of(frame):
    return frame.get("detections", []) + frame.get("segments", [])


# One test, since the runs share their output folder.
def test_demo_with_and_without_its_detector(data):
    said, labels = run_demo()
    assert "face detector instead" in said
    assert all(found == {"face"} for found in labels)

    said, labels = run_demo("mosaic")
    assert sorted(map(sorted, labels)) == (
        [["background", "person"]] * 50 + [["face"]] * 100 + [["person"]] * 50
    )

    # A smaller YOLOX stands in for the hub's.
    cached = Path(os.environ["NNPIPE_MODEL_CACHE"], "yolox_s/object_detection_yolox_2022nov.onnx")
    cached.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(data / "models/yolox_nano/yolox_nano.onnx", cached)
    said, labels = run_demo()
    assert "face detector" not in said
    assert all("person" in found for found in labels)

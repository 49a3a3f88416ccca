"""Every script in pipelines/ runs."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from PIL import Image

from support import models
from support.pipeline import preloaded, run
from support.places import ROOT

CAMERA = "videotestsrc is-live=true pattern=ball ! video/x-raw,framerate=30/1"
BOX = pytest.approx([50, 20, 150, 80], abs=4)


@pytest.fixture(autouse=True)
def headless(monkeypatch):
    picture = Image.new("RGB", (200, 100))
    picture.paste((255, 255, 255), (50, 20, 150, 80))
    picture.save("in.png")
    monkeypatch.setenv("SINK", "fakesink")


def example(name, *arguments, env=None):
    finished = run([ROOT / "pipelines" / name, *arguments], preloaded() | (env or {}))
    assert finished.returncode == 0, finished.stderr
    return [json.loads(line) for line in finished.stdout.splitlines()]


def finder():
    Path("finder.yaml").write_text("preprocess: {std: 1}")
    return models.finder(64, 64)


def test_annotate_picture():
    example("annotate-picture", finder(), "in.png", "out.png")
    edge = Image.open("out.png").convert("RGB").crop((44, 60, 56, 61))
    assert any(red > green + 100 for _, (red, green, _) in edge.getcolors())


def test_print_results():
    assert example("print-results", finder(), "in.png")[0]["detections"][0]["box"] == BOX


def test_stay_live():
    source = CAMERA.replace("pattern", "num-buffers=30 pattern")
    frames = example("stay-live", finder(), env={"SOURCE": source})
    assert [frame["frame"] for frame in frames] == list(range(30))
    assert any(frame.get("detections") for frame in frames)


def test_track():
    assert example("track", finder(), "in.png")[0]["detections"][0]["track_id"] == 1


def test_cascade():
    (frame,) = example("cascade", finder(), "all", models.classifier(0.25, 0.75), "in.png")
    assert "classifications" not in frame
    assert [entry["score"] for entry in frame["detections"][0]["classifications"]] == [0.75, 0.25]


def test_tiles():
    (frame,) = example("tiles", finder(), "3x2", "in.png", "out.png")
    assert [detection["box"] for detection in frame["detections"]] == [BOX]


def test_many_streams():
    Image.open("in.png").resize((400, 200)).save("a large one.png")
    frames = example("many-streams", finder(), "in.png", "a large one.png")
    assert {frame["stream"]: frame["width"] for frame in frames} == {
        "in.png": 200,
        "a large one.png": 400,
    }


def test_change_model_to_another_task_and_size():
    classifier = models.classifier(0.25, 0.75)
    Path("broken.onnx").write_text("no model")
    command = [ROOT / "pipelines" / "change-model.py", finder()]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    env = os.environ | preloaded() | {"SOURCE": CAMERA}
    frames = []

    def read_until(member):
        while not frames or member not in frames[-1]:
            frames.append(json.loads(player.stdout.readline()))

    with subprocess.Popen(command, env=env, text=True, bufsize=1, **pipes) as player:
        try:
            read_until("detections")
            player.stdin.write("broken.onnx\n")
            warning = next(line for line in player.stderr if "not changed" in line)
            assert "finder.onnx stays in use. broken.onnx" in warning
            player.stdin.write(f"{classifier}\n")
            read_until("classifications")
            assert "detections" not in frames[-1]
            player.communicate(timeout=60)
        finally:
            player.kill()
    assert player.returncode == 0
    assert [frame["frame"] for frame in frames] == list(range(len(frames)))

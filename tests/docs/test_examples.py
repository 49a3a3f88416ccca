"""Runs the manual's examples. docs/project/contributing.md#the-manual explains their marks."""

import contextlib
import re
import shutil
import sys
from pathlib import Path

import cv2
import pytest

from support.brokers import Mosquitto
from support.manual import PAGES, blocks_of, name_of
from support.pipeline import nnpipe, preloaded, read_results, run
from support.places import ROOT
from support.samples import PEOPLE

FRAMES = 8
RUNNABLE = ("sh", "python")
KINDS = re.compile(
    r"sh( needs=(camera|display|install|internet))?|python( fragment| file=\S+)?"
    r"|yaml (file=\S+|config|fragment)|text|json|ini|c|meson|mermaid"
)
BROKER = "localhost:1883"
FILES = {
    "photo.jpg": PEOPLE,
    "face.jpg": "media/photos/face.jpg",
    "yolox_nano.onnx": "models/yolox_nano/yolox_nano.onnx",
    "best.onnx": "models/yolox_reheaded/yolov8_layout.onnx",
    "weights.bin": "models/yolox_reheaded/weights.bin",
    "osnet_x0_25_msmt17.onnx": "models/osnet_x0_25/osnet_x0_25_msmt17.onnx",
    "osnet_x0_25_msmt17.onnx.data": "models/osnet_x0_25/osnet_x0_25_msmt17.onnx.data",
    "yunet.onnx": "models/yunet_n_dynamic/yunet_n_dynamic.onnx",
    "face_landmark.tflite": "models/face_landmark/face_landmark.tflite",
}
TUTORIAL = ROOT / "docs/guides/getting-started.md"


@pytest.fixture
def samples(data):
    """The files that the examples expect the reader to have."""
    for name, source in FILES.items():
        shutil.copyfile(data / source, name)
    street = cv2.VideoCapture(str(data / "media/video/pedestrians.mp4"))
    clip = cv2.VideoWriter("clip.mp4", cv2.VideoWriter_fourcc(*"mp4v"), 10, (768, 576))
    for _ in range(FRAMES):
        clip.write(street.read()[1])
    clip.release()


def save_reference():
    """Saves the files that the reader's own Python would."""
    nnpipe("verify", "best.onnx", "--image", "photo.jpg", "--save")
    for name in ("input.npy", "output0.npy", "results.json"):
        shutil.copyfile(Path("best.known", name), name)
    shutil.rmtree("best.known")


def run_examples(page):
    """Returns what each example printed."""
    printed = []
    with contextlib.ExitStack() as stack:
        # The tests already run in scripts/env, and must keep off other programs' ports.
        changes = {"scripts/env ": "", "127.0.0.1:8080": "127.0.0.1:0"}
        if any(BROKER in block.text for block in blocks_of(page)):
            changes[BROKER] = f"127.0.0.1:{stack.enter_context(Mosquitto('broker')).port}"
        for kind, text in blocks_of(page):
            for old, new in changes.items():
                text = text.replace(old, new)
            if " file=" in kind:
                Path(kind.partition("=")[2]).write_text(text)
            elif kind in RUNNABLE:
                if "--input input.npy" in text:
                    save_reference()
                program = ["bash", "-euo", "pipefail"] if kind == "sh" else [sys.executable]
                finished = run([*program, "-c", text], preloaded(), timeout=600)
                assert finished.returncode == 0, text + finished.stdout + finished.stderr
                assert "CRITICAL" not in finished.stderr
                printed.append(finished.stdout)
    return printed


def assert_only_loopback(page):
    for kind, text in blocks_of(page):
        if kind in RUNNABLE or " file=" in kind:
            code = re.sub(r"# .*", "", text)
            assert set(re.findall(r"://([^/\s]+)", code)) <= {BROKER}, text
            assert not re.search(r"sudo|/dev/|v4l2src|kmssink|models fetch", code), text


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_block_is_marked_and_well_formed(page):
    assert_only_loopback(page)
    for kind, text in blocks_of(page):
        assert KINDS.fullmatch(kind), text
        if kind.startswith("sh"):
            assert run(["bash", "-n", "-c", text]).returncode == 0, text
        elif kind == "yaml config":
            Path("app.yaml").write_text(text)
            nnpipe("check", "--syntax-only", "app.yaml")


def has_examples(page):
    return page != TUTORIAL and any(block.kind in RUNNABLE for block in blocks_of(page))


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=name_of)
def test_the_examples_run(page, samples):
    assert_only_loopback(page)
    assert run_examples(page)


def test_the_tutorial_gives_what_it_promises(samples):
    assert_only_loopback(TUTORIAL)
    printed = run_examples(TUTORIAL)
    assert any(re.search(r"^person [1-9]", text, re.MULTILINE) for text in printed)
    for results in ("results.jsonl", "counts.jsonl", "pipeline.jsonl"):
        assert len(read_results(results)) == FRAMES
    assert read_results("counts.jsonl")[-1]["zones"][0]["occupancy"] > 0
    for name in ("annotated.webm", "counted.webm", "pipeline.webm"):
        video = cv2.VideoCapture(name)
        assert sum(1 for _ in iter(video.grab, False)) == FRAMES, name

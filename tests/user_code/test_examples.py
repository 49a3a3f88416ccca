"""The code in pipelines/own-code."""

import json
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

from support import models
from support.app import moving_square
from support.pipeline import infer, preloaded, read_results, run, source_of, succeed
from support.places import BUILD, ROOT
from support.user_code import on_swing

EXAMPLES = ROOT / "pipelines" / "own-code"


def test_standing_marks_a_stop_and_raises_one_event():
    for number, place in enumerate([1, 2, 3, 4] + [7] * 24 + [8, 9, 10, 11]):
        cv2.imwrite(f"{number}.png", moving_square(place))
    source = "multifilesrc location=%d.png caps=image/png,framerate=10/1 ! pngdec"
    succeed(on_swing(f"track=true script={EXAMPLES / 'standing.py'}", source=source))
    frames = read_results()
    (raised,) = [frame["frame"] for frame in frames if frame.get("events")]
    marked = [frame["frame"] for frame in frames if "attributes" in frame["detections"][0]]
    assert raised in (24, 25)
    assert marked == list(range(raised, 30))


@pytest.mark.parametrize("head", [EXAMPLES / "rows.py", "librows.so"], ids=["python", "c"])
def test_rows_are_decoded_and_suppressed(head):
    compile_it = ["cc", "-shared", "-fPIC", "-Wall", "-Werror", f"-I{ROOT / 'include'}"]
    subprocess.run([*compile_it, EXAMPLES / "rows.c", "-o", "librows.so"], check=True)
    rows = [[20, 10, 8, 4, 0.1, 0.75], [21, 10, 8, 4, 0, 0.5], [50, 20, 4, 4, 0.1, 0.1]]
    source = source_of(np.zeros((64, 128, 3), np.uint8))
    frame = infer(source, models.fixed([np.float32([rows])]), "std=1", f"decoder={head} iou=0.45")
    assert frame["detections"] == [
        {"model": "fixed", "class_id": 1, "score": 0.75, "box": [32, 16, 48, 24]}
    ]


@pytest.mark.parametrize(("height", "count"), [(30, 1), (50, 0)])
def test_a_pad_probe_in_python_changes_the_results(height, count):
    folders = f"{BUILD}/gst/api:{ROOT}/build/gst/api"
    if not any(Path(folder, "Nnpipe-1.0.typelib").exists() for folder in folders.split(":")):
        pytest.skip("needs the typelib of a build without sanitizers")
    cv2.imwrite("in.png", moving_square(3))
    Path("finder.yaml").write_text("preprocess: {std: 1}")
    command = [EXAMPLES / "probe.py", models.finder(80, 60), "in.png", str(height)]
    finished = run(command, preloaded() | {"GI_TYPELIB_PATH": folders})
    assert (finished.returncode, finished.stderr) == (0, "")
    assert len(json.loads(finished.stdout)["detections"]) == count

"""What an empty script adds to each frame with 20 tracked detections. Fails above 0.3 ms."""

import contextlib
import subprocess
import sys
import tempfile
import time

import numpy as np

from support import models
from support.user_code import script

ROUNDS, FRAMES = 7, 5000
TARGET_MS = 0.3


def seconds(post, frames):
    source = f"videotestsrc num-buffers={frames} pattern=black ! video/x-raw,width=320,height=240"
    line = f"{source} ! nnpreproc std=1 ! nninfer model=fixed.onnx isolation=none threads=1"
    line += f" ! nnpostproc labels=coco80 track=true draw=false {post} ! fakesink"
    start = time.perf_counter()
    subprocess.run(["gst-launch-1.0", "-q", *line.split()], check=True)
    return time.perf_counter() - start


def milliseconds_a_frame(post):
    """Without the time to start."""
    return 1000 * (seconds(post, FRAMES + 10) - seconds(post, 10)) / FRAMES


def main():
    boxes = [[y / 4, x / 5, (y + 0.8) / 4, (x + 0.8) / 5] for y in range(4) for x in range(5)]
    models.fixed(models.ssd_outputs(boxes, [0] * 20, [0.9] * 20))
    ways = ["", f"script={script('pass')}"]
    plain, scripted = np.array([list(map(milliseconds_a_frame, ways)) for _ in range(ROUNDS)]).T
    added = np.median(scripted - plain)
    print(f"{np.median(plain):.3f} ms a frame with no script, and {added:.3f} ms more with one")
    return added > TARGET_MS


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        sys.exit(int(main()))

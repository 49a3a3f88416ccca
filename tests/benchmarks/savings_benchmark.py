"""What each way to go faster saves and costs on the clips: savings_benchmark.py [WAY]"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from support.heads import overlap
from support.pipeline import model_stage, read_results, succeed
from support.places import DATA

ROUNDS = 3
YOLOX = DATA / "models/yolox_nano/yolox_nano.onnx"
YUNET = DATA / "models/yunet_n_dynamic/yunet_n_dynamic.onnx"
ULTRAFACE = next((DATA / "models/ultraface_rfb_320").glob("*.onnx"))
CLIPS = ["pedestrians.mp4", "cars.mp4", "one_person.webm"]


def with_best_backend(model):
    """Another name for the model, with the description that nnpipe bench saves."""
    Path("saved.onnx").symlink_to(model)
    subprocess.run(["nnpipe", "bench", "saved.onnx", "--save"], stdout=sys.stderr, check=True)
    return "saved.onnx"


# For each way, the model and nnpreproc's settings without it and with it.
CASES = {
    "motion-gate": lambda: [(YOLOX, ""), (YOLOX, "motion-gate=true")],
    "fit": lambda: [(YUNET, "size=640x640"), (YUNET, "size=640x640 fit=true")],
    "save": lambda: [(ULTRAFACE, ""), (with_best_backend(ULTRAFACE), "")],
}


def play(clip, model, settings):
    """The CPU seconds of the host and its worker, decoding included, and the results."""

    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = spent()
    source = f"filesrc location={DATA / 'media/video' / clip} ! decodebin"
    succeed(f"{source} ! {model_stage(model, settings, 'draw=false', 'threads=1')} ! fakesink")
    return spent() - before, read_results()


def matches(frames, truth):
    """Detections with the same class and an overlap of 0.5, each used once."""
    count = 0
    for frame, wanted in zip(frames, truth, strict=True):
        left = list(wanted["detections"])
        for found in frame["detections"]:
            for other in left:
                if (
                    other["class_id"] == found["class_id"]
                    and overlap(np.array(other["box"]), np.array(found["box"])) > 0.5
                ):
                    left.remove(other)
                    count += 1
                    break
    return count


def main():
    print("| Setting | Clip | Frames inferred | CPU time | Detections without it | Kept | New |")
    for setting in sys.argv[1:] or CASES:
        sides = CASES[setting]()
        for clip in CLIPS:
            rounds = [[play(clip, *side) for side in sides] for _ in range(ROUNDS)]
            cost = np.median([changed[0] / plain[0] for plain, changed in rounds])
            (_, truth), (_, frames) = rounds[0]
            inferred = np.mean([frame["status"] == "inferred" for frame in frames])
            wanted, found = (
                sum(len(one["detections"]) for one in side) for side in (truth, frames)
            )
            same = matches(frames, truth)
            cells = [setting, clip, f"{inferred:.0%}", f"{cost:.0%}", wanted, same, found - same]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    main()

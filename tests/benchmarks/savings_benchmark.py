"""What fit and motion-gate save and cost on the clips, against the same pipeline without them."""

import os
import resource
import tempfile

import numpy as np

from support.heads import overlap
from support.pipeline import read_results, succeed, trio
from support.places import DATA

ROUNDS = 3
YOLOX = DATA / "models/yolox_nano/yolox_nano.onnx"
YUNET = DATA / "models/yunet_n_dynamic/yunet_n_dynamic.onnx"
CLIPS = ["pedestrians.mp4", "cars.mp4", "one_person.webm"]
CASES = [(YOLOX, "", "motion-gate=true"), (YUNET, "size=640x640", "fit=true")]


def play(clip, model, settings):
    """The CPU seconds of the host and its worker, decoding included, and the results."""

    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = spent()
    source = f"filesrc location={DATA / 'media/video' / clip} ! decodebin"
    succeed(f"{source} ! {trio(model, settings, 'draw=false', 'threads=1')} ! fakesink")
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
    for model, common, setting in CASES:
        for clip in CLIPS:
            rounds = [
                (play(clip, model, common), play(clip, model, f"{common} {setting}"))
                for _ in range(ROUNDS)
            ]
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

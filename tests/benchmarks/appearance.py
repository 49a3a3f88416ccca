"""Scores tracking by appearance beside tracking by motion, on scenes composed from real people.

Fails unless it has the higher IDF1 overall, with at most half of the crops embedded.
"""

import contextlib
import sys
import tempfile

import motmetrics
import numpy as np
from tracking_scenes import overlaps

from support import walkers
from support.places import DATA

DETECTOR = DATA / "models/yolox_nano/yolox_nano.onnx"
EMBEDDER = DATA / "models/osnet_x0_25/osnet_x0_25_msmt17.onnx"
SCENES, FRAMES = 8, 400
WAYS = {"motion": None, "appearance": EMBEDDER}


def write_scene(street, cast, seed):
    random = np.random.default_rng(seed)
    places = random.integers((120, 220), (680, 420), (5, 2))
    paths = walkers.wandering_paths(random, len(cast), places, FRAMES)
    x, y = random.integers((200, 150), (560, 300))
    walls = [(x, y, x + random.integers(25, 80), y + 110)]
    # Signs hide the chests of those who wait at two of the places.
    walls += [(x - 16, y - 80, x + 16, y - 40) for x, y in places[:2]]
    return walkers.write_scene(f"{seed}.avi", street.background, cast, paths, walls)


def accumulate(truth, frames):
    accumulator = motmetrics.MOTAccumulator(auto_id=True)
    for boxes, frame in zip(truth, frames, strict=True):
        found = [one for one in frame["detections"] if "track_id" in one]
        ours = np.reshape([one["box"] for one in found], (-1, 4))
        distances = 1 - overlaps(np.reshape(list(boxes.values()), (-1, 4)), ours)
        ids = [one["track_id"] for one in found]
        accumulator.update(list(boxes), ids, np.where(distances > 0.5, np.nan, distances))
    return accumulator


def main():
    street = walkers.read_street(DATA / "media/video/pedestrians.mp4", DETECTOR)
    casts = walkers.casts_of(street, SCENES)
    truths = [write_scene(street, cast, seed) for seed, cast in enumerate(casts)]
    idf1, embedded = {}, {}
    for way, embedder in WAYS.items():
        runs = [walkers.results_of(f"{seed}.avi", DETECTOR, embedder) for seed in range(SCENES)]
        scores = motmetrics.metrics.create().compute_many(
            list(map(accumulate, truths, runs)),
            metrics=["idf1", "num_switches"],
            generate_overall=True,
        )
        found = [one for frames in runs for frame in frames for one in frame["detections"]]
        embedded[way] = np.mean([bool(one.get("embeddings")) for one in found])
        *each, idf1[way] = (100 * scores["idf1"]).round(1)
        switches = scores["num_switches"]["OVERALL"]
        print(f"{way}: IDF1 {idf1[way]} {each}, {switches} switches, {embedded[way]:.0%} embedded")
    return idf1["appearance"] <= idf1["motion"] or embedded["appearance"] > 0.5


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        sys.exit(int(main()))

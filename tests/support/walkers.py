"""Composes videos in which real people walk along made-up paths, so that the truth is known.

The people are cut from a street video, out of stretches in which nobody is near them. Those of one
scene were in view at the same moment, so they are different people.
"""

import json
import subprocess
from collections import defaultdict
from typing import NamedTuple

import cv2
import numpy as np

RATE = 10
SHORTEST_STRETCH = 12


class Street(NamedTuple):
    background: np.ndarray
    # Each has the numbers of its frames, and for each a picture with the person's opacity.
    stretches: list[tuple[range, list[np.ndarray]]]


def results_of(video, detector, embedder=None):
    line = f"filesrc location={video} ! decodebin ! nnpreproc ! nninfer model={detector}"
    line += " ! nnpostproc labels=coco80 classes=person"
    if embedder:
        line += f" ! nnpreproc regions=person normalize=imagenet ! nninfer model={embedder}"
        line += " ! nnpostproc task=embedding"
    line += " track=true draw=false results=- ! fakesink"
    printed = subprocess.check_output(["gst-launch-1.0", "-q", *line.split()])
    return [json.loads(frame) for frame in printed.splitlines()]


def is_alone(one, frame):
    x1, y1, x2, y2 = one["box"]
    others = [other["box"] for other in frame["detections"] if other is not one]
    inside = min(x1, y1) > 8 and x2 < frame["width"] - 8 and y2 < frame["height"] - 8
    apart = all(a > x2 + 4 or c < x1 - 4 or b > y2 or d < y1 for a, b, c, d in others)
    return inside and apart and one["score"] > 0.55 and y2 - y1 > 1.8 * (x2 - x1)


def cut_out(picture, background, box):
    x1, y1, x2, y2 = map(round, box)
    part = picture[y1:y2, x1:x2]
    differs = np.uint8(cv2.absdiff(part, background[y1:y2, x1:x2]).max(axis=2) > 25) * 255
    opacity = cv2.morphologyEx(differs, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    return np.dstack([part, cv2.blur(opacity, (2, 2))])


def read_street(video, detector):
    capture = cv2.VideoCapture(str(video))
    pictures = [capture.retrieve()[1] for _ in iter(capture.grab, False)]
    background = np.median(pictures[:: len(pictures) // 25 + 1], axis=0).astype(np.uint8)
    runs = defaultdict(list)
    for number, frame in enumerate(results_of(video, detector)):
        for one in frame["detections"]:
            if "track_id" in one and is_alone(one, frame):
                own = runs[one["track_id"]]
                if not own or own[-1][0].stop != number:
                    own.append((range(number, number), []))
                cut = cut_out(pictures[number], background, one["box"])
                own[-1] = (range(own[-1][0].start, number + 1), [*own[-1][1], cut])
    stretches = [run for own in runs.values() for run in own if len(run[1]) >= SHORTEST_STRETCH]
    return Street(background, stretches)


def casts_of(street, count):
    """The largest groups of different people, of which no two share half of their stretches."""
    moments = {frames.start for frames, _ in street.stretches}
    groups = [
        {i for i, (frames, _) in enumerate(street.stretches) if at in frames} for at in moments
    ]
    chosen = []
    for group in sorted(groups, key=lambda one: (-len(one), sorted(one))):
        if all(2 * len(group & other) <= len(group) for other in chosen):
            chosen.append(group)
    return [[street.stretches[i][1] for i in sorted(group)] for group in chosen[:count]]


def wandering_paths(random, people, places, frames):
    """Where their feet are. They go to the same places, so they often meet, wait and turn back.

    Half of them come in later from the side, and half leave again.
    """

    def outside():
        return np.array([random.choice([-40, 808]), random.uniform(200, 480)])

    def walk(path, goal, pause=0):
        steps = np.linalg.norm((goal - path[-1]) * (1, 2)) / random.uniform(5, 9)
        path += [*np.linspace(path[-1], goal, int(steps) + 2)[1:], *[goal] * pause]

    paths = []
    for _ in range(people):
        path = [random.uniform((60, 200), (720, 480))]
        if random.random() < 0.5:
            path = [outside()] * random.integers(1, frames // 2)
        stay = frames if random.random() < 0.5 else len(path) + random.integers(frames // 2)
        while len(path) < stay:
            if random.random() < 0.5:
                place = places[random.integers(len(places))] + random.normal(0, (16, 8))
                walk(path, place, random.integers(5, 50))
            else:
                walk(path, random.uniform((40, 190), (740, 500)))
        walk(path, outside(), frames)
        paths.append(np.array(path[:frames]))
    return paths


def paste(picture, cut, feet, mirrored):
    """Returns the box. People are smaller further up."""
    height = round(42 + 0.155 * feet[1])
    width = round(height * cut.shape[1] / cut.shape[0])
    cut = cv2.resize(cut[:, ::-1] if mirrored else cut, (width, height))
    x1, y1 = round(feet[0] - width / 2), round(feet[1]) - height
    left, right = np.clip([x1, x1 + width], 0, picture.shape[1])
    cut = cut[:, left - x1 :][:, : right - left]
    part, opacity = picture[y1 : y1 + height, left:right], cut[..., 3:] / 255
    part[:] = cut[..., :3] * opacity + part * (1 - opacity)
    return [left, y1, right, y1 + height]


def write_scene(file, background, cast, paths, walls=()):
    """A wall is x1, y1, x2, y2, in front of everyone. For each frame it gives boxes by person."""
    writer = cv2.VideoWriter(file, cv2.VideoWriter_fourcc(*"MJPG"), RATE, background.shape[1::-1])
    truth, mirrored = [], [False] * len(cast)
    for number in range(len(paths[0])):
        picture, boxes = background.copy(), {}
        for person in np.argsort([path[number][1] for path in paths]):
            cuts, path = cast[person], paths[person]
            step = path[number][0] - path[max(number - 1, 0)][0]
            mirrored[person] = step < 0 if step else mirrored[person]
            there_and_back = abs((number + len(cuts) - 1) % (2 * len(cuts) - 2) - len(cuts) + 1)
            boxes[person] = paste(picture, cuts[there_and_back], path[number], mirrored[person])
        for x1, y1, x2, y2 in walls:
            picture[y1:y2, x1:x2] = (210, 210, 110)
            cv2.putText(picture[y1:y2, x1:x2], "Stop", (1, 20), 0, 0.45, (255, 255, 255))
        writer.write(picture)
        truth.append({person: box for person, box in boxes.items() if box[2] - box[0] > 10})
    writer.release()
    return truth

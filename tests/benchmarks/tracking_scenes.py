"""Ground truth for the tracking benchmark, and a seeded imitation of a detector."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

STRONG = 0.3
WEAK = 0.1
CAR, TRUCK = 2, 7


@dataclass
class Clip:
    size: tuple[int, int]
    rate: float
    # For each frame, rows of id, x1, y1, x2, y2, class.
    truth: list[np.ndarray]
    # For each frame, rows of x1, y1, x2, y2, score, class.
    detections: list[np.ndarray]


def table(rows, columns=6):
    return np.array(rows, dtype=float).reshape(-1, columns)


def intersections(a, b):
    low = np.maximum(a[:, None, :2], b[None, :, :2])
    high = np.minimum(a[:, None, 2:], b[None, :, 2:])
    return np.clip(high - low, 0, None).prod(axis=2)


def areas(boxes):
    return (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)


def overlaps(a, b):
    both = intersections(a, b)
    return both / np.maximum(areas(a)[:, None] + areas(b)[None] - both, 1e-9)


def read_tud(name, file):
    folder = Path(find_spec("motmetrics").origin).parent / "data" / name
    rows = np.loadtxt(folder / file, delimiter=",")
    rows[:, 4:6] += rows[:, 2:4]
    rows[:, 6] = 0
    return [rows[rows[:, 0] == frame + 1, 1:7] for frame in range(int(rows[:, 0].max()))]


def tud_with_own_boxes(name, start):
    """The package's sample result, without its ids. It has no scores."""
    boxes = [table([[*row[1:5], 0.9, 0] for row in rows]) for rows in read_tud(name, "test.txt")]
    return Clip((640, 480), 25, read_tud(name, "gt.txt")[start:], boxes[start:])


def tud(name, seed, noise):
    return detected(np.random.default_rng(seed), (640, 480), 25, read_tud(name, "gt.txt"), noise)


def add_to_truth(frames, frame, identity, box, class_id, size):
    """Keeps an object that is mostly in the picture, cut to it. Says whether it was."""
    cut = np.clip(box, 0, size * 2)
    inside = areas(cut[None])[0] > 0.5 * areas(np.array([box]))[0]
    if inside and 0 <= frame < len(frames):
        frames[frame].append([identity, *cut, class_id])
    return inside


def walk(rng, rate):
    """Places in metres on a square of 20 by 16: from edge to edge, with turns and pauses."""
    edges = [(0, rng.uniform(0, 16)), (20, rng.uniform(0, 16)), (rng.uniform(0, 20), -2)]
    start, end = (np.array(edges[i], dtype=float) for i in rng.permutation(3)[:2])
    goals = [rng.uniform((3, 2), (17, 14)) for _ in range(rng.integers(3))] + [end]
    speed = rng.uniform(2.5, 3.5) if rng.random() < 0.1 else rng.uniform(0.9, 1.7)
    place = start
    velocity = (goals[0] - place) / np.linalg.norm(goals[0] - place) * speed
    for goal in goals:
        pause = rng.uniform(1, 5) * rate if rng.random() < 0.3 and goal is not end else 0
        while (distance := np.linalg.norm(goal - place)) > 0.8:
            velocity += ((goal - place) / distance * speed - velocity) * 2 / rate
            place = place + velocity / rate
            yield place
        for _ in range(int(pause)):
            velocity *= 1 - 3 / rate
            place = place + velocity / rate
            yield place


def square(seed, rate, noise, walkers, seconds=30):
    """People, some in pairs, who cross under a fixed camera."""
    rng = np.random.default_rng(seed)
    size = (768, 576)
    frames = [[] for _ in range(int(seconds * rate))]
    for walker in range(walkers):
        first = int(rng.uniform(-15, seconds) * rate)
        path = list(walk(rng, rate))
        for member in range(2 if rng.random() < 0.25 else 1):
            beside = member * rng.choice([-1, 1], 2) * rng.uniform(0.4, 0.7, 2)
            tall, phase = rng.uniform(1.55, 1.9), rng.uniform(0, 6)
            for step, (x, y) in enumerate(path + beside):
                scale = 1150 / (y + 16)
                foot = (x * 41 - 26, 16 * scale * 0.75 - 290)
                half = scale * (0.32 + 0.05 * np.sin(phase + 11 * step / rate))
                box = [foot[0] - half, foot[1] - tall * scale, foot[0] + half, foot[1]]
                add_to_truth(frames, first + step, 2 * walker + member, box, 0, size)
    return detected(rng, size, rate, [table(rows) for rows in frames], noise)


def road(seed, rate, noise, seconds=15):
    """Four lanes seen from the side, in which the traffic speeds up and slows down."""
    rng = np.random.default_rng(seed)
    size = (1280, 720)
    frames = [[] for _ in range(int(seconds * rate))]
    identity = 0
    for lane, (bottom, length) in enumerate([(300, 60), (330, 75), (420, 110), (470, 140)]):
        times = np.arange(-10 * rate, len(frames)) / rate
        speeds = length * rng.uniform(2.5, 4.5) * (1 + 0.5 * np.sin(times / 2 + rng.uniform(0, 6)))
        travelled = np.cumsum(speeds) / rate
        behind = 0
        while (behind := behind + length * rng.uniform(2.5, 12)) < travelled[-1]:
            identity += 1
            class_id = TRUCK if rng.random() < 0.2 else CAR
            width, height = length * rng.uniform(0.9, 1.1, 2) * (1, 0.45)
            if class_id == TRUCK:
                width, height = width * 1.5, height * 1.7
            for time, x in zip(times, travelled - behind - width, strict=True):
                left = x if lane > 1 else size[0] - x - width
                box = [left, bottom - height, left + width, bottom]
                add_to_truth(frames, round(time * rate), identity, box, class_id, size)
    return detected(rng, size, rate, [table(rows) for rows in frames], noise)


def handheld(seed, noise):
    """TUD-Stadtmitte through a camera that swings and shakes."""
    rng = np.random.default_rng(seed)
    truth = read_tud("TUD-Stadtmitte", "gt.txt")
    shift, velocity = np.zeros(2), np.zeros(2)
    for rows in truth:
        velocity += rng.normal(0, (1, 0.6)) - 0.1 * velocity - 0.01 * shift
        shift += velocity
        rows[:, 1:5] += np.tile(shift, 2)
    return detected(rng, (640, 480), 25, truth, noise)


def sightings_of(rng, row, hidden, error, noise):
    """What a detector makes of one object: nothing, a box, or a box and a false one on it."""
    box, class_id = row[1:5], row[5]
    sides = np.tile(box[2:] - box[:2], 2)
    score = 0.8 - 0.85 * hidden**1.5 + rng.normal(0, 0.05 + 1.5 * noise)
    if score < WEAK or rng.random() < noise + 0.4 * hidden**2:
        return
    seen = box + error * sides * noise * (1 + hidden) * (1.3, 0.7, 1.3, 0.7)
    if rng.random() < 0.3 * hidden:
        edge = rng.choice([0, 2, 3])
        seen[edge] += sides[edge] * rng.uniform(0.1, 0.4) * (1 if edge == 0 else -1)
    if class_id in (CAR, TRUCK) and rng.random() < 0.05:
        class_id = CAR + TRUCK - class_id
    yield [*seen, min(score, 0.99), class_id]
    if rng.random() < noise:
        yield [*(box + rng.normal(0, 0.25, 4) * sides), WEAK + rng.exponential(0.08), class_id]


def merge_some(rng, found, noise):
    """Now and then two neighbours come out as one box around both."""
    touching = np.triu(overlaps(found[:, :4], found[:, :4]) > 0.1, 1)
    gone = []
    for a, b in np.argwhere(touching & (rng.random(touching.shape) < noise)):
        if a not in gone and b not in gone and min(found[[a, b], 4]) >= STRONG:
            found[a, :4] = [*found[[a, b], :2].min(axis=0), *found[[a, b], 2:4].max(axis=0)]
            gone.append(b)
    return np.delete(found, gone, axis=0)


def detected(rng, size, rate, truth, noise):
    """`noise` is the scatter of an edge in box sizes. Misses and false boxes grow with it."""
    errors = {}
    detections = []
    everything = np.concatenate(truth)
    for rows in truth:
        boxes = rows[:, 1:5]
        in_front = boxes[None, :, 3] > boxes[:, None, 3]
        covered = intersections(boxes, boxes) * in_front / areas(boxes)[:, None]
        found = []
        for row, hidden in zip(rows, 1 - (1 - covered).prod(axis=1), strict=True):
            # A detector repeats part of its error on the next, similar frame.
            errors[row[0]] = 0.5 * errors.get(row[0], 0) + 0.87 * rng.normal(size=4)
            found += sightings_of(rng, row, hidden, errors[row[0]], noise)
        for _ in range(rng.poisson(12 * noise)):
            like = everything[rng.integers(len(everything))]
            corner = rng.uniform((0, 0), size) * 0.9
            box = [*corner, *(corner + like[3:5] - like[1:3])]
            found.append([*box, WEAK + rng.exponential(0.1), like[5]])
        found = table(found)
        found[:, 4] = np.minimum(found[:, 4], 0.99)
        found = found[(found[:, 2:4] > found[:, :2] + 1).all(axis=1)]
        found = merge_some(rng, found, noise)
        detections.append(found[np.argsort(-found[:, 4], kind="stable")])
    return Clip(size, rate, truth, detections)


def scenes(first_seed=0, count=3):
    """The clips of each scene."""
    names = ("TUD-Campus", "TUD-Stadtmitte")
    seeds = range(first_seed, first_seed + count)
    return {
        # These have no seed. Each start has other frames inferred.
        "TUD, package's boxes": [tud_with_own_boxes(name, i) for name in names for i in range(4)],
        "TUD, noise 2%": [tud(name, seed, 0.02) for name in names for seed in seeds],
        "TUD, noise 5%": [tud(name, seed, 0.05) for name in names for seed in seeds],
        "TUD, noise 9%": [tud(name, seed, 0.09) for name in names for seed in seeds],
        "TUD, hand-held": [handheld(seed, 0.04) for seed in seeds],
        "Square, 10 fps": [square(seed, 10, 0.04, 16) for seed in seeds],
        "Crowd, 7 fps": [square(seed + 1000, 7, 0.06, 28) for seed in seeds],
        "Road, 25 fps": [road(seed, 25, 0.04) for seed in seeds],
    }

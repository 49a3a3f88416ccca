"""Scores zones and lines against ground truth, beside counting with no tracker and supervision.

Fails if, on any row, our occupancy is no closer to the truth than that of no tracker.
"""

import argparse
import subprocess
import sys
from dataclasses import replace
from importlib.metadata import version
from itertools import pairwise

import numpy as np
import supervision
from tracking_scenes import STRONG, detected, road, scenes, square

# In shares of the frame: all of it, a half, an area in the open, a slanted one and a narrow one.
ZONES = [
    [(0, 0), (1, 0), (1, 1), (0, 1)],
    [(0, 0), (0.5, 0), (0.5, 1), (0, 1)],
    [(0.4, 0.35), (0.8, 0.35), (0.8, 0.9), (0.4, 0.9)],
    [(0.2, 0.3), (0.55, 0.3), (0.4, 0.95), (0.1, 0.8)],
    [(0.6, 0.1), (0.72, 0.1), (0.72, 1), (0.6, 1)],
]
LINES = [[(0.3, 0), (0.3, 1)], [(0.55, 0), (0.55, 1)], [(0.65, 0), (0.85, 1)]]
# Every how many frames one is inferred. All frames are scored.
STEPS = (1, 4)


def in_pixels(figures, clip):
    return [np.array(points, dtype=float) * clip.size for points in figures]


def anchors(boxes, clip):
    """The middles of the bottom edges, kept inside the frame."""
    points = np.column_stack([(boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 3]])
    return np.clip(points, 1.5, np.array(clip.size) - 1.5)


def sides(start, end, points):
    along, arms = end - start, points - start
    return along[0] * arms[:, 1] - along[1] * arms[:, 0] > 0


def inside(corners, points):
    """For a convex zone whose corners go clockwise."""
    return np.all([sides(a, b, points) for a, b in pairwise([*corners, corners[0]])], axis=0)


def occupancy_of(frames, clip):
    """For each frame of boxes, the number of anchors in each zone."""
    numbers = np.repeat(np.arange(len(frames)), [len(boxes) for boxes in frames])
    points = anchors(np.concatenate(frames), clip)
    zones = in_pixels(ZONES, clip)
    return np.transpose([np.bincount(numbers, inside(z, points), len(frames)) for z in zones])


def truth_of(clip):
    """The occupancies, each zone's entries, and each line's crossings both ways."""
    rows = np.concatenate(clip.truth)
    entries, crossings = np.zeros(len(ZONES)), np.zeros((len(LINES), 2))
    for identity in np.unique(rows[:, 0]):
        path = anchors(rows[rows[:, 0] == identity, 1:5], clip)
        for i, zone in enumerate(in_pixels(ZONES, clip)):
            entries[i] += np.sum(np.diff(inside(zone, path).astype(int), prepend=0) > 0)
        for i, line in enumerate(in_pixels(LINES, clip)):
            changes = np.diff(sides(*line, path).astype(int))
            crossings[i] += np.sum(changes > 0), np.sum(changes < 0)
    return occupancy_of([rows[:, 1:5] for rows in clip.truth], clip), entries, crossings


def run_untracked(clip, step):
    """The first detector's boxes that reach the threshold, held until the next inference."""
    boxes = [rows[(rows[:, 4] >= STRONG) & (rows[:, 6] == 0), :4] for rows in clip.detections]
    return occupancy_of([boxes[frame - frame % step] for frame in range(len(boxes))], clip)


def input_for(clip, step):
    places = in_pixels(ZONES + LINES, clip)
    lines = ["clip {} {} {} {}".format(*clip.size, STRONG, len(places))]
    lines += [" ".join(map(str, [len(points), *points.ravel()])) for points in places]
    for frame, rows in enumerate(clip.detections):
        time = round(frame * 1e9 / clip.rate)
        if frame % step:
            lines.append(f"skip {time}")
            continue
        lines.append(f"infer {time} {len(rows)}")
        lines += ["{:.2f} {:.2f} {:.2f} {:.2f} {:.4f} {:.0f} {:.0f}".format(*row) for row in rows]
    return "\n".join(lines)


def run_ours(program, text):
    output = subprocess.check_output([program], input=text, text=True)
    counts = np.array(output.split(), dtype=int).reshape(-1, len(ZONES + LINES), 3)
    return counts[:, : len(ZONES), 0], counts[-1, : len(ZONES), 1], counts[-1, len(ZONES) :, 1:]


def run_supervision(clip, step):
    """It has no entries, so one is counted when an id is in a zone and last was not."""
    tracker = supervision.ByteTrack(STRONG - 0.1, lost_track_buffer=60, frame_rate=clip.rate / step)
    feet = [supervision.Position.BOTTOM_CENTER]
    zones = [supervision.PolygonZone(z.round().astype(int), feet) for z in in_pixels(ZONES, clip)]
    lines = [
        supervision.LineZone(supervision.Point(*start), supervision.Point(*end), feet, 2)
        for start, end in in_pixels(LINES, clip)
    ]
    occupancy, entries, was_inside = [], np.zeros(len(ZONES)), {}
    for frame, everything in enumerate(clip.detections):
        if frame % step:
            occupancy.append(occupancy[-1])
            continue
        rows = everything[everything[:, 6] == 0]
        found = supervision.Detections(rows[:, :4], None, rows[:, 4], rows[:, 5].astype(int))
        found = tracker.update_with_detections(found)
        found.xyxy = np.minimum(found.xyxy, np.tile(clip.size, 2) - 1.5)
        within = np.array([zone.trigger(found) for zone in zones], dtype=bool)
        for identity, now in zip(found.tracker_id, within.T, strict=True):
            entries += now & ~was_inside.get(identity, np.zeros(len(ZONES), bool))
            was_inside[identity] = now
        occupancy.append(within.sum(axis=1))
        for line in lines:
            line.trigger(found)
    return np.array(occupancy), entries, np.array([(z.out_count, z.in_count) for z in lines])


def occupancy_error(truths, occupancies):
    """In objects, on average over all frames and zones."""
    pairs = zip(truths, occupancies, strict=True)
    return np.concatenate([np.abs(truth[0] - found) for truth, found in pairs]).mean()


def errors(truths, results):
    """That of the occupancy, and those of each place's entries and crossings in percent."""
    figures = [occupancy_error(truths, [result[0] for result in results])]
    for kind in (1, 2):
        true, found = (np.array([one[kind] for one in many]) for many in (truths, results))
        figures.append(100 * np.abs(true - found).sum() / true.sum())
    return figures


def numbered(clip, *others):
    """Gives each detection its detector's number, and adds the detections of other detectors."""
    frames = zip(*(one.detections for one in (clip, *others)), strict=True)
    return replace(
        clip,
        detections=[
            np.concatenate([np.insert(rows, 6, number, axis=1) for number, rows in enumerate(each)])
            for each in frames
        ],
    )


def two_detectors(seed):
    clip = square(seed + 2000, 10, 0.04, 16)
    other = detected(np.random.default_rng(seed), clip.size, clip.rate, clip.truth, 0.07)
    return numbered(clip, other)


def counting_scenes(first_seed):
    seeds = range(first_seed, first_seed + 3)
    single = scenes(first_seed) | {
        "Square, weak, 15 fps": [square(seed + 3000, 15, 0.1, 16) for seed in seeds],
        "Road, weak, 12 fps": [road(seed + 4000, 12, 0.08) for seed in seeds],
    }
    found = {name: [numbered(clip) for clip in clips] for name, clips in single.items()}
    return found | {"Two detectors": [two_detectors(seed) for seed in seeds]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built counting_benchmark")
    parser.add_argument("--seed", type=int, default=0, help="the first of three seeds")
    arguments = parser.parse_args()

    print(f"Peer: supervision {version('supervision')}. Each figure is an error.")
    print(f"{'Scene':22}{'1 in':>5}{'Occupancy':>11}{'untracked':>10}{'peer':>6}", end="")
    print(f"{'Entries %':>11}{'peer':>6}{'Crossings %':>13}{'peer':>6}")
    lost = False
    for name, clips in counting_scenes(arguments.seed).items():
        truths = [truth_of(clip) for clip in clips]
        for step in STEPS:
            ours = errors(truths, [run_ours(arguments.program, input_for(c, step)) for c in clips])
            peer = errors(truths, [run_supervision(clip, step) for clip in clips])
            untracked = occupancy_error(truths, [run_untracked(clip, step) for clip in clips])
            worse = ours[0] >= untracked
            lost |= worse
            print(f"{name:22}{step:5}{ours[0]:11.2f}{untracked:10.2f}{peer[0]:6.2f}", end="")
            print(f"{ours[1]:11.1f}{peer[1]:6.1f}{ours[2]:13.1f}{peer[2]:6.1f}", end="")
            print("  worse" if worse else "", flush=True)
    return int(lost)


if __name__ == "__main__":
    sys.exit(main())

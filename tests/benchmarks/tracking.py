"""Scores the Tracker beside two published ByteTrack packages, on the same detections.

Fails if, on any row, any setting of a peer has a higher IDF1 or MOTA.
"""

import argparse
import subprocess
import sys
from functools import partial
from importlib.metadata import version

import motmetrics
import numpy as np
import supervision
import trackers
from tracking_scenes import STRONG, overlaps, scenes, table

SKIP = 4
# Every how many frames one is inferred, and every how many one is scored.
MODES = {"every frame": (1, 1), "1 in 4, inferred": (SKIP, SKIP), "1 in 4, all": (SKIP, 1)}
# Both peers count their memory in frames at 30 a second. This is the Tracker's 2 s.
MEMORY = 60


def run_ours(program, clip, step):
    """For each frame, rows of id, x1, y1, x2, y2."""
    lines = ["clip {} {}".format(*clip.size)]
    for frame, rows in enumerate(clip.detections):
        time = round(frame * 1e9 / clip.rate)
        if frame % step:
            lines.append(f"skip {time}")
            continue
        lines.append(f"infer {time} {len(rows)}")
        lines += [
            "{} {} {} {} {} {:.0f} {:d}".format(*row, row[4] >= STRONG) for row in rows.tolist()
        ]
    output = subprocess.check_output([program], input="\n".join(lines), text=True)
    return [table(line.split(), 5) for line in output.splitlines()]


class Supervision:
    def __init__(self, rate, **settings):
        self.tracker = supervision.ByteTrack(frame_rate=rate, **settings)

    def update(self, detections):
        return self.tracker.update_with_detections(detections)

    def velocities(self):
        """How far the corners of each id move in one update."""
        tracks = self.tracker.tracked_tracks
        return {track.external_track_id: np.tile(track.mean[4:6], 2) for track in tracks}


class Trackers:
    def __init__(self, rate, **settings):
        self.tracker = trackers.ByteTrackTracker(frame_rate=rate, **settings)

    def update(self, detections):
        return self.tracker.update(detections)

    def velocities(self):
        tracks = self.tracker.tracks
        return {track.tracker_id: track.state_estimator.kf.state.ravel()[4:8] for track in tracks}


MATCHED = {"track_activation_threshold": STRONG, "lost_track_buffer": MEMORY}
PEERS = [
    Supervision,
    partial(Supervision, **MATCHED),
    # It starts tracks from 0.1 above its threshold.
    partial(Supervision, track_activation_threshold=STRONG - 0.1, lost_track_buffer=MEMORY),
    Trackers,
    partial(Trackers, high_conf_det_threshold=STRONG, **MATCHED),
    partial(Trackers, high_conf_det_threshold=STRONG, minimum_consecutive_frames=1, **MATCHED),
]


def run_peer(make, clip, step):
    """Two results: with boxes held between inferences, and moved by the peer's own filter."""
    peer = make(clip.rate / step)
    held, moved = [], []
    for frame, rows in enumerate(clip.detections):
        if frame % step == 0:
            found = peer.update(
                supervision.Detections(
                    rows[:, :4], confidence=rows[:, 4], class_id=rows[:, 5].astype(int)
                )
            )
            last = np.column_stack([found.tracker_id, found.xyxy])[found.tracker_id >= 0]
            velocities = peer.velocities()
            change = table([[0, *velocities[identity]] for identity in last[:, 0]], 5)
        held.append(last)
        moved.append(last + change * (frame % step) / step)
    return held, moved


def score(clips, results, step):
    """IDF1 and MOTA in percent over all the clips, with a match from half overlap on."""
    totals = 0
    names = ["idtp", "num_objects", "num_predictions"]
    names += ["num_misses", "num_false_positives", "num_switches"]
    for clip, result in zip(clips, results, strict=True):
        events = motmetrics.MOTAccumulator(auto_id=True)
        for truth, found in zip(clip.truth[::step], result[::step], strict=True):
            overlap = overlaps(truth[:, 1:5], found[:, 1:5])
            distances = np.where(overlap >= 0.5, 1 - overlap, np.nan)
            events.update(truth[:, 0].astype(int), found[:, 0].astype(int), distances)
        counts = motmetrics.metrics.create().compute(events, metrics=names)
        totals += counts[names].to_numpy(dtype=float)[0]
    right, objects, reported, *errors = totals
    return 200 * right / (objects + reported), 100 * (1 - sum(errors) / objects)


def compare(program, clips):
    """For each mode, our scores and the best of each score among the peers."""
    ours, theirs = {}, {}
    for step in (1, SKIP):
        ours[step] = [run_ours(program, clip, step) for clip in clips]
        theirs[step] = [[run_peer(make, clip, step) for clip in clips] for make in PEERS]
    for mode, (step, scored) in MODES.items():
        ways = (0,) if step == scored else (0, 1)
        peers = [[both[way] for both in results] for results in theirs[step] for way in ways]
        best = np.max([score(clips, results, scored) for results in peers], axis=0)
        yield mode, score(clips, ours[step], scored), best


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built tracking_benchmark")
    parser.add_argument("--seed", type=int, default=0, help="the first of three seeds")
    arguments = parser.parse_args()

    print(f"Peer: the best of supervision {version('supervision')}, trackers {version('trackers')}")
    print(f"{'Scene':22}{'Frames':18}{'IDF1':>6}{'peer':>6}{'MOTA':>8}{'peer':>6}")
    lost = False
    for name, clips in scenes(arguments.seed).items():
        for mode, ours, best in compare(arguments.program, clips):
            worse = any(ours < best - 1e-9)
            lost |= worse
            figures = f"{ours[0]:6.1f}{best[0]:6.1f}{ours[1]:8.1f}{best[1]:6.1f}"
            print(f"{name:22}{mode:18}{figures}{'  worse' if worse else ''}", flush=True)
    return int(lost)


if __name__ == "__main__":
    sys.exit(main())

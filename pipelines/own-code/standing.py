"""A script that marks whatever has stood still for two seconds, and raises an event for it.

... ! nnpostproc track=true script=standing.py ! ...
"""

import math

import nnpipe

SECONDS = 2
# By track id: where it has stopped, and when.
stops: dict[int, tuple[float, float, float]] = {}
reported: set[int] = set()


def process(frame: nnpipe.ScriptFrame) -> None:
    now = (frame.pts_ns or 0) / 1e9
    tracks = {one.track_id: one for one in frame.detections if one.track_id}
    for gone in stops.keys() - tracks.keys():
        del stops[gone]
        reported.discard(gone)

    for track, one in tracks.items():
        x, y = (one.box.x1 + one.box.x2) / 2, one.box.y2
        stop = stops.setdefault(track, (x, y, now))
        if math.dist(stop[:2], (x, y)) > (one.box.x2 - one.box.x1) / 2:
            stops[track] = (x, y, now)
            reported.discard(track)
        elif now - stop[2] >= SECONDS:
            one.attributes["standing"] = f"{now - stop[2]:.0f} s"
            if track not in reported:
                frame.raise_event("standing", one)
                reported.add(track)

"""A white square that swings from side to side, and the events that it makes."""

import itertools
from collections import defaultdict
from pathlib import Path

import cv2

from support import models
from support.app import finder, moving_square
from support.pipeline import AS_IF_LIVE, warnings_of
from support.schema import valid

# Its centre goes from x=30 to 130 and back, in 20 frames.
SWING = [*range(1, 11), *range(11, 1, -1)]
GATE = {"gate": {"points": [[80, 120], [80, 0]], "directions": ["right", "left"]}}
GATE_PROPERTY = "lines='{gate: {points: [[80,120],[80,0]], directions: [right,left]}}'"


def write_swing():
    Path("swing").mkdir(exist_ok=True)
    for number, place in enumerate(SWING):
        cv2.imwrite(f"swing/{number}.jpg", moving_square(place))
    return "swing/%d.jpg"


def swinging(framerate=40, **more):
    """The entry of an input."""
    return {"source": write_swing(), "loop": True, "framerate": framerate} | more


def swing_source(frames):
    """The same as a pipeline fragment."""
    source = f"multifilesrc location={write_swing()} loop=true num-buffers={frames}"
    return f"{source} caps=image/jpeg,framerate=20/1 ! jpegdec"


def line_to(destination, post="", frames=40, live=False):
    source = swing_source(frames) + (f" ! {AS_IF_LIVE}" if live else "")
    infer = f"nninfer model={models.finder(80, 60)} mode=every-frame"
    elements = f"nnpreproc std=1 ! {infer} ! nnpostproc {post} results={destination}"
    return f"{source} ! {elements} ! fakesink"


def counting(broker, **more):
    """The sections of an app that sends the gate's counts to this broker."""
    return {
        "inputs": {"cam": swinging(lines=GATE)},
        "models": {"m": finder()},
        "results": broker.uri("t"),
    } | more


def complaints_of(finished):
    """The finder's box for a blank picture is inside out, which is warned of too."""
    return [text for text in warnings_of(finished) if not text.startswith("finder.onnx:")]


def parsed(messages):
    """What a listener has heard, without the repeats that a consumer would drop."""
    return [valid(payload) for payload in dict.fromkeys(message.payload for message in messages)]


def events_in(messages):
    return [event for message in messages for event in message.get("events", [])]


def numbers_by_run(items):
    """The counting part of the ids, in their order of arrival."""
    runs = defaultdict(list)
    for item in items:
        run, number = item["id"].split("-")
        runs[run].append(int(number))
    return runs


def assert_whole_and_in_order(items):
    assert items
    for numbers in numbers_by_run(items).values():
        assert numbers == list(range(1, len(numbers) + 1))
    runs = [run for run, _ in itertools.groupby(item["id"].split("-")[0] for item in items)]
    assert len(runs) == len(set(runs)), "a later run's came before the last of an earlier one"


def spooled(folder="state"):
    return sorted(Path(folder).rglob("*.json"))

"""Zones and lines from end to end. tests/zones/zones_test.cpp has the rules."""

import json
import os
import shlex
import subprocess
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from onnx import helper

from support import models
from support.app import coloured, finder, moving_square, picture_in, play
from support.pipeline import (
    assert_mentions,
    model_stage,
    only_error,
    preloaded,
    read_results,
    run,
    succeed,
)
from support.samples import model_in
from support.schema import valid
from support.traffic import GATE, GATE_PROPERTY, complaints_of, events_in, swing_source, swinging


def test_the_people_in_a_real_clip_are_counted(data):
    """Model-labelled, from every fifth frame of the clip.

    A woman comes in from below at frame 20, reaches the table by 35, and leaves to the right from
    145 to 156. A man comes in at 187, reaches the table by 205, and stays there to the end at 239.
    """
    zones = {
        "room": [[0, 0], [1, 0], [1, 1], [0, 1]],
        "table": {"points": [[0.48, 0.6], [0.72, 0.6], [0.72, 0.96], [0.48, 0.96]], "dwell": 5},
    }
    lines = {"door": {"points": [[0.78, 1], [0.78, 0]], "directions": ["out", "in"]}}
    video = str(data / "media/video/one_person.webm")
    model = {"model_path": str(model_in(data, "yolox_nano")), "labels": "coco80"}
    play(
        inputs={"hall": {"source": video, "zones": zones, "lines": lines}},
        models={"people": model | {"classes": "person"}},
        results="results.jsonl",
    )

    frames = [valid(line) for line in Path("results.jsonl").read_text().splitlines()]
    seen = [
        (event["type"], event.get("zone") or event["direction"], frame["frame"])
        for frame in frames
        for event in frame["events"]
    ]
    # A track that ends inside a zone leaves it after track-memory, which is 20 frames.
    labels = [("enter", "room", 23), ("enter", "table", 36), ("dwell", "table", 86)]
    labels += [("leave", "table", 150), ("cross", "out", 152), ("leave", "room", 176)]
    labels += [("enter", "room", 190), ("enter", "table", 203)]
    assert sorted(seen) == [(*what, pytest.approx(when, abs=5)) for *what, when in sorted(labels)]
    for zone in frames[-1]["zones"]:
        counts = {"occupancy": 1, "entered": 2, "left": 1}
        assert zone.pop("since") <= frames[0]["time"]
        assert zone == {"name": zone["name"], **counts, "classes": {"person": counts}}
    assert frames[-1]["lines"][0]["crossings"] == {"out": 1, "in": 0}


def test_a_property_and_a_config_give_the_same_events():
    Path("post.yaml").write_text(
        "postprocess:\n  lines:\n    gate:\n      points:\n        - [0.5, 1]\n        - [0.5, 0]\n"
        "      directions: [right, left]\n"
    )
    for post in (GATE_PROPERTY, "config=post.yaml"):
        succeed(
            f"{swing_source(40)} ! {model_stage(models.finder(80, 60), 'std=1', post)} ! fakesink"
        )
        events = events_in(read_results())
        assert [event["direction"] for event in events] == ["right", "left", "right", "left"]
        assert {event["track_id"] for event in events} == {1}


def test_each_stream_has_its_own_zones_and_they_are_drawn():
    zone = {'a "b" #1: <i>': [[100, 30], [150, 30], [150, 110], [100, 110]]}
    play(
        inputs={"a": swinging(frames=20, lines=GATE), "b": swinging(frames=20, zones=zone)},
        models={"m": finder(text_size=0)},
        outputs={"out": {"sink": "%d.png", "width": 320, "height": 240}},
        flows={"a": ["a", "m"], "b": ["b", "m", "out"]},
        results="results.jsonl",
        publish="events",
    )
    found = {}
    for frame in read_results():
        assert "detections" not in frame
        found.setdefault(frame["stream"], []).extend(
            (event["type"], event.get("zone") or event["line"]) for event in frame["events"]
        )
    (name,) = zone
    assert found == {"a": [("cross", "gate")] * 2, "b": [("enter", name), ("leave", name)]}
    assert picture_in("0.png")[220, 250].min() > 200
    red, green, blue = picture_in("11.png")[220, 250].astype(int)
    assert red > 200 > 100 > blue
    assert green > 150


def test_a_later_model_counts_the_tracks_of_an_earlier_one():
    def cascade(first):
        detector = f"nnpreproc std=1 ! nninfer model={models.finder(80, 60)} ! nnpostproc {first}"
        second = model_stage(models.classifier(0.1, 0.9), "regions=all std=1", GATE_PROPERTY)
        return f"{swing_source(20)} ! {detector} ! {second} ! fakesink"

    succeed(cascade(""))
    assert [event["direction"] for event in events_in(read_results())] == ["right", "left"]
    assert "Set track=true" in only_error(cascade("track=false"))


def test_an_object_stays_in_its_zone_for_as_long_as_its_track_lasts():
    for number in range(8):
        cv2.imwrite(f"{number}.png", moving_square(5) * (number in (0, 1, 7)))
    camera = {"source": "%d.png", "zones": {"all": [[0, 0], [1, 0], [1, 1], [0, 1]]}}
    for memory, wanted in ((2000, ["enter", "leave"]), (9000, ["enter"])):
        entries = {"a": finder(track_memory=memory), "b": models.classifier(0.1, 0.9)}
        flows = {"f": ["cam", ["a", "b"]]}
        play(inputs={"cam": camera}, models=entries, flows=flows, results="results.jsonl")
        assert [event["type"] for event in events_in(read_results())] == wanted


def test_none_undoes_what_a_weaker_source_sets():
    model = finder()
    Path("finder.yaml").write_text(json.dumps({"postprocess": {"lines": GATE}}))
    inputs = {"a": swinging(frames=2), "b": coloured("red", 2, blur="none", results="none")}
    flows = {"a": ["a", "m"], "quiet": ["b", "m"], "plain": ["b", None, "out"]}
    more = {"outputs": {"out": "fakesink"}, "blur": "all", "results": "results.jsonl"}
    play(inputs=inputs, models={"m": model | {"lines": "none"}}, flows=flows, **more)
    assert [(frame["stream"], "lines" in frame) for frame in read_results()] == [("a", False)] * 2
    assert not Path("none").exists()


def test_nothing_is_carried_across_a_gap_in_the_video():
    """The square is left of the line, and after 20 s with no frames it is right of it."""
    for number in range(8):
        cv2.imwrite(f"{number}.jpg", moving_square(5 if number < 4 else 7))
    script = """
import sys, gi
gi.require_version("Gst", "1.0")
from gi.repository import Gst
Gst.init(None)
pipeline = Gst.parse_launch(sys.argv[1])
def delay(pad, info):
    buffer = info.get_buffer()
    buffer.pts += 20 * Gst.SECOND * (buffer.pts > 0.35 * Gst.SECOND)
    return Gst.PadProbeReturn.OK
pipeline.get_by_name("pre").sinkpads[0].add_probe(Gst.PadProbeType.BUFFER, delay)
pipeline.set_state(Gst.State.PLAYING)
pipeline.get_bus().timed_pop_filtered(60 * Gst.SECOND, Gst.MessageType.EOS | Gst.MessageType.ERROR)
pipeline.set_state(Gst.State.NULL)
"""
    zones = {"all": {"points": [[0, 0], [1, 0], [1, 1], [0, 1]], "dwell": 10}}
    Path("post.yaml").write_text(json.dumps({"postprocess": {"zones": zones, "lines": GATE}}))
    source = "multifilesrc location=%d.jpg caps=image/jpeg,framerate=10/1 ! jpegdec"
    elements = model_stage(models.finder(80, 60), "name=pre std=1", "config=post.yaml")
    run(["/usr/bin/python3", "-c", script, f"{source} ! {elements} ! fakesink"], preloaded())
    events = [(event["type"], event["track_id"]) for event in events_in(read_results())]
    assert events == [("enter", 1), ("leave", 1), ("enter", 2)]


@pytest.mark.parametrize(
    ("post", "words"),
    [
        (f"{GATE_PROPERTY} track=false", ["property 'lines'", "'track' turns them off"]),
        ("zones='{a: [[0,0],[9,9]]}'", ["property 'zones'", "found 2 points"]),
        ("zones=zones.yaml", ["property 'zones'", "as a mapping"]),
    ],
)
def test_what_cannot_work_is_one_error(post, words):
    line = f"{swing_source(2)} ! {model_stage(models.finder(80, 60), 'std=1', post)} ! fakesink"
    assert_mentions(only_error(line), *words)


def test_what_would_count_nothing_is_a_warning():
    post = "labels=cat,dog zones='{far: {points: [[0,0],[900,0],[0,900]], classes: dgo}}'"
    line = f"{swing_source(3)} ! {model_stage(models.finder(80, 60), 'std=1', post)} ! fakesink"
    first, second = complaints_of(succeed(line))
    assert_mentions(first, "'far'", "Did you mean 'dog'?")
    assert_mentions(second, "'far' reaches outside the 160x120 frame")


def test_counts_outlive_a_kill_and_a_damaged_file_is_one_error():
    """The square never leaves the zone, so it enters only once."""
    zone = "zones='{all: [[0,0],[1,0],[1,1],[0,1]]}' counts-file=state/counts.json"
    elements = model_stage(models.finder(80, 60), "std=1", f"{GATE_PROPERTY} {zone}")
    cv2.imwrite("still.jpg", moving_square(2))
    still = "multifilesrc location=still.jpg loop=true caps=image/jpeg,framerate=20/1"
    saved = Path("state/counts.json")

    line = f"{still} ! jpegdec ! {elements} ! fakesink sync=true"
    command = ["gst-launch-1.0", "-q", *shlex.split(line)]
    with subprocess.Popen(command, env=os.environ | preloaded()) as first:
        deadline = time.monotonic() + 60
        while first.poll() is None and time.monotonic() < deadline:
            if saved.exists() and json.loads(saved.read_text())["inside"]:
                break
            time.sleep(0.05)
        first.kill()

    succeed(f"{swing_source(20)} ! {elements} ! fakesink")
    since = read_results()[-1]["zones"][0]["since"]
    assert since < read_results()[0]["time"]
    succeed(f"{swing_source(20)} ! {elements} ! fakesink")
    last = valid(json.dumps(read_results()[-1]))
    counts = {"occupancy": 1, "entered": 1, "left": 0}
    assert last["zones"] == [{"name": "all", **counts, "since": since, "classes": {"1": counts}}]
    assert last["lines"][0]["crossings"] == {"right": 2, "left": 2}

    saved.write_text(damaged := saved.read_text()[:-9])
    error = only_error(f"{swing_source(2)} ! {elements} ! fakesink")
    assert_mentions(error, "state/counts.json", "damaged", "delete it")
    assert saved.read_text() == damaged


def test_a_lowered_threshold_counts_what_it_reports():
    model = models.fixed(models.ssd_outputs([[0.2, 0.2, 0.6, 0.6]], [0], [0.2]))
    post = "threshold=0.1 zones='{all: [[0,0],[1,0],[1,1],[0,1]]}'"
    succeed(f"{swing_source(10)} ! {model_stage(model, 'std=1', post)} ! fakesink")
    (zone,) = read_results()[-1]["zones"]
    assert (zone["occupancy"], zone["entered"]) == (1, 1)


def test_a_zone_whose_class_is_filtered_out_is_told_of():
    post = "labels=cat,dog classes=cat zones='{a: {points: [[0,0],[1,0],[0,1]], classes: dog}}'"
    line = f"{swing_source(3)} ! {model_stage(models.finder(80, 60), 'std=1', post)} ! fakesink"
    (said,) = complaints_of(succeed(line))
    assert_mentions(said, "'dog' is never counted", "'classes'")


def count_vehicle(scenes, post=""):
    """Each scene is a vehicle's place from 0 to 0.7, and its scores as a car and as a truck.

    They are the colour of a flat picture, from which the model reads them.
    """
    for number, scene in enumerate(scenes):
        cv2.imwrite(f"{number}.png", np.full((120, 160, 3), np.multiply(scene[::-1], 255), "u1"))
    boxes, classes, _, count = models.ssd_outputs([[0.3, 0, 0.7, 0.3]] * 2, [0, 1], [0, 0])
    constants = {"start": boxes, "c": classes, "n": count, "shape": np.int64([1, 2, 4])}
    constants["to_shift"] = np.float32([[0, 1] * 4, [0] * 8, [0] * 8]) / 255
    constants["to_scores"] = np.float32([[0, 0], [1, 0], [0, 1]]) / 255
    node = helper.make_node
    nodes = [
        node("ReduceMax", ["image"], ["colour"], axes=[2, 3], keepdims=0),
        node("MatMul", ["colour", "to_scores"], ["scores"]),
        node("MatMul", ["colour", "to_shift"], ["row"]),
        node("Reshape", ["row", "shape"], ["shift"]),
        node("Add", ["start", "shift"], ["boxes"]),
        node("Identity", ["c"], ["classes"]),
        node("Identity", ["n"], ["count"]),
    ]
    shapes = {"boxes": [1, 2, 4], "classes": [1, 2], "scores": [1, 2], "count": [1]}
    outputs = [(name, models.FLOAT, shape) for name, shape in shapes.items()]
    picture = [("image", models.FLOAT, [1, 3, 60, 80])]
    model = models.save_onnx("vehicle.onnx", nodes, picture, outputs, constants)
    source = "multifilesrc location=%d.png caps=image/png,framerate=10/1 ! pngdec"
    post += f" labels=car,truck threshold=0.5 {GATE_PROPERTY}"
    post += " zones='{right: [[0.5,0],[1,0],[1,1],[0.5,1]]}'"
    succeed(f"{source} ! {model_stage(model, 'mean=0 std=1', post)} ! fakesink")
    return read_results()


def test_a_vehicle_counts_under_the_class_that_it_has_had_most():
    """It is a truck, but scores best as a car while it passes the gate."""
    scenes = [(i / 50, *((0.9, 0) if 14 <= i < 24 else (0, 0.9))) for i in range(35)]
    events = events_in(count_vehicle(scenes))
    assert sorted((event["type"], event["label"]) for event in events) == [
        ("cross", "truck"),
        ("enter", "truck"),
    ]


def test_a_parked_car_whose_score_stays_weak_counts_once():
    frames = count_vehicle([(0.6, score, 0) for score in [0.9] * 20 + [0.3] * 130 + [0.9] * 5])
    assert [event["type"] for event in events_in(frames)] == ["enter"]
    assert frames[145]["detections"] == []
    assert {frame["zones"][0]["occupancy"] for frame in frames[1:]} == {1}


@pytest.mark.parametrize("source", ["%d.jpg", "clip.avi"])
def test_nothing_crosses_at_the_join_of_a_loop(source):
    """The square starts just right of the gate, and ends just left of it."""
    for number, place in enumerate([7, 7, 7, 6, 5, 4, 3, 3, 4, 5]):
        cv2.imwrite(f"{number}.jpg", moving_square(place))
    pictures = "multifilesrc location=%d.jpg caps=image/jpeg,framerate=10/1 ! jpegdec"
    succeed(f"{pictures} ! jpegenc ! avimux ! filesink location=clip.avi")
    camera = {"source": source, "framerate": 10, "loop": True, "frames": 30, "lines": GATE}
    play(inputs={"cam": camera}, models={"m": finder()}, results="results.jsonl")
    frames = read_results()
    assert [event["direction"] for event in events_in(frames)] == ["left"] * 3
    ids = [frame["detections"][0].get("track_id") for frame in frames]
    assert ids == [1] * 10 + [2] * 10 + [3] * 10


def test_a_picture_that_loops_keeps_its_track():
    cv2.imwrite("still.png", moving_square(2))
    camera = {"source": "still.png", "framerate": 10, "loop": True, "frames": 5}
    play(inputs={"cam": camera}, models={"m": finder(track=True)}, results="results.jsonl")
    assert [frame["detections"][0]["track_id"] for frame in read_results()] == [1] * 5

"""Areas to ignore, limits by class, the ground and intervals, in the elements and the app."""

import csv
import json
import signal
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
import pytest

from support import models
from support.app import Running, coloured, finder, last_result, picture_in, play, write_config
from support.pipeline import (
    assert_mentions,
    model_stage,
    nnpipe,
    only_error,
    read_results,
    succeed,
    warnings_of,
)
from support.traffic import GATE, GATE_PROPERTY, events_in, swing_source, swinging

# In a frame of 200x100: a small strong cat on the left, a large weak dog, and a small weak cat.
BOXES = [[0.1, 0.05, 0.3, 0.15], [0.1, 0.4, 0.9, 0.7], [0.5, 0.8, 0.7, 0.9]]
LEFT = "[[0,0],[50,0],[50,100],[0,100]]"
SOURCE = "videotestsrc pattern=checkers-2 num-buffers=6 ! video/x-raw,width=200,height=100"


def pets():
    Path("pets.txt").write_text("cat\ndog\n")
    return models.fixed(models.ssd_outputs(BOXES, [0, 1, 0], [0.9, 0.6, 0.2]))


def line_with(post, then="fakesink"):
    stage = model_stage(pets(), "std=1 resize=stretch", f"labels=pets.txt {post}")
    return f"{SOURCE} ! {stage} ! {then}"


def scores_in(frame):
    return [round(one["score"], 1) for one in frame["detections"]]


@pytest.mark.parametrize("track", ["true", "false"])
@pytest.mark.parametrize(
    ("post", "scores"),
    [
        ("", [0.9, 0.6]),
        (f"ignore='{{a: {LEFT}}}'", [0.6]),
        (f"ignore='{{a: {{points: {LEFT}, classes: dog}}}}'", [0.9, 0.6]),
        (f"ignore='{{a: {LEFT}}}' max-detections=1", [0.6]),
        ("ignore='{a: [[0,0.8],[1,0.8],[1,1],[0,1]]}'", [0.9, 0.6]),
        ("ignore='{a: {points: [[0,0.8],[1,0.8],[1,1],[0,1]], anchor: bottom}}'", [0.9]),
        ("limits='{cat: 0.15}'", [0.9, 0.6, 0.2]),
        ("limits='{dog: {threshold: 0.7}}'", [0.9]),
        ("limits='{all: 0.95, 1: 0.5}'", [0.6]),
        ("limits='{all: {min-height: 25}}'", [0.6]),
        ("limits='{all: {max-area: 0.1}}'", [0.9]),
        ("limits='{all: {min-width: 30}, Cat: {threshold: 0.1, min-width: 5}}'", [0.9, 0.6, 0.2]),
    ],
)
def test_what_is_reported(post, scores, track):
    succeed(line_with(f"threshold=0.5 track={track} {post}"))
    last = read_results()[-1]
    assert scores_in(last) == scores
    assert all(("track_id" in one) == (track == "true") for one in last["detections"])


@pytest.mark.parametrize("rule", [f"ignore='{{a: {LEFT}}}'", "limits='{cat: {min-width: 99}}'"])
def test_what_a_rule_leaves_out_is_still_blurred(rule):
    saved = "videoconvert ! pngenc ! multifilesink location=%d.png"
    succeed(line_with(f"blur=cat draw=false {rule}", saved))
    picture = picture_in("5.png")
    assert scores_in(read_results()[-1]) == [0.6]
    assert picture[14:26, 14:26, 0].std() < picture[74:86, 14:26, 0].std() / 4


def test_a_later_element_with_no_detector_filters_what_it_is_given():
    first = f"nnpreproc std=1 resize=stretch ! nninfer model={pets()} ! nnpostproc labels=pets.txt"
    succeed(f"{SOURCE} ! {first} ! nnpostproc limits='{{dog: 0.8}}' results=r.jsonl ! fakesink")
    assert scores_in(read_results("r.jsonl")[-1]) == [0.9]


def test_a_misspelt_class_is_named():
    assert_mentions(" ".join(warnings_of(succeed(line_with("limits='{dgo: 0.5}'")))), "dgo")


@pytest.mark.parametrize(
    ("post", "cause"),
    [
        ("limits='{min-width: 5}'", "limits are given by class"),
        ("limits='{cat: {min-widht: 5}}'", "Did you mean 'min-width'?"),
        ("limits='{cat: {min-area: 50, max-area: 9}}'", "above its maximum"),
        (f"ignore='{LEFT}'", "each area needs a name"),
        (f"ignore='{{a: {{points: {LEFT}, dwell: 3}}}}'", "unknown key 'dwell'"),
        (f"zones='{{a: {{points: {LEFT}, for: 3}}}}'", "'for' needs a limit"),
        (f"ground='{{points: {LEFT}}}'", "one of 'size', 'distances' and 'positions'"),
        (f"ground='{{points: {LEFT}, distances: [1,2,1,2]}}'", "the diagonal"),
        (f"ground='{{points: {LEFT}, distances: [1,2,1,2,9]}}'", "measurements make no convex"),
        ("interval=7min", "divides a day"),
    ],
)
def test_a_mistake_names_its_cause(post, cause):
    assert cause in only_error(line_with(post))


def test_an_input_s_rules_reach_the_detector_of_a_cascade_and_beat_its_threshold():
    detector = {"model_path": pets(), "labels": "pets.txt", "std": 1, "resize": "stretch"}
    second = {"model_path": models.fixed([np.float32([[0.1, 0.9]])], name="second.onnx")}
    second |= {"regions": "all", "std": 1}
    rules = {"threshold": 0.1, "ignore": {"a": [[0, 0], [0.25, 0], [0.25, 1], [0, 1]]}}
    play(
        inputs={"a": coloured("red", 3, **rules), "b": coloured("red", 3)},
        models={"pets": detector | {"threshold": 0.7}, "second": second},
        flows={name: [name, ["pets", "second"]] for name in "ab"},
        results="results.jsonl",
    )
    found = {frame["stream"]: scores_in(frame) for frame in read_results()}
    assert found == {"a": [0.6, 0.2], "b": [0.9]}


def test_an_area_in_pixels_keeps_its_place_at_another_size_and_when_it_is_adjusted():
    detector = {"model_path": pets(), "std": 1, "resize": "stretch", "threshold": 0.5}
    area = json.loads(LEFT)
    for width, points in ((200, area), (800, area), (800, [*area[:3], [0, 99]])):
        camera = coloured("red", width=width, height=width // 2, ignore={"a": points})
        with Running(inputs={"a": camera}, models={"m": detector}, results="results.jsonl") as app:
            app.wait_for_lines("results.jsonl", 10)
            app.stop()
    assert {frame["width"] for frame in read_results()} == {200, 800}
    assert all(0.9 not in scores_in(frame) for frame in read_results() if "detections" in frame)


@pytest.mark.parametrize("counted_by", ["m", "later", None, "another flow"])
def test_the_area_of_a_model_keeps_its_place_after_a_restart(counted_by):
    whole = {"all": [[0, 0], [1, 0], [1, 1], [0, 1]]}
    for width, height in ((200, 100), (800, 100), (100, 90)):
        detectors = {
            "m": {"model_path": pets(), "std": 1, "resize": "stretch", "threshold": 0.8},
            "later": finder(name="later"),
        }
        detectors["m"] |= {"area": [100, 0, 100, height], "track": True}
        detectors.get(counted_by, {})["zones"] = whole
        is_new = counted_by == "another flow" and width != 200
        Path("results.jsonl").unlink(missing_ok=True)
        with Running(
            inputs={"a": coloured("red", width=width, height=width // 2, drop=False)},
            models=detectors,
            flows={"new": ["a", "m"]} if is_new else {"f": ["a", ["m", "later"]]},
            results="results.jsonl",
        ) as app:
            app.wait_for_lines("results.jsonl", 10)
            app.stop()
        [cat] = [one for one in last_result()["detections"] if one["model"] != "later"]
        expected = np.multiply([105, 0.1 * height, 115, 0.3 * height], width / 200)
        assert cat["box"] == pytest.approx(expected, abs=0.5)


ROAD = np.float32([[-3, 8], [4, 8], [4, 24], [-2, 22]])


def project(x, y, z=0.0):
    """A camera 6 m above the ground, which looks down by 22 degrees, with frames of 640x360."""
    tilt, down = np.radians(22), 6 - z
    depth = y * np.cos(tilt) + down * np.sin(tilt)
    return [320 + 420 * x / depth, 180 + 420 * (down * np.cos(tilt) - y * np.sin(tilt)) / depth]


def write_drive(start, velocity):
    """A board of 1.6 by 1.5 m that stands on the ground. Returns its foot in each frame."""
    path = [np.add(start, np.multiply(velocity, number / 25)) for number in range(60)]
    for number, (x, y) in enumerate(path):
        picture = np.zeros((360 * 4, 640 * 4), np.uint8)
        (left, bottom), (right, _) = project(x - 0.8, y), project(x + 0.8, y)
        top = project(x, y, 1.5)[1]
        picture[round(4 * top) : round(4 * bottom), round(4 * left) : round(4 * right)] = 255
        cv2.imwrite(f"{number}.png", cv2.resize(picture, (640, 360), interpolation=cv2.INTER_AREA))
    return path


def distances_of(corners):
    pairs = [(0, 1), (1, 2), (2, 3), (3, 0), (0, 2)]
    return [float(np.linalg.norm(corners[a] - corners[b])) for a, b in pairs]


@pytest.mark.parametrize("measure", ["positions", "distances"])
@pytest.mark.parametrize(("start", "velocity"), [((0, 8), (0.5, 7)), ((-3, 12), (1.4, -0.3))])
def test_positions_and_speeds_in_perspective_are_within_five_percent(measure, start, velocity):
    path = write_drive(start, velocity)
    measures = {"positions": ROAD.tolist(), "distances": distances_of(ROAD)}
    points = [list(map(float, project(*corner))) for corner in ROAD]
    camera = {"source": "%d.png", "framerate": 25}
    camera["ground"] = {"points": points, measure: measures[measure]}
    play(
        inputs={"road": camera | {"zones": {"all": [[0, 0], [1, 0], [1, 1], [0, 1]]}}},
        models={"m": finder(model_path=models.finder(640, 360, "road.onnx"))},
        results="results.jsonl",
    )
    origin = ROAD[0] if measure == "distances" else 0
    found = [frame["detections"][0]["ground"] for frame in read_results()]
    for one, wanted in zip(found, path, strict=True):
        assert np.linalg.norm(one["position"] + origin * np.ones(2) - wanted) < 0.02 * wanted[1]
    assert "speed" not in found[5]
    for one in found[28:]:
        assert one["speed"] == pytest.approx(np.hypot(*velocity), rel=0.05)
    assert "position" in events_in(read_results())[0]["ground"]


def test_a_table_has_the_ground_and_a_foot_that_is_out_of_view_has_no_position():
    ground = "ground='{points: [[0,0],[1,0],[1,1],[0,1]], size: [20, 10]}'"
    model = models.fixed(models.ssd_outputs([BOXES[0], [0.5, 0.5, 1, 0.7]], [0, 0], [0.9, 0.8]))
    stage = f"nnpreproc std=1 resize=stretch ! nninfer model={model} ! nnpostproc {ground}"
    succeed(f"{SOURCE.replace('=6', '=30')} ! {stage} results=r.csv ! fakesink")
    rows = list(csv.DictReader(Path("r.csv").read_text().splitlines()))[-2:]
    cells = [[row["ground_x"], row["ground_y"], row["speed"]] for row in rows]
    assert cells == [["2.000", "3.000", "0.000"], ["", "", ""]]


def test_the_intervals_of_a_file_follow_its_own_time():
    stage = model_stage(models.finder(80, 60), "std=1", f"{GATE_PROPERTY} interval=2s")
    succeed(f"{swing_source(100)} ! {stage} ! fakesink")
    ended = [event for event in events_in(read_results()) if event["type"] == "interval"]
    assert [(one["line"], one["start_ms"], one["end_ms"], one["crossings"]) for one in ended] == [
        ("gate", start, start + 2000, {"right": 2, "left": 2}) for start in (0, 2000)
    ]
    assert read_results()[-1]["lines"][0]["interval"]["crossings"] == {"right": 1, "left": 1}


def test_the_intervals_of_a_camera_add_up_to_its_counts_across_a_kill():
    def ended():
        lines = Path("results.jsonl").read_text().split("\n")[:-1]
        return [one for one in events_in(map(json.loads, lines)) if one["type"] == "interval"]

    site = {"inputs": {"cam": swinging(lines=GATE)}, "models": {"m": finder()}}
    for how, status, wanted in ((signal.SIGKILL, -signal.SIGKILL, 1), (signal.SIGINT, 0, 3)):
        with Running(**site, interval="2s", results="results.jsonl") as app:
            app.wait_for_lines("results.jsonl", 1)
            app.wait_until(lambda least=wanted: len(ended()) >= least)
            app.wait_for_lines("results.jsonl", 35)
            app.stop(how, status)
    (line,) = last_result()["lines"]
    parts = [*ended(), line["interval"]]
    assert sum(part["crossings"]["right"] for part in parts) == line["crossings"]["right"] > 3
    starts = [datetime.fromisoformat(part["start"]).timestamp() for part in parts]
    assert starts == sorted(set(starts))
    assert all(start % 2 == 0 for start in starts)


def test_an_event_names_its_snapshot_and_its_clip():
    zone = {"points": [[0, 0], [1, 0], [1, 1], [0, 1]], "more-than": 0, "for": "200ms"}
    save = {"folder": "events", "clip": "occupancy", "before": 0.2, "after": 0.2}
    camera = swinging(frames=60, lines=GATE, zones={"all": zone}, save=save, interval=1)
    play(inputs={"cam": camera}, models={"m": finder()}, results="results.jsonl")
    events = events_in(read_results())
    named = {(one["type"], key) for one in events for key in ("snapshot", "clip") if key in one}
    assert named == {(kind, "snapshot") for kind in ("enter", "cross", "occupancy")} | {
        ("occupancy", "clip")
    }
    files = {Path(one[key]) for one in events for key in ("snapshot", "clip") if key in one}
    assert files == set(Path("events/cam").resolve().iterdir())
    (start,) = (one for one in events if one["type"] == "occupancy")
    assert (start["state"], start["more_than"], start["occupancy"]) == ("start", 0, 1)


def test_check_refuses_rules_at_the_top_that_are_drawn_on_one_picture():
    config = write_config(inputs={"a": coloured("red", 1)}, models={"m": finder()}, ignore={})
    assert "Move it into the input" in nnpipe("check", config, status=1).stderr

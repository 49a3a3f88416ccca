"""What a script can do with a frame's results."""

import csv
import json
import sys
from pathlib import Path

import numpy as np
import pytest

from support import models
from support.app import Running, finder, last_result, picture_in, play, square_at, write_config
from support.brokers import Mosquitto
from support.pipeline import assert_mentions, model_stage, nnpipe, only_error, read_results, succeed
from support.python import outcome_of
from support.schema import valid
from support.traffic import GATE, GATE_PROPERTY, SWING, events_in, spooled, swinging
from support.user_code import SAVE_FRAMES, is_blurred, on_swing, script, speckled_source

SQUARE = (64, 44, 96, 76)


def results_with(body, post="", **keywords):
    succeed(on_swing(f"script={script(body)} {post}", **keywords))
    frames = read_results()
    for frame in frames:
        valid(json.dumps(frame))
    return frames


def test_an_empty_script_changes_nothing():
    def content(frames):
        return [(frame["detections"], frame["lines"][0]["crossings"]) for frame in frames]

    succeed(on_swing(GATE_PROPERTY))
    plain = read_results()
    assert content(results_with("pass", GATE_PROPERTY)) == content(plain)
    assert plain[-1]["lines"][0]["crossings"] == {"right": 1, "left": 1}


def test_it_sees_the_frame_its_tracks_and_its_picture_and_keeps_state():
    body = """
        process.count = getattr(process, "count", 0) + 1
        (found,) = frame.detections
        frame.attributes["seen"] = [process.count, frame.number, frame.width, found.track_id]
        frame.attributes["white"] = frame.picture[found.box.slices].mean() / 255
        frame.attributes["shape"] = frame.picture.shape
    """
    for number, frame in enumerate(results_with(body, "track=true")):
        assert frame["attributes"]["seen"] == [number + 1, number, 160, 1]
        assert frame["attributes"]["white"] > 0.9
        assert frame["attributes"]["shape"] == [120, 160, 3]


def test_what_it_drops_is_not_counted():
    frames = results_with("frame.detections.clear()", GATE_PROPERTY)
    assert [frame["detections"] for frame in frames] == [[]] * 20
    assert frames[-1]["lines"][0]["crossings"] == {"right": 0, "left": 0}


def test_what_it_changes_keeps_its_track_and_is_counted_so():
    body = """
        for found in frame.detections:
            found.label, found.class_id, found.score = "crate", 7, 0.5
            found.box = found.box._replace(y1=10)
    """
    frames = results_with(body, GATE_PROPERTY)
    for frame, place in zip(frames, SWING, strict=True):
        (found,) = frame["detections"]
        assert (found["label"], found["score"], found["track_id"]) == ("crate", 0.5, 1)
        assert found["box"] == pytest.approx([10 * place, 10, 10 * place + 40, 80], abs=2.1)
    assert list(frames[-1]["lines"][0]["classes"]) == ["crate"]


def test_what_it_adds_is_tracked_and_counted():
    body = """
        x = frame.detections[0].box.x1
        frame.detections.append(nnpipe.Detection(label="shadow", box=(x, 90, x + 40, 115)))
    """
    frames = results_with(body, GATE_PROPERTY)
    ids = {(one["label"], one.get("track_id")) for frame in frames for one in frame["detections"]}
    assert ids == {("square", 1), ("shadow", 2)}
    crossings = frames[-1]["lines"][0]["classes"]["shadow"]["crossings"]
    assert crossings == {"right": 1, "left": 1}


def test_attributes_stay_text_and_are_drawn():
    text = '=1+1,"<b>"\n门'
    body = f"frame.detections[0].attributes.update(note={text!r}, size=[1, 2.5], on=True)"
    wanted = {"note": text, "size": [1, 2.5], "on": True}
    (frame,) = results_with(body, frames=1, sink=SAVE_FRAMES)
    assert frame["detections"][0]["attributes"] == wanted
    with_attributes = picture_in("out0.png")
    succeed(on_swing("", frames=1, sink=SAVE_FRAMES))
    assert np.abs(with_attributes.astype(int) - picture_in("out0.png")).sum() > 10_000

    succeed(on_swing("script=rule.py results=out.csv", frames=1))
    with open("out.csv", encoding="utf-8", newline="") as file:
        (row,) = csv.DictReader(file)
    assert json.loads(row["attributes"]) == wanted


RAISES = """
    if frame.number == 3:
        frame.raise_event("odd", frame.detections[0], speed=4.5)
        frame.raise_event("plain")
"""


def test_its_events_have_ids_and_are_published_with_no_zone():
    (frame,) = results_with(RAISES, "track=true publish=events")
    odd, plain = frame["events"]
    assert (odd["type"], odd["name"], odd["track_id"]) == ("custom", "odd", 1)
    assert (odd["attributes"], odd["box"]) == ({"speed": 4.5}, square_at(SWING[3]))
    assert set(plain) == {"id", "type", "name"}
    assert odd["id"] != plain["id"]


def test_it_sees_the_events_and_counts_of_the_frame_before():
    body = """
        for event in frame.events:
            if event["type"] == "cross":
                frame.raise_event("after", total=sum(frame.lines[0]["crossings"].values()))
    """
    events = events_in(results_with(body, GATE_PROPERTY))
    assert [event["type"] for event in events] == ["cross", "custom"] * 2
    assert [event["attributes"]["total"] for event in events[1::2]] == [1, 2]


def test_its_events_are_saved_and_spooled_like_ours():
    camera = swinging(frames=12, script=script(RAISES), save={"folder": "events", "clip": ["odd"]})
    with Mosquitto("broker") as broker:
        broker.stop()
        site = {"inputs": {"cam": camera}, "models": {"m": finder()}, "delivery-timeout": 0.1}
        play(**site, results=broker.uri("t"), publish="events", status=1)
    (message,) = [json.loads(file.read_text()) for file in spooled()]
    odd, plain = message["events"]
    saved = {file.name.split("Z-")[1] for file in Path("events/cam").iterdir()}
    assert saved == {
        f"custom-{odd['id']}.jpg",
        f"custom-{odd['id']}.mp4",
        f"custom-{plain['id']}.jpg",
    }


@pytest.mark.parametrize(
    "body",
    [
        "frame.detections.clear()",
        "frame.detections[0].label, frame.detections[0].class_id = 'none', 0",
        "frame.detections[0].box = (0, 0, 4, 4)",
    ],
)
def test_it_cannot_open_the_blur(body):
    results_with(body, "blur=square draw=false", source=speckled_source(1), sink=SAVE_FRAMES)
    assert is_blurred(0, *SQUARE)
    assert not is_blurred(0, 110, 90, 150, 118)


def test_what_it_adds_is_blurred():
    body = "frame.detections.append(nnpipe.Detection(label='window', box=(110, 80, 150, 118)))"
    results_with(body, "blur=window draw=false", source=speckled_source(1), sink=SAVE_FRAMES)
    assert is_blurred(0, 112, 82, 148, 116)
    assert not is_blurred(0, *SQUARE)


@pytest.mark.parametrize(
    "body",
    [
        'frame.detections = [one for one in frame.detections if one.label == "people"]',
        'pass  # label="people"',
        'wanted = {"people"}\nframe.detections[0].label = "other"',
        'if frame.detections[0].label == "people": frame.detections[0].label = str(1)',
    ],
)
def test_a_label_that_it_only_looks_for_cannot_be_blurred(body):
    assert "'people' selects nothing" in only_error(on_swing(f"script={script(body)} blur=people"))
    camera = swinging(script="rule.py", blur="people")
    config = write_config(inputs={"cam": camera}, models={"m": finder(labels=["none", "square"])})
    assert "'people' selects nothing" in nnpipe("check", config, status=1).stderr


def test_a_label_from_a_list_in_a_module_beside_it_can_be_blurred():
    Path("names.py").write_text("NAMES = ['door', 'window']")
    body = """
        frame.detections.append(nnpipe.Detection(label=NAMES[1], box=(110, 80, 150, 118)))
        assert frame.detections[-1].box.y2 == 118
    """
    rule = script(body, before="import nnpipe; from names import NAMES")
    post = f"script={rule} blur=window draw=false"
    succeed(on_swing(post, source=speckled_source(1), sink=SAVE_FRAMES))
    assert is_blurred(0, 112, 82, 148, 116)


def test_check_warns_of_an_event_that_it_does_not_raise():
    camera = swinging(script=script(RAISES), save={"folder": "events", "snapshot": ["odd", "od"]})
    said = nnpipe("check", write_config(inputs={"cam": camera}, models={"m": finder()})).stderr
    assert "'od' is no kind of event" in said
    assert "'odd' is no kind of event" not in said


def test_it_changes_what_is_nested_and_a_later_model_runs_on_what_it_adds():
    adds = script("frame.detections.append(nnpipe.Detection(label='own', box=(0, 0, 30, 30)))")
    renames = script("for one in frame.detections: one.classifications[0].label += '!'", "late.py")
    second = model_stage(
        models.classifier(0.25, 0.75), "regions=own,square std=1", f"labels=a,b script={renames}"
    )
    succeed(on_swing(f"script={adds} results=none", frames=2, sink=f"{second} ! fakesink"))
    found = read_results()[-1]["detections"]
    assert [(one["label"], one["classifications"][0]["label"]) for one in found] == [
        ("own", "b!"),
        ("square", "b!"),
    ]


def test_it_runs_inside_a_python_host_with_that_interpreter():
    rule = script("frame.detections[0].attributes['by'] = sys.executable", before="import sys")
    swinging()
    (frame,) = outcome_of("swing/0.jpg", model=models.finder(80, 60), std=1, script=rule)
    assert frame.detections[0].attributes == {"by": sys.executable}


def test_it_imports_what_lies_beside_it_and_its_prints_stay_out_of_the_results():
    Path("my rules").mkdir()
    Path("my rules/limits.py").write_text("LIMIT = 3")
    script("print('hello', limits.LIMIT)", "my rules/rule.py", "import limits")
    text = Path("my rules/rule.py").read_text().replace("\n", "\r\n")
    Path("my rules/rule.py").write_bytes(text.encode("utf-8-sig"))
    camera = swinging(frames=2, script="my rules/rule.py")
    config = write_config(inputs={"cam": camera}, models={"m": finder()}, results="-")
    finished = nnpipe("run", config)
    assert [valid(line)["frame"] for line in finished.stdout.splitlines()] == [0, 1]
    assert "hello 3" in finished.stderr


def test_a_python_without_numpy_leaves_the_work_to_the_next(monkeypatch):
    Path("bare").mkdir()
    Path("bare/python3").write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    Path("bare/python3").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bare").absolute()), prepend=":")
    (frame,) = results_with("frame.attributes['ran'] = 1", frames=1)
    assert frame["attributes"] == {"ran": 1}


def test_a_reload_takes_a_changed_script_and_refuses_a_broken_one():
    def version():
        return last_result().get("attributes", {}).get("version")

    camera = swinging(script=script("frame.attributes['version'] = 1"), lines=GATE)
    with Running(inputs={"cam": camera}, models={"m": finder()}, results="results.jsonl") as app:
        app.wait_until(lambda: version() == 1)
        script("frame.attributes['version'] = VERSION", before="from helper import VERSION")
        for wanted in (20, 2):
            Path("helper.py").write_text(f"VERSION = {wanted}")
            app.reload()
            app.wait_until(lambda wanted=wanted: version() == wanted)
        script("if")
        assert_mentions(app.reload("not reloaded"), "rule.py:3", "SyntaxError")
        app.wait_for_lines("results.jsonl", 5)
        assert version() == 2
        app.stop()

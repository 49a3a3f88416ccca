"""Snapshots and clips of events."""

import os
from pathlib import Path

import cv2
import numpy as np
import pytest

from support.app import Running, finder, frames_of, last_result, picture_in, play, write_config
from support.pipeline import assert_mentions, nnpipe, read_results
from support.traffic import GATE, events_in, swinging

RIGHT = {"right": [[100, 0], [160, 0], [160, 120], [100, 120]]}


def write_passing(count=120, start=60):
    """A square waits on the left, and then moves right. The top rows tell the frame's number."""
    for number in range(count):
        picture = np.zeros((120, 160, 3), np.uint8)
        left = int(np.clip(10 + 10 * (number - start), 10, 110))
        picture[50:90, left : left + 40] = 255
        for bit in range(8):
            picture[:16, 20 * bit : 20 * bit + 20] = 100 * (number >> bit & 1)
        cv2.imwrite(f"{number}.png", picture)
    return {"source": "%d.png", "framerate": 10}


def number_in(picture):
    return sum(1 << bit for bit in range(8) if picture[8, 20 * bit + 10].mean() > 50)


def file_of(event, extension):
    (file,) = Path("events/cam").glob(f"*Z-{event['type']}-{event['id']}.{extension}")
    return file


def test_a_snapshot_is_of_the_event_and_a_clip_starts_before_it():
    save = {"folder": "events", "snapshot": "cross", "clip": True, "before": 3, "after": "2s"}
    camera = write_passing() | {"lines": GATE, "zones": RIGHT, "save": save}
    play(inputs={"cam": camera}, models={"m": finder(text_size=0)}, results="results.jsonl")
    frames = [frame for frame in read_results() if frame["events"]]
    crossing, entry = events_in(frames)
    assert (crossing["type"], entry["type"]) == ("cross", "enter")

    assert list(Path("events/cam").glob("*.jpg")) == [file_of(crossing, "jpg")]
    snapshot = picture_in(file_of(crossing, "jpg"))
    assert number_in(snapshot) == frames[0]["frame"]
    red, green, _ = snapshot[105, 80]
    assert red > 190 > green, "the line is drawn"

    # Both fall into one clip, which starts at a keyframe and has every frame.
    assert file_of(crossing, "mp4").samefile(file_of(entry, "mp4"))
    numbers = [number_in(picture) for picture in frames_of(file_of(crossing, "mp4"))]
    assert numbers == list(range(numbers[0], frames[-1]["frame"] + 21))
    assert 30 <= frames[0]["frame"] - numbers[0] < 45
    capture = cv2.VideoCapture(str(file_of(crossing, "mp4")))
    assert capture.get(cv2.CAP_PROP_FRAME_COUNT) <= len(numbers) + 1, "it starts at time zero"


@pytest.mark.parametrize("year", [2020, 2999], ids=["clock-right", "clock-behind"])
def test_the_oldest_files_make_room_and_no_others_are_touched(year):
    folder = Path("events/cam")
    folder.mkdir(parents=True)
    old = [folder / f"{year}010{day}T000000.000Z-enter-{'0' * 16}-{day}.mp4" for day in (1, 2)]
    for file in [*old, folder / "0 mine.mp4"]:
        file.write_bytes(bytes(600_000))
    camera = swinging(frames=20, lines=GATE)
    play(inputs={"cam": camera}, models={"m": finder()}, save={"folder": "events", "max-size": 1})
    assert [file.exists() for file in old] == [False, True]
    assert len(os.listdir(folder)) == 4


def test_an_input_s_name_cannot_lead_out_of_the_folder():
    camera = swinging(frames=10, lines=GATE)
    play(inputs={"../up": camera}, models={"m": finder()}, save="events")
    assert [file.parent for file in Path().rglob("*Z-cross-*.jpg")] == [Path("events/_.._up")]


def test_storage_that_fails_lets_the_video_go_on_and_fails_the_job():
    Path("events").mkdir()
    Path("events/cam").write_text("in the way")
    camera = swinging(frames=60, lines=GATE)
    played = play(inputs={"cam": camera}, models={"m": finder()}, save="events", status=1)
    assert "snapshots or clips of 6 events" in played.stderr
    assert played.flows["flow0"]["frames"] == 60
    assert played.stderr.count("cannot make the folder") == 1


def test_a_clip_that_is_being_written_is_finished_at_a_stop():
    save = {"folder": "events", "snapshot": False, "clip": "gate", "after": 100}
    with Running(inputs={"cam": swinging(lines=GATE)}, models={"m": finder()}, save=save) as app:
        app.wait_until(lambda: len(list(Path().glob("events/cam/*"))) > 1)
        frames = app.stop()["flow0"]["frames"]
    assert frames / 2 < len(frames_of(min(Path().glob("events/cam/*.mp4")))) <= frames


def test_check_looks_at_what_is_to_be_saved():
    Path("file").touch()
    save = {"folder": "file/events", "snapshot": "entr"}
    config = write_config(inputs={"cam": swinging(lines=GATE)}, models={"m": finder()}, save=save)
    said = nnpipe("check", config, status=1).stderr
    assert_mentions(said, "nothing can be written in file/events", "Did you mean 'enter'?")


@pytest.mark.parametrize("change", [{"blur": "all"}, {"save": {"before": 1}}], ids=["blur", "save"])
def test_a_clip_goes_on_through_a_reload_that_restarts_its_flow(change):
    save = {"folder": "events", "snapshot": False, "clip": "cross", "before": 0, "after": 12}
    camera = write_passing(250, start=5) | {"framerate": 20, "loop": True, "drop": False}
    site = {"inputs": {"cam": camera | {"lines": GATE}}, "models": {"m": finder(text_size=0)}}
    site |= {"results": "results.jsonl", "save": save}
    with Running(**site) as app:
        app.wait_until(lambda: list(Path().glob("events/cam/*.mp4")))
        said = app.reload(**site | change | {"save": save | change.get("save", {})})
        assert "started: flow0" in said
        restart = last_result()["frame"]
        app.wait_for_lines("results.jsonl", 30)
        app.stop()
    numbers = [number_in(picture) for picture in frames_of(min(Path().glob("events/cam/*.mp4")))]
    assert numbers == sorted(numbers)
    assert numbers[-1] >= min(restart + 25, 249)


@pytest.mark.parametrize(("change", "reaches_back"), [("threshold", False), ("opacity", True)])
def test_nor_does_a_clip_reach_back_over_a_change_in_place_that_may_blur_more(change, reaches_back):
    camera = write_passing(200, start=80) | {"framerate": 20, "loop": True, "drop": False}
    site = {"inputs": {"cam": camera | {"lines": GATE}}, "blur": "all", "results": "results.jsonl"}
    site["save"] = {"folder": "events", "snapshot": False, "clip": "cross", "before": 9, "after": 0}
    with Running(**site, models={"m": finder(text_size=0)}) as app:
        app.wait_for_lines("results.jsonl", 20)
        assert "started: none" in app.reload(
            **site, models={"m": finder(text_size=0, **{change: 0.1})}
        )
        app.wait_until(lambda: list(Path().glob("events/cam/*.mp4")))
        app.stop()
    first = number_in(frames_of(min(Path().glob("events/cam/*.mp4")))[0])
    assert (first < 20) == reaches_back


def test_no_clip_of_an_event_after_a_new_blur_begins_before_it():
    """The square is chequered, so a blur makes it even."""
    for number in range(40):
        picture = np.zeros((120, 160, 3), np.uint8)
        left = 5 + 5 * min(number, 40 - number)
        picture[40:80, left : left + 40] = 255
        picture[48:72:4, left + 8 : left + 32] = picture[49:72:4, left + 8 : left + 32] = 0
        cv2.imwrite(f"{number}.png", picture)
    camera = {"source": "%d.png", "framerate": 20, "loop": True, "drop": False, "lines": GATE}
    site = {"inputs": {"cam": camera}, "models": {"m": finder(text_size=0)}}
    site["save"] = {"folder": "events", "snapshot": False, "clip": "all", "before": 5, "after": 3}
    with Running(**site, results="results.jsonl") as app:
        app.wait_until(lambda: list(Path().glob("events/cam/*.mp4")))
        app.reload(**site, results="blurred.jsonl", blur="all")
        app.wait_for_lines("blurred.jsonl", 50)
        app.stop()

    def shows_stripes(picture):
        rows = picture[48:72, :, 1].astype(int)
        return (np.abs(np.diff(rows, axis=0)).mean(axis=0) > 80).sum() > 10

    earlier, later = (events_in(read_results(f"{name}.jsonl")) for name in ("results", "blurred"))
    assert any(map(shows_stripes, frames_of(file_of(earlier[0], "mp4"))))
    assert later
    for event in later:
        pictures = frames_of(file_of(event, "mp4"))
        assert pictures
        assert not any(map(shows_stripes, pictures))

"""SIGHUP."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from support import models
from support.app import (
    PATIENCE,
    Running,
    colour_at,
    coloured,
    finder,
    frames_of,
    lines_in,
    picture_in,
    write_config,
)
from support.pipeline import assert_mentions, read_results
from support.traffic import GATE, swinging
from support.web import ANY_PORT, Site


def reload(app, answer="was reloaded", **sections):
    """Returns what the app said to it."""
    before = len(app.said)
    if sections:
        write_config(**sections)
    app.process.send_signal(signal.SIGHUP)
    app.wait_until(lambda: "reloaded" in app.said[before:])
    assert answer in app.said[before:]
    return app.said[before:]


def frames_by_stream():
    found = {}
    for frame in read_results():
        found.setdefault(frame["stream"], []).append(frame)
    return found


def assert_unbroken(frames, rate):
    assert [frame["frame"] for frame in frames] == list(range(len(frames)))
    times = [frame["pts_ns"] - frames[0]["pts_ns"] for frame in frames]
    assert times == pytest.approx([i * 1e9 / rate for i in range(len(frames))], abs=1e6)


def test_new_flows_start_removed_ones_stop_and_the_rest_lose_no_frame():
    inputs = {name: swinging(20, drop=False, lines=GATE) for name in ("kept", "old", "new")}
    outputs = {name: f"{name}.mp4" for name in ("kept", "old", "new", "extra")}
    site = {"inputs": inputs, "outputs": outputs, "results": "results.jsonl"}
    site["models"] = {"m": finder(), "other": {"model_path": models.finder(40, 30, "other.onnx")}}
    flows = {name: [name, "m", name] for name in ("old", "kept")}
    with Running(**site, flows=flows) as app:
        app.wait_for_lines("results.jsonl", 30)
        # The extra flow shares the kept one's inference, and the new one has a model to load.
        flows = {"extra": ["kept", "m", "extra"], "kept": flows["kept"]}
        said = reload(app, **site, flows=flows | {"new": ["new", "other", "new"]})
        assert "stopped: old; started: extra, new; unchanged: 1." in said
        old = len(frames_of("old.mp4"))
        app.wait_for_lines("results.jsonl", 30)
        assert "stopped: extra, new; started: none" in reload(
            app, **site, flows={"kept": flows["kept"]}
        )
        app.wait_for_lines("results.jsonl", 10)
        summary = app.stop()

    streams = frames_by_stream()
    assert_unbroken(streams["kept"], 20)
    assert {frame["detections"][0]["track_id"] for frame in streams["kept"]} == {1}
    assert (list(summary), summary["kept"]["dropped"]) == (["kept"], 0)
    assert len(frames_of("kept.mp4")) == len(streams["kept"])
    assert len(streams["old"]) == old > 0
    assert len(streams["new"]) == len(frames_of("new.mp4")) > 0
    assert 0 < len(frames_of("extra.mp4")) < len(streams["kept"])


def test_a_bad_config_changes_nothing():
    site = {
        "inputs": {"cam": swinging(20, drop=False)},
        "models": {"m": finder()},
        "outputs": {"out": "out.mp4"},
        "results": "results.jsonl",
    }
    with Running(*ANY_PORT, **site) as app:
        page = Site(app)
        app.wait_for_lines("results.jsonl", 5)
        for change, words in [
            ({"models": {"m": "absent.onnx"}}, "absent.onnx"),
            ({"inputs": {"cam": swinging(widht=3)}}, "Did you mean 'width'?"),
            ({"outputs": {"out": {"sink": "out.mp4", "bitrate": 5000}}}, "overwrite what it has"),
        ]:
            assert_mentions(reload(app, "was not reloaded", **site | change), "app.yaml:", words)
        Path("app.yaml").unlink()
        reload(app, "was not reloaded")
        app.wait_until(lambda: page.metric("reloads_total", "refused") == 4)
        assert (page.metric("last_reload_refused"), page.get("/readyz").status) == (1, 200)
        assert "stopped: none; started: none; unchanged: 1." in reload(app, **site)
        app.wait_until(lambda: page.metric("last_reload_refused") == 0)
        app.stop()
    assert_unbroken(read_results(), 20)
    assert len(frames_of("out.mp4")) == lines_in("results.jsonl")


def test_a_changed_flow_restarts_and_its_files_go_on():
    site = {"models": {"m": finder()}, "outputs": {"out": "out.mp4"}, "results": "results.jsonl"}
    with Running(**site, inputs={"cam": swinging(20, drop=False)}) as app:
        app.wait_for_lines("results.jsonl", 10)
        reload(app, **site, inputs={"cam": swinging(20, drop=False, lines=GATE)})
        app.wait_for_lines("results.jsonl", 10)
        reload(app, **site, inputs={"cam": coloured("red", framerate=20, drop=False)})
        app.wait_for_lines("results.jsonl", 10)
        app.stop()
    results, pictures = read_results(), frames_of("out.mp4")
    assert ["lines" in frame for frame in results if frame["frame"] == 0] == [False, True, False]
    assert len(results) - 12 <= len(pictures) <= len(results)
    assert [colour_at(pictures[i], 5, 5) for i in (0, -1)] == ["black", "red"]


def test_a_grid_takes_a_new_tile_while_the_others_play():
    inputs = {name: coloured(name, framerate=10, drop=False) for name in ("red", "blue")}
    wall = {"sink": "%05d.png", "layout": "grid", "width": 320, "height": 240}
    site = {"inputs": inputs, "models": {"m": finder()}, "outputs": {"wall": wall}}
    site["results"] = "results.jsonl"

    def wait_for_colours(*wanted):
        def shown():
            files = sorted(Path().glob("*.png"))
            return files[2:] and [colour_at(picture_in(files[-2]), x, 140) for x in (80, 240)]

        app.wait_until(lambda: shown() == list(wanted))

    red = {"red": ["red", "m", "wall"]}
    with Running(**site, flows=red) as app:
        wait_for_colours("red", "red")
        assert "unchanged: 1" in reload(app, **site, flows={"blue": ["blue", "m", "wall"]} | red)
        wait_for_colours("blue", "red")
        assert "unchanged: 1" in reload(app, **site, flows=red)
        wait_for_colours("red", "red")
        assert app.stop()["red"]["dropped"] == 0
    assert_unbroken(frames_by_stream()["red"], 10)


def test_a_failed_flow_gets_a_new_start_even_under_nohup():
    Path("late.png").write_text("no picture")
    site = {
        "inputs": {"cam": coloured("red"), "late": {"source": "late.png", "loop": True}},
        "models": {"m": finder()},
        "flows": {"cam": ["cam", "m"], "late": ["late", "m"]},
    }

    def ignore_hangups():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    with Running(*ANY_PORT, prepare=ignore_hangups, **site) as app:
        page = Site(app)
        app.wait_until(lambda: page.flow("late").get("state") == "failed")
        Path(swinging()["source"] % 0).rename("late.png")
        assert "stopped: late; started: late; unchanged: 1." in reload(app)
        app.wait_until(lambda: page.get("/readyz").status == 200)
        page.wait_for_frames(1, "late")


def test_a_terminal_that_closes_ends_the_app_and_finishes_its_files():
    write_config(
        inputs={"cam": swinging()},
        models={"m": finder()},
        outputs={"out": "out.mp4"},
        results="results.jsonl",
    )
    outside, inside = os.openpty()
    command = ["setsid", "--ctty", "nnpipe", "run", "app.yaml"]
    with subprocess.Popen(command, stdin=inside, stdout=inside, stderr=inside) as app:
        try:
            os.close(inside)
            with open(outside, "rb", buffering=0) as screen:
                for until in (b"latency", b"was reloaded"):
                    shown = b""
                    while until not in shown:
                        assert len(shown) < 20_000, shown
                        shown += screen.read(4096)
                    app.send_signal(signal.SIGHUP)
            assert app.wait(PATIENCE) == 0
        finally:
            app.kill()
    assert len(frames_of("out.mp4")) > 0

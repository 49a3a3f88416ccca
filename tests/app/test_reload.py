"""SIGHUP."""

import json
import os
import signal
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from onnx import helper

from support import models
from support.app import (
    H264,
    PATIENCE,
    SLOW_BACKEND,
    Running,
    colour_at,
    coloured,
    finder,
    frames_of,
    free_port,
    last_result,
    lines_in,
    picture_in,
    slow,
    write_clip,
    write_config,
)
from support.brokers import Mosquitto
from support.pipeline import assert_mentions, read_results
from support.traffic import GATE, SWING, assert_whole_and_in_order, counting, parsed, swinging
from support.web import ANY_PORT, Site


def frames_by_stream():
    found = {}
    for frame in read_results():
        found.setdefault(frame["stream"], []).append(frame)
    return found


def assert_unbroken(frames, rate):
    assert [frame["frame"] for frame in frames] == list(range(len(frames)))
    times = [frame["pts_ns"] - frames[0]["pts_ns"] for frame in frames]
    assert times == pytest.approx([i * 1e9 / rate for i in range(len(frames))], abs=1e6)


def assert_one_track_a_loop(frames):
    ids = [frame["detections"][0]["track_id"] for frame in frames]
    assert ids == [1 + frame["frame"] // len(SWING) for frame in frames]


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
        said = app.reload(**site, flows=flows | {"new": ["new", "other", "new"]})
        assert "stopped: old; started: extra, new; unchanged: 1." in said
        old = len(frames_of("old.mp4"))
        app.wait_for_lines("results.jsonl", 30)
        assert "stopped: extra, new; started: none" in app.reload(
            **site, flows={"kept": flows["kept"]}
        )
        app.wait_for_lines("results.jsonl", 10)
        summary = app.stop()

    streams = frames_by_stream()
    assert_unbroken(streams["kept"], 20)
    assert_one_track_a_loop(streams["kept"])
    assert (list(summary), summary["kept"]["dropped"]) == (["kept"], 0)
    assert len(frames_of("kept.mp4")) == len(streams["kept"])
    assert len(streams["old"]) == old > 0
    assert len(streams["new"]) == len(frames_of("new.mp4")) > 0
    assert 0 < len(frames_of("extra.mp4")) < len(streams["kept"])


def test_a_bad_config_changes_nothing():
    Path("text.mp4").write_text("not a video\n" * 50)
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
            (
                {"inputs": {"cam": {"source": "text.mp4", "loop": True}}},
                "text.mp4 cannot be played",
            ),
        ]:
            assert_mentions(app.reload("was not reloaded", **site | change), "app.yaml:", words)
        Path("app.yaml").unlink()
        app.reload("was not reloaded")
        app.wait_until(lambda: page.metric("reloads_total", "refused") == 4)
        assert (page.metric("last_reload_refused"), page.get("/readyz").status) == (1, 200)
        assert "stopped: none; started: none; unchanged: 1." in app.reload(**site)
        app.wait_until(lambda: page.metric("last_reload_refused") == 0)
        app.stop()
    assert_unbroken(read_results(), 20)
    assert len(frames_of("out.mp4")) == lines_in("results.jsonl")


def test_a_changed_flow_restarts_and_its_files_go_on():
    site = {"models": {"m": finder()}, "outputs": {"out": "out.mp4"}, "results": "results.jsonl"}
    with Running(**site, inputs={"cam": swinging(20, drop=False)}) as app:
        app.wait_for_lines("results.jsonl", 10)
        app.reload(**site, inputs={"cam": swinging(20, drop=False, lines=GATE)})
        app.wait_for_lines("results.jsonl", 10)
        app.reload(**site, inputs={"cam": coloured("red", framerate=20, drop=False)})
        app.wait_for_lines("results.jsonl", 10)
        app.stop()
    results, pictures = read_results(), frames_of("out.mp4")
    assert ["lines" in frame for frame in results if frame["frame"] == 0] == [False, False]
    assert any("lines" in frame for frame in results)
    assert len(results) - 12 <= len(pictures) <= len(results)
    assert [colour_at(pictures[i], 5, 5) for i in (0, -1)] == ["black", "red"]


def crossings(result):
    return sum(result["lines"][0]["crossings"].values())


ZONE = {"left": {"points": [[0, 0], [70, 0], [70, 120], [0, 120]]}}


@pytest.mark.parametrize("place", ["config", "description"])
def test_live_keys_change_in_place_and_no_track_count_or_frame_is_lost(place):
    def settle(**keys):
        Path("finder.yaml").write_text(
            json.dumps({"postprocess": keys if place != "config" else {}})
        )
        model = finder(labels=["none", "it"], **keys if place == "config" else {})
        return site | {"models": {"m": model}}

    def wait_for(condition):
        app.wait_until(lambda: condition(last_result()))

    site = {"inputs": {"cam": swinging(20, drop=False)}, "outputs": {"out": "out.mp4"}}
    site["results"] = "results.jsonl"
    with Running(**settle(lines=GATE, zones=ZONE, threshold=0.3, classes="it")) as app:
        wait_for(lambda result: result and crossings(result) >= 2)
        zones = {"left": ZONE["left"] | {"dwell": 0.1}}
        said = app.reload(**settle(lines=GATE, zones=zones, threshold=0.4, trail=500))
        assert "stopped: none; started: none; unchanged: 0. Changed while running: flow0." in said
        app.wait_until(lambda: '"dwell"' in Path("results.jsonl").read_text())
        app.reload(**settle(lines=GATE))
        wait_for(lambda result: not result.get("zones"))
        assert len(app.workers()) == 1
        app.stop()

    results = read_results()
    assert_unbroken(results, 20)
    assert_one_track_a_loop(results)
    counts = list(map(crossings, results))
    assert counts == sorted(counts)
    assert len(frames_of("out.mp4")) == len(results)


@pytest.mark.parametrize("place", ["config", "description"])
def test_a_threshold_that_is_removed_is_the_family_s_again(place):
    Path("finder.yaml").write_text("postprocess: {threshold: 0.95}" if place != "config" else "{}")
    site = {"inputs": {"cam": swinging()}, "results": "results.jsonl"}
    strict = finder(threshold=0.95) if place == "config" else finder()
    with Running(**site, models={"m": strict}) as app:
        app.wait_for_lines("results.jsonl", 5)
        assert last_result()["detections"] == []
        Path("finder.yaml").write_text("{}")
        assert "started: none" in app.reload(**site, models={"m": strict | {"threshold": None}})
        app.wait_until(lambda: last_result()["detections"])


def test_outputs_and_the_page_follow_a_change_in_drawing():
    def is_grey(picture):
        return np.ptp(picture.astype(int), axis=2).max() < 40

    def output():
        return picture_in(sorted(Path().glob("*.png"))[-2])

    def on_the_page():
        Path("page.jpg").write_bytes(page.get("/frame.jpg?flow=flow0").body)
        return picture_in("page.jpg")

    site = {"inputs": {"cam": swinging(20)}, "outputs": {"out": "%06d.png"}}
    with Running(*ANY_PORT, **site, models={"m": finder(draw=False)}) as app:
        page = Site(app)
        page.wait_for_frames(5)
        assert is_grey(output())
        assert "started: none" in app.reload(**site, models={"m": finder(**{"text-size": 0})})
        app.wait_until(lambda: not is_grey(output()))
        plain = [(np.ptp(one, axis=2) > 40).sum() for one in (output(), on_the_page())]
        assert "started: none" in app.reload(**site, models={"m": finder(**{"text-size": 30})})
        app.wait_until(lambda: (np.ptp(output(), axis=2) > 40).sum() > 2 * plain[0])
        app.wait_until(lambda: (np.ptp(on_the_page(), axis=2) > 40).sum() > 2 * plain[1])


def test_no_picture_is_clear_once_a_new_blur_has_been_reloaded():
    stripes = np.zeros((120, 160, 3), np.uint8)
    stripes[20:100, [x for x in range(40, 120) if x % 8 < 4]] = 255
    cv2.imwrite("stripes.png", stripes)
    site = {"inputs": {"cam": {"source": "stripes.png", "loop": True, "framerate": 30}}}
    site |= {"models": {"m": finder(draw=False)}, "outputs": {"out": "out%06d.png"}}

    def is_clear(file):
        return np.abs(np.diff(picture_in(file)[60, 50:110, 0].astype(int))).max() > 200

    with Running(**site) as app:
        app.wait_until(Path("out000005.png").exists)
        app.reload(**site, blur="all")
        # These may have been on their way to the disk.
        first = len(list(Path().glob("out*.png"))) + 3
        app.wait_until(Path(f"out{first + 20:06}.png").exists)
        app.stop()
    files = sorted(Path().glob("out*.png"))
    assert is_clear(files[0])
    assert not any(map(is_clear, files[first:]))


def test_new_credentials_under_the_same_name_take_effect():
    with Mosquitto(".", users={"board": "right"}) as broker:
        listener = broker.listen("t")
        Path("secrets").write_text("username=board\npassword=wrong\n")
        site = {"inputs": {"cam": coloured("red")}, "models": {"m": finder()}}
        with Running(**site, results=broker.uri("t"), credentials="secrets") as app:
            app.wait_until(lambda: "not authorised" in broker.said)
            Path("secrets").write_text("username=board\npassword=right\n")
            app.reload()
            listener.wait_for(lambda messages: len(messages) > 3)
            assert "unchanged: 1." in app.reload()


@pytest.mark.parametrize("cause", ["reload", "spool", "failure"])
def test_a_flow_that_starts_again_during_an_outage_loses_no_message(cause):
    def wait_for_more_messages():
        before = page.flow()["frames"]
        app.wait_until(lambda: page.flow()["frames"] > before + 25)

    with Mosquitto(".") as broker:
        listener = broker.listen("t")
        broker.stop()
        site = counting(broker)
        with Running(*ANY_PORT, **site) as app:
            page = Site(app)
            page.wait_for_frames(25)
            if cause == "reload":
                assert "started: flow0" in app.reload(**site, blur="all")
            elif cause == "spool":
                app.wait_until(lambda: list(Path().rglob("00*.json")))
                assert "started: flow0" in app.reload(**site | {"spool": "moved"})
            else:
                app.kill_workers_until(lambda: "giving up" in app.said)
                app.wait_until(lambda: "runs again" in app.said)
            wait_for_more_messages()
            broker.start()
            app.wait_until(lambda: page.flow()["broker"]["sent"] > 50)
            frames = app.stop()["flow0"]["frames"]
        assert "are lost" not in app.said
        heard = parsed(listener.wait_for(lambda messages: len(set(messages)) >= frames))
    assert_whole_and_in_order(heard)
    assert [message["frame"] for message in heard] == list(range(len(heard)))


def test_a_flow_that_is_removed_during_an_outage_says_what_is_lost():
    with Mosquitto(".") as broker:
        broker.stop()
        site = counting(broker)
        with Running(*ANY_PORT, **site) as app:
            app.wait_until(lambda: list(Path().rglob("00*.json")))
            said = app.reload(**site | {"results": "results.jsonl"})
            app.stop()
    assert said.count("are lost") == 1
    spooled = list(Path().rglob("00*.json"))
    assert_mentions(said, f"{len(spooled)} messages", "stay in", str(spooled[0].parent))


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
        assert "unchanged: 1" in app.reload(**site, flows={"blue": ["blue", "m", "wall"]} | red)
        wait_for_colours("blue", "red")
        assert "unchanged: 1" in app.reload(**site, flows=red)
        wait_for_colours("red", "red")
        assert app.stop()["red"]["dropped"] == 0
    assert_unbroken(frames_by_stream()["red"], 10)


def test_a_failed_flow_does_not_stop_a_reload_even_under_nohup():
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
        Path("late.png").unlink()
        app.reload()
        Path(swinging()["source"] % 0).rename("late.png")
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
    # The tests themselves may run under nohup.
    command = ["env", "--default-signal=HUP", "setsid", "--ctty", "nnpipe", "run", "app.yaml"]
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


def test_a_job_s_frame_numbers_go_on_when_its_flow_restarts():
    camera = coloured("white", 100_000)
    site = {"inputs": {"in": camera}, "models": {"m": slow(10)}, "results": "results.jsonl"}
    site["debug"] = {"out_dir": "dumps"}
    with Running(**site, env=SLOW_BACKEND) as app:
        for hidden in ("all", "none"):
            app.wait_for_lines("results.jsonl", 5)
            assert "started: flow0" in app.reload(**site, blur=hidden)
        app.wait_for_lines("results.jsonl", 5)
        app.stop()
    numbers = [frame["frame"] for frame in read_results()]
    assert numbers == list(range(len(numbers)))
    dumps = {file.name: read_results(file)[0]["frame"] for file in Path("dumps").rglob("*.txt")}
    assert dumps == {f"flow0_post_{number + 1}.txt": number for number in numbers}


@pytest.mark.parametrize("name", ["in", "other"])
def test_a_job_that_gives_way_to_another_keeps_its_frames_and_says_how_far_it_came(name):
    clip = write_clip("clip.mp4", f"{H264} ! mp4mux", 8)
    site = {"models": {"m": slow(10)}, "outputs": {"out": "%05d.jpg"}, "results": "results.jsonl"}
    with Running(**site, inputs={"in": coloured("white", 100_000)}, env=SLOW_BACKEND) as app:
        app.wait_for_lines("results.jsonl", 20)
        app.reload(**site, inputs={name: clip})
        assert app.process.wait(PATIENCE) == 0
    frames = lines_in("results.jsonl")
    assert len(list(Path().glob("*.jpg"))) == frames
    assert f"was stopped before the end of its input, after {frames - 8} frames" in app.said


@pytest.mark.parametrize("change", [{"drop": False}, {"width": 80}])
def test_a_job_is_not_started_again_in_the_middle(change):
    site = {"models": {"m": slow(10)}, "results": "results.jsonl"}
    with Running(**site, inputs={"in": coloured("white", 100_000)}, env=SLOW_BACKEND) as app:
        app.wait_for_lines("results.jsonl", 5)
        inputs = {"in": coloured("white", 100_000, **change)}
        assert "repeat its results" in app.reload("was not reloaded", **site, inputs=inputs)
        app.wait_for_lines("results.jsonl", 5)
        app.stop()
    assert [frame["frame"] for frame in read_results()] == list(range(lines_in("results.jsonl")))


def test_a_job_is_not_started_again_under_another_name_for_its_file():
    clip = write_clip("clip.mp4", f"{H264} ! mp4mux")
    Path("link.mp4").symlink_to(clip)
    site = {"models": {"m": slow(1000)}, "results": "results.jsonl"}
    with Running(**site, inputs={"in": clip}, env=SLOW_BACKEND) as app:
        app.wait_for_lines("results.jsonl", 1)
        assert "repeat" in app.reload("was not reloaded", **site, inputs={"in": "link.mp4"})


def test_someone_who_is_hard_to_find_stays_blurred_when_the_flow_restarts():
    """The model's score is the picture's brightness, which falls below the threshold."""
    for number in range(90):
        stripes = np.zeros((120, 160), np.uint8)
        stripes[:, ::2] = 250 if number < 3 else 160
        cv2.imwrite(f"in{number}.png", stripes)
    boxes, classes, _, count = models.ssd_outputs([[0.2, 0.2, 0.8, 0.8]], [0], [0])
    nodes = [helper.make_node("Identity", [name], [f"out_{name}"]) for name in "bcn"]
    nodes.append(helper.make_node("ReduceMean", ["image"], ["out_s"], axes=[1, 2, 3], keepdims=0))
    nodes.append(helper.make_node("Reshape", ["out_s", "one"], ["scores"]))
    shapes = {"out_b": [1, 1, 4], "out_c": [1, 1], "scores": [1, 1], "out_n": [1]}
    model = models.save_onnx(
        "fading.onnx",
        nodes,
        [("image", models.FLOAT, [1, 3, 120, 160])],
        [(name, models.FLOAT, shape) for name, shape in shapes.items()],
        {"b": boxes, "c": classes, "n": count, "one": np.int64([1, 1])},
    )
    entry = {"model_path": model, "std": 255, "threshold": 0.45, "draw": False, "decoder": "ssd"}
    site = {"inputs": {"in": {"source": "in%d.png", "framerate": 10, "loop": True, "drop": False}}}
    site |= {"models": {"m": entry}, "outputs": {"out": "out%d.png"}, "results": "results.jsonl"}
    with Running(**site, blur="all") as app:
        app.wait_for_lines("results.jsonl", 12)
        assert "started: flow0" in app.reload(**site, blur="0,all")
        app.wait_for_lines("results.jsonl", 10)
        app.stop()
    assert not read_results()[-1]["detections"]
    assert max(picture_in(file)[40:80, 50:110].std() for file in Path().glob("out*.png")) < 20


def test_every_frame_of_a_camera_is_delivered_or_counted_across_restarts_with_no_broker():
    camera = "videotestsrc is-live=true ! video/x-raw,width=64,height=48"
    site = {"inputs": {"cam": {"gstreamer": camera}}, "outputs": {"out": "%d.jpg"}}
    site["flows"] = {"restarted": ["cam", "m", "out"], "steady": ["cam", "other"]}
    others = {"other": finder(threshold=0.1)}
    broker = f"mqtt://127.0.0.1:{free_port()}/t"

    def wait_for_pictures():
        wanted = len(list(Path().glob("*.jpg"))) + 5
        app.wait_until(lambda: len(list(Path().glob("*.jpg"))) >= wanted)

    with Running(**site, models=others | {"m": finder(results=broker)}) as app:
        for hidden in ("all", "none"):
            wait_for_pictures()
            app.reload(**site, models=others | {"m": finder(results=broker, blur=hidden)})
        wait_for_pictures()
        flows = app.stop(status=1)
    restarted, steady = (flows[name]["frames"] + flows[name]["dropped"] for name in site["flows"])
    assert restarted == pytest.approx(steady, abs=1)

"""What an endless input has written and counted outlives restarts. A job starts afresh."""

import json
import shutil
import signal
import urllib.request
from pathlib import Path

import cv2
import numpy as np
import pytest

from support.app import (
    H264,
    Running,
    coloured,
    finder,
    frames_of,
    free_port,
    last_result,
    lines_in,
    moving_square,
    play,
    write_config,
)
from support.pipeline import assert_mentions, nnpipe, read_results
from support.traffic import GATE, swinging
from support.web import ANY_PORT, Site


def test_a_restart_replaces_no_result_recording_or_picture():
    outputs = {"video": "out.mp4", "stills": "%04d.jpg"}
    outputs["own"] = {"gstreamer": "jpegenc ! avimux ! filesink location=own.avi"}
    site = {"inputs": {"job": coloured("red", 3), "cam": coloured("blue")}, "outputs": outputs}
    site |= {"models": {"m": finder()}, "results": "results.jsonl"}
    site["flows"] = {"job": ["job", "m"]} | {name: ["cam", "m", name] for name in outputs}
    with Running(**site) as app:
        app.wait_for_lines("results.jsonl", 40)
        app.stop(signal.SIGKILL, -signal.SIGKILL)
    pictures = sorted(Path().glob("*.jpg"))
    earlier = {file: file.read_bytes() for file in [Path("out.mp4"), Path("own.avi"), *pictures]}
    results = Path("results.jsonl").read_bytes()

    site["inputs"]["cam"] = coloured("green")
    with Running(**site) as app:
        app.wait_for_lines("results.jsonl", 20)
        outputs["video"] = {"sink": "out.mp4", "bitrate": 50_000}
        app.reload(**site)
        app.wait_for_lines("results.jsonl", 20)
        app.stop()
    assert {file: file.read_bytes() for file in earlier} == earlier
    assert Path("results.jsonl").read_bytes().startswith(results)
    later = ["out-0002.mp4", "out-0003.mp4", "own-0002.avi", f"{len(pictures):04}.jpg"]
    assert_mentions(app.said, *later)
    assert all(frames_of(file) for file in later[:3])


@pytest.mark.parametrize(
    ("sink", "files"),
    [
        ("splitmuxsink location=s.mp4", "s*.mp4"),
        ("hlssink2 target-duration=1", "*.ts"),
        ("mpegtsmux ! hlssink target-duration=1", "*.ts"),
    ],
)
def test_a_restart_replaces_no_file_of_a_sink_that_splits(sink, files):
    site = {"inputs": {"cam": coloured("snow")}, "models": {"m": finder()}}
    runs = []
    for _ in range(2):
        outputs = {"out": {"gstreamer": f"{H264} ! {sink}"}}
        with Running(**site, outputs=outputs, results="results.jsonl") as app:
            app.wait_for_lines("results.jsonl", 10)
            app.stop()
        runs.append({file: file.read_bytes() for file in Path().glob(files)})
    assert runs[0]
    assert runs[0].items() < runs[1].items()


def test_a_second_app_cannot_write_the_same_numbered_pictures():
    site = {"inputs": {"cam": coloured("blue", framerate=10)}, "outputs": {"out": "%04d.jpg"}}
    with Running(**site) as app:
        app.wait_until(Path("0002.jpg").exists)
        assert "Another app is writing" in nnpipe("run", "app.yaml", status=1).stderr
        with Running(**site | {"outputs": {"out": "b%04d.jpg"}}, file="b.yaml", log="b") as other:
            other.wait_until(Path("b0002.jpg").exists)


@pytest.mark.parametrize(
    ("sink", "first"),
    [
        ("out.mp4", "out.mp4"),
        ("%04d.jpg", "0000.jpg"),
        ({"gstreamer": "jpegenc ! avimux ! filesink location=own.avi"}, "own.avi"),
        ({"gstreamer": "jpegenc ! multifilesink location=%04d.jpg"}, "0000.jpg"),
    ],
)
def test_a_job_does_not_replace_what_a_running_app_is_writing(sink, first):
    site = {"models": {"m": finder()}, "outputs": {"out": sink}}
    with Running(**site, inputs={"cam": coloured("blue")}, results="results.jsonl") as app:
        app.wait_for_lines("results.jsonl", 20)
        app.wait_until(Path(first).exists)
        job = write_config("job.yaml", **site, inputs={"in": coloured("red", 3)})
        assert "Another app is writing" in nnpipe("run", job, status=1).stderr
        app.stop()
    assert frames_of(first)[0][0, 0].argmax() == 2


def test_a_job_starts_its_outputs_and_counts_afresh():
    site = {"models": {"m": finder()}, "outputs": {"out": "out.mp4"}, "results": "results.jsonl"}
    for frames in (40, 20):
        play(**site, inputs={"in": swinging(frames=frames, lines=GATE)})
        assert (lines_in("results.jsonl"), len(frames_of("out.mp4"))) == (frames, frames)
        assert crossings(read_results()[0]) == 0 < crossings()
    assert not list(Path().glob("out-*"))
    Path("out-0002.mp4").write_text("kept")
    assert (
        "out-0002.mp4 is of an earlier run"
        in play(**site, inputs={"in": coloured("red", 1)}).stderr
    )
    assert Path("out-0002.mp4").read_text() == "kept"


def test_sighup_reopens_a_rotated_file_even_if_the_reload_is_refused():
    site = {"inputs": {"cam": coloured("red")}, "models": {"m": finder()}}
    with Running(**site, results="results.jsonl") as app:
        app.wait_for_lines("results.jsonl", 5)
        Path("results.jsonl").rename("results.1")
        Path("app.yaml").write_text("inputs: [")
        app.reload("was not reloaded")
        app.wait_for_lines("results.jsonl", 5)
        held = [link.resolve().name for link in Path(f"/proc/{app.process.pid}/fd").iterdir()]
        assert "results.1" not in held
        app.stop()
    numbers = [result["frame"] for result in read_results("results.1") + read_results()]
    assert numbers == list(range(len(numbers)))


def crossings(result=None):
    lines = (result or last_result()).get("lines")
    return sum(lines[0]["crossings"].values()) if lines else 0


def counting(model="m", **more):
    site = {"inputs": {"cam": swinging(100, drop=False, lines=GATE, **more)}}
    return site | {"models": {model: finder()}, "results": "results.jsonl"}


def first_count(*arguments, until=0, **site):
    """Of a run that is stopped when it has counted so many."""
    Path("results.jsonl").unlink(missing_ok=True)
    with Running(*arguments, **site) as app:
        app.wait_until(lambda: lines_in("results.jsonl") > 0 and crossings() >= until)
        app.stop()
    return crossings(read_results()[0])


def test_counts_outlive_a_restart_a_kill_a_reload_and_edits_until_they_are_reset():
    assert first_count(until=3, **counting()) == 0
    counted, since = crossings(), last_result()["lines"][0]["since"]

    site = counting(width=160) | {"title": "Edited"}
    site["models"]["m"]["model_path"] = str(Path("finder.onnx").rename("other.onnx"))
    Path("results.jsonl").unlink()
    with Running(**site) as app:
        app.wait_for_lines("results.jsonl", 1)
        assert (crossings() >= counted, last_result()["lines"][0]["since"]) == (True, since)
        site["inputs"]["cam"]["framerate"] = 90
        assert "started: flow0" in app.reload(**site)
        app.wait_until(lambda: crossings() > counted + 20)
        app.stop(signal.SIGKILL, -signal.SIGKILL)
    counts = list(map(crossings, read_results()))
    assert counts == sorted(counts)

    assert first_count(**site) > counted
    with Running(**site) as app:
        app.wait_for_lines("results.jsonl", 1)
        app.process.send_signal(signal.SIGUSR1)
        app.wait_until(lambda: last_result()["lines"][0]["since"] != since)
        app.stop()
    assert next(crossings(one) for one in read_results() if one["lines"][0]["since"] != since) <= 1
    assert first_count(until=3, **site) < counted + 20
    assert first_count("--reset-counts", **site) == 0


@pytest.mark.parametrize("other", ["config", "input", "model"])
def test_counts_are_kept_apart(other):
    first_count(until=2, **counting())
    site = counting("n" if other == "model" else "m")
    if other == "input":
        site["inputs"] = {"yard": site["inputs"]["cam"]}
    assert first_count(**site, file="other.yaml" if other == "config" else "app.yaml") == 0
    assert first_count(**counting()) >= 2


def test_counts_stay_with_their_flow_when_models_and_flows_are_added():
    def since_by_flow(**flows):
        with Running("--http", str(port), **site, flows=flows) as app:
            app.wait_until(lambda: "The page is at" in app.said)
            app.wait_until(lambda: len(lines_by_flow()) == len(flows))
            found = lines_by_flow()
            app.stop()
        return found

    def lines_by_flow():
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://127.0.0.1:{port}/status.json"
        ) as answer:
            flows = json.load(answer)["flows"]
        return {flow["name"]: flow["lines"][0]["since"] for flow in flows if flow.get("lines")}

    port, site = free_port(), counting()
    site["models"]["first"] = finder()
    since = since_by_flow(y=["cam", "m"])["y"]
    assert since_by_flow(y=["cam", ["first", "m"]]) == {"y": since}
    both = since_by_flow(x=["cam", "first"], y=["cam", ["first", "m"]])
    assert both["y"] == since != both["x"]
    # The counts of x are still there, under the models that y gets now.
    assert since_by_flow(y=["cam", "first"]) == {"y": since}
    assert since_by_flow(y=["cam", ["m", "first"]]) == {"y": since}
    split = since_by_flow(z=["cam", "first"], y=["cam", "m"])
    assert split["y"] == since != split["z"]


def test_a_reload_does_not_reset_the_counts_of_a_job():
    site = counting(frames=100_000)
    with Running(**site) as app:
        app.wait_until(lambda: crossings() >= 3)
        write_config(**site, blur="all")
        app.reload()
        app.wait_for_lines("results.jsonl", 5)
        write_config(**site, flows={"other": ["cam", "m"]})
        app.process.send_signal(signal.SIGHUP)
        app.wait_until(lambda: "would reset the counts" in app.said)
        app.wait_for_lines("results.jsonl", 5)
        app.stop()
    counts = list(map(crossings, read_results()))
    assert counts == sorted(counts)


@pytest.mark.parametrize("frames", [None, 100_000])
def test_restarts_of_a_flow_change_no_track_and_no_event(frames):
    def follow(changes):
        site = counting(frames=frames, zones={"half": [[80, 0], [160, 0], [160, 120], [80, 120]]})
        site["models"]["second"] = finder(regions="all")
        site["inputs"]["cam"]["framerate"] = 100 if frames else 15
        Path("results.jsonl").unlink(missing_ok=True)
        shutil.rmtree("state", ignore_errors=True)
        with Running(**site, flows={"f": ["cam", "m"]}) as app:
            for change in changes:
                app.wait_for_lines("results.jsonl", 3)
                app.reload(**({"flows": {"f": ["cam", "m"]}} | site | change))
            app.wait_until(lambda: lines_in("results.jsonl") > max(least, 50))
            app.stop()
        return [
            (
                [one.get("track_id") for one in result["detections"]],
                [(one["type"], one["track_id"]) for one in result.get("events", [])],
                crossings(result),
            )
            for result in read_results()
        ]

    least = 0
    changes = [{"save": {"folder": "events", "before": before}} for before in (1, 2)]
    Path("names.txt").write_text("ground\nsquare\n")
    changes += [{"models": {"m": finder(labels="names.txt")}}]
    changes += [{"blur": "all"}, {"flows": {"f": ["cam", ["m", "second"]]}}, {}]
    restarted = follow(changes * 2)
    least = len(restarted)
    undisturbed = follow([])
    if frames:
        assert restarted == undisturbed[:least]
    else:
        # A camera does not wait, so on a busy machine a restart may drop a frame.
        ours, usual = (
            [one for _, events, _ in run for one in events] for run in (restarted, undisturbed)
        )
        shared = min(len(ours), len(usual))
        assert shared > 4
        assert ours[:shared] == usual[:shared]


def test_a_new_counts_file_takes_over_the_counts():
    with Running(**counting()) as app:
        app.wait_until(lambda: crossings() >= 3)
        app.reload(**counting(**{"counts-file": "gate.json"}))
        app.wait_for_lines("results.jsonl", 5)
        app.stop()
    counts = list(map(crossings, read_results()))
    assert counts == sorted(counts)
    assert first_count(**counting("renamed", **{"counts-file": "gate.json"})) >= counts[-1]


def test_an_input_may_name_its_counts_file_but_two_flows_cannot_share_one():
    site = counting(**{"counts-file": "gate.json"})
    first_count(until=2, **site)
    assert first_count(**site, file="other.yaml") >= 2
    assert not list(Path().glob("state/counts/*/*.counts"))

    site["models"]["n"] = finder()
    config = write_config(**site, flows={name: ["cam", name] for name in "mn"})
    assert_mentions(nnpipe("check", config, status=1).stderr, "'m' and 'n'", "one file")


def test_counts_go_on_when_the_app_is_started_from_inside_a_linked_folder():
    Path("v2").mkdir()
    Path("current").symlink_to("v2")
    model = finder(model_path=str(Path("finder.onnx").absolute()))
    zones = {"all": [[0, 0], [1, 0], [1, 1]]}
    results = str(Path("results.jsonl").absolute())
    site = {"inputs": {"cam": coloured("white", zones=zones)}, "models": {"m": model}}
    write_config("v2/app.yaml", **site, results=results)
    began = []
    for line in ('exec nnpipe run current/"$3"', 'cd current && exec nnpipe run "$3"'):
        with Running(program=("bash", "-c", line, "bash")) as app:
            app.wait_for_lines(results, 5)
            app.process.send_signal(signal.SIGINT)
            assert app.process.wait() == 0
        began.append(last_result()["zones"][0]["since"])
    assert began[0] == began[1]


def shapes_by_flow(app, count, kind="lines"):
    app.wait_until(lambda: "The page is at" in app.said)
    site = Site(app)
    app.wait_until(lambda: sum(bool(one.get(kind)) for one in site.status()["flows"]) == count)
    return {flow["name"]: flow for flow in site.status()["flows"]}


@pytest.mark.parametrize("edit", ["reload", "restart"])
@pytest.mark.parametrize("trial_stays", [False, True])
def test_a_flow_keeps_its_counts_when_it_takes_the_models_of_a_later_one(trial_stays, edit):
    def starts_of(flows):
        return {flow["lines"][0]["since"] for flow in shapes_by_flow(app, len(flows)).values()}

    site = counting()
    site["models"]["second"] = finder()
    before, trial = {"main": ["cam", "m"]}, {"trial": ["cam", ["m", "second"]]}
    after = {"main": trial["trial"]} | (trial if trial_stays else {})
    with Running(*ANY_PORT, **site, flows=before) as app:
        since = starts_of(before)
        app.reload(**site, flows=before | trial)
        assert len(starts_of(before | trial)) == 2
        if edit == "reload":
            app.reload(**site, flows=after)
            app.wait_for_lines("results.jsonl", lines_in("results.jsonl") + 50)
            assert starts_of(after) == since
        app.stop(signal.SIGKILL, -signal.SIGKILL)
    with Running(*ANY_PORT, **site, flows=after) as app:
        assert starts_of(after) == since
        app.stop()


def test_a_new_flow_has_the_shapes_where_the_others_of_its_input_have_them():
    def drawn_on(width, flows):
        shapes = {"lines": GATE, "ignore": {"corner": [[0, 0], [9, 0], [9, 9]]}}
        camera = coloured("red", width=width, height=width * 3 // 4, **shapes)
        site = {"inputs": {"cam": camera}, "models": {"m": finder(), "n": finder()}}
        with Running(*ANY_PORT, **site, flows=flows) as app:
            found = shapes_by_flow(app, len(flows))
            app.stop()
        return [flow["drawn_on"] for flow in found.values()]

    first = drawn_on(160, {"a": ["cam", "m"]})
    assert "corner" in str(first)
    assert drawn_on(320, {"a": ["cam", "m"], "b": ["cam", "n"]}) == 2 * first


def test_shapes_keep_their_place_when_their_input_is_renamed():
    def box_of(name, scale):
        cv2.imwrite("scene.png", cv2.resize(moving_square(11), None, fx=scale, fy=scale))
        Path("results.jsonl").unlink(missing_ok=True)
        site = {"inputs": {name: {"source": "scene.png", "loop": True, "lines": GATE}}}
        site["models"] = {"m": finder(area=[80, 0, 80, 120])}
        with Running(**site, results="results.jsonl") as app:
            app.wait_until(lambda: lines_in("results.jsonl") and last_result().get("detections"))
            app.stop()
        return np.divide(last_result()["detections"][0]["box"], scale)

    before = box_of("door", 1)
    assert box_of("gate", 3) == pytest.approx(before, abs=2)


def test_counts_are_saved_again_after_their_folder_is_deleted():
    with Running(**counting()) as app:
        app.wait_until(lambda: lines_in("results.jsonl") > 0 and crossings() >= 2)
        Path("state/counts").rename("deleted")
        shutil.rmtree("deleted")
        app.wait_until(lambda: list(Path("state").rglob("*.counts")))
        app.stop()
    counted = crossings()
    assert first_count(**counting()) >= counted

"""Flows: what they share, what the command prints, and the gst-launch line."""

import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support import models
from support.app import (
    H264,
    HEADLESS,
    PATIENCE,
    Running,
    colour_at,
    coloured,
    finder,
    frames_of,
    play,
    square_at,
    write_clip,
    write_config,
)
from support.pipeline import assert_mentions, nnpipe, read_results, run, sanitizer_libraries

AWKWARD = 'it\'s a "ü ! 映像" $HOME `x` %s {} \\,;=#'


def clip(name="clip.mkv"):
    return write_clip(name, f"{H264} ! matroskamux")


def test_a_first_config_is_three_lines():
    Path("finder.yaml").write_text("preprocess: {std: 1}")
    lines = [f"inputs: {{in: {clip()}}}", f"models: {{m: {models.finder(80, 60)}}}"]
    Path("app.yaml").write_text("\n".join([*lines, "outputs: {out: out.mp4}"]))
    summary = nnpipe("run", "app.yaml").stdout
    assert re.search(r"^flow0 +10 .* ended$", summary, re.MULTILINE), summary
    assert len(frames_of("out.mp4")) == 10


def test_both_syntaxes_of_flows_give_the_same_pipeline():
    entries = {"inputs": {"in": clip()}, "models": {"a": finder(), "b": finder(track=True)}}
    entries["outputs"] = {"out": {"sink": "fakesink", "width": 640, "height": 480}}
    tiles = [[0, 0, 320, 240], [320, 10, 160, 120]]
    listed = {f"f.{i}": ["in", model, "out", tiles[i]] for i, model in enumerate("ab")}
    keys = ("pos_x", "pos_y", "width", "height")
    mosaic = {name: dict(zip(keys, tiles[i], strict=True)) for i, name in enumerate("zy")}
    mapped = {"input": "in", "models": ["a", "b"], "outputs": ["out", "out"], "mosaic": mosaic}
    line = printed_line(**entries, flows=listed)
    assert_mentions(line, "sink_1::xpos=320", "sink_1::ypos=10", "track=true")
    assert printed_line(**entries, flows={"f": mapped}) == line


def test_only_entries_that_a_flow_names_are_opened():
    finished = play(
        inputs={"camera": "/dev/video99", "in": clip(), "gone": "gone.mp4"},
        models={"absent": "/opt/model_zoo/none", "m": finder()},
        outputs={"monitor": "kmssink", "out": "fakesink", "file": "unused.mp4"},
        flows={"f": ["in", "m", "out"]},
    )
    assert finished.flows["f"]["frames"] == 10
    assert not re.search("video99|gone|model_zoo|monitor", finished.stderr)
    assert not Path("unused.mp4").exists()


def workers_of(process):
    lists = Path(f"/proc/{process.pid}/task").glob("*/children")
    return [child for children in lists for child in children.read_text().split()]


def times_open(process, name):
    links = Path(f"/proc/{process.pid}/fd").iterdir()
    return sum(os.path.realpath(link).endswith(name) for link in links)


def test_an_input_is_decoded_once_and_a_model_loaded_once():
    slow = write_clip("slow.h264", f"{H264} ! video/x-h264,stream-format=byte-stream")
    entry = {"source": slow, "framerate": 1, "loop": True}
    with Running(
        inputs={"file": entry, "pattern": coloured("white")},
        models={"m": finder(results="m.jsonl"), "c": models.classifier(0.25, 0.75)},
        outputs=dict.fromkeys("wxyz", "fakesink"),
        flows={
            "w": ["file", "m", "w"],
            "x": ["file", "m", "x"],
            "y": ["file", "c", "y"],
            "z": ["pattern", "m", "z"],
        },
    ) as app:
        app.wait_for_lines("m.jsonl", 30)
        assert (len(workers_of(app.process)), times_open(app.process, slow)) == (2, 1)
        flows = app.stop()
    assert all(flow["frames"] > 0 for flow in flows.values())
    numbers = [frame["frame"] for frame in read_results("m.jsonl") if frame["stream"] == "file"]
    assert numbers == list(range(len(numbers)))


def test_a_cascade_with_tracking_and_ti_s_keys():
    second = {"model": models.classifier(0.25, 0.75), "regions": "all", "topN": 1}
    second |= {"viz_threshold": 0.9, "postprocess": {"labels": ["a, b", 'c "d"']}}
    play(
        inputs={"in": clip()},
        models={"first": finder(track=True, viz_threshold=0.8), "second": second},
        flows={"f": ["in", ["first", "second"]]},
        results="results.jsonl",
    )
    found = [frame["detections"][0] for frame in read_results()]
    assert [thing["track_id"] for thing in found] == [1] * 10
    assert [entry["label"] for entry in found[0]["classifications"]] == ['c "d"']

    play(inputs={"in": "clip.mkv"}, models={"m": finder(viz_threshold=0.95)}, results="none.jsonl")
    assert [frame["detections"] for frame in read_results("none.jsonl")] == [[]] * 10


def test_results_on_standard_output_have_it_to_themselves():
    config = write_config(inputs={"in": clip()}, models={"m": finder()}, results="-")
    finished = nnpipe("run", config)
    assert [json.loads(line)["frame"] for line in finished.stdout.splitlines()] == list(range(10))
    assert "flow0" in finished.stderr


def test_debug_dumps_hold_the_tensors_and_results_of_the_chosen_frames():
    debug = {"enable_mask": 7, "out_dir": "dumps", "start_frame": 2, "end_frame": 3}
    play(inputs={"in": clip()}, models={"m": finder()}, debug=debug)
    folder = Path("dumps/cpp/in/finder")
    assert {file.name for file in folder.iterdir()} == {
        f"flow0_{stage}_{frame}.txt" for stage in ("pre", "infer", "post") for frame in (2, 3)
    }
    tensor = np.loadtxt(folder / "flow0_pre_3.txt").reshape(3, 60, 80)
    assert np.nonzero(tensor[0, 30] > 128)[0].tolist() == list(range(10, 30))
    box = np.loadtxt(folder / "flow0_infer_3.txt")[:4]
    assert box == pytest.approx([1 / 3, 1 / 8, 2 / 3, 3 / 8], abs=0.001)
    assert read_results(folder / "flow0_post_3.txt")[0]["detections"][0]["box"] == square_at(2)


def test_a_job_starts_its_dumps_afresh_and_fails_if_one_is_missing():
    site = {"inputs": {"in": clip()}, "models": {"m": finder()}}
    folder = Path("debug_out/cpp/in/finder")
    play(**site, debug={"end_frame": 3})
    play(**site, debug={"end_frame": 1})
    assert [file.name for file in folder.iterdir()] == ["flow0_post_1.txt"]
    (folder / "flow0_post_2.txt/in the way").mkdir(parents=True)
    assert "flow0_post_2.txt: cannot write" in play(**site, debug={"end_frame": 3}, status=1).stderr


def test_an_endless_input_keeps_the_dumps_of_earlier_runs():
    site = {"inputs": {"in": coloured("red")}, "models": {"m": finder()}, "debug": {"end_frame": 1}}
    folder = Path("debug_out/cpp/in/finder")
    names = ["flow0_post_1.txt", "flow0_post_1-2.txt", "flow0_post_1-3.txt"]
    for name in names:
        with Running(**site) as app:
            app.wait_until((folder / name).exists)
            app.stop()
    assert {file.name for file in folder.iterdir()} == set(names)


def test_paths_are_tried_from_the_working_directory_and_then_beside_the_config():
    Path("app/made").mkdir(parents=True)
    clip("app/clip.mkv")
    model = finder()
    Path("finder.onnx").rename("app/finder.onnx")
    sections = {"inputs": {"in": "clip.mkv"}, "models": {"m": model}, "results": "~/found.jsonl"}
    sections |= {"outputs": {"out": "made/out.mkv"}, "env": {"HOME": str(Path.cwd())}}
    play(file="app/app.yaml", **sections)
    assert (len(read_results("found.jsonl")), len(frames_of("app/made/out.mkv"))) == (10, 10)

    write_clip("clip.mkv", f"{H264} ! matroskamux", 3)
    assert play(file="app/app.yaml", **sections).flows["flow0"]["frames"] == 3


def printed_line(**sections):
    return nnpipe("run", "--print-pipeline", write_config(**sections), env=HEADLESS).stdout


def run_printed_line(**sections):
    preload = {"LD_PRELOAD": sanitizer_libraries(), "ASAN_OPTIONS": "detect_leaks=0"}
    finished = run(["sh", "-c", printed_line(**sections)], preload)
    assert finished.returncode == 0, finished.stderr


@pytest.mark.parametrize("runner", [play, run_printed_line])
def test_a_user_s_text_stays_text(runner):
    Path(AWKWARD).mkdir()
    model = finder(labels=["none", AWKWARD])
    model["model_path"] = str(Path("finder.onnx").rename(f"{AWKWARD}/finder.onnx"))
    runner(
        title=AWKWARD,
        inputs={AWKWARD: clip(f"{AWKWARD}/in.mkv")},
        models={AWKWARD: model},
        outputs={AWKWARD: f"{AWKWARD}/%d.jpg"},
        flows={AWKWARD: [AWKWARD] * 3},
        results=f"{AWKWARD}/results.jsonl",
    )
    last = read_results(f"{AWKWARD}/results.jsonl")[9]
    assert (last["stream"], last["detections"][0]["label"]) == (AWKWARD, AWKWARD)
    assert Path(AWKWARD, "9.jpg").exists()


def test_the_printed_line_of_a_mosaic_makes_the_same_tiles_and_results():
    sections = {
        "inputs": {"file": clip(), "red": coloured("red", 10, framerate=10)},
        "models": {"m": finder()},
        "outputs": {"wall": {"sink": "wall.mkv", "width": 640, "height": 240}, "copy": "copy.mp4"},
        "flows": {
            "a": ["file", "m", "wall", [0, 0, 320, 240]],
            "b": ["red", None, "wall", [320, 0, 160, 120]],
            "c": ["file", "m", "copy"],
            "d": ["file", None, "wall", [480, 120, 160, 120]],
        },
        "results": "results.jsonl",
    }
    for runner in (run_printed_line, play):
        runner(**sections)
        boxes = [frame["detections"][0]["box"] for frame in read_results()]
        assert boxes == list(map(square_at, range(10)))
        wall = frames_of("wall.mkv")
        assert (len(wall), len(frames_of("copy.mp4"))) == (10, 10)
        places = [(40, 130), (400, 100), (400, 200), (500, 180)]
        assert [colour_at(wall[0], *at) for at in places] == ["white", "red", "black", "white"]


def test_plain_lines_show_progress_when_the_output_is_no_terminal():
    paced = coloured("white", 3000)
    outputs = {"out": {"gstreamer": "identity sleep-time=20000 ! fakesink"}}
    with Running("-v", inputs={"in": paced}, models={"m": finder()}, outputs=outputs) as app:
        app.wait_until(lambda: " left" in app.said)
        summary = app.stop()["flow0"]
    figures = r"\d+ frames, [\d.]+ fps, pre [\d.]+ ms, infer [\d.]+ ms, post [\d.]+ ms, latency"
    assert re.search(rf"flow0: {figures} .* 0 dropped, \d+%, \d+:\d\d left", app.said)
    assert "\033" not in app.said
    assert min(summary[key] for key in ("fps", "preprocess_ms", "inference_ms", "latency_ms")) > 0


def test_a_terminal_gets_a_table_that_is_drawn_in_place():
    config = write_config(inputs={"in": coloured("white")}, models={"m": finder()})
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(["nnpipe", "run", config], stdout=theirs, env=env) as app:
        os.close(theirs)
        shown = ""
        try:
            while shown.count("playing") < 2:
                shown += os.read(ours, 4096).decode()
        finally:
            app.send_signal(signal.SIGINT)
            assert app.wait(PATIENCE) == 0
            os.close(ours)
    assert re.search(r"flow +frames +fps +pre +infer +post +latency +skipped +dropped", shown)
    assert "\033[2A\033[J" in shown


def test_graphs_are_written_on_request():
    play("-d", inputs={"in": clip()}, models={"m": finder()}, outputs={"out": "fakesink"})
    assert "GstNnInfer" in Path("flow-flow0.dot").read_text()
    assert "GstFakeSink" in Path("output-out.dot").read_text()
    assert "GstFileSrc" in Path("input-in.dot").read_text()

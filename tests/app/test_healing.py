"""Flows of endless inputs that fail while they run, and are tried again."""

import json
import os
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from support import models
from support.app import (
    PATIENCE,
    SLOW_BACKEND,
    Running,
    coloured,
    finder,
    frames_of,
    play,
    slow,
    write_config,
)
from support.pipeline import read_results
from support.traffic import swinging
from support.web import ANY_PORT, Site

FAILED = "the flow 'flow0' failed"


def test_a_lone_camera_outlives_its_worker_s_deaths_and_is_not_ready_meanwhile():
    site = {"inputs": {"cam": swinging()}, "outputs": {"out": "out.mp4"}}
    with Running(*ANY_PORT, **site, models={"m": finder()}, results="results.jsonl") as app:
        page = Site(app)
        page.wait_for_frames(10)
        before = page.flow()["frames"]
        # With no file, neither a new worker nor a new start of the flow can succeed.
        Path("finder.onnx").rename("away")
        app.kill_workers_until(lambda: FAILED in app.said)
        app.wait_until(lambda: page.get("/readyz").status == 503)
        assert (page.get("/healthz").status, page.flow()["state"]) == (200, "failed")
        app.wait_until(lambda: app.said.count("error:") > 1)
        Path("away").rename("finder.onnx")
        app.wait_until(lambda: page.get("/readyz").status == 200)

        app.kill_workers_until(lambda: "giving up" in app.said)
        app.wait_until(lambda: app.said.count("runs again") == 2)
        app.wait_for_lines("results.jsonl", 10)
        summary = app.stop()["flow0"]

    assert summary["frames"] > before + 10
    assert summary["dropped"] >= summary["failed"] > 0
    assert read_results()[-1]["detections"]
    assert [file.name for file in Path().glob("*.mp4")] == ["out.mp4"]
    assert len(frames_of("out.mp4")) >= summary["frames"]


def test_an_app_whose_model_hangs_on_every_frame_is_not_ready():
    model = slow(400, **{"run-timeout": 0.1, "decoder": "ssd"})
    with Running(*ANY_PORT, env=SLOW_BACKEND, inputs={"a": swinging()}, models={"m": model}) as app:
        page = Site(app)
        app.wait_until(lambda: FAILED in app.said)
        frames = page.flow()["frames"]
        page.wait_for_frames(frames + 40)
        assert (page.get("/readyz").status, "runs again" in app.said) == (503, False)


def test_an_app_is_not_ready_while_its_worker_is_restarted_in_vain():
    model = slow(3000, **{"run-timeout": 2, "decoder": "ssd"})
    with Running(*ANY_PORT, env=SLOW_BACKEND, inputs={"a": swinging()}, models={"m": model}) as app:
        page = Site(app)
        page.wait_for_frames(1)
        app.wait_until(lambda: page.get("/readyz").status == 503)
        assert FAILED not in app.said


def test_an_app_is_not_ready_while_its_script_hangs_and_names_the_script():
    Path("stuck.py").write_text(
        "import os, time\ndef process(frame):\n    while os.path.exists('stay'): time.sleep(0.1)\n"
    )
    site = {"inputs": {"a": swinging()}, "models": {"m": finder()}, "script": "stuck.py"}
    with Running(*ANY_PORT, **site) as app:
        page = Site(app)
        page.wait_for_frames(5)
        Path("stay").touch()
        app.wait_until(lambda: page.get("/readyz").status == 503)
        assert FAILED not in app.said
        assert "stuck.py:3" in page.flow()["problems"][0]["cause"]
        Path("stay").unlink()
        app.wait_until(lambda: page.get("/readyz").status == 200)
        app.stop()


def test_a_recording_goes_on_in_a_new_file_after_a_full_disk_and_the_models_lose_nothing():
    def limit_files(size):
        resource.prlimit(app.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    site = {"inputs": {"cam": coloured("snow", drop=False)}, "outputs": {"out": "out.mkv"}}
    with Running(**site, models={"m": finder()}, results="results.jsonl") as app:
        app.wait_until(lambda: Path("out.mkv").exists() and Path("out.mkv").stat().st_size > 5e5)
        limit_files(Path("out.mkv").stat().st_size)
        app.wait_until(lambda: "the output 'out' failed" in app.said)
        limit_files(resource.RLIM_INFINITY)
        app.wait_until(lambda: "runs again" in app.said)
        app.stop()
    assert "goes on in out-0002.mkv" in app.said
    assert min(len(frames_of("out.mkv")), len(frames_of("out-0002.mkv"))) > 3
    numbers = [result["frame"] for result in read_results()]
    assert numbers == list(range(len(numbers)))


def test_an_app_that_starts_on_a_full_disk_waits_for_room():
    os.symlink("/dev/full", "out.mjpeg")
    outputs = {"out": {"gstreamer": "jpegenc ! filesink buffer-mode=unbuffered location=out.mjpeg"}}
    site = {"inputs": {"cam": coloured("snow", framerate=2)}, "models": {"m": finder()}}
    with Running(*ANY_PORT, **site, outputs=outputs) as app:
        page = Site(app)
        app.wait_until(lambda: "No space left" in app.said)
        assert (page.get("/healthz").status, page.get("/readyz").status) == (200, 503)
        os.unlink("out.mjpeg")
        app.wait_until(lambda: "runs again" in app.said)
        app.stop()


def test_a_flow_does_not_run_again_while_its_results_cannot_be_written():
    def limit_files(size):
        resource.prlimit(app.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    Path("results.jsonl").write_text("{}\n" * 50_000)
    site = {"inputs": {"cam": swinging()}, "models": {"m": finder()}}
    with Running(*ANY_PORT, **site, results="results.jsonl") as app:
        page = Site(app)
        page.wait_for_frames(10)
        Path("swing/0.jpg").rename("away")
        Path("swing/0.jpg").write_text("no picture")
        app.wait_until(lambda: page.get("/readyz").status == 503)
        before = page.flow()["frames"]
        limit_files(100_000)
        Path("away").rename("swing/0.jpg")
        app.wait_until(lambda: page.flow()["frames"] > before + 20)
        assert (page.get("/readyz").status, "runs again" in app.said) == (503, False)
        limit_files(resource.RLIM_INFINITY)
        app.wait_until(lambda: page.get("/readyz").status == 200)
        app.stop()


def test_a_full_disk_is_reported_while_the_results_still_wait_for_it():
    def limit_files(size):
        resource.prlimit(app.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    Path("results.jsonl").write_text("{}\n" * 50_000)
    site = {"inputs": {"cam": coloured("red", framerate=10)}, "models": {"m": finder()}}
    with Running(*ANY_PORT, **site, results="results.jsonl") as app:
        page = Site(app)
        page.wait_for_frames(3)
        limit_files(100_000)
        app.wait_until(lambda: page.get("/readyz").status == 503)
        assert (page.flow()["state"], FAILED in app.said) == ("failed", False)
        limit_files(resource.RLIM_INFINITY)
        app.wait_until(lambda: page.get("/readyz").status == 200)
        frames = app.stop()["flow0"]["frames"]
    assert [result["frame"] for result in read_results()[50_000:]] == list(range(frames))


@pytest.mark.slow
def test_an_output_that_hangs_fails_its_flow_until_it_lets_go():
    os.mkfifo("fifo")
    reader = os.open("fifo", os.O_RDONLY | os.O_NONBLOCK)
    site = {"inputs": {"cam": coloured("snow")}, "models": {"m": finder()}}
    outputs = {"out": {"gstreamer": "jpegenc ! filesink location=fifo"}}
    with Running(*ANY_PORT, **site, outputs=outputs, results="results.jsonl") as app:
        page = Site(app)
        app.wait_until(lambda: "has taken no frame" in app.said)
        app.wait_for_lines("results.jsonl", 75)
        assert (page.get("/readyz").status, "runs again" in app.said) == (503, False)
        Path("fifo").unlink()
        os.close(reader)
        app.wait_until(lambda: page.get("/readyz").status == 200)
        app.stop()
    assert Path("fifo").stat().st_size > 0


def test_other_flows_are_not_disturbed_by_one_that_keeps_failing():
    inputs = {"good": coloured("red", framerate=20, drop=False), "bad": swinging()}
    with Running(
        *ANY_PORT,
        inputs=inputs,
        models={"a": finder(results="results.jsonl"), "b": models.classifier(0.25, 0.75)},
        outputs={"wall": {"sink": "fakesink", "layout": "grid", "width": 320, "height": 240}},
        flows={"good": ["good", "a", "wall"], "bad": ["bad", "b", "wall"]},
    ) as app:
        page = Site(app)
        page.wait_for_frames(5, "bad")
        Path("swing/0.jpg").write_text("no picture")
        app.wait_until(lambda: page.flow("bad")["state"] == "failed")
        app.wait_for_lines("results.jsonl", 60)
        flows = app.stop(status=1)
    assert app.said.count("error:") == 1
    assert (flows["good"]["dropped"], flows["bad"]["state"]) == (0, "failed")
    numbers = [result["frame"] for result in read_results()]
    assert numbers == list(range(len(numbers)))


def test_a_job_on_a_file_is_not_tried_again():
    outputs = {"out": {"gstreamer": "identity error-after=20 ! fakesink"}}
    finished = play(inputs={"in": coloured("red", 100)}, outputs=outputs, status=1)
    assert finished.flows["flow0"]["state"] == "failed"


def test_an_app_that_has_never_worked_ends_with_its_error():
    outputs = {"out": {"gstreamer": "identity error-after=1 ! fakesink"}}
    assert (
        play(inputs={"in": coloured("red")}, outputs=outputs, status=1).stderr.count("error:") == 1
    )


def test_it_ends_when_the_reader_of_its_results_has_gone():
    config = write_config(inputs={"cam": coloured("red")}, models={"m": finder()}, results="-")
    with subprocess.Popen(["nnpipe", "run", config], stdout=subprocess.PIPE) as app:
        try:
            for _ in range(20):
                app.stdout.readline()
            app.stdout.close()
            assert app.wait(PATIENCE) == 1
        finally:
            app.kill()


def test_a_recording_and_a_results_file_that_are_deleted_are_started_again():
    site = {"inputs": {"cam": swinging()}, "outputs": {"out": "out.mp4"}}
    with Running(**site, models={"m": finder()}, results="results.jsonl") as app:
        app.wait_for_lines("results.jsonl", 10)
        for name in ("results.jsonl", "out.mp4"):
            Path(name).unlink()
        app.wait_until(lambda: "has been deleted" in app.said and Path("out.mp4").exists())
        app.wait_for_lines("results.jsonl", 20)
        app.stop()
    assert frames_of("out.mp4")


@pytest.mark.parametrize("others", [[], ["other.jsonl"]])
def test_results_wait_for_a_folder_that_is_gone_and_the_app_is_not_ready_meanwhile(others):
    Path("r").mkdir()
    site = {"inputs": {"cam": swinging()}, "models": {"m": finder()}}
    with Running(*ANY_PORT, **site, results=["r/all.jsonl", *others]) as app:
        app.wait_for_lines("r/all.jsonl", 10)
        Path("r").rename("deleted")
        with open("deleted/all.jsonl") as earlier:
            shutil.rmtree("deleted")
            app.wait_until(lambda: Site(app).get("/readyz").status == 503)
            first = [json.loads(line) for line in earlier]
        Path("r").mkdir()
        app.wait_until(lambda: Site(app).get("/readyz").status == 200)
        app.stop()
    numbers = [result["frame"] for result in first + read_results("r/all.jsonl")]
    assert numbers == list(range(len(numbers)))
    assert len(numbers) > len(first)


@pytest.mark.parametrize("file", ["out.mp4", "results.jsonl"])
def test_a_job_fails_if_its_output_is_deleted(file):
    site = {"inputs": {"in": coloured("red", 1_000_000)}, "outputs": {"out": "out.mp4"}}
    with Running(**site, models={"m": finder()}, results="results.jsonl") as app:
        app.wait_for_lines("results.jsonl", 50)
        app.wait_until(Path(file).exists)
        Path(file).unlink()
        assert app.process.wait(PATIENCE) == 1
    assert "deleted while it was being written" in app.said

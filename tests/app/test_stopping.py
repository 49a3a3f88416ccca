"""A stop ends whatever hangs, and says what it has lost. The benchmark has its times."""

import contextlib
import fcntl
import json
import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from support.app import (
    PATIENCE,
    Running,
    coloured,
    finder,
    frames_of,
    free_port,
    lines_in,
    write_config,
)
from support.places import BUILD

# The app ends itself by the clock, so a busy machine adds little.
LONGEST_STOP = 12


def full_pipe():
    reading, writing = os.pipe()
    os.write(writing, b"\n" * fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 4096))
    return reading, writing


@contextlib.contextmanager
def writing_to_a_full_pipe(streams, **site):
    """Gives the app once it has run for a while, and the pipe's other end."""
    config = write_config(
        inputs={"cam": coloured("red")},
        outputs={"out": "%05d.jpg", "video": "out.mkv"},
        flows={"a": ["cam", "m", "out"], "b": ["cam", "m", "video"]},
        models={"m": finder()},
        **site,
    )
    reading, writing = full_pipe()
    with Path("app.err").open("w") as errors, open(reading, "rb", buffering=0) as pipe:
        places = {"stderr": errors} | dict.fromkeys(streams, writing)
        with subprocess.Popen(["nnpipe", "run", "-v", config], **places) as app:
            try:
                os.close(writing)
                deadline = time.monotonic() + PATIENCE
                while not Path("00045.jpg").exists():
                    assert time.monotonic() < deadline
                    time.sleep(0.05)
                app.terminate()
                yield app, pipe
            finally:
                app.kill()


def test_reports_that_nobody_reads_hold_up_neither_video_nor_the_stop():
    with writing_to_a_full_pipe(["stdout", "stderr"], results="results.jsonl") as (app, _):
        assert app.wait(LONGEST_STOP) == 0
    assert len(frames_of("out.mkv")) > 40


def test_a_slow_reader_gets_every_line():
    with writing_to_a_full_pipe(["stdout"], results="-") as (app, pipe):
        time.sleep(2)
        numbers = [json.loads(line)["frame"] for line in pipe.read().split()]
        assert app.wait(LONGEST_STOP) == 0
    assert numbers == list(range(len(numbers)))
    assert len(numbers) >= len(list(Path().glob("*.jpg")))


@pytest.mark.slow
def test_lines_that_nobody_reads_are_counted_as_lost():
    with writing_to_a_full_pipe(["stdout"], results="-") as (app, _):
        assert app.wait(LONGEST_STOP) == 1
    lost = re.search(r"up to (\d+) results of the flow 'a' are lost", Path("app.err").read_text())
    assert int(lost[1]) >= len(frames_of("out.mkv")) > 40


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def stop_soon(app, status):
    app.process.terminate()
    assert app.process.wait(LONGEST_STOP) == status, app.said


@pytest.mark.slow
def test_messages_that_an_absent_broker_never_got_are_counted_as_lost():
    site = {"inputs": {"cam": coloured("red")}, "models": {"m": finder()}}
    broker = f"mqtt://127.0.0.1:{free_port()}/t"
    with Running(**site, outputs={"out": "%05d.jpg"}, results=broker) as app:
        app.wait_until(Path("00010.jpg").exists)
        stop_soon(app, 1)
    assert int(re.search(r"up to (\d+) results .* the broker", app.said)[1]) > 10


@pytest.mark.slow
@pytest.mark.parametrize(
    "sink", ["filesink location=fifo", "identity sleep-time=600000000 ! fakesink"]
)
def test_a_hung_output_is_left_and_the_other_files_are_finished(sink):
    os.mkfifo("fifo")
    outputs = {"hung": {"gstreamer": sink}, "good": "out.mp4"}
    site = {"inputs": {"cam": coloured("red")}, "models": {"m": finder()}, "outputs": outputs}
    flows = {name: ["cam", "m", name] for name in outputs}
    with Running(**site, flows=flows, results="results.jsonl") as app:
        app.wait_for_lines("results.jsonl", 20)
        stop_soon(app, 1)
    assert "the output 'hung' hangs" in app.said
    assert len(frames_of("out.mp4")) >= 20


def test_frames_that_a_hung_model_holds_are_counted_as_dropped():
    site = {"inputs": {"cam": coloured("red", drop=False)}, "models": {"m": finder()}}
    with Running(**site, results="results.jsonl") as app:
        app.wait_for_lines("results.jsonl", 5)
        os.kill(*app.workers(), signal.SIGSTOP)
        time.sleep(0.3)
        summary = app.stop()["flow0"]
    assert summary["dropped"] > 0
    assert summary["frames"] == lines_in("results.jsonl")


def hanging(isolation, **options):
    """For Running(). Unless told when, its model hangs at a white picture."""
    Path("m.bin").write_text("weights")
    model = {"model_path": "m.bin", "backend": "faulty", "isolation": isolation}
    model |= {"activation": "none", "options": {"fault": "hang"} | options}
    env = {"NNPIPE_BACKEND_PATH": str(BUILD / "tests" / "isolation")}
    return {"inputs": {"cam": coloured("white", format="RGB")}, "models": {"m": model}, "env": env}


def test_a_model_that_hangs_in_the_app_s_own_process_is_left():
    with Running(**hanging("none"), results="results.jsonl") as app:
        app.wait_for_lines("results.jsonl", 10)
        stop_soon(app, 0)
    assert "Summary" in app.said


@pytest.mark.parametrize(
    ("isolation", "status"), [("process", 0), pytest.param("none", 1, marks=pytest.mark.slow)]
)
def test_a_model_that_hangs_while_it_loads_is_left(isolation, status):
    port = free_port()
    with Running("--http", str(port), **hanging(isolation, when="load")) as app:
        app.wait_until(lambda: is_listening(port))
        time.sleep(1)
        stop_soon(app, status)

"""A file that keeps to the clock skips frames for a slow model, but fails for one that is away."""

import os
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.app import (
    PATIENCE,
    SLOW_BACKEND,
    Running,
    coloured,
    flows_in,
    frames_of,
    lines_in,
    play,
    slow,
)
from support.pipeline import preloaded, read_results
from support.processes import family_of

FRAMES = 90


def watched(milliseconds, frames=FRAMES):
    return {
        "inputs": {"in": coloured("white", frames)},
        "models": {"m": slow(milliseconds)},
        "outputs": {"screen": {"gstreamer": "appsink drop=true max-buffers=1 wait-on-eos=false"}}
        | {"file": "out.mp4"},
        "flows": {name: ["in", "m", name] for name in ("screen", "file")},
        "results": "results.jsonl",
    }


@pytest.mark.parametrize("milliseconds", [150, 1300])
def test_frames_that_a_slow_model_skips_are_no_failure(milliseconds):
    flow = play(**watched(milliseconds), env=SLOW_BACKEND).flows["screen"]
    assert (lines_in("results.jsonl"), flow["failed"]) == (FRAMES, 0)
    assert flow["skipped"] > 0


@pytest.mark.parametrize("fault", ["killed", "stalled", "hung"])
def test_frames_that_pass_during_an_outage_fail_the_job(fault):
    with Running(**watched(50, 120), env=SLOW_BACKEND) as app:
        app.wait_until(lambda: lines_in("results.jsonl") > 15)
        (worker,) = app.workers()
        os.kill(worker, signal.SIGKILL if fault == "killed" else signal.SIGSTOP)
        if fault == "stalled":
            app.wait_for_lines("results.jsonl", 50)
            os.kill(worker, signal.SIGCONT)
        assert app.process.wait(PATIENCE) == 1, app.said
    (told,) = re.findall(r"error: .* no result for (\d+) of its frames", app.said)
    assert int(told) == flows_in(app.stdout.read_text())["screen"]["failed"]
    assert int(told) >= (1 if fault == "killed" else 45)
    assert (len(read_results()), len(frames_of("out.mp4"))) == (120, 120)


def test_a_job_that_is_stopped_during_an_outage_fails_too():
    with Running(**watched(50, 10**6), env=SLOW_BACKEND) as app:
        app.wait_until(lambda: lines_in("results.jsonl") > 15)
        os.kill(app.workers()[0], signal.SIGSTOP)
        app.wait_for_lines("results.jsonl", 45)
        app.stop(status=1)
    assert "no result for" in app.said


def test_the_element_ends_such_a_file_with_an_error():
    slow(50)
    line = (
        f"videotestsrc num-buffers={FRAMES} ! nnpreproc ! nninfer model=slow.bin backend=finder "
        "mode=live ! nnpostproc results=results.jsonl ! fakesink sync=true"
    )
    with (
        Path("said").open("w") as said,
        subprocess.Popen(
            ["gst-launch-1.0", *shlex.split(line)],
            stderr=said,
            env=os.environ | preloaded() | SLOW_BACKEND,
        ) as host,
    ):
        while lines_in("results.jsonl") < 15 and host.poll() is None:
            time.sleep(0.02)
        os.kill(int(family_of(host.pid)[-1]), signal.SIGSTOP)
        assert host.wait(PATIENCE) == 1
    assert re.search(r"ERROR: .* \d+ frames have no result", Path("said").read_text())

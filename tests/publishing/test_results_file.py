"""The results file of a camera and of a job: restarts, rotation, pipes and the frames' times."""

import json
import os
import shlex
import subprocess
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

from support import models
from support.pipeline import (
    assert_mentions,
    model_stage,
    only_error,
    preloaded,
    read_results,
    succeed,
)

CAPS = "video/x-raw,format=RGB,width=64,height=48,framerate=50/1"
OLD = '{"frame":"old"}\n'


def source(frames, live):
    return f"videotestsrc num-buffers={frames} is-live={live} ! {CAPS}"


def model():
    return models.fixed([np.float32([[0.4, 0.6]])])


@pytest.mark.parametrize("linked_late", ["", "decodebin !"])
def test_a_camera_adds_to_the_file_after_a_kill(linked_late):
    Path("results.jsonl").write_text(OLD + '{"schema":1,"str')
    succeed(f"{source(3, True)} ! {linked_late} {model_stage(model())} ! fakesink")
    assert [line["frame"] for line in read_results()] == ["old", 0, 1, 2]


@pytest.mark.parametrize("linked_late", ["", "decodebin !"])
@pytest.mark.parametrize("named_by", ["property", "description"])
@pytest.mark.parametrize("job_first", [False, True])
def test_a_job_does_not_empty_the_file_that_it_shares_with_a_camera(
    job_first, named_by, linked_late
):
    Path("results.jsonl").write_text(OLD)
    Path("named.yaml").write_text(f"model: {model()}\npostprocess:\n  results: ./results.jsonl\n")
    elements = "nnpreproc ! nninfer model=named.yaml ! nnpostproc"
    if named_by == "property":
        elements = model_stage(model())
    camera = f"{source(3, True)} ! {linked_late} {elements} ! fakesink"
    job = f"{source(2, False)} ! {model_stage(model())} ! fakesink"
    succeed(f"{job} {camera}" if job_first else f"{camera} {job}")
    frames = [line["frame"] for line in read_results()]
    assert (frames[0], len(frames)) == ("old", 6)


@pytest.mark.parametrize("other", ["camera", "job"])
def test_a_job_starts_its_file_afresh_beside_another_job_or_a_camera_with_its_own(other):
    Path("results.jsonl").write_text(OLD)
    post = "results=camera.jsonl" if other == "camera" else ""
    beside = (
        f"{source(3, other == 'camera')} ! decodebin ! {model_stage(model(), post=post)} ! fakesink"
    )
    succeed(f"{source(2, False)} ! {model_stage(model())} ! fakesink {beside}")
    assert len(read_results()) == (2 if other == "camera" else 5)


@pytest.mark.parametrize(("frames", "post"), [(0, ""), (2, "publish=events")])
def test_a_job_with_no_lines_leaves_none_of_an_earlier_one(frames, post):
    Path("results.jsonl").write_text(OLD)
    succeed(f"{source(frames, False)} ! {model_stage(model(), post=post)} ! fakesink")
    assert read_results() == []


def test_a_file_that_cannot_be_written_is_an_error_before_any_frame():
    line = f"appsrc is-live=true ! {model_stage(model(), post='results=absent/r')} ! fakesink"
    assert_mentions(only_error(line), "absent/r", "cannot create the results file")


def test_a_live_frame_has_the_time_of_its_capture():
    late = "queue ! identity sleep-time=100000"
    succeed(f"{source(8, True)} ! {late} ! {model_stage(model())} ! fakesink")
    first, *_, last = read_results()
    passed = datetime.fromisoformat(last["time"]) - datetime.fromisoformat(first["time"])
    assert passed.total_seconds() == pytest.approx(7 / 50, abs=0.1)
    assert abs(datetime.fromisoformat(last["time"]).timestamp() - os.stat(".").st_mtime) < 100


def test_long_lines_of_several_streams_and_processes_stay_whole_on_standard_output():
    post = f"results=- tags=t,long={'x' * 9000}"
    stream = f"{source(60, False)} ! {model_stage(model(), post=post)} ! fakesink"
    command = ["gst-launch-1.0", "-q", *shlex.split(f"{stream} {stream}")]
    reader, writer = os.pipe()
    hosts = [subprocess.Popen(command, stdout=writer, env=os.environ | preloaded()) for _ in "ab"]
    os.close(writer)
    text = b"".join(iter(lambda: os.read(reader, 700), b""))
    os.close(reader)
    assert [host.wait() for host in hosts] == [0, 0]
    frames = [json.loads(line)["frame"] for line in text.splitlines()]
    assert sorted(frames) == sorted([*range(60)] * 4)

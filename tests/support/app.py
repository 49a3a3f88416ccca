"""Writes app configs, runs them, and reads what they made with OpenCV."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from support import models
from support.leaks import without_known_leaks
from support.pipeline import nnpipe, succeed
from support.places import BUILD

HEADLESS = {"DISPLAY": "", "WAYLAND_DISPLAY": "", "no_proxy": "127.0.0.1"}
# Far beyond what anything needs, even on a busy machine under a sanitizer.
PATIENCE = 90

SLOW_BACKEND = {"NNPIPE_BACKEND_PATH": str(BUILD / "tests" / "elements")}

SIZE = (160, 120)
H264 = (
    "videoconvert ! video/x-raw,format=I420 ! x264enc tune=zerolatency key-int-max=10 ! h264parse"
)


def write_config(file="app.yaml", **sections):
    Path(file).write_text(json.dumps(sections, indent=1, ensure_ascii=False), encoding="utf-8")
    return file


def play(*arguments, status=0, env=None, **sections):
    """Runs a config to its end. The summary of each flow is added to the result as `flows`."""
    command = ("run", "--json", *arguments, write_config(**sections))
    finished = nnpipe(*command, status=status, env=HEADLESS | (env or {}))
    assert "CRITICAL" not in finished.stderr
    finished.flows = flows_in(finished.stdout)
    return finished


def flows_in(output):
    lines = output.splitlines()
    return {flow["name"]: flow for flow in json.loads(lines[-1])["flows"]} if lines else {}


def finder(**more):
    """The entry of a model that puts a box around what is bright."""
    return {"model_path": models.finder(80, 60), "std": 1} | more


def slow(milliseconds, **more):
    """The entry of a detector that takes this long. The app needs SLOW_BACKEND for it."""
    Path("slow.bin").write_text(f"takes {milliseconds}")
    return {"model_path": "slow.bin", "backend": "finder"} | more


def coloured(colour, frames=None, **more):
    """The entry of an input in one colour."""
    entry = {"source": "videotestsrc", "pattern": colour, "width": SIZE[0], "height": SIZE[1]}
    return entry | {"frames": frames} | more


def moving_square(index):
    picture = np.zeros((SIZE[1], SIZE[0], 3), np.uint8)
    picture[40:80, 10 * index : 10 * index + 40] = 255
    return picture


def square_at(index):
    return pytest.approx([10 * index, 40, 10 * index + 40, 80], abs=2.1)


def write_clip(file, encoding, count=10):
    """Of the moving square, at 10 frames a second."""
    Path("clip.raw").write_bytes(b"".join(moving_square(i).tobytes() for i in range(count)))
    parser = f"rawvideoparse format=rgb width={SIZE[0]} height={SIZE[1]} framerate=10/1"
    succeed(f"filesrc location=clip.raw ! {parser} ! {encoding} ! filesink location=clip.made")
    Path("clip.made").rename(file)
    return file


def frames_of(file):
    """As RGB."""
    capture, frames = cv2.VideoCapture(str(file)), []
    while (frame := capture.read()[1]) is not None:
        frames.append(frame[..., ::-1])
    return frames


def picture_in(file):
    return cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]


def colour_at(frame, x, y):
    """The name of the primary colour, white or black that is there, if it is one."""
    names = {"black": (0, 0, 0), "white": (1, 1, 1), "red": (1, 0, 0)}
    names |= {"green": (0, 1, 0), "blue": (0, 0, 1)}
    near = [name for name, rgb in names.items() if np.abs(frame[y, x] / 255 - rgb).max() < 0.2]
    return near[0] if near else str(frame[y, x])


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def lines_in(file):
    return Path(file).read_text().count("\n") if Path(file).exists() else 0


def last_result(file="results.jsonl", stream=None):
    """Of a file that is being written. Empty if there is none yet."""
    lines = Path(file).read_text().split("\n")[:-1] if Path(file).exists() else []
    results = map(json.loads, reversed(lines))
    return next((result for result in results if stream in (None, result["stream"])), {})


@contextlib.contextmanager
def serving(*arguments):
    script = Path(__file__).with_name("rtsp_server.py")
    command = ["/usr/bin/python3", "-I", script, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout.readline() == "listening\n"
            yield server
        finally:
            server.kill()


def rtsp_server(port, codec="h264", *credentials):
    """Serves a white picture and sound as /live, and is killed at the end."""
    return serving(port, codec, *credentials)


@contextlib.contextmanager
def rtsp_cameras(port, files, names):
    """Each loops numbered JPEGs, or plays a file. It gives a function that lists who has played."""
    with serving(port, files, *names):
        yield lambda: Path("plays.txt").read_text().split()


class Running:
    """The app in the background, for a `with` statement. With no sections, app.yaml is there."""

    def __init__(
        self, *arguments, env=None, prepare=None, log="app", program=("nnpipe",), **sections
    ):
        config = write_config(**sections) if sections else "app.yaml"
        command = [*program, "run", "--json", *arguments, config]
        env = os.environ | HEADLESS | (env or {})
        self.stdout, self.stderr = Path(f"{log}.out"), Path(f"{log}.err")
        with self.stdout.open("w") as stdout, self.stderr.open("w") as stderr:
            self.process = subprocess.Popen(
                command, stdout=stdout, stderr=stderr, env=env, preexec_fn=prepare
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    @property
    def said(self):
        return without_known_leaks(self.stderr.read_text(errors="replace"))

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert self.process.poll() is None, self.said
            assert time.monotonic() < deadline, self.said
            time.sleep(0.05)

    def wait_for_lines(self, file, count):
        wanted = lines_in(file) + count
        self.wait_until(lambda: lines_in(file) >= wanted)

    def workers(self):
        found = []
        for children in Path(f"/proc/{self.process.pid}/task").glob("*/children"):
            with contextlib.suppress(OSError):
                found += map(int, children.read_text().split())
        return found

    def kill_workers_until(self, condition):
        def kill_and_look():
            for worker in [] if (met := condition()) else self.workers():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(worker, signal.SIGKILL)
            return met

        self.wait_until(kill_and_look)

    def reload(self, answer="was reloaded", **sections):
        """Returns what the app said to it."""
        before = len(self.said)
        if sections:
            write_config(**sections)
        self.process.send_signal(signal.SIGHUP)
        self.wait_until(lambda: "reloaded" in self.said[before:])
        assert answer in self.said[before:]
        return self.said[before:]

    def stop(self, how=signal.SIGINT, status=0):
        """Returns the summary of each flow."""
        self.process.send_signal(how)
        assert self.process.wait(PATIENCE) == status, self.said
        # A stock element says this of RTSP cameras on an overloaded machine. We never call it.
        assert self.said.count("CRITICAL") == self.said.count("gst_event_set_seqnum"), self.said
        return flows_in(self.stdout.read_text())

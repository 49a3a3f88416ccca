"""A pipeline in the background, and the outages that any server is put through."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

import numpy as np

from support.app import PATIENCE, lines_in
from support.leaks import without_known_leaks
from support.pipeline import AS_IF_LIVE, assert_mentions, model_stage, sanitizer_libraries
from support.tiny_runs import EXPECTED, PICTURE

HEIGHT, WIDTH, _ = PICTURE.shape
FED_FILE = f"fdsrc ! rawvideoparse format=rgb width={WIDTH} height={HEIGHT}"
FED = f"{FED_FILE} ! {AS_IF_LIVE}"
LIVE = "videotestsrc is-live=true ! video/x-raw,width=48,height=32,framerate=50/1"


class Stream:
    """For a `with` statement. The usual source is a camera with a frame for each feed()."""

    def __init__(self, model, infer="", source=FED, pre="", env=None):
        infer += " mode=every-frame" if source == FED else ""
        elements = model_stage(model, f"color=rgb mean=0 std=255 {pre}", "decoder=raw", infer)
        with open("said.txt", "w") as said:
            self.process = subprocess.Popen(
                ["gst-launch-1.0", "--no-fault", *shlex.split(f"{source} ! {elements} ! fakesink")],
                stdin=subprocess.PIPE,
                stdout=said,
                stderr=said,
                bufsize=0,
                env=os.environ | {"LD_PRELOAD": sanitizer_libraries()} | (env or {}),
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()

    @property
    def said(self):
        return without_known_leaks(Path("said.txt").read_text(errors="replace"))

    def messages(self, kind):
        return re.findall(rf"{kind}: from element \S+: (.*)$", self.said, re.MULTILINE)

    def frames(self):
        return [json.loads(line) for line in Path("results.jsonl").read_text().split("\n")[:-1]]

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert self.process.poll() is None, self.said
            assert time.monotonic() < deadline, self.said
            time.sleep(0.01)

    def wait_for_frames(self, count):
        wanted = lines_in("results.jsonl") + count
        self.wait_until(lambda: lines_in("results.jsonl") >= wanted)

    def wait_for_status(self, status):
        self.wait_until(lambda: self.frames()[-1]["status"] == status)

    def feed(self):
        """Gives the frame's status, and checks its values if it has any."""
        before = lines_in("results.jsonl")
        self.process.stdin.write(PICTURE.tobytes())
        self.wait_until(lambda: lines_in("results.jsonl") > before)
        frame = self.frames()[-1]
        assert ("tensors" in frame) == (frame["status"] == "inferred")
        for tensor in frame.get("tensors", []):
            values = np.reshape(tensor["values"], tensor["shape"])
            np.testing.assert_allclose(np.moveaxis(values, 1, -1), EXPECTED, atol=1e-4)
        return frame["status"]

    def feed_until_inferred(self):
        self.wait_until(lambda: self.feed() == "inferred")

    def feed_until_error(self):
        deadline = time.monotonic() + PATIENCE
        while self.process.poll() is None and not self.messages("ERROR"):
            assert time.monotonic() < deadline, self.said
            with contextlib.suppress(BrokenPipeError):
                self.process.stdin.write(PICTURE.tobytes())
            time.sleep(0.02)
        assert self.process.wait(PATIENCE) == 1, self.said
        (error,) = self.messages("ERROR")
        return error

    def stop(self):
        """Gives the warnings."""
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(PATIENCE) == 0, self.said
        assert not self.messages("ERROR")
        return self.messages("WARNING")


def check_restart(server, url, infer=""):
    with Stream(url, f"max-restarts=0 {infer}") as stream:
        for _ in range(2):
            assert stream.feed() == "inferred"
            server.kill()
            assert [stream.feed() for _ in range(8)] == ["failed"] * 8
            server.start()
            stream.feed_until_inferred()
        warnings = stream.stop()
    assert len(warnings) == 2
    for warning in warnings:
        assert_mentions(warning, url, "no result until", "Check")


def check_timeout(server, url, infer=""):
    with Stream(url, f"max-restarts=0 run-timeout=1.5 {infer}") as stream:
        assert stream.feed() == "inferred"
        server.silence()
        assert [stream.feed() for _ in range(2)] == ["failed"] * 2
        server.wake()
        stream.feed_until_inferred()
        (warning,) = stream.stop()
    assert_mentions(warning, url, "did not answer within 1.5 s", "run-timeout")


def check_live(server, url, infer=""):
    """The timeout is beyond the test's patience, so frames and the stop cannot wait for it."""
    with Stream(url, f"run-timeout=3600 {infer}", LIVE) as stream:
        stream.wait_for_frames(1)
        stream.wait_for_status("inferred")
        server.kill()
        stream.wait_for_status("failed")
        server.start()
        stream.wait_for_status("inferred")
        server.silence()
        stream.wait_for_frames(25)
        assert stream.frames()[-1]["status"] != "inferred"
        assert len(stream.stop()) == 1
        assert set(np.diff([frame["pts_ns"] for frame in stream.frames()])) == {20_000_000}

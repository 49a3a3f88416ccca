"""The README's two commands on a fresh Debian with no display, with the hub and without it."""

import contextlib
import http.server
import re
import shutil
import threading
from pathlib import Path

import pytest

from support.app import frames_of
from support.chroot import RELEASES, copy_checkout, in_checkout, make_debian
from support.pipeline import read_results

pytestmark = pytest.mark.slow

OUTPUT = Path("debian/checkout/build-demo")


@contextlib.contextmanager
def hub_that_gives(file):
    """It answers every request with that file, or refuses if there is none."""

    class Hub(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if file else 403)
            self.end_headers()
            self.wfile.write(file.read_bytes() if file else b"")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"HF_ENDPOINT=http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def labels_tracked_by_the_demo(model):
    with hub_that_gives(model) as hub:
        assert "build-demo/demo.mp4" in in_checkout("scripts/demo", hub)
    video, results = frames_of(OUTPUT / "demo.mp4"), read_results(OUTPUT / "results.jsonl")
    assert len(video) == len(results) >= 100
    found = [one for frame in results for one in frame["detections"] if "track_id" in one]
    assert len({tuple(one["box"]) for one in found}) > len(results) / 2
    return {one["label"] for one in found}


def files_compiled():
    return int(re.search(r"^cache_miss\t(\d+)", in_checkout("ccache --print-stats"), re.M)[1])


@pytest.mark.parametrize("release", RELEASES)
def test_the_demo_a_prediction_and_the_tests(release, data):
    make_debian(release)
    copy_checkout()
    assert labels_tracked_by_the_demo(None) == {"face"}
    # A smaller YOLOX stands in for the hub's.
    model = data / "models/yolox_nano/yolox_nano.onnx"
    assert "person" in labels_tracked_by_the_demo(model)

    shutil.copy(model, "debian/checkout")
    predict = "scripts/env nnpipe predict yolox_nano.onnx build-demo/demo.mp4 -o /again.mp4"
    assert "class 0" in in_checkout(predict)

    for_the_demo = files_compiled()
    said = in_checkout("scripts/test", "PYTEST_ADDOPTS=-rfE")
    assert re.search(r"^[1-9]\d+ passed, 0 failed", said.splitlines()[-1]), said[-3000:]
    hits = re.findall(r"^\w+_cache_hit\t(\d+)", in_checkout("ccache --print-stats"), re.M)
    assert sum(map(int, hits)) > for_the_demo / 2
    assert not Path("debian/usr/bin/npm").exists()
    shutil.rmtree("debian")

"""The clock that all pipelines share, and the bounds on what waits."""

import contextlib
import http.server
import socket
import threading
import time
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
import pytest

from support.app import (
    H264,
    PATIENCE,
    SLOW_BACKEND,
    Running,
    coloured,
    finder,
    frames_of,
    free_port,
    last_result,
    play,
    rtsp_server,
    slow,
)
from support.pipeline import read_results, succeed
from support.web import ANY_PORT, Site


def time_of(result):
    return datetime.fromisoformat(result["time"]).timestamp()


def test_a_synchronised_output_that_a_reload_adds_loses_no_frame():
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(PATIENCE)
        sink = f"jpegenc ! udpsink host=127.0.0.1 port={receiver.getsockname()[1]}"
        site = {"inputs": {"cam": coloured("red", framerate=10)}, "models": {"m": finder()}}
        site |= {"outputs": {"out": {"gstreamer": sink}}, "results": "results.jsonl"}
        with Running(**site, flows={"old": ["cam", "m"]}) as app:
            app.wait_for_lines("results.jsonl", 25)
            app.reload(**site, flows={"old": ["cam", "m"], "new": ["cam", "m", "out"]})
            for _ in range(15):
                receiver.recv(65536)
            assert app.stop()["new"]["dropped"] < 5


def test_a_synchronised_output_whose_camera_comes_late_loses_no_frame():
    port = free_port()
    site = {"inputs": {"cam": f"rtsp://127.0.0.1:{port}/live"}, "models": {"m": finder()}}
    sink = "fakesink sync=true max-lateness=20000000 qos=true"
    with Running(**site, outputs={"out": {"gstreamer": sink}}, results="results.jsonl") as app:
        app.wait_until(lambda: "gives no video" in app.said)
        with rtsp_server(port):
            app.wait_for_lines("results.jsonl", 60)
            summary = app.stop()["flow0"]
    assert summary["dropped"] < summary["frames"] / 5


def test_a_slow_model_that_takes_every_frame_stays_close_behind_its_camera():
    port = free_port()
    site = {"inputs": {"cam": {"source": f"rtsp://127.0.0.1:{port}/live", "drop": False}}}
    site |= {"models": {"m": slow(400)}, "results": "results.jsonl"}
    with rtsp_server(port), Running(env=SLOW_BACKEND, **site) as app:
        ages = []
        for _ in range(16):
            app.wait_for_lines("results.jsonl", 1)
            ages.append(time.time() - time_of(last_result()))
        summary = app.stop()["flow0"]

    results = read_results()
    assert {result["status"] for result in results} == {"inferred"}
    assert 1 < np.median(ages[-6:]) < 5
    # Each has its frame's time, and by now the frames between them are being left out.
    offsets = [time_of(result) - result["pts_ns"] / 1e9 for result in results]
    assert np.ptp(offsets) < 0.5
    span = (results[-1]["pts_ns"] - results[0]["pts_ns"]) / 1e9
    assert span > 3
    assert summary["frames"] + summary["dropped"] >= 0.8 * 30 * span


@pytest.mark.parametrize("is_camera", [True, False])
def test_a_script_that_becomes_slow_stays_close_behind_an_endless_input(is_camera):
    pause = "time.sleep(1 if os.path.exists('slow') else 0)"
    Path("slow.py").write_text(f"import os, time\ndef process(frame):\n    {pause}\n")
    port = free_port()
    source = f"rtsp://127.0.0.1:{port}/live" if is_camera else coloured("white")
    site = {"inputs": {"cam": source}, "models": {"m": slow(100)}}
    site |= {"script": "slow.py", "blur": "all", "results": "results.jsonl"}
    with rtsp_server(port), Running(env=SLOW_BACKEND, **site) as app:
        app.wait_for_lines("results.jsonl", 30)
        Path("slow").touch()
        app.wait_for_lines("results.jsonl", 9)
        app.stop()
    # A queue that is worked through would give frames that are 1/30 s apart.
    times = [result["pts_ns"] / 1e9 for result in read_results()]
    assert times[-1] - times[-10] > 3


class PatientCamera(http.server.BaseHTTPRequestHandler):
    """Gives three pictures, and then no more. It does not hang up."""

    release = threading.Event()

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=next")
        self.end_headers()
        noise = np.random.default_rng(0).integers(0, 255, (120, 160, 3), np.uint8)
        picture = cv2.imencode(".jpg", noise)[1].tobytes()
        heading = f"--next\r\nContent-Type: image/jpeg\r\nContent-Length: {len(picture)}\r\n\r\n"
        with contextlib.suppress(OSError):
            self.wfile.write((heading.encode() + picture + b"\r\n") * 3)
        self.release.wait(PATIENCE)


def test_a_web_camera_s_first_pictures_are_not_held_back(soup_leaks):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), PatientCamera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        inputs = {"cam": f"http://127.0.0.1:{server.server_port}/video"}
        try:
            with Running(inputs=inputs, models={"m": finder()}, results="results.jsonl") as app:
                app.wait_until(lambda: last_result() or "gives no video" in app.said)
                assert last_result()
        finally:
            PatientCamera.release.set()
            server.shutdown()


def test_a_mosaic_takes_the_rate_of_a_faster_camera_that_is_added():
    inputs = {"slow": coloured("red", framerate=2), "fast": coloured("blue", framerate=20)}
    wall = {"sink": "wall.mkv", "layout": "grid", "width": 160, "height": 120}
    site = {"inputs": inputs, "outputs": {"wall": wall}}
    flows = {name: [name, None, "wall"] for name in inputs}
    with Running(*ANY_PORT, **site, flows={"slow": flows["slow"]}) as app:
        page = Site(app)
        page.wait_for_frames(1)
        app.reload(**site, flows=flows)
        page.wait_for_frames(30, "fast")
        summary = app.stop()["fast"]
    assert summary["dropped"] < summary["frames"]
    assert len(frames_of("wall.mkv")) >= summary["frames"]


@pytest.mark.parametrize("container", ["matroskamux", "mp4mux"])
def test_a_gap_in_a_file_does_not_fill_a_mosaic(container):
    half = (
        "videotestsrc num-buffers=10 timestamp-offset={} ! video/x-raw,width=64,height=48 ! both."
    )
    halves = f"{half.format(0)} {half.format(3000 * 10**9)}"
    joined = f"concat name=both adjust-base=false ! {H264} ! {container}"
    succeed(f"{joined} ! filesink location=gap {halves}")
    wall = {"sink": "%06d.jpg", "layout": "grid", "width": 160, "height": 120}
    flows = {"a": ["gap", None, "wall"], "b": ["short", None, "wall"]}
    inputs = {"gap": {"source": "gap"}, "short": coloured("red", 15)}
    finished = play(inputs=inputs, outputs={"wall": wall}, flows=flows)
    assert [flow["frames"] for flow in finished.flows.values()] == [20, 15]
    assert len(list(Path().glob("*.jpg"))) == pytest.approx(25, abs=1)

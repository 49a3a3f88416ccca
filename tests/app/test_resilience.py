"""Lost inputs, signals and full disks. How long each takes is left to the benchmark."""

import contextlib
import http.server
import resource
import signal
import threading
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from support.app import (
    PATIENCE,
    Running,
    colour_at,
    coloured,
    finder,
    frames_of,
    free_port,
    lines_in,
    picture_in,
    play,
    rtsp_server,
    write_config,
)
from support.pipeline import assert_mentions, nnpipe, read_results

LOST = "The input 'cam' gives no video"
PASSWORD = "s3cr/et@w0rd"


def tile_now():
    """The last picture may still be half written."""
    return picture_in(sorted(Path().glob("*.jpg"))[-2])[60:180, :160]


def shows_notice(tile):
    """Bright words on a dim ground."""
    return np.median(tile) < 160 and tile.max() > 200


def test_a_camera_that_is_absent_goes_away_and_stalls_comes_back_each_time():
    port = free_port()
    steady = coloured("ball", framerate=10)
    with Running(
        inputs={"cam": f"rtsp://127.0.0.1:{port}/live", "steady": steady},
        models={"a": finder(results="cam.jsonl"), "b": finder(results="steady.jsonl")},
        outputs={"wall": {"sink": "%06d.jpg", "width": 320, "height": 180}},
        flows={
            "cam": ["cam", "a", "wall", [0, 60, 160, 120]],
            "steady": ["steady", "b", "wall", [160, 60, 160, 120]],
        },
    ) as app:

        def assert_lost():
            app.wait_until(lambda: Path("000002.jpg").exists() and shows_notice(tile_now()))
            app.wait_for_lines("steady.jsonl", 3)

        def assert_back():
            app.wait_for_lines("cam.jsonl", 10)
            app.wait_until(lambda: np.median(tile_now()) > 240)

        app.wait_until(lambda: LOST in app.said)
        assert_lost()
        with rtsp_server(port):
            assert_back()
        assert_lost()
        with rtsp_server(port) as server:
            assert_back()
            server.send_signal(signal.SIGSTOP)
            assert_lost()
            server.send_signal(signal.SIGCONT)
            assert_back()
            flows = app.stop()

    assert (flows["cam"]["reconnections"], flows["steady"]["reconnections"]) == (3, 0)
    assert flows["steady"]["dropped"] == 0
    times = [frame["pts_ns"] for frame in read_results("steady.jsonl")]
    assert set(np.diff(times)) == {100_000_000}
    assert (np.diff([frame["pts_ns"] for frame in read_results("cam.jsonl")]) > 0).all()


def test_a_camera_that_is_not_plugged_in_is_waited_for():
    output = {"sink": "%06d.jpg", "width": 160, "height": 180}
    with Running(inputs={"cam": "/dev/video987"}, outputs={"out": output}) as app:
        app.wait_until(Path("000003.jpg").exists)
        assert shows_notice(tile_now())
        assert app.stop()["flow0"]["frames"] == 0
    assert app.said.count(LOST) == 1
    assert "/dev/video987" in app.said


class MotionJpeg(http.server.BaseHTTPRequestHandler):
    """Gives ten pictures, and hangs up."""

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=next")
        self.end_headers()
        picture = cv2.imencode(".jpg", np.full((120, 160, 3), 255, np.uint8))[1].tobytes()
        heading = f"--next\r\nContent-Type: image/jpeg\r\nContent-Length: {len(picture)}\r\n\r\n"
        with contextlib.suppress(OSError):
            for _ in range(10):
                self.wfile.write(heading.encode() + picture + b"\r\n")
                time.sleep(0.05)


def test_a_web_camera_that_hangs_up_is_called_again(soup_leaks):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), MotionJpeg) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        inputs = {"cam": f"http://127.0.0.1:{server.server_port}/video"}
        with Running(inputs=inputs, models={"m": finder()}, results="results.jsonl") as app:
            app.wait_for_lines("results.jsonl", 25)
            assert app.stop()["flow0"]["reconnections"] >= 2
        server.shutdown()


@pytest.mark.parametrize("written", [PASSWORD, "s3cr%2Fet%40w0rd"])
def test_a_password_is_used_and_never_shown(written):
    port = free_port()
    sections = {"inputs": {"cam": f"rtsp://admin:{written}@127.0.0.1:{port}/live"}}
    sections |= {"models": {"m": finder()}, "results": "results.jsonl", "debug": {"end_frame": 1}}
    with Running("-l", "0", "-d", env={"GST_DEBUG": "3"}, **sections) as app:
        app.wait_until(lambda: LOST in app.said)
        with rtsp_server(port, "jpeg", "admin", PASSWORD):
            app.wait_for_lines("results.jsonl", 10)
            app.stop()

    printed = nnpipe("run", "--print-pipeline", "app.yaml")
    assert_mentions(printed.stdout, "user-id=admin", '"$PASSWORD1"')
    sections["inputs"]["cam"] = [sections["inputs"]["cam"]]
    refused = nnpipe("check", "--json", write_config(**sections), status=1)
    made = [file for file in Path().rglob("*.*") if file.suffix in (".txt", ".jsonl", ".dot")]
    assert Path("input-cam.dot") in made
    for text in (printed.stdout, printed.stderr, refused.stdout, *map(Path.read_text, made)):
        assert "s3cr" not in text
        assert "w0rd" not in text


FILES = ["out.mp4", "out.mkv", "out.mov"]


def recording(pattern="red", **more):
    return Running(
        inputs={"in": coloured(pattern)},
        models={"m": finder()},
        outputs={file: file for file in FILES},
        flows={file: ["in", "m", file] for file in FILES},
        results="results.jsonl",
        **more,
    )


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_finishes_the_files(how):
    with recording() as app:
        app.wait_for_lines("results.jsonl", 40)
        flows = app.stop(how)
    for file in FILES:
        assert len(frames_of(file)) == flows[file]["frames"] > 0
        stated = cv2.VideoCapture(file).get(cv2.CAP_PROP_FRAME_COUNT)
        assert stated == pytest.approx(lines_in("results.jsonl"), abs=2)


def test_a_recording_plays_after_a_kill():
    with recording() as app:
        app.wait_for_lines("results.jsonl", 120)
        app.stop(signal.SIGKILL, -signal.SIGKILL)
    for file in FILES:
        frames = frames_of(file)
        assert len(frames) >= lines_in("results.jsonl") - 60
        assert colour_at(frames[-1], 150, 110) == "red"


def test_a_recording_plays_if_the_disk_fills_within_a_fragments_header():
    sections = {"inputs": {"in": coloured("red", 100)}, "outputs": {"out": "out.mp4"}}
    play(**sections)
    limit = Path("out.mp4").read_bytes().split(b"mfra")[0].rindex(b"moof") + 40

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    with Running(prepare=limit_files, **sections) as app:
        assert app.process.wait(PATIENCE) == 1
    assert len(frames_of("out.mp4")) == 90


def test_a_recording_plays_after_the_disk_is_full_and_other_flows_go_on():
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, 1_500_000))

    with Running(
        inputs={"in": coloured("snow")},
        outputs={file: file for file in FILES} | {"other": "%04d.jpg"},
        flows={name: ["in", None, name] for name in (*FILES, "other")},
        prepare=limit_files,
    ) as app:
        app.wait_until(lambda: all(f"the output '{file}' failed" in app.said for file in FILES))
        given = len(list(Path().glob("*.jpg")))
        app.wait_until(Path(f"{given + 10:04}.jpg").exists)
    assert "Free some space" in app.said
    for file in FILES:
        assert len(frames_of(file)) >= 20

"""Which inputs end and which go on, and what a reload or a signal does to a job."""

import contextlib
import http.server
import io
import itertools
import re
import socket
import threading
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from support.app import (
    H264,
    PATIENCE,
    Running,
    coloured,
    finder,
    flows_in,
    frames_of,
    lines_in,
    play,
    write_clip,
)
from support.pipeline import nnpipe, read_results
from support.traffic import swinging

PICTURE = cv2.imencode(".jpg", np.full((120, 160, 3), 255, np.uint8))[1].tobytes()


def site_of(source):
    return {"inputs": {"in": source}, "models": {"m": finder()}, "results": "results.jsonl"}


@contextlib.contextmanager
def web_server(body, headers):
    """Answers with the pieces that `body()` gives. It yields its address and the requests."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            with contextlib.suppress(OSError):
                for piece in body():
                    self.wfile.write(piece)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def motion_jpeg(pictures, pause):
    def body():
        for picture in pictures:
            head = f"--next\r\nContent-Type: image/jpeg\r\nContent-Length: {len(picture)}\r\n\r\n"
            yield head.encode() + picture + b"\r\n"
            time.sleep(pause)

    return web_server(body, {"Content-Type": "multipart/x-mixed-replace; boundary=next"})


def test_predict_takes_a_stream_with_the_name_of_a_picture_for_a_camera(soup_leaks):
    Path("results.jsonl").write_text("earlier\n")
    with motion_jpeg(itertools.repeat(PICTURE), 0.02) as (address, _):
        arguments = ["predict", finder()["model_path"], f"{address}/video.jpg", "--set=std=1"]
        assert "frames: 1\n" not in nnpipe(*arguments, "--print-config").stdout
        nnpipe(*arguments, "--results", "results.jsonl", "--set", "frames=5", "-o", "none")
    assert Path("results.jsonl").read_text().startswith("earlier\n")
    assert lines_in("results.jsonl") > 2


def test_a_camera_in_a_fragment_is_no_job_though_it_has_frames(soup_leaks):
    Path("results.jsonl").write_text("earlier\n")
    with motion_jpeg(itertools.repeat(PICTURE), 0.02) as (address, _):
        fragment = f"souphttpsrc location={address}/cam ! multipartdemux"
        play(**site_of({"gstreamer": fragment, "frames": 5}))
    assert Path("results.jsonl").read_text().startswith("earlier\n")
    assert lines_in("results.jsonl") > 2


def test_a_fragment_is_a_job_only_if_it_evidently_ends():
    Path("results.jsonl").write_text("earlier\n")
    with Running(**site_of({"gstreamer": "videotestsrc"})) as app:
        app.wait_for_lines("results.jsonl", 5)
        app.stop()
    assert Path("results.jsonl").read_text().startswith("earlier")

    clip = write_clip("clip.mkv", f"{H264} ! matroskamux")
    for source in (
        {"gstreamer": "videotestsrc", "frames": 10},
        {"gstreamer": "videotestsrc num-buffers=10"},
        {"gstreamer": f"filesrc location={clip}"},
        {"gstreamer": f"uridecodebin uri={Path(clip).resolve().as_uri()}"},
    ):
        play(**site_of(source))
        assert lines_in("results.jsonl") == 10


def test_a_fragment_that_reads_from_the_network_is_reconnected():
    clip = Path(write_clip("clip.ts", f"{H264} ! mpegtsmux")).read_bytes()
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE)
        fragment = f"tcpclientsrc host=127.0.0.1 port={server.getsockname()[1]} ! tsdemux"
        with Running(**site_of({"gstreamer": fragment})) as app:
            for ended in (1, 2):
                with server.accept()[0] as connection:
                    connection.sendall(clip)
                app.wait_until(lambda ended=ended: app.said.count("stream ended") == ended)
            assert app.stop()["flow0"]["reconnections"] == 1


@pytest.mark.parametrize(("name", "muxer"), [("clip.ts", "mpegtsmux"), ("clip.flv", "flvmux")])
def test_a_whole_file_under_a_stream_s_name_is_played_once(name, muxer, soup_leaks):
    clip = Path(write_clip(name, f"{H264} ! {muxer}", 15)).read_bytes()
    with web_server(lambda: [clip], {"Content-Length": len(clip)}) as (address, _):
        play(**site_of(f"{address}/{name}"))
    assert lines_in("results.jsonl") == 15


def test_such_a_file_is_a_job_if_its_server_accepts_ranges(soup_leaks):
    clip = Path(write_clip("clip.flv", f"{H264} ! flvmux", 15)).read_bytes()
    Path("results.jsonl").write_text("{}\n")
    headers = {"Content-Length": len(clip), "Accept-Ranges": "bytes"}
    with web_server(lambda: [clip], headers) as (address, _):
        play(**site_of(f"{address}/clip.flv"))
    assert lines_in("results.jsonl") == 15


@pytest.mark.parametrize("name", ["live.ts", "cut.ts", "snapshot.jpg"])
def test_a_stream_a_cut_download_and_a_snapshot_are_fetched_again(name, soup_leaks):
    body, headers = PICTURE, {"Content-Length": len(PICTURE)}
    if name.endswith(".ts"):
        body = Path(write_clip(name, f"{H264} ! mpegtsmux")).read_bytes()
        headers = {"Content-Length": 2 * len(body)} if name == "cut.ts" else {}
    with (
        web_server(lambda: [body], headers) as (address, requests),
        Running(**site_of(f"{address}/{name}")) as app,
    ):
        app.wait_until(lambda: len(requests) > 2 and lines_in("results.jsonl") > 1)
        app.stop()


def test_a_truncated_picture_costs_a_camera_no_reconnection(soup_leaks):
    pictures = [PICTURE] * 3 + [PICTURE[:100]] + [PICTURE] * 2000
    with motion_jpeg(pictures, 0.05) as (address, requests), Running(**site_of(address)) as app:
        app.wait_for_lines("results.jsonl", 12)
        app.stop()
    assert len(requests) == 1


@pytest.mark.slow
def test_a_slow_camera_that_states_no_rate_is_reconnected_once_at_most(soup_leaks):
    with (
        motion_jpeg([PICTURE] * 100, 4.6) as (address, requests),
        Running(**site_of(address)) as app,
    ):
        app.wait_for_lines("results.jsonl", 2)
        app.stop()
    assert len(requests) <= 2


def slow_job(frames, name="a"):
    """Its output is the slowest part, so every queue is full."""
    sink = f"identity name={name} sleep-time=10000 ! jpegenc ! multifilesink location=%04d.jpg"
    return site_of(coloured("red", frames)) | {"outputs": {"out": {"gstreamer": sink}}}


@pytest.mark.parametrize("change", ["output", "model"])
def test_a_job_loses_no_frame_to_a_reload(change):
    with Running(**slow_job(250)) as app:
        app.wait_for_lines("results.jsonl", 20)
        site = slow_job(250, "b" if change == "output" else "a")
        if change == "model":
            site["models"]["m"]["blur"] = "all"
        assert "started: flow0" in app.reload(**site)
        assert app.process.wait(PATIENCE) == 0, app.said
    assert (lines_in("results.jsonl"), len(list(Path().glob("*.jpg")))) == (250, 250)
    assert flows_in(app.stdout.read_text())["flow0"]["frames"] == 250


def test_a_job_that_is_stopped_says_how_far_it_got():
    with Running(**site_of(coloured("red", 10**7)), outputs={"out": "out.mp4"}) as app:
        app.wait_for_lines("results.jsonl", 20)
        app.stop()
    frames = re.search(r"before the end of its input, after (\d+) frames, at about \d+%", app.said)
    assert int(frames[1]) == len(frames_of("out.mp4"))


def test_a_job_that_is_stopped_after_a_reload_counts_from_its_start():
    site = site_of(coloured("red", 10**7))
    with Running(**site) as app:
        app.wait_for_lines("results.jsonl", 20)
        app.reload(**site, blur="all")
        app.wait_for_lines("results.jsonl", 20)
        summary = app.stop()["flow0"]
    assert f"after {lines_in('results.jsonl')} frames" in app.said
    assert summary["frames"] == lines_in("results.jsonl")


def test_a_failed_job_runs_again_only_if_its_config_has_changed():
    job = swinging(loop=False, results="job.jsonl")
    Path("swing/3.jpg").write_text("no picture")
    site = site_of(coloured("red")) | {"flows": {name: [name, "m"] for name in ("in", "job")}}
    site["inputs"]["job"] = job
    with Running(**site) as app:
        app.wait_until(lambda: "error:" in app.said and lines_in("job.jsonl") == 3)
        assert "started: none" in app.reload()
        job["width"] = 80
        assert "started: job" in app.reload(**site)
        app.wait_until(lambda: lines_in("job.jsonl") == 6)
        app.stop(status=1)


def photo(orientation, kind="JPEG"):
    """It is far longer than one read from the network, and is white only at the bottom right."""
    pixels = np.random.default_rng(0).integers(0, 100, (120, 160, 3), np.uint8)
    pixels[80:, 120:] = 255
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x112] = orientation
    Image.fromarray(pixels).save(file, kind, exif=exif, quality=95)
    return file.getvalue()


def assert_finds_the_corner(source, box):
    play(**site_of({"source": source, "frames": 2}))
    assert read_results()[0]["detections"][0]["box"] == pytest.approx(box, abs=3)


def test_a_snapshot_is_decoded_whole(soup_leaks):
    headers = {"Content-Type": "image/jpeg", "Content-Length": str(len(photo(1)))}
    with web_server(lambda: [photo(1)], headers) as (address, _):
        assert_finds_the_corner(f"{address}/snapshot.jpg", [120, 80, 160, 120])


def test_a_camera_s_pictures_and_a_png_are_turned_by_their_exif_data(soup_leaks):
    with motion_jpeg([photo(6)] * 100, 0.05) as (address, _):
        assert_finds_the_corner(f"{address}/video", [0, 120, 40, 160])
    Path("photo.png").write_bytes(photo(6, "PNG"))
    assert_finds_the_corner("photo.png", [0, 120, 40, 160])

"""Finished videos under the addresses of streams: HLS, DASH and RTSP."""

import contextlib
import functools
import http.server
import os
import re
import threading
from pathlib import Path

import cv2
import numpy as np
import pytest

from support import models
from support.app import (
    H264,
    PATIENCE,
    SLOW_BACKEND,
    Running,
    finder,
    free_port,
    lines_in,
    play,
    rtsp_cameras,
    slow,
    write_clip,
    write_config,
)
from support.pipeline import model_stage, nnpipe, preloaded, run, succeed

pytestmark = pytest.mark.usefixtures("soup_leaks")

FRAMES = 20
CAPS = "video/x-raw,width=160,height=120,framerate=10/1"
END = "#EXT-X-ENDLIST"
MANIFEST = """<?xml version="1.0"?>
<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" type="static" mediaPresentationDuration="PT2S"
     profiles="urn:mpeg:dash:profile:isoff-on-demand:2011" minBufferTime="PT1S">
  <Period><AdaptationSet mimeType="video/mp4"><Representation id="v" bandwidth="100000">
    <SegmentList duration="2"><SegmentURL media="clip.mp4"/></SegmentList>
  </Representation></AdaptationSet></Period>
</MPD>
"""


@contextlib.contextmanager
def serving_this_folder():
    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    handler = functools.partial(Handler, directory=Path.cwd())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def write_playlist(name):
    if name.endswith(".mpd"):
        video = f"videotestsrc num-buffers={FRAMES} ! {CAPS}"
        succeed(f"{video} ! {H264} ! mp4mux fragment-duration=1000 ! filesink location=clip.mp4")
        # GStreamer takes a very short manifest for plain text.
        Path(name).write_text(MANIFEST + "\n" * 1000)
    else:
        lines = ["#EXTM3U", "#EXT-X-VERSION:3", "#EXT-X-TARGETDURATION:1"]
        for second in range(2):
            video = f"videotestsrc num-buffers=10 timestamp-offset={second * 10**9} ! {CAPS}"
            succeed(f"{video} ! {H264} ! mpegtsmux ! filesink location={second}.ts")
            lines += ["#EXTINF:1,", f"{second}.ts"]
        Path(name).write_text("\n".join([*lines, END, ""]))
    return name


def site_of(source, model=None):
    models = {"m": model or finder()}
    return {"inputs": {"in": source}, "models": models, "results": "results.jsonl"}


@pytest.mark.parametrize("name", ["video.m3u8", "video.mpd"])
def test_a_finished_playlist_is_a_job(name):
    Path("results.jsonl").write_text("{}\n")
    with serving_this_folder() as address:
        site = site_of(f"{address}/{write_playlist(name)}", slow(110))
        flow = play(**site, env=SLOW_BACKEND).flows["flow0"]
    assert (lines_in("results.jsonl"), flow["skipped"], flow["dropped"]) == (FRAMES, 0, 0)


def test_a_job_on_a_playlist_that_lacks_a_segment_fails():
    with serving_this_folder() as address:
        site = site_of(f"{address}/{write_playlist('video.m3u8')}")
        Path("1.ts").unlink()
        assert "about 10 of 20 frames are missing" in play(**site, status=1).stderr


def write_segments(name):
    """Six of one second, with sound that is a little longer."""
    Path("v").mkdir()
    inputs = "-f lavfi -i testsrc=160x120:10:d=6 -f lavfi -i sine=d=6.2"
    coding = "-pix_fmt yuv420p -c:v libx264 -g 10 -sc_threshold 0"
    cuts = "-seg_duration 1" if name.endswith(".mpd") else "-hls_time 1 -hls_playlist_type vod"
    finished = run(f"ffmpeg -v error {inputs} {coding} {cuts} v/{name}".split())
    assert finished.returncode == 0, finished.stderr
    return sorted([*Path("v").glob("*.ts"), *Path("v").glob("chunk-stream0-*")])


@pytest.mark.parametrize(
    ("name", "empty", "missing"),
    [
        ("i.m3u8", [], 0),
        ("i.mpd", [], 0),
        ("i.m3u8", [2], 10),
        ("i.m3u8", [1, 2, 4], 30),
        ("i.m3u8", [5], 10),
        ("i.mpd", [2], 10),
    ],
)
def test_a_job_says_how_many_frames_the_empty_segments_of_a_playlist_had(name, empty, missing):
    segments = write_segments(name)
    for number in empty:
        segments[number].write_bytes(b"")
    with serving_this_folder() as address:
        said = play(**site_of(f"{address}/v/{name}"), status=1 if missing else 0).stderr
    assert lines_in("results.jsonl") == 60 - missing
    if missing:
        assert missing_in(said) == pytest.approx(missing, abs=2)


def missing_in(said):
    return int(re.search(r"about (\d+) of \d+ frames are missing", said)[1])


def test_a_job_that_stops_at_a_missing_segment_counts_all_later_frames_as_missing():
    write_segments("i.m3u8")[2].unlink()
    with serving_this_folder() as address:
        said = play(**site_of(f"{address}/v/i.m3u8"), status=1).stderr
    assert missing_in(said) == pytest.approx(60 - lines_in("results.jsonl"), abs=2)


def test_a_picture_from_a_server_is_checked_as_one_from_a_file_is():
    noise = np.random.default_rng(1).integers(255, size=(480, 640), dtype="u1")
    whole = cv2.imencode(".jpg", noise)[1]
    for share, status in ((1, 0), (0.5, 1)):
        Path("a.jpg").write_bytes(whole[: int(share * len(whole))])
        with serving_this_folder() as address:
            model = models.finder(80, 60)
            arguments = ["predict", model, f"{address}/a.jpg", "--set", "std=1", "-o", "none"]
            said = nnpipe(*arguments, status=status).stderr
        # From GStreamer 1.26 on, the decoder itself refuses it.
        assert bool(re.search("a.jpg (is damaged|cannot be played)", said)) == bool(status)


def test_a_finished_playlist_that_appears_late_is_played_once():
    with serving_this_folder() as address, Running(**site_of(f"{address}/video.m3u8")) as app:
        app.wait_until(lambda: "is retried" in app.said)
        Path(write_playlist("made.m3u8")).rename("video.m3u8")
        assert app.process.wait(PATIENCE) == 0, app.said
    assert lines_in("results.jsonl") == FRAMES


def test_the_playlist_that_a_camera_leaves_is_not_counted_again_nor_run_as_a_job():
    playlist = Path(write_playlist("live.m3u8"))
    finished = playlist.read_text()
    playlist.write_text(finished.replace(END, ""))
    with serving_this_folder() as address:
        with Running(**site_of(f"{address}/live.m3u8")) as app:
            app.wait_for_lines("results.jsonl", 1)
            playlist.write_text(finished)
            app.wait_until(lambda: "was live, and has ended" in app.said)
            app.stop()
        kept = Path("results.jsonl").read_text()
        with Running() as app:
            app.wait_until(lambda: "was live, and has ended" in app.said)
            app.stop()
    assert Path("results.jsonl").read_text() == kept


def test_a_video_from_an_rtsp_server_is_played_once():
    port = free_port()
    with (
        rtsp_cameras(port, write_clip("clip.mp4", f"{H264} ! mp4mux"), ["clip"]) as plays,
        Running(**site_of(f"rtsp://127.0.0.1:{port}/clip")) as app,
    ):
        assert app.process.wait(PATIENCE) == 0, app.said
        assert plays() == ["clip"]
    assert 0 < lines_in("results.jsonl") <= 10


def test_a_stream_with_the_name_of_a_file_and_no_length_is_live_even_while_it_is_away():
    stream = Path(write_clip("clip.mkv", f"{H264} ! matroskamux streamable=true")).read_bytes()

    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(stream)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        site = site_of(f"http://127.0.0.1:{server.server_port}/stream.mkv")
        Path("results.jsonl").write_text('{"earlier": true}\n')
        with Running(**site) as app:
            app.wait_until(lambda: lines_in("results.jsonl") > 12)
            app.stop()
        server.shutdown()
    with Running(**site) as app:
        app.wait_until(lambda: "is retried" in app.said)
        app.stop()
    assert Path("results.jsonl").read_text().startswith('{"earlier": true}')


def test_results_from_a_named_pipe_are_added_to():
    stream = Path(write_clip("clip.ts", f"{H264} ! mpegtsmux", 20)).read_bytes()
    os.mkfifo("camera.ts")
    site = site_of({"gstreamer": "filesrc location=camera.ts ! tsdemux", "drop": False})
    for start in (1, 2):
        with Running(**site) as app:
            # filesrc opens it more than once, so it is held open for reading too.
            with open("camera.ts", "r+b", buffering=0) as pipe:
                pipe.write(stream)
                app.wait_until(lambda before=20 * (start - 1): lines_in("results.jsonl") > before)
            assert app.process.wait(PATIENCE) == 0
        assert lines_in("results.jsonl") == 20 * start


@pytest.mark.parametrize("source", ["fdsrc", "filesrc location=/dev/stdin"])
def test_results_from_a_pipe_on_standard_input_are_added_to(source):
    write_clip("clip.ts", f"{H264} ! mpegtsmux", 20)
    config = write_config(**site_of({"gstreamer": f"{source} ! tsdemux", "drop": False}))
    elements = model_stage(models.finder(80, 60), "std=1")
    commands = [
        f"nnpipe run {config}",
        f"gst-launch-1.0 {source} ! decodebin ! {elements} ! fakesink",
    ]
    for number, command in enumerate(commands * 2, 1):
        finished = run(["sh", "-c", f"cat clip.ts | {command}"], preloaded())
        assert finished.returncode == 0, finished.stderr
        assert lines_in("results.jsonl") == 20 * number
    run(["sh", "-c", f"{commands[1]} < clip.ts"], preloaded())
    assert lines_in("results.jsonl") == 20

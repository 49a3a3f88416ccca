"""A camera whose frames nothing needs is decoded only as far as max-rate takes them."""

import re
import socket
import time

import pytest

from support.app import Running, finder, lines_in
from support.pipeline import read_results
from support.web import ANY_PORT, Site

DECODER_LOG = {"GST_DEBUG": "videodecoder:6", "GST_DEBUG_NO_COLOR": "1"}


def site_with(keyframes, rate, b_frames=0, **more):
    source = "videotestsrc is-live=true pattern=ball ! video/x-raw,format=I420,framerate=30/1"
    encoder = f"x264enc key-int-max={keyframes} bframes={b_frames} rc-lookahead=0 sync-lookahead=0"
    camera = {"gstreamer": f"{source} ! {encoder} threads=1 option-string=scenecut=0"}
    site = {"inputs": {"cam": camera}, "models": {"m": finder(max_rate=rate)}}
    return site | {"results": "results.jsonl", "publish": "changes"} | more


def decoded(app):
    return len(re.findall(r"gst_video_decoder_finish_frame:.* finish frame", app.said))


@pytest.mark.parametrize(
    ("keyframes", "b_frames", "most"), [(15, 0, 0.3), (15, 2, 0.5), (90, 0, 1.1)]
)
def test_only_the_frames_for_the_model_are_passed_on(keyframes, b_frames, most):
    site = site_with(keyframes, 2, b_frames)
    with Running(*ANY_PORT, env=DECODER_LOG, **site) as app:
        page = Site(app)
        page.wait_for_frames(3)
        before, frames, began = decoded(app), page.metric("frames_total"), time.monotonic()
        page.wait_for_frames(8)
        seconds, given = time.monotonic() - began, page.metric("frames_total") - frames
        assert decoded(app) - before < most * 30 * (seconds + 1)
        assert given <= 2 * (seconds + 2)
        assert page.metric("frames_skipped_total") <= 1
        app.stop()


def test_a_viewer_gets_every_frame():
    site = site_with(15, 1)
    with Running(*ANY_PORT, **site) as app:
        page = Site(app)
        page.wait_for_frames(2)
        with socket.create_connection(("127.0.0.1", page.port)) as viewer:
            viewer.sendall(b"GET /video.mjpg?flow=flow0 HTTP/1.1\r\nHost: localhost\r\n\r\n")
            app.wait_until(
                lambda: viewer.recv(1 << 20) and page.metric("frames_skipped_total") > 30
            )
        app.stop()


def test_results_for_each_frame_keep_every_frame():
    site = site_with(15, 1, publish="frames")
    with Running(**site) as app:
        app.wait_until(lambda: lines_in("results.jsonl") >= 70)
        app.stop()
    assert [frame["status"] for frame in read_results()].count("predicted") > 55

"""The annotated video that the app serves over RTSP, with ffmpeg as the client."""

import contextlib
import re
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from support.app import HEADLESS, PATIENCE, Running, coloured, finder, free_port, write_config
from support.pipeline import assert_mentions, nnpipe
from support.traffic import swinging
from support.web import ANY_PORT, Site

FFMPEG = ["ffmpeg", "-nostdin", "-v", "error", "-probesize", "32", "-analyzeduration", "0"]


def watch(url, frames=10, transport="tcp"):
    raw = [
        "-xerror",
        "-frames:v",
        str(frames),
        "-s",
        "160x120",
        "-pix_fmt",
        "rgb24",
        "-f",
        "rawvideo",
        "-",
    ]
    finished = subprocess.run(
        [*FFMPEG, "-rtsp_transport", transport, "-i", url, *raw],
        capture_output=True,
        timeout=PATIENCE,
    )
    return np.frombuffer(finished.stdout, np.uint8).reshape(-1, 120, 160, 3), finished.stderr


@contextlib.contextmanager
def client(app, url, name):
    """It gives the process once a frame has come."""
    log = Path(f"{name}.txt")
    command = [*FFMPEG, "-rtsp_transport", "tcp", "-i", url]
    command += ["-c", "copy", "-flush_packets", "1", "-f", "framecrc", log]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            app.wait_until(lambda: log.exists() and "\n0," in log.read_text())
            yield process
        finally:
            process.kill()


def encoders_in(app):
    """By GStreamer's log."""
    made = set(re.findall(r"(x264enc\d+)> completed state change to PAUSED", app.said))
    return len(made - set(re.findall(r"(x264enc\d+)> completed state change to NULL", app.said)))


def test_clients_see_the_annotated_video_on_each_path_of_a_port():
    server = f"rtsp://127.0.0.1:{free_port()}"
    sections = {
        "inputs": {"cam": swinging(20), "red": coloured("red")},
        "models": {"m": finder(**{"line-width": 4})},
        "outputs": {"a": {"sink": f"{server}/cam"}, "b": f"{server}/plain/red"},
        "flows": {"a": ["cam", "m", "a"], "b": ["red", None, "b"]},
    }
    with Running(*ANY_PORT, **sections) as app:
        Site(app).wait_for_frames(5)
        frames, errors = watch(f"{server}/cam", 40)
        assert (len(frames), errors) == (40, b"")
        assert all(np.ptp(frame, axis=2).max() > 80 for frame in frames), "no box is drawn"
        assert watch(f"{server}/plain/red", transport="udp")[0][-1, 60, 80] == pytest.approx(
            [255, 0, 0], abs=25
        )
        assert b"404" in watch(f"{server}/other")[1]
        with client(app, f"{server}/cam", "last"):
            app.stop()


def test_one_encoder_runs_only_while_someone_watches_and_a_stalled_client_holds_nobody_up():
    url = f"rtsp://127.0.0.1:{free_port()}/cam"
    inputs = {"cam": coloured("snow", width=320, height=240, framerate=15)}
    outputs = {"out": {"sink": url, "bitrate": 20_000_000}}
    env = {"GST_DEBUG": "GST_STATES:4", "GST_DEBUG_NO_COLOR": "1"}
    with Running(*ANY_PORT, env=env, inputs=inputs, outputs=outputs) as app:
        site = Site(app)
        site.wait_for_frames(5)
        assert encoders_in(app) == 0
        with client(app, url, "stalled") as stalled, client(app, f"{url}?b", "second"):
            assert encoders_in(app) == 1
            stalled.send_signal(signal.SIGSTOP)
            app.wait_for_lines("second.txt", 150)
            assert len(watch(url)[0]) == 10
        app.wait_until(lambda: encoders_in(app) == 0)
        assert len(watch(url)[0]) == 10
        assert app.stop()["flow0"]["dropped"] == 0


def test_clients_that_come_as_others_leave_all_get_video():
    url = f"rtsp://127.0.0.1:{free_port()}/cam"
    with Running(*ANY_PORT, inputs={"cam": coloured("red")}, outputs={"out": url}) as app:
        Site(app).wait_for_frames(5)
        with ThreadPoolExecutor(2) as pool:
            seen = pool.map(lambda way: watch(url, 1, way), ["udp", "tcp"] * 15)
        assert [errors for frames, errors in seen if len(frames) != 1] == []
        app.stop()


def test_a_password_from_the_environment_guards_it_and_a_reload_changes_it():
    place = f"127.0.0.1:{free_port()}/cam"
    inputs = {"cam": coloured("red")}
    outputs = {"out": f"rtsp://viewer:${{RTSP_PASSWORD}}@{place}"}
    with Running(*ANY_PORT, env={"RTSP_PASSWORD": "s3cret"}, inputs=inputs, outputs=outputs) as app:
        Site(app).wait_for_frames(5)
        for login in ("", "viewer:wrong@", "other:s3cret@"):
            assert b"401" in watch(f"rtsp://{login}{place}")[1]
        with client(app, f"rtsp://viewer:s3cret@{place}", "old") as old:
            app.reload(inputs=inputs, outputs={"out": f"rtsp://viewer:another@{place}"})
            old.wait(PATIENCE)
        assert b"401" in watch(f"rtsp://viewer:s3cret@{place}")[1]
        assert len(watch(f"rtsp://viewer:another@{place}")[0]) == 10
        app.stop()
    assert "s3cret" not in app.said


@pytest.mark.parametrize(
    ("sink", "words"),
    [
        ("rtsp://0.0.0.0:8554/cam", "needs a user and a password"),
        ("rtsp://viewer@[::]:8554/cam", "needs a user and a password"),
        ("rtsp://board.example/cam", "an IP address of this machine"),
        ("rtsp://127.0.0.1:8554", "end the address in a name"),
        ("rtmp://127.0.0.1/cam", "rtsp://"),
    ],
)
def test_a_bad_address_is_refused(sink, words):
    write_config(inputs={"cam": coloured("red")}, outputs={"out": sink})
    checked = nnpipe("check", "app.yaml", status=1)
    assert_mentions(checked.stdout + checked.stderr, "app.yaml:", words)


def test_a_port_that_is_taken_is_an_error():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        write_config(
            inputs={"cam": coloured("red", 5)}, outputs={"out": f"rtsp://127.0.0.1:{port}/a"}
        )
        said = nnpipe("run", "app.yaml", status=1, env=HEADLESS).stderr
    assert_mentions(said, str(port), "in use", "another port")

"""The metrics, the probes and the video of nnpipe run --http."""

import base64
import contextlib
import io
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest
from PIL import Image

from support.app import HEADLESS, PATIENCE, Running, coloured, finder, free_port, write_config
from support.brokers import Mosquitto, program
from support.pipeline import assert_mentions, nnpipe
from support.web import ANY_PORT, TOKEN, Site, odd_site

NO_PROXY = urllib.request.ProxyHandler({})
RED = {"inputs": {"cam": coloured("red")}, "outputs": {"out": "fakesink"}}


def test_promtool_accepts_the_metrics_and_they_count():
    with Mosquitto(".") as broker, Running(*ANY_PORT, **odd_site(results=broker.uri("t"))) as app:
        site = Site(app)
        app.wait_until(lambda: site.metric("zone_exits_total") > 0)
        text = site.metrics()
        assert site.metric("line_crossings_total", 'direction="right"') > 0
        assert 0 < time.time() - site.metric("zone_counts_start_time_seconds") < 600
        assert site.metric("flow_playing") == 2
        assert site.metric("broker_connected") == 1
        assert 0 < site.metric("work_seconds_sum", "inference") < site.status()["seconds"]
    checked = subprocess.run(
        [program("promtool"), "check", "metrics"], input=text, text=True, capture_output=True
    )
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    assert r'zone="<img src=x onerror=\"window.ran=1\">&amp; \"a\\b\""' in text


def test_nothing_is_encoded_unless_someone_takes_it():
    with Running(
        *ANY_PORT, inputs={"cam": coloured("snow", width=640, height=480)}, outputs=RED["outputs"]
    ) as app:
        site = Site(app)
        site.wait_for_frames(30)
        assert site.metric("pictures_encoded_total") == 0
        picture = site.get("/frame.jpg?flow=flow0")
        assert Image.open(io.BytesIO(picture.body)).size == (640, 480)
        site.wait_for_frames(30)
        assert site.metric("pictures_encoded_total") == 1

        with socket.socket() as stalled:
            stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            stalled.connect(("127.0.0.1", site.port))
            stalled.sendall(b"GET /video.mjpg?flow=flow0 HTTP/1.1\r\nHost: localhost\r\n\r\n")
            site.wait_for_frames(60)
            assert 1 < site.metric("pictures_encoded_total") < 8
            assert site.get("/frame.jpg?flow=flow0").status == 200
            start = stalled.makefile("rb").read(1000)
            assert_mentions(start.decode("latin-1"), "multipart/x-mixed-replace", "--frame", "JFIF")
            assert app.stop()["flow0"]["dropped"] == 0


@pytest.mark.parametrize(
    ("count", "sent"),
    [
        (64, b"GET /video.mjpg?flow=flow0 HTTP/1.1\r\nHost: localhost\r\n\r\n"),
        (500, b""),
        (200, b"GET /met"),
    ],
    ids=["viewers", "idle", "half-sent"],
)
def test_the_probes_answer_however_many_connections_stall(count, sent):
    with Running(*ANY_PORT, **RED) as app, contextlib.ExitStack() as connections:
        site = Site(app)
        app.wait_until(lambda: site.get("/readyz").status == 200)
        url = f"{site.url}video.mjpg?flow=flow0"
        viewer = connections.enter_context(urllib.request.build_opener(NO_PROXY).open(url))
        for _ in range(count):
            address = ("127.0.0.1", site.port)
            connections.enter_context(socket.create_connection(address)).sendall(sent)
        assert [site.get(path).status for path in ("/healthz", "/readyz", "/metrics")] == [200] * 3
        assert len(viewer.read(50_000)) == 50_000
        app.stop()


def test_a_token_guards_all_but_the_probes():
    Path("token").write_text(TOKEN + "\r\n")
    with Running(*ANY_PORT, "--http-token-file", "token", **RED) as app:
        site = Site(app)
        app.wait_until(lambda: site.get("/readyz").status == 200)
        assert site.get("/healthz").status == 200
        basic = "Basic " + base64.b64encode(f":{TOKEN}".encode()).decode()
        for path in ("/", "/status.json", "/metrics", "/frame.jpg?flow=flow0"):
            for given in ("", "Bearer", f"Bearer {TOKEN[:-1]}", "Basic !", TOKEN):
                assert site.get(path, Authorization=given).status == 401
            for given in (f"Bearer {TOKEN}", basic):
                assert site.get(path, Authorization=given, Host="board.example").status == 200
        assert site.get("/video.mjpg?flow=flow0").status == 401
        app.stop()
    assert TOKEN not in app.said


def test_without_a_token_only_loopback_is_served():
    with Running(*ANY_PORT, **RED) as app:
        site = Site(app)
        assert "http://127.0.0.1:" in app.said
        assert f" 0100007F:{site.port:04X} " in Path("/proc/net/tcp").read_text()
        for host, status in (("localhost:1", 200), ("[::1]", 200), ("127.0.0.1.example", 403)):
            assert site.get("/status.json", Host=host).status == status
        assert site.get("/", "POST").status == 405
        assert site.get("/page.js/../../app.yaml").status == 404
        assert site.get("/frame.jpg?flow=other").status == 404
        taken = nnpipe("run", "--http", site.port, "app.yaml", status=1).stderr
        assert_mentions(taken, f"127.0.0.1:{site.port}", "in use", "another port")


@pytest.mark.parametrize(
    ("arguments", "env", "status", "words"),
    [
        (["--http=0.0.0.0:0", "app.yaml"], {}, 1, "needs a token"),
        (["app.yaml", "--http", "[::]:0"], {}, 1, "needs a token"),
        (["app.yaml", "--http", "0"], {"NNPIPE_HTTP_TOKEN": "short"}, 1, "at least 16"),
        (["app.yaml", "--http", "70000"], {}, 2, "write a port"),
        (["app.yaml", "--http", "127.0.0.1:"], {}, 2, "write a port"),
        (["app.yaml", "--http", "board.example@127.0.0.1:0"], {}, 2, "write a port"),
        (["app.yaml", "--http", ":0"], {"NNPIPE_HTTP_TOKEN": "short"}, 1, "at least 16"),
        (["--http"], {}, 2, "config is required"),
        # The token is read before the usual port is opened.
        (["--http", "app.yaml", "-n"], {"NNPIPE_HTTP_TOKEN": "short"}, 1, "at least 16"),
        (["app.yaml", "--http"], {"NNPIPE_HTTP_TOKEN": "short"}, 1, "at least 16"),
    ],
)
def test_a_bad_address_or_token_is_refused(arguments, env, status, words):
    write_config(**RED)
    assert words in nnpipe("run", *arguments, status=status, env=HEADLESS | env).stderr


def test_it_is_alive_but_not_ready_while_a_model_loads():
    port = free_port()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/v2/models/m"
        model = {"model_path": url, "load-timeout": 600}
        with Running("--http", str(port), inputs=RED["inputs"], models={"m": model}) as app:
            silent.settimeout(PATIENCE)
            with silent.accept()[0]:
                site = Site(app, port)
                assert (site.get("/healthz").status, site.get("/readyz").status) == (200, 503)
                assert site.metric("ready") == 0


def test_it_is_alive_but_not_ready_once_a_flow_has_failed():
    Path("bad.mp4").write_text("no video")
    inputs = {"cam": coloured("red"), "bad": "bad.mp4"}
    flows = {"good": ["cam", "m"], "bad": ["bad", "m"]}
    with Running(*ANY_PORT, inputs=inputs, models={"m": finder()}, flows=flows) as app:
        site = Site(app)
        app.wait_until(lambda: site.flow("bad").get("state") == "failed")
        assert (site.get("/healthz").status, site.get("/readyz").status) == (200, 503)
        assert site.metric("flow_failed") == 1


def test_a_lost_camera_leaves_it_ready():
    camera = f"rtsp://viewer:s3cret@127.0.0.1:{free_port()}/live"
    with Running(*ANY_PORT, inputs={"cam": camera}, models={"m": finder()}) as app:
        site = Site(app)
        app.wait_until(lambda: site.flow().get("state") == "no signal")
        assert site.get("/readyz").status == 200
        assert "s3cret" not in site.metrics() + str(site.status())

"""The tests of concurrent code again, under ThreadSanitizer and on a single core."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support.app import H264, PATIENCE, Running, free_port, rtsp_server, write_clip
from support.brokers import Mosquitto
from support.pipeline import run
from support.places import BUILD, ROOT
from support.traffic import GATE, swinging
from support.web import ANY_PORT, TOKEN, WITH_TOKEN, Site
from support.webhook import Webhook

pytestmark = pytest.mark.slow

THREADS = ROOT / "build-threads"
SANITIZED = {
    # By default each of thousands of workers would sleep as it exits.
    "TSAN_OPTIONS": f"suppressions={ROOT}/tests/races.supp halt_on_error=1 atexit_sleep_ms=0",
    "G_SLICE": "always-malloc",
    "GST_REGISTRY_UPDATE": "no",
}
# The sanitizer's fixed addresses do not suit the wider randomisation of recent kernels.
UNRANDOMISED = ["setarch", "-R"]


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("elements/elements_test", "Batch/SharingKind"),
        ("outbox_test", ""),
        ("publish_test", ""),
        ("line_writer_test", ""),
    ],
)
def test_under_thread_sanitizer(program, expected):
    finished = run([*UNRANDOMISED, THREADS / "tests" / program], SANITIZED, timeout=3600)
    assert finished.returncode == 0, finished.stdout[-3000:] + finished.stderr
    assert f"[       OK ] {expected}" in finished.stdout


def sanitized_app(*arguments, **site):
    tool = THREADS / "tools" / "nnpipe"
    runtime = re.search(r"=> (\S+/libtsan\S+)", subprocess.check_output(["ldd", tool], text=True))
    preload = f"LD_PRELOAD={runtime[1]}:{THREADS}/tests/elements/libglib-locks.so"
    env = SANITIZED | WITH_TOKEN | {"NNPIPE_BACKEND_PATH": str(THREADS / "tests" / "elements")}
    env["LD_LIBRARY_PATH"] = f"{THREADS}/gst/api:{os.environ['LD_LIBRARY_PATH']}"
    return Running(*arguments, program=[*UNRANDOMISED, "env", preload, tool], env=env, **site)


def test_the_app_and_its_publishers_under_thread_sanitizer():
    Path("model.bin").write_text("takes 5")
    model = {"model_path": "model.bin", "backend": "finder"}
    save = {"folder": "events", "clip": "all", "before": 0.2, "after": 0.2}
    live = (
        "videotestsrc is-live=true pattern=ball ! video/x-raw,width=160,height=120,framerate=10/1"
    )
    with Mosquitto(".") as broker:
        listener = broker.listen("t")
        inputs = {
            "loop": swinging(15, lines=GATE, save=save, results=broker.uri("t"), publish="events"),
            "live": {"gstreamer": live, "drop": False, "results": "results.jsonl"},
            "job": {"source": write_clip("clip.avi", "videoconvert ! jpegenc ! avimux")},
        }
        outputs = {"wall": {"sink": "wall.mkv", "layout": "grid", "width": 320, "height": 240}}
        flows = {name: [name, "m", "wall"] for name in inputs}
        flows["recorded"] = ["loop", "m", "video"]
        site = {"inputs": inputs, "outputs": outputs | {"video": "out.mp4"}, "flows": flows}
        with sanitized_app(*ANY_PORT, **site, models={"m": model}) as app:
            page = Site(app, token=TOKEN)

            def wait_for_events():
                wanted = len(listener.messages) + 2
                app.wait_until(
                    lambda: (
                        page.get("/frame.jpg?flow=loop").status == 200
                        and page.metrics()
                        and len(listener.messages) >= wanted
                    )
                )

            wait_for_events()
            app.process.send_signal(signal.SIGUSR1)
            assert "Changed while" in app.reload(**site, models={"m": model | {"opacity": 0.3}})
            Path("model.bin").write_text("takes 10")
            app.reload()
            broker.stop()
            broker.start()
            wait_for_events()
            app.kill_workers_until(lambda: "the flow 'loop' failed" in app.said)
            app.wait_until(lambda: "The flow 'loop' runs again" in app.said)
            app.reload(**site, models={"m": model}, blur="all")
            wait_for_events()
            app.stop()
    assert "ThreadSanitizer" not in app.said
    assert list(Path("events").rglob("*.mp4"))


def test_the_api_rtsp_recording_and_a_webhook_under_thread_sanitizer():
    Path("model.bin").write_text("takes 5")
    models = {"m": {"model_path": "model.bin", "backend": "finder"}}
    port, served = free_port(), f"rtsp://127.0.0.1:{free_port()}/loop"
    clip = write_clip("clip.mp4", f"{H264} ! mp4mux")
    camera = {"source": f"rtsp://127.0.0.1:{port}/live", "record": {"folder": "kept", "segment": 1}}
    viewer = ["ffmpeg", "-nostdin", "-rtsp_transport", "tcp", "-probesize", "32", "-i", served]
    with rtsp_server(port), Webhook() as hook, Mosquitto(".") as broker:
        results = [hook.url, {"to": broker.uri("t/{stream}"), "home-assistant": True}]
        site = {"inputs": {"loop": swinging(15, lines=GATE, save="events"), "camera": camera}}
        site |= {"models": models, "outputs": {"served": served}, "results": results}
        site["flows"] = {"loop": ["loop", "m", "served"], "camera": ["camera", "m"]}
        with sanitized_app(*ANY_PORT, **site, publish="events") as app:
            api = Site(app, token=TOKEN)
            app.wait_until(lambda: hook.taken())
            for turn in range(3):
                with subprocess.Popen([*viewer, "-frames:v", "20", "-f", "null", "-"]) as watching:
                    api.call("PUT", "/inputs/added", swinging(15, lines=GATE), 201)
                    api.call("PUT", f"/inputs/job{turn}", {"source": clip}, 201)
                    api.call("PATCH", "/inputs/loop", {"threshold": 0.3 + turn / 10})
                    api.call("DELETE", "/counts", status=204)
                    assert api.call("GET", "/events")["events"]
                    assert api.call("GET", "/inputs/loop/counts")
                    assert watching.wait(PATIENCE) == 0
                app.wait_until(lambda turn=turn: api.flow(f"job{turn}")["state"] == "ended")
                api.call("DELETE", "/inputs/added", status=204)
            app.stop()
    assert "ThreadSanitizer" not in app.said
    assert list(Path("kept").rglob("*.mkv"))


def test_a_slow_script_and_a_counts_file_under_thread_sanitizer():
    Path("model.bin").write_text("takes 5")
    Path("slow.py").write_text("import time\n\n\ndef process(frame):\n    time.sleep(0.8)\n")
    model = {"model_path": "model.bin", "backend": "finder", "script": "slow.py"}
    site = {"inputs": {"loop": swinging(15, lines=GATE)}, "models": {"m": model}}
    site |= {"outputs": {"pictures": "%04d.jpg"}, "results": "results.jsonl"}
    with sanitized_app(*ANY_PORT, **site) as app:
        page = Site(app, token=TOKEN)
        app.wait_until(lambda: page.metrics() and Path("0005.jpg").exists())
        app.reload(**site | {"models": {"m": model | {"resize": "stretch"}}}, blur="all")
        app.wait_until(lambda: page.metrics() and Path("0010.jpg").exists())
        assert page.status()["flows"][0]["dropped"] > 0
        app.stop()
    assert "ThreadSanitizer" not in app.said


@pytest.mark.parametrize("program", ["elements/elements_test", "isolation/host_test"])
def test_on_one_core(program):
    core = str(min(os.sched_getaffinity(0)))
    finished = run(["taskset", "-c", core, BUILD / "tests" / program], timeout=1200)
    assert finished.returncode == 0, finished.stdout[-3000:] + finished.stderr
    assert "[       OK ]" in finished.stdout

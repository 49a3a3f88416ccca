"""What one RTSP camera costs the app and its workers, by model and by feature."""

import contextlib
import os
import socket
import tempfile
import threading
import time

import numpy as np

from support.app import Running, free_port, rtsp_cameras
from support.brokers import Mosquitto
from support.pipeline import succeed
from support.places import DATA
from support.processes import cpu_seconds, family_of, megabytes
from support.samples import model_in
from support.web import ANY_PORT, Site

SECONDS = 20
NAMES = ["a", "b", "c", "d"]
PLACES = {
    "zones": {"middle": [[0.3, 0.3], [0.7, 0.3], [0.7, 0.7], [0.3, 0.7]]},
    "lines": {"across": [[0.5, 0], [0.5, 1]]},
}


def write_video():
    """A minute of people who walk, at 720p, 15 frames a second and 2 Mbit/s."""
    source = f"filesrc location={DATA}/media/video/pedestrians.mp4 ! decodebin"
    shape = "video/x-raw,format=I420,width=1280,height=720,pixel-aspect-ratio=1/1,framerate=15/1"
    encoder = "x264enc bitrate=2000 key-int-max=30 bframes=0 speed-preset=veryfast ! h264parse"
    parts = " ".join(f"{source} ! all." for _ in range(8))
    scale = "videoconvertscale add-borders=false ! videorate"
    succeed(
        f"concat name=all ! {scale} ! {shape} ! identity eos-after=900 ! {encoder} ! mp4mux "
        f"! filesink location=camera.mp4 {parts}"
    )
    return "camera.mp4"


@contextlib.contextmanager
def viewer(site, reads):
    def read_on():
        with contextlib.suppress(OSError):
            while reads and connection.recv(1 << 16):
                pass

    with socket.create_connection(("127.0.0.1", site.port)) as connection:
        connection.sendall(b"GET /video.mjpg?flow=a HTTP/1.1\r\nHost: localhost\r\n\r\n")
        threading.Thread(target=read_on, daemon=True).start()
        yield


def read(site):
    """The metrics change once a second, so it waits for that."""
    site.wait_for_frames(1)
    app, *workers = map(cpu_seconds, family_of(site.app.process.pid))
    counts = map(site.metric, ("frames_total", "frames_skipped_total", "latency_seconds_sum"))
    return np.array([time.monotonic(), app, sum(workers), *counts])


def measure(title, port, model, cameras=1, meanwhile=None, per_input=None, **more):
    names = NAMES[:cameras]
    inputs = {
        name: {"source": f"rtsp://127.0.0.1:{port}/{name}"} | (per_input or {}) for name in names
    }
    flows = {name: [name, "m"] if model else [name, None, "out"] for name in names}
    entries = {"models": {"m": model}} if model else {"outputs": {"out": "fakesink"}}
    with Running(*ANY_PORT, inputs=inputs, flows=flows, **entries, **more) as app:
        site = Site(app)
        site.wait_for_frames(45)
        with meanwhile(site) if meanwhile else contextlib.nullcontext():
            first = read(site)
            time.sleep(SECONDS)
            seconds, own, workers, frames, skipped, latency = read(site) - first
            memory = megabytes(app.process.pid, "Pss")
    shares = [f"{cpu / seconds / cameras:.1%}" for cpu in (own, workers)]
    rates = f"{frames / seconds / cameras:.1f} | {skipped / frames:.0%}"
    print(title, *shares, f"{memory:.0f}", rates, f"{latency / frames * 1000:.0f}", sep=" | ")


def main():
    port = free_port()
    small, yolox = (
        {"model_path": str(model_in(DATA, name)), "labels": "coco80", "threads": 1}
        for name in ("fastestdet", "yolox_nano")
    )
    with Mosquitto(".") as broker, rtsp_cameras(port, write_video(), NAMES):
        events = {"per_input": PLACES, "results": broker.uri("t"), "publish": "events"}

        @contextlib.contextmanager
        def frozen(_):
            broker.freeze()
            yield
            broker.thaw()

        print("case | share of a core a camera: app | model | PSS MB | fps | skipped | latency ms")
        measure("decoding alone", port, None)
        measure("FastestDet, events", port, small, **events)
        measure("FastestDet, events, 4 cameras", port, small, 4, **events)
        measure("YOLOX-nano alone", port, yolox)
        measure("YOLOX-nano, events", port, yolox, **events)
        every_frame = events | {"publish": "frames"}
        measure("+ every frame", port, yolox, **every_frame)
        measure("+ every frame, frozen broker", port, yolox, meanwhile=frozen, **every_frame)
        measure("+ blur", port, yolox, **events, blur="person")
        measure("+ snapshots and clips", port, yolox, **events, save={"folder": "e", "clip": True})
        for title, reads in (("+ a viewer", True), ("+ a stalled viewer", False)):
            measure(title, port, yolox, meanwhile=lambda site, r=reads: viewer(site, r), **events)


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    os.environ["STATE_DIRECTORY"] = folder
    main()

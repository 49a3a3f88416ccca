"""What one RTSP camera costs the app and its workers, by model and by feature."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial

import numpy as np

from support.app import Running, free_port, rtsp_cameras
from support.brokers import Mosquitto
from support.places import DATA
from support.processes import cpu_seconds, family_of, megabytes
from support.samples import model_in
from support.web import ANY_PORT, Site

SECONDS = int(os.environ.get("NNPIPE_BENCHMARK_SECONDS", "20"))
WANTED = sys.argv[1:]
NAMES = ["a", "b", "c", "d"]
PLACES = {
    "zones": {"middle": [[0.3, 0.3], [0.7, 0.3], [0.7, 0.7], [0.3, 0.7]]},
    "lines": {"across": [[0.5, 0], [0.5, 1]]},
}


def write_video(width=1280, height=720, kilobits=2000):
    """People who walk, at 15 frames a second with a keyframe every 2 s."""
    source = ["-stream_loop", "-1", "-i", DATA / "media/video/pedestrians.mp4"]
    shape = f"-t {SECONDS + 15} -r 15 -vf scale={width}:{height},setsar=1"
    encoder = f"-b:v {kilobits}k -g 30 -bf 0 -sc_threshold 0 -preset veryfast {height}.mp4"
    subprocess.run(["ffmpeg", "-v", "error", *source, *f"{shape} {encoder}".split()], check=True)
    return f"{height}.mp4"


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


def measure(title, port, model, cameras=1, meanwhile=None, per_input=None, against=None, **more):
    """Returns the app's share of a core for a camera, and prints it as a multiple of `against`."""
    if WANTED and "decoding" not in title and not any(word in title for word in WANTED):
        return None
    names = NAMES[:cameras]
    inputs = {
        name: {"source": f"rtsp://127.0.0.1:{port}/{name}"} | (per_input or {}) for name in names
    }
    flows = {name: [name, "m"] if model else [name, None, "out"] for name in names}
    entries = {"models": {"m": model}} if model else {"outputs": {"out": "fakesink"}}
    with Running(*ANY_PORT, inputs=inputs, flows=flows, **entries, **more) as app:
        site = Site(app)
        app.wait_until(lambda: site.metric("frames_total") >= 2)
        time.sleep(3)
        with meanwhile(site) if meanwhile else contextlib.nullcontext():
            first = read(site)
            time.sleep(SECONDS)
            seconds, own, workers, frames, skipped, latency = read(site) - first
            memory = megabytes(app.process.pid, "Pss")
    shares = [f"{cpu / seconds / cameras:.1%}" for cpu in (own, workers)]
    rates = f"{frames / seconds / cameras:.1f} | {skipped / frames:.0%}"
    share = own / seconds / cameras
    figures = [f"{memory:.0f}", rates, f"{latency / frames * 1000:.0f}"]
    print(title, f"{share / (against or share):.2f}", *shares, *figures, sep=" | ", flush=True)
    return share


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

        print("case | app / decoding | app | model | PSS MB | fps | skipped | latency ms")
        add = partial(measure, against=measure("decoding alone", port, None))
        add("FastestDet, events", port, small, **events)
        add("FastestDet, events, 4 cameras", port, small, 4, **events)
        add("YOLOX-nano alone", port, yolox)
        add("YOLOX-nano, events", port, yolox, **events)
        every_frame = events | {"publish": "frames"}
        add("+ every frame", port, yolox, **every_frame)
        add("+ every frame, frozen broker", port, yolox, meanwhile=frozen, **every_frame)
        add("+ blur", port, yolox, **events, blur="person")
        add("+ max-rate 5", port, yolox | {"max-rate": 5}, **events)
        add("+ max-rate 0.5", port, yolox | {"max-rate": 0.5}, **events)
        clips = {"folder": "e", "clip": True}
        add("+ snapshots and annotated clips", port, yolox, **events, save=clips)
        originals = clips | {"clip-video": "original", "snapshot": False}
        add("+ original clips", port, yolox, **events, save=originals)
        add("+ a recording", port, yolox, **events, record="r")
        add("decoding and a recording, no model", port, None, record="r")
        for title, reads in (("+ a viewer", True), ("+ a stalled viewer", False)):
            add(title, port, yolox, meanwhile=lambda site, r=reads: viewer(site, r), **events)
    if not WANTED or "sub-stream" in WANTED:
        two_streams(port, yolox)


def two_streams(port, model):
    large, small = write_video(1920, 1080, 4000), write_video(640, 360, 500)
    main_port = free_port()
    with rtsp_cameras(main_port, large, NAMES), rtsp_cameras(port, small, NAMES):
        camera = {"main-stream": f"rtsp://127.0.0.1:{main_port}/a", "record": "r"}
        decoding = measure("decoding 1080p alone", main_port, None)
        measure("360p sub-stream, 1080p recorded", port, model, per_input=camera, against=decoding)


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    os.environ["STATE_DIRECTORY"] = folder
    main()

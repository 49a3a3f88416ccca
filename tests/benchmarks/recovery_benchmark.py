"""How long the app takes to get a camera back, and to stop: recovery_benchmark.py"""

import os
import random
import signal
import tempfile
import time

from support.app import Running, finder, free_port, rtsp_server
from support.places import DATA

TRIALS = 8


def timed(function, *arguments):
    start = time.monotonic()
    function(*arguments)
    return time.monotonic() - start


def outage():
    """Long enough for the pauses to reach their longest, and ending anywhere between two tries."""
    time.sleep(random.uniform(6, 12))


def time_reconnections(times):
    port = free_port()
    inputs = {"cam": f"rtsp://127.0.0.1:{port}/live"}
    with Running(inputs=inputs, models={"m": finder()}, results="results.jsonl") as app:
        for _ in range(TRIALS):
            outage()
            with rtsp_server(port) as server:
                times["server starts"].append(timed(app.wait_for_lines, "results.jsonl", 1))
                server.send_signal(signal.SIGSTOP)
                outage()
                server.send_signal(signal.SIGCONT)
                times["stall ends"].append(timed(app.wait_for_lines, "results.jsonl", 1))


def time_stop(stalled):
    port = free_port()
    model = str(DATA / "models" / "yolox_nano" / "yolox_nano.onnx")
    wall = {"sink": "out.mp4", "layout": "grid", "width": 1920, "height": 1080}
    with (
        rtsp_server(port) as server,
        Running(
            inputs={"cam": f"rtsp://127.0.0.1:{port}/live", "pattern": "videotestsrc"},
            models={"m": model},
            outputs={"wall": wall},
            flows={name: [name, "m", "wall"] for name in ("cam", "pattern")},
            results="results.jsonl",
        ) as app,
    ):
        time.sleep(random.uniform(3, 4))
        if stalled:
            server.send_signal(signal.SIGSTOP)
            time.sleep(random.uniform(0, 8))
        return timed(app.stop)


def main():
    times = {"server starts": [], "stall ends": []}
    time_reconnections(times)
    times["Ctrl-C"] = [time_stop(stalled=False) for _ in range(TRIALS)]
    times["Ctrl-C during a stall"] = [time_stop(stalled=True) for _ in range(TRIALS)]
    print(f"event | seconds: median, longest of {TRIALS}")
    for event, seconds in times.items():
        print(f"{event} | {sorted(seconds)[TRIALS // 2]:.2f}, {max(seconds):.2f}")


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    main()

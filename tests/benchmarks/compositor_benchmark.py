"""Measures whether GStreamer's compositor could make the app's live mosaics.

It needs Debian's Python, and takes about 40 s: /usr/bin/python3 compositor_benchmark.py

Each tile gets 30 frames a second, whose grey level is their number, and the output shows which of
them arrived. One tile stalls and one never starts.
"""

import statistics
import time

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

PERIOD, FRAMES, SIDE, FIRST_LEVEL = 1 / 30, 150, 16, 30
TILE = f"video/x-raw,format=NV12,width={SIDE},height={SIDE},framerate=30/1"
# When each frame reaches the compositor, in seconds.
ARRIVALS = {
    "steady": [n * PERIOD + 0.03 for n in range(FRAMES)],
    "1 s late": [n * PERIOD + 1 for n in range(FRAMES)],
    "in bursts": [(n // 3 + 1) * 3 * PERIOD for n in range(FRAMES)],
    "stalls": [n * PERIOD + 0.03 for n in range(50)],
    "absent": [],
}


def grey_frame(level, start):
    frame = Gst.Buffer.new_wrapped(bytes([level]) * SIDE**2 + b"\x80" * (SIDE**2 // 2))
    frame.pts, frame.duration = int(start * Gst.SECOND), int(PERIOD * Gst.SECOND)
    return frame


def live_mosaic(latency):
    tiles = range(len(ARRIVALS))
    return Gst.parse_launch(
        "compositor name=c force-live=true ignore-inactive-pads=true background=black "
        f"latency={int(latency * Gst.SECOND)} "
        + "".join(f"sink_{i}::xpos={SIDE * i} " for i in tiles)
        + f"! video/x-raw,format=NV12,width={SIDE * len(tiles)},height={SIDE},framerate=30/1 "
        "! fakesink name=out sync=false async=false signal-handoffs=true "
        + "".join(f"appsrc name=in{i} is-live=true format=time caps={TILE} ! c. " for i in tiles)
    )


def measure_timing(title, latency, *, restamp=True, output_seconds=0.0, qos=False):
    pipeline, shown, lags = live_mosaic(latency), [{} for _ in ARRIVALS], []

    def now():
        return (pipeline.get_clock().get_time() - pipeline.get_base_time()) / Gst.SECOND

    def take(_sink, frame, pad):
        lags.append(now() - frame.pts / Gst.SECOND)
        for i, level in enumerate(frame.extract_dup(0, SIDE * len(shown))[SIDE // 2 :: SIDE]):
            if level >= FIRST_LEVEL:
                shown[i].setdefault(level - FIRST_LEVEL, now())
        if qos:
            late = max(int((lags[-1] - latency - PERIOD) * Gst.SECOND), 0)
            pad.push_event(Gst.Event.new_qos(Gst.QOSType.UNDERFLOW, 1.0, late, frame.pts))
        time.sleep(output_seconds)

    pipeline.get_by_name("out").connect("handoff", take)
    pipeline.set_state(Gst.State.PLAYING)
    pipeline.get_state(Gst.CLOCK_TIME_NONE)
    starts = [0.0] * len(ARRIVALS)
    for due, i, n in sorted(
        (due, i, n) for i, times in enumerate(ARRIVALS.values()) for n, due in enumerate(times)
    ):
        time.sleep(max(due - now(), 0))
        starts[i] = max(now(), starts[i] + PERIOD) if restamp else n * PERIOD
        pipeline.get_by_name(f"in{i}").emit("push-buffer", grey_frame(FIRST_LEVEL + n, starts[i]))
    time.sleep(latency + 0.4)
    pipeline.set_state(Gst.State.NULL)

    print(f"{title}: the output ends {lags[-1]:.2f} s behind the clock")
    for (name, times), seen in zip(ARRIVALS.items(), shown, strict=True):
        if seen:
            wait = statistics.median(at - times[n] for n, at in seen.items())
            print(f"  {name}: {len(seen)} of {len(times)} frames, after {wait * 1000:.0f} ms")


def measure_levels():
    """Many cameras give the full range, and a recording has the limited one."""
    for level, right in ((0, 16), (255, 235)):
        pipeline = Gst.parse_launch(
            f"appsrc name=in format=time caps={TILE},colorimetry=(string)1:3:5:1 ! compositor "
            "! video/x-raw,format=NV12,colorimetry=bt709 ! appsink name=out sync=false"
        )
        pipeline.set_state(Gst.State.PLAYING)
        pipeline.get_by_name("in").emit("push-buffer", grey_frame(level, 0))
        pipeline.get_by_name("in").emit("end-of-stream")
        found = pipeline.get_by_name("out").emit("pull-sample").get_buffer().extract_dup(0, 1)[0]
        pipeline.set_state(Gst.State.NULL)
        print(f"Full-range luma {level} comes out as {found}, and should be {right}")


if __name__ == "__main__":
    Gst.init(None)
    measure_timing("Capture times, latency 0.1 s", 0.1, restamp=False)
    measure_timing("Capture times, latency 3 s", 3, restamp=False)
    measure_timing("New timestamps", PERIOD)
    measure_timing("New timestamps, output at 20 fps", PERIOD, output_seconds=0.05)
    measure_timing("New timestamps, output at 20 fps, QoS", PERIOD, output_seconds=0.05, qos=True)
    measure_levels()

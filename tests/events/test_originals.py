"""Recordings and clips of a camera's own stream, which is not encoded again."""

import json
import signal
from pathlib import Path

import cv2
import numpy as np
import pytest

from support.app import (
    Running,
    coloured,
    finder,
    frames_of,
    free_port,
    lines_in,
    moving_square,
    rtsp_cameras,
    rtsp_server,
    write_config,
)
from support.pipeline import assert_mentions, nnpipe, read_results, run
from support.traffic import GATE, SWING, events_in

CODECS = {
    "baseline": "libx264 -bf 0 -g 10 -sc_threshold 0",
    "h264": "libx264 -bf 2 -g 10 -sc_threshold 0",
    "hevc": "libx265 -x265-params keyint=10:scenecut=0:open-gop=0:log-level=0",
    "open": "libx265 -x265-params keyint=10:scenecut=0:bframes=3:b-adapt=0:log-level=0",
}


def swinging_video(codec="h264", noise=0):
    """Four seconds with B-frames and AAC. Each frame differs from all others."""
    dice = np.random.default_rng(1)
    for number in range(80):
        picture = moving_square(SWING[number % len(SWING)])
        picture[:8, : 2 * number + 1] = 90
        cv2.imwrite(
            f"{number}.png",
            np.maximum(picture, dice.integers(0, noise + 1, picture.shape, np.uint8)),
        )
    command = f"ffmpeg -v error -r 20 -i %d.png -f lavfi -i sine=d=4 -c:v {CODECS[codec]}"
    quality = " -qp 1" if noise else ""
    assert run(f"{command}{quality} -pix_fmt yuv420p -c:a aac camera.mp4".split()).returncode == 0
    return {"source": "camera.mp4", "loop": True}


def streams_in(file):
    command = ["ffprobe", "-v", "error", "-count_packets", "-show_streams", "-of", "json", file]
    finished = run(command)
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)["streams"]


def numbers_in(file):
    """Each frame is found bit for bit in the camera's video."""
    known = {frame.tobytes(): number for number, frame in enumerate(frames_of("camera.mp4"))}
    return [known[frame.tobytes()] for frame in frames_of(file)]


def segments(folder="rec"):
    return sorted(Path(folder, "cam").glob("*.mkv"))


def assert_results_fit(video):
    numbers, results = numbers_in(video), read_results(video.with_suffix(".jsonl"))
    assert [round(one["pts_ns"] / 5e7) for one in results] == list(range(len(numbers)))
    for number, one in zip(numbers, results, strict=True):
        if one["status"] == "inferred":
            assert one["detections"][0]["box"][0] == pytest.approx(10 * SWING[number % 20], abs=3)


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_segments_have_every_frame_untouched_with_sound_and_results(codec):
    camera = swinging_video(codec) | {"record": {"folder": "rec", "segment": 1}, "drop": False}
    with Running(inputs={"cam": camera}, models={"m": finder()}) as app:
        app.wait_until(lambda: len(segments()) > 5)
        app.stop()
    assert "not recorded" not in app.said
    files = segments()[:5]
    wanted = [list(range(first % 80, first % 80 + 20)) for first in range(0, 100, 20)]
    assert [numbers_in(file) for file in files] == wanted
    packets = 0
    for file in files[:4]:
        video, sound = streams_in(file)
        assert (video["codec_name"], sound["codec_name"]) == (codec, "aac")
        packets += int(sound["nb_read_packets"])
        assert_results_fit(file)
    assert packets == pytest.approx(int(streams_in("camera.mp4")[1]["nb_read_packets"]), abs=3)


def test_frames_that_are_shown_before_their_keyframe_are_kept():
    camera = swinging_video("open") | {"record": {"folder": "rec", "segment": 1}, "drop": False}
    with Running(inputs={"cam": camera}, models={"m": finder()}) as app:
        app.wait_until(lambda: len(segments()) > 4)
        app.stop()
    files = segments()[:3]
    assert [numbers_in(file) for file in files] == [list(range(i, i + 21)) for i in (0, 20, 40)]
    for file in files:
        assert_results_fit(file)


@pytest.mark.parametrize("key", ["source", "main-stream"])
def test_a_camera_with_b_frames_and_aac_keeps_its_times_and_its_sound(key):
    command = (
        "ffmpeg -v error -f lavfi -i testsrc=s=160x120:r=10:d=30 -f lavfi -i sine=d=30 -c:v libx264"
        " -bf 3 -b_strategy 0 -g 20 -pix_fmt yuv420p -c:a aac camera.mkv"
    )
    assert run(command.split()).returncode == 0
    port = free_port()
    camera = coloured("white") if key == "main-stream" else {}
    camera |= {key: f"rtsp://127.0.0.1:{port}/a", "record": {"folder": "rec", "segment": 2}}
    with (
        rtsp_cameras(port, "camera.mkv", ["a"]),
        Running(inputs={"cam": camera}, models={"m": finder()}) as app,
    ):
        app.wait_until(lambda: len(segments()) > 2)
        app.stop()
    assert streams_in(segments()[1])[1]["codec_name"] == "aac"
    command = "ffprobe -v error -select_streams v -show_entries packet=pts_time -of csv=p=0"
    times = run([*command.split(), segments()[1]]).stdout.replace(",", " ").split()
    assert np.diff(sorted(map(float, times))) == pytest.approx([0.1] * 19, abs=0.03)


def test_a_byte_stream_with_one_set_of_parameters_can_begin_at_any_keyframe():
    swinging_video("baseline")
    command = "ffmpeg -v error -i camera.mp4 -an -c copy -bsf:v h264_mp4toannexb -f h264 all.h264"
    assert run(command.split()).returncode == 0
    units = Path("all.h264").read_bytes().replace(b"\0\0\0\1", b"\0\0\1").split(b"\0\0\1")[1:]
    once = [unit for i, unit in enumerate(units) if unit[0] & 31 not in (7, 8) or i < 4]
    Path("once.h264").write_bytes(b"".join(b"\0\0\0\1" + unit for unit in once))
    source = "filesrc location=once.h264 ! video/x-h264,framerate=20/1 ! h264parse"
    camera = {"gstreamer": f"{source} ! video/x-h264,stream-format=byte-stream", "loop": True}
    camera["record"] = {"folder": "rec", "segment": 1}
    with Running(inputs={"cam": camera}, models={"m": finder()}) as app:
        app.wait_until(lambda: len(segments()) > 3)
        app.stop()
    assert [number for file in segments()[:3] for number in numbers_in(file)][:41] == list(
        range(41)
    )


def test_a_clip_begins_at_a_keyframe_before_its_event_and_has_its_results():
    save = {"folder": "rec", "clip": True, "clip-video": "original", "before": 0.2, "after": 0}
    camera = swinging_video() | {"lines": GATE, "save": save, "drop": False}
    with Running(inputs={"cam": camera}, models={"m": finder()}, results="results.jsonl") as app:
        app.wait_for_lines("results.jsonl", 70)
        app.stop()
    frames = [frame for frame in read_results() if frame["events"]]
    assert len(segments()) == len(events_in(frames)) >= 6
    for frame in frames[:5]:
        (event,) = frame["events"]
        (clip,) = Path("rec/cam").glob(f"*-{event['id']}.mkv")
        numbers = numbers_in(clip)
        assert numbers[0] % 10 == 0
        assert numbers[0] <= frame["frame"] - 4 < frame["frame"] <= numbers[-1]
        assert event in events_in(read_results(clip.with_suffix(".jsonl")))
        assert clip.with_suffix(".jpg").exists()


def test_each_event_of_a_shared_clip_has_its_results_after_a_kill():
    save = {"folder": "rec", "clip": True, "clip-video": "original", "before": 0.2, "after": 60}
    camera = swinging_video() | {"lines": GATE, "save": save, "drop": False}
    with Running(inputs={"cam": camera}, models={"m": finder()}, results="results.jsonl") as app:
        app.wait_for_lines("results.jsonl", 70)
        app.stop(signal.SIGKILL, -signal.SIGKILL)
    for event in events_in(read_results())[:4]:
        (clip,) = Path("rec/cam").glob(f"*-{event['id']}.mkv")
        assert event in events_in(read_results(clip.with_suffix(".jsonl")))


def test_the_oldest_segments_go_with_their_results_and_nothing_else_does():
    old = Path("rec/cam/20200101T000000.000Z.mkv")
    old.parent.mkdir(parents=True)
    own = [Path("rec/cam/holiday.mkv"), Path("rec/cam/20190101T000000.000Z.txt")]
    for file in (old, old.with_suffix(".jsonl"), *own):
        file.write_bytes(bytes(300_000))
    camera = swinging_video(noise=60) | {"record": {"folder": "rec", "max-size": 1}}
    seen = set()
    with Running(inputs={"cam": camera}, models={"m": finder()}) as app:
        app.wait_until(lambda: seen.update(segments()) or len(seen) > 16)
        app.stop()
    kept = set(Path("rec/cam").iterdir()) - set(own)
    assert all(file.exists() for file in own)
    assert 2**19 < sum(file.stat().st_size for file in kept) <= 2**20
    assert {file.with_suffix(".mkv") for file in kept} == set(
        sorted(seen | set(segments()))[-len(segments()) : -1]
    )


def test_a_camera_is_recorded_with_its_sound_and_the_file_outlives_a_kill():
    port = free_port()
    camera = {"source": f"rtsp://127.0.0.1:{port}/live", "record": "rec"}
    with rtsp_server(port), Running(inputs={"cam": camera}, models={"m": finder()}) as app:
        app.wait_until(lambda: any(lines_in(one.with_suffix(".jsonl")) > 90 for one in segments()))
        app.process.send_signal(signal.SIGKILL)
    video, sound = streams_in(segments()[-1])
    assert (video["codec_name"], sound["codec_name"]) == ("h264", "pcm_alaw")
    assert int(video["nb_read_packets"]) > 60


def test_the_main_stream_is_recorded_and_comes_back_and_its_password_is_not_shown():
    port = free_port()
    camera = coloured("white", width=80, height=60)
    camera |= {"main-stream": f"rtsp://me:s3cret@127.0.0.1:{port}/live", "record": "rec"}
    with Running(inputs={"cam": camera}, models={"m": finder()}) as app:
        for _ in range(2):
            said, earlier = app.said.count("The main stream"), set(segments())
            with rtsp_server(port, "h264", "me", "s3cret"):
                app.wait_until(
                    lambda known=earlier: any(
                        lines_in(one.with_suffix(".jsonl")) > 30 for one in set(segments()) - known
                    )
                )
            app.wait_until(lambda before=said: app.said.count("The main stream") > before)
        app.stop()
    assert "s3cret" not in app.said
    assert frames_of(segments()[-1])[0].shape == (120, 160, 3)
    assert read_results(segments()[-1].with_suffix(".jsonl"))[0]["width"] == 80


def test_a_stream_that_cannot_be_kept_is_named():
    port = free_port()
    camera = {"source": f"rtsp://127.0.0.1:{port}/live", "record": "rec"}
    with rtsp_server(port, "jpeg"), Running(inputs={"cam": camera}, models={"m": finder()}) as app:
        app.wait_until(lambda: "Its video is image/jpeg" in app.said)
        app.stop()


CAMERA = "rtsp://127.0.0.1:9/live"
CLIPS = {"folder": "rec", "clip": True, "clip-video": "original"}


@pytest.mark.parametrize("keeps", [{"record": "rec"}, {"save": CLIPS, "lines": GATE}])
@pytest.mark.parametrize("where", ["top", "input", "model", "description", "other input"])
def test_with_blur_no_untouched_stream_is_written(keeps, where):
    blur = {"blur": "all"}
    inputs = {"cam": {"source": CAMERA} | keeps | (blur if where == "input" else {})}
    model = finder(**blur if where == "model" else {})
    if where == "description":
        Path("finder.yaml").write_text("postprocess: {blur: all}")
    if where == "other input":
        inputs["again"] = {"source": CAMERA.replace("//", "//me:pw@") + "/"} | blur
    site = {"inputs": inputs, "models": {"m": model}, "flows": {one: [one, "m"] for one in inputs}}
    said = nnpipe("run", write_config(**site, **blur if where == "top" else {}), status=1).stderr
    assert "the camera's own stream would show what" in said
    assert not Path("rec").exists()


def test_a_reload_that_adds_blur_is_refused_while_the_stream_is_kept_and_else_ends_that():
    camera = swinging_video() | {"record": {"folder": "rec", "segment": 1}}
    site = {"models": {"m": finder()}, "results": "results.jsonl"}
    with Running(inputs={"cam": camera}, **site) as app:
        app.wait_until(segments)
        app.reload("not reloaded", inputs={"cam": camera}, blur="all", **site)
        app.reload(inputs={"cam": camera | {"record": None}}, blur="all", **site)
        app.wait_for_lines("results.jsonl", 30)
        written = {file: file.stat().st_size for file in segments()}
        app.wait_for_lines("results.jsonl", 40)
        app.stop()
    assert {file: file.stat().st_size for file in segments()} == written


@pytest.mark.parametrize(
    ("camera", "cause"),
    [
        (coloured("red", record="rec"), "not H.264 or H.265"),
        ({"source": CAMERA, "frames": 9, "record": True}, "a folder"),
        ({"source": CAMERA, "main-stream": CAMERA}, "nothing uses this stream"),
        ({"source": CAMERA, "main-stream": "big.mp4", "record": "rec"}, "rtsp://"),
        (coloured("red", 5, record="rec"), "not live or endless"),
    ],
)
def test_what_cannot_be_recorded_is_refused(camera, cause):
    config = write_config(inputs={"cam": camera}, models={"m": finder()})
    assert_mentions(nnpipe("check", config, status=1).stderr, "app.yaml:", cause)

"""Each kind of output, and what is drawn on it."""

import socket
import threading
from pathlib import Path

import numpy as np
import pytest

from support import models
from support.app import (
    H264,
    Running,
    colour_at,
    coloured,
    finder,
    frames_of,
    picture_in,
    play,
    write_clip,
)
from support.pipeline import assert_mentions, source_of, succeed


@pytest.mark.parametrize("file", ["out.mp4", "out.mkv", "out.mov", "out.webm"])
def test_a_recording_has_every_frame_at_the_output_s_size(file):
    output = {"sink": file, "width": 320, "height": 180}
    play(inputs={"in": coloured("red", 40)}, outputs={"out": output})
    frames = frames_of(file)
    assert (len(frames), frames[0].shape) == (40, (180, 320, 3))
    assert colour_at(frames[-1], 5, 5) == "red"


@pytest.mark.parametrize("file", ["out.jpg", "out.png", "out.webm"])
@pytest.mark.parametrize("layout", ["placed", "grid"])
@pytest.mark.parametrize("colorimetry", ["bt601", "1:4:0:0"])
def test_greys_keep_their_level_whatever_the_ranges(file, layout, colorimetry):
    picture = np.full((120, 160, 3), 40, np.uint8)
    picture[:, 80:] = 220
    inputs = {"in": {"gstreamer": source_of(picture, "NV12", colorimetry) + " ! queue"}}
    output = {"sink": file, "layout": layout, "width": 320, "height": 240}
    play(inputs=inputs, outputs={"out": output})
    frame = frames_of(file)[0] if file.endswith(".webm") else picture_in(file)
    assert frame[140, [100, 220], 1].tolist() == pytest.approx([40, 220], abs=4)


def test_a_recording_of_an_odd_size():
    play(inputs={"in": coloured("red", 3, width=161, height=121)}, outputs={"out": "out.mp4"})
    assert [colour_at(frame, 5, 5) for frame in frames_of("out.mp4")] == ["red"] * 3


@pytest.mark.parametrize("extension", ["jpg", "png"])
def test_pictures_are_numbered_and_have_the_boxes_where_the_scaled_video_has_the_thing(extension):
    play(
        inputs={"in": write_clip("clip.mkv", f"{H264} ! matroskamux", 4)},
        models={"finder": finder()},
        outputs={"out": {"sink": f"50%s %04d.{extension}", "width": 640, "height": 240}},
    )
    files = sorted(Path().glob("50%s *"))
    assert [file.name for file in files] == [f"50%s {i:04}.{extension}" for i in range(4)]
    row = picture_in(files[3])[130].astype(int)
    (tinted,) = np.nonzero(np.ptp(row, axis=1) > 60)
    assert (tinted.min(), tinted.max()) == pytest.approx((120, 280), abs=8)


def test_alpha_is_the_weight_of_the_video():
    model = {"model_path": models.fixed([np.ones((1, 8, 8), np.int64)]), "task": "segmentation"}

    def shown(colour, alpha):
        play(
            inputs={"in": coloured(colour, 1, format="RGB")},
            models={"mask": model | {"alpha": alpha}},
            outputs={"out": "out.png"},
        )
        return picture_in("out.png")[100, 150].astype(int)

    assert shown("white", 0.2) - shown("black", 0.2) == pytest.approx([0.2 * 255] * 3, abs=3)


def mosaic(title="Four tiles", **output):
    colours = ("red", "green", "blue", "white")
    play(
        title=title,
        inputs={colour: coloured(colour, 10 + 10 * i) for i, colour in enumerate(colours)},
        outputs={"out": {"sink": "%02d.png", "width": 640, "height": 480} | output},
        flows={
            colour: [colour, None, "out", [40 + i % 2 * 300, 100 + i // 2 * 200, 260, 160]]
            for i, colour in enumerate(colours)
        },
    )
    return [picture_in(file) for file in sorted(Path().glob("??.png"))]


def test_a_mosaic_has_its_tiles_title_and_names_until_the_last_input_ends():
    frames = mosaic()
    assert len(frames) == 40
    for frame in (frames[0], frames[-1]):
        corners = [(42, 102), (597, 102), (42, 457), (597, 457), (37, 102), (320, 350)]
        found = [colour_at(frame, *corner) for corner in corners]
        assert found == ["red", "green", "blue", "white", "black", "black"]
        assert frame[:60].max() > 200
        assert frame[270:298, 40:300].max() > 150


def test_a_title_is_not_markup_or_a_format():
    def width_of(title):
        (columns,) = np.nonzero(mosaic(title)[0][:60].max(axis=(0, 2)) > 100)
        return np.ptp(columns)

    assert width_of("<b>a</b> %s {} &amp;") > 8 * width_of("a")


def test_a_grid_places_the_tiles_itself():
    colours = ["red", "green", "blue"]
    play(
        inputs={colour: coloured(colour, 1) for colour in colours},
        outputs={"out": {"sink": "out.png", "layout": "grid"}},
        flows={colour: [colour, None, "out"] for colour in colours},
    )
    frame = picture_in("out.png")
    found = [colour_at(frame, x, y) for y in (180, 540) for x in (320, 960)]
    assert (frame.shape, found) == ((720, 1280, 3), [*colours, "black"])


@pytest.mark.parametrize(
    "keys", [{"overlay-perf-type": "text"}, {"overlay-performance": True}], ids=["text", "graph"]
)
def test_the_performance_overlay_appears_and_leaves_the_video_visible(keys):
    output = {"sink": "%04d.jpg", "width": 640, "height": 360} | keys
    with Running(inputs={"in": coloured("blue")}, outputs={"out": output}) as app:
        app.wait_until(Path("0070.jpg").exists)
        app.stop()
    frame = picture_in("0069.jpg")
    assert (frame[180:].min(axis=2) > 150).sum() > 200
    assert colour_at(frame, 320, 120) == "blue"


def datagrams_of(output):
    datagrams = []
    with socket.socket(type=socket.SOCK_DGRAM) as viewer:
        viewer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
        viewer.bind(("127.0.0.1", 0))
        listener = threading.Thread(
            target=lambda: datagrams.extend(iter(lambda: viewer.recv(1 << 16), b"end"))
        )
        listener.start()
        host, port = viewer.getsockname()
        try:
            # Noise makes pictures that do not fit one datagram.
            noise = coloured("snow", 5, width=480, height=360, framerate=10, drop=False)
            output = {"sink": "remote", "host": host, "port": port} | output
            play(inputs={"in": noise}, outputs={"out": output})
        finally:
            viewer.sendto(b"end", (host, port))
            listener.join()
    assert max(map(len, datagrams)) <= 65000
    return datagrams


@pytest.mark.parametrize("keys", [{"encoding": "jpeg"}, {"payloader": "multipartmux"}])
def test_remote_jpeg(keys):
    parts = b"".join(datagrams_of(keys)).split(b"--spionisto\r\n")[1:]
    assert len(parts) == 5
    assert len(parts[-1]) > 65000
    Path("last.jpg").write_bytes(parts[-1].split(b"\r\n\r\n", 1)[1])
    assert picture_in("last.jpg").shape == (360, 480, 3)


def test_remote_mp4():
    Path("seen.mp4").write_bytes(b"".join(datagrams_of({"encoding": "mp4"})))
    assert [frame.shape for frame in frames_of("seen.mp4")] == [(360, 480, 3)] * 5


def test_remote_h264():
    packets = datagrams_of({})
    Path("seen.rtp").write_bytes(b"".join(len(p).to_bytes(2, "big") + p for p in packets))
    caps = "application/x-rtp-stream,media=video,clock-rate=90000,encoding-name=H264"
    succeed(
        f"filesrc location=seen.rtp ! {caps} ! rtpstreamdepay ! rtph264depay"
        " ! avdec_h264 ! video/x-raw,width=480,height=360 ! filesink location=seen.yuv"
    )
    assert Path("seen.yuv").stat().st_size == 5 * 480 * 360 * 3 // 2
    # The units' types: an SPS (7) comes before the first slice (5, or 28 in parts), and not after.
    kinds = [packet[12] & 31 for packet in packets]
    first = next(i for i, kind in enumerate(kinds) if kind in (5, 28))
    assert 7 in kinds[:first]
    assert 7 not in kinds[first:]


def test_any_sink_by_name_or_as_a_fragment():
    play(
        inputs={"in": coloured("red", 2, format="RGB")},
        outputs={
            "named": {"sink": "filesink", "properties": {"location": '"a" ! b.raw'}},
            "own": {"gstreamer": "video/x-raw,format=BGR ! filesink location=own.raw"},
        },
        flows={"a": ["in", None, "named"], "b": ["in", None, "own"]},
    )
    assert Path('"a" ! b.raw').read_bytes() == b"\xff\0\0" * (2 * 160 * 120)
    assert Path("own.raw").read_bytes() == b"\0\0\xff" * (2 * 160 * 120)


def test_an_encoder_of_ti_s_that_is_absent_is_replaced_with_a_warning():
    output = {"sink": "out.mkv", "encoder": "ducatih264enc"}
    said = play(inputs={"in": coloured("red", 2)}, outputs={"out": output}).stderr
    assert_mentions(said, "app.yaml:", "'ducatih264enc' is not installed")
    assert len(frames_of("out.mkv")) == 2


def test_a_window_needs_a_desktop():
    said = play(inputs={"in": coloured("red", 2)}, outputs={"out": "window"}, status=1).stderr
    assert_mentions(said, "app.yaml:", "DISPLAY", "sink: out.mp4")

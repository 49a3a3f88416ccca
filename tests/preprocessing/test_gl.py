"""Frames in GL memory, on Mesa's software renderer."""

import json

import numpy as np
import pytest

from support import models
from support.app import moving_square, square_at
from support.pipeline import (
    assert_mentions,
    launch,
    model_stage,
    nnpipe,
    notes_of,
    only_error,
    read_results,
    source_of,
    succeed,
)
from support.python import python

HEADLESS_GL = {"GST_GL_PLATFORM": "egl", "GST_GL_WINDOW": "egl-device", "GST_GL_API": "gles2"}
IN_GL = "video/x-raw(memory:GLMemory)"
TO_FILE = "videoconvert ! video/x-raw,format=RGB ! filesink location=out.raw"
DOWNLOAD = f"glcolorconvert ! {IN_GL},format=RGBA ! gldownload ! {TO_FILE}"


def square(video_format="NV12"):
    picture = moving_square(3)
    picture[40:80, 30:70:2, 1:] = 200
    return source_of(picture, video_format, "bt709")


def stage(pre="", post=""):
    return model_stage(models.finder(80, 60), f"std=1 {pre}", f"text-size=12 {post}")


def shown(line):
    succeed(line, HEADLESS_GL)
    assert read_results()[0]["detections"][0]["box"] == square_at(3)
    return np.fromfile("out.raw", np.uint8).reshape(120, 160, 3).astype(int)


def stats_of(line):
    program = f"""
import gi, json
gi.require_version("Gst", "1.0")
from gi.repository import Gst
Gst.init(None)
pipeline = Gst.parse_launch({line!r})
pipeline.set_state(Gst.State.PLAYING)
ended = pipeline.get_bus().timed_pop_filtered(10**11, Gst.MessageType.EOS | Gst.MessageType.ERROR)
assert ended.type == Gst.MessageType.EOS, ended.parse_error()
pre, post = (pipeline.get_by_name(f"nn{{name}}proc0").props.stats for name in ("pre", "post"))
names = ("memory", "preprocessor", "import-copied")
print(json.dumps([*map(pre.get_value, names), post.get_value("overlay-meta")]))
pipeline.set_state(Gst.State.NULL)
"""
    return json.loads(python(program, "/usr/bin/python3", HEADLESS_GL).stdout)


@pytest.mark.parametrize("video_format", ["NV12", "YUY2", "RGB"])
@pytest.mark.parametrize("post", ["", "blur=all"])
def test_frames_stay_in_gl_memory_and_look_as_on_the_cpu(video_format, post):
    source = square(video_format)
    wanted = shown(f"{source} ! {stage(post=post)} ! glupload ! {DOWNLOAD}")
    elements = f"glupload ! {IN_GL} ! {stage(post=post)} ! {IN_GL}"
    assert np.array_equal(shown(f"{source} ! {elements} ! {DOWNLOAD}"), wanted)


def test_a_shared_texture_is_blurred_on_a_copy():
    source = f"{square('RGB')} ! glupload"
    succeed(f"{source} ! {DOWNLOAD}", HEADLESS_GL)
    plain = np.fromfile("out.raw", np.uint8)
    other = f"t. ! queue min-threshold-buffers=2 ! {DOWNLOAD.replace('out.raw', 'other.raw')}"
    blurred = shown(
        f"{source} ! tee name=t ! queue ! {stage(post='blur=all')} ! {DOWNLOAD} {other}"
    )
    assert np.array_equal(np.fromfile("other.raw", np.uint8), plain)
    assert np.abs(np.diff(blurred[60, 40:60, 1])).max() < 30


def test_a_download_in_the_same_context_does_not_change_the_tensor():
    there_and_back = f"glupload ! glcolorconvert ! {IN_GL},format=RGBA ! gldownload ! videoconvert"
    source = f"{square('RGB')} ! {there_and_back} ! video/x-raw,format=RGB ! glupload ! {IN_GL}"
    assert shown(f"{source} ! {stage()} ! {DOWNLOAD}").any()


def test_a_sink_that_takes_no_gl_memory_gets_a_copy():
    wanted = shown(f"{square()} ! {stage()} ! {TO_FILE}")
    assert np.array_equal(shown(f"{square()} ! glupload ! {IN_GL} ! {stage()} ! {TO_FILE}"), wanted)


def test_the_overlay_that_gl_draws_looks_like_ours():
    source = f"{square('RGB')} ! glupload ! glcolorconvert ! {IN_GL},format=RGBA"
    wanted = shown(f"{source} ! {stage()} ! {DOWNLOAD}")
    composed = f"{source} ! {stage()} ! gloverlaycompositor"
    assert np.abs(shown(f"{composed} ! {DOWNLOAD}") - wanted).max() <= 4
    assert stats_of(f"{composed} ! {DOWNLOAD}") == ["gl", "gl", False, True]
    # With no caps for it, the compositor passes frames on as they are.
    unaware = f"{source} ! {stage()} ! {IN_GL} ! gloverlaycompositor"
    assert np.array_equal(shown(f"{unaware} ! {DOWNLOAD}"), wanted)


@pytest.mark.parametrize(
    ("before", "pre", "stats"),
    [
        ("", "", ["system", "cpu", False]),
        ("", "preprocessor=gl", ["system", "gl", True]),
        (f"! glupload ! {IN_GL}", "preprocessor=cpu", ["gl", "cpu", True]),
    ],
)
def test_the_stats_say_which_path_runs(before, pre, stats):
    assert stats_of(f"{square()} {before} ! {stage(pre)} ! fakesink") == [*stats, False]
    assert read_results()[0]["detections"][0]["box"] == square_at(3)


@pytest.mark.parametrize("shape", ["YUY2,width=161,height=120", "NV12,width=160,height=121"])
def test_what_gl_cannot_do_is_an_error_if_it_was_asked_for_and_otherwise_is_said(shape):
    source = f"videotestsrc num-buffers=2 ! video/x-raw,format={shape}"
    said = only_error(f"{source} ! {stage('preprocessor=gl')} ! fakesink", HEADLESS_GL)
    assert_mentions(said, "of an odd", "preprocessor=cpu")
    finished = succeed(f"{source} ! glupload ! {IN_GL} ! {stage()} ! fakesink", HEADLESS_GL)
    assert sum("the CPU makes their tensors" in note for note in notes_of(finished)) == 1


@pytest.mark.parametrize(
    "lacks", [{"__EGL_VENDOR_LIBRARY_FILENAMES": "/none"}, {"GST_GL_WINDOW": "x11", "DISPLAY": ""}]
)
def test_with_no_gl_driver_or_display_the_error_names_the_remedy(lacks):
    broken = HEADLESS_GL | lacks
    finished = launch(f"{square()} ! {stage('preprocessor=gl')} ! fakesink", broken)
    assert finished.returncode == 1
    assert_mentions(finished.stderr, "No GL context", "preprocessor=cpu")


def test_doctor_names_the_driver():
    report = json.loads(nnpipe("doctor", "--json", env=HEADLESS_GL).stdout)
    found = {one["name"]: one for one in report["device_memory"]}
    assert found["gl"]["usable"]
    assert "OpenGL ES 3" in found["gl"]["detail"]
    assert ("cannot import" in found["gl-import"]["detail"]) != found["gl-import"]["usable"]

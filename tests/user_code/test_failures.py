"""A script or a decoder that fails is named with its line and frame, and harms nothing."""

from pathlib import Path

import pytest

from support.app import Running, finder, lines_in, write_config
from support.pipeline import (
    assert_mentions,
    nnpipe,
    only_error,
    read_results,
    succeed,
    warnings_of,
)
from support.traffic import swinging
from support.user_code import (
    SAVE_FRAMES,
    decoder,
    is_blurred,
    library,
    on_swing,
    script,
    speckled_source,
)

FAULTS = {
    "exception": ("1 / 0", "ZeroDivisionError"),
    "exit": ("raise SystemExit(0)", "SystemExit"),
    "crash": ("__import__('ctypes').string_at(0)", "signal 11"),
    "hang": ("__import__('time').sleep(1000)", "has not returned after 2 s"),
}
each_fault = pytest.mark.parametrize(("fault", "cause"), FAULTS.values(), ids=FAULTS)


@each_fault
def test_a_job_ends_with_one_error(fault, cause):
    rule = script(f"if frame.number == 2:\n    {fault}")
    said = only_error(on_swing(f"script={rule} code-timeout=2"))
    assert_mentions(said, "rule.py:4", "frame 2", cause)


@each_fault
def test_live_video_goes_on_and_the_frame_is_covered(fault, cause):
    rule = script(f"if frame.number == 2:\n    {fault}")
    post = f"script={rule} code-timeout=2 blur=square draw=false"
    finished = succeed(on_swing(post, live=True, source=speckled_source(5), sink=SAVE_FRAMES))
    (warning,) = [text for text in warnings_of(finished) if "rule.py" in text]
    assert_mentions(warning, "rule.py:4", "frame 2", cause)
    frames = read_results()
    assert [frame["status"] == "failed" for frame in frames] == [False, False, True, False, False]
    assert "detections" not in frames[2]
    assert all(is_blurred(number, 64, 44, 96, 76) for number in range(5))
    assert [is_blurred(number, 0, 0, 40, 30) for number in (1, 2, 3)] == [False, True, False]


def test_a_live_script_that_always_fails_ends_with_an_error():
    assert "rule.py:3" in only_error(on_swing(f"script={script('1 / 0')}", live=True))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("frame.detections[0].box = (9, 9, 1, 1)", ["x1, y1, x2, y2"]),
        ("frame.detections[0].score = float('nan')", ["nan"]),
        ("frame.detections.append(3)", ["Detection", "not 3"]),
        ("frame.attributes['when'] = object()", ["JSON"]),
        ("frame.detections[0].detections.append(frame.detections[0])", ["Error"]),
        ("return []", ["frame.detections"]),
        ("frame.raise_event('')", ["needs a name"]),
    ],
)
def test_results_that_make_no_sense_are_an_error(body, words):
    assert_mentions(only_error(on_swing(f"script={script(body)}")), "rule.py", "frame 0", *words)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x = 1\ndef process(frame)\n", ["rule.py:2", "SyntaxError"]),
        ("import not_installed_anywhere", ["rule.py:1", "Install that for"]),
        ("def proces(frame): pass", ["no function process(frame)"]),
        (None, ["rule.py", "does not exist"]),
    ],
)
def test_code_that_cannot_be_loaded_is_refused_by_the_elements_and_by_check(text, words):
    if text:
        Path("rule.py").write_text(text)
    assert_mentions(only_error(on_swing("script=rule.py")), *words)
    config = write_config(inputs={"cam": swinging(script="rule.py")}, models={"m": finder()})
    assert_mentions(nnpipe("check", config, status=1).stderr, *words)


def test_a_missing_interpreter_is_named():
    said = only_error(on_swing(f"script={script('pass')} python=./no-python"))
    assert_mentions(said, "no-python", "set python")


def test_a_stop_does_not_wait_for_a_hang_and_leaves_no_process():
    rule = script(
        "open('hangs', 'w').write(f'{os.getpid()}\\n')\nwhile True: pass", before="import os"
    )
    camera = swinging(script=rule) | {"code-timeout": 1000}
    with Running(inputs={"cam": camera}, models={"m": finder()}) as app:
        app.wait_until(lambda: lines_in("hangs"))
        app.stop()
    assert not Path("/proc", Path("hangs").read_text().strip()).exists()


COUNTED = "decode.calls = getattr(decode, 'calls', 0) + 1\n"


def test_a_decoders_exception_names_its_line():
    head = decoder(f"{COUNTED}if decode.calls == 5:\n    outputs[9]")
    assert_mentions(only_error(on_swing(f"decoder={head}")), "head.py:5", "frame ", "IndexError")


def test_boxes_in_fractions_of_the_input_are_an_error():
    head = decoder("return np.array([[0.1, 0.2, 0.5, 0.9, 0.9, 1]])")
    assert_mentions(only_error(on_swing(f"decoder={head}")), "head.py", "fractions")


def test_a_decoder_that_crashes_once_loses_no_frame_of_a_job():
    head = decoder(f"""{COUNTED}import os
if decode.calls == 5 and not os.path.exists("crashed"):
    open("crashed", "w").close()
    os.abort()
return np.array([[1, 1, 9, 9, 0.9, 1]])""")
    finished = succeed(on_swing(f"decoder={head}"))
    assert any("tried again" in text for text in warnings_of(finished))
    assert [len(frame["detections"]) for frame in read_results()] == [1] * 20


def test_a_live_decoder_that_fails_leaves_nobody_clear():
    head = decoder(f"""{COUNTED}assert decode.calls != 4
return np.array([[30, 20, 50, 40, 0.9, 1]])""")
    post = f"decoder={head} blur=square draw=false"
    succeed(on_swing(post, live=True, source=speckled_source(6), sink=SAVE_FRAMES))
    assert [frame["status"] for frame in read_results()].count("failed") == 1
    assert all(is_blurred(number, 64, 44, 96, 76) for number in range(6))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("*(volatile int *)frame->outputs[0].name = 0;\n*(volatile int *)0 = 1;", ["head.c:5"]),
        ("for (;;) {}", ["head.c:4", "has not returned"]),
        ('return "the anchors are missing";', ["the anchors are missing"]),
    ],
)
def test_a_library_that_fails_is_named(body, words):
    said = only_error(on_swing(f"decoder={library(body)} code-timeout=0.5"))
    assert_mentions(said, "libhead.so", *words)


def test_a_library_of_a_later_version_is_refused():
    said = only_error(on_swing(f"decoder={library('return NULL;', version=2)}"))
    assert_mentions(said, "libhead.so", "version 2")

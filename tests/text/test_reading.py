"""The decoders for text, and the ways by which text leaves."""

import csv
from pathlib import Path

import cv2
import numpy as np
import pytest
from onnx import helper

from support import models
from support.app import picture_in
from support.pipeline import (
    assert_mentions,
    infer,
    model_stage,
    only_error,
    read_results,
    source_of,
    succeed,
)
from support.python import outcome_of, python
from support.traffic import GATE_PROPERTY, events_in
from support.user_code import SAVE_FRAMES, decoder, on_swing, script

ALPHABET = "01AB 京ЖéΩ=#,"
WORDS = "京A 110Ж,#Ω"
GREY = np.full((32, 64, 3), 100, np.uint8)


def reader(
    text=WORDS, blank_first=True, characters_first=False, scale="softmax", alphabet=ALPHABET
):
    """Each character stands at two positions, and three blanks follow it."""
    blank = 0 if blank_first else len(alphabet)
    path = [
        place for one in text for place in [alphabet.index(one) + blank_first] * 2 + [blank] * 3
    ]
    scores = np.full((len(path), len(alphabet) + 1), 0.1 / len(alphabet), np.float32)
    scores[range(len(path)), path] = 0.9
    scores = {"softmax": scores, "log": np.log(scores), "logits": np.log(scores) + 7}[scale]
    return models.fixed([(scores.T if characters_first else scores)[None]], name="reader.onnx")


def alphabet_file(text=None, encoding="utf-8"):
    Path("alphabet.txt").write_bytes((text or "\n".join(ALPHABET) + "\n").encode(encoding))
    return "task=text labels=alphabet.txt"


@pytest.mark.parametrize(
    ("blank_first", "characters_first", "scale"),
    [
        (True, False, "softmax"),
        (True, True, "logits"),
        (False, False, "log"),
        (False, True, "logits"),
    ],
)
def test_either_layout_is_read_with_the_blank_at_either_end(blank_first, characters_first, scale):
    model = reader(WORDS, blank_first, characters_first, scale)
    (text,) = infer(source_of(GREY), model, "std=1", alphabet_file())["texts"]
    assert text == {"model": "reader", "text": WORDS, "score": pytest.approx(0.9, abs=1e-4)}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("\r\n".join(ALPHABET), "utf-8-sig"),
        ("\r\n".join(ALPHABET) + "\r\n\r\n", "utf-16"),
        ("\n".join(ALPHABET).replace(" ", ""), "utf-8"),
        ("<blank>\n" + "\n".join(ALPHABET), "utf-8"),
        (ALPHABET + "\n", "utf-8"),
        (f" \n{ALPHABET}  \n  \n", "utf-8"),
    ],
    ids=["windows", "utf-16", "trimmed", "with-blank", "one-line", "stray-spaces"],
)
def test_an_alphabet_is_read_as_people_save_it(text, encoding):
    frame = infer(source_of(GREY), reader(), "std=1", alphabet_file(text, encoding))
    assert frame["texts"][0]["text"] == WORDS


def test_the_space_that_paddleocrs_files_leave_out_is_the_last_class():
    frame = infer(source_of(GREY), reader("A B", alphabet="AB "), "std=1", alphabet_file("A\nB\n"))
    assert frame["texts"][0]["text"] == "A B"


@pytest.mark.parametrize(
    ("labels", "words"),
    [("", ["needs the alphabet"]), ("labels=a,b,c", ["3 characters", "neither 50 nor 13"])],
)
def test_a_missing_or_wrong_alphabet_is_refused(labels, words):
    stage = model_stage(reader(), "std=1", f"task=text {labels}")
    assert_mentions(only_error(f"{source_of(GREY)} ! {stage} ! fakesink"), *words)


def test_a_stray_line_in_the_alphabet_is_not_read_as_a_shift():
    stage = model_stage(reader(), "std=1", alphabet_file("\n".join(["0", "  ", *ALPHABET[1:]])))
    assert "Check the alphabet" in only_error(f"{source_of(GREY)} ! {stage} ! fakesink")


def test_text_reaches_csv_python_and_the_overlay():
    model, text = reader("=1,京"), "=1,京"
    stage = model_stage(model, "std=1", alphabet_file())
    source = source_of(np.full((240, 320, 3), 100, np.uint8))
    succeed(f"{source} ! {stage} results=out.csv ! {SAVE_FRAMES}")
    with open("out.csv", encoding="utf-8", newline="") as file:
        assert [row["text"] for row in csv.DictReader(file)] == [f"'{text}"]
    assert (picture_in("out0.png") > 200).sum() > 100
    (frame,) = outcome_of("out0.png", model=model, std=1, task="text", labels="alphabet.txt")
    assert [(one.model, one.text) for one in frame.texts] == [("reader", text)]


def brightness_map():
    nodes = [helper.make_node("ReduceMean", ["image"], ["map"], axes=[1])]
    ports = [("image", models.FLOAT, [1, 3, 240, 320])], [("map", models.FLOAT, [1, 1, 240, 320])]
    return models.save_onnx("map.onnx", nodes, *ports, {})


def bar(angle, length=160):
    """Its left half has less red than its right half."""
    picture = np.zeros((240, 320, 3), np.uint8)
    picture[110:130, 160 - length // 2 : 160 + length // 2] = 255
    picture[:, :160, 0] //= 2
    return cv2.warpAffine(picture, cv2.getRotationMatrix2D((160, 120), angle, 1), (320, 240))


DESCRIBES_CROP = """
    red, green, _ = outputs[0].reshape(3, context.height, context.width) - 128
    rows = np.flatnonzero((green > 128).any(axis=1))
    half = np.flatnonzero((green > 128).any(axis=0)).mean().astype(int)
    return f"{context.width} {len(rows)} {red[:, :half].sum() < red[:, half:].sum()}"
"""


def crop_of(picture, pre):
    second = model_stage(
        models.echo([1, 3, 48, "width"]),
        f"regions=all std=1 size=192x48 {pre}",
        f"task=text decoder={decoder(DESCRIBES_CROP)}",
    )
    first = model_stage(brightness_map(), "std=255", "decoder=db results=none")
    succeed(f"{source_of(picture)} ! {first} ! {second} ! fakesink")
    (line,) = read_results()[0]["detections"]
    width, rows, upright = line["texts"][0]["text"].split()
    return line, int(width), int(rows), upright == "True"


@pytest.mark.parametrize("angle", [0, 25, -40])
def test_a_text_detector_gives_oriented_boxes_and_crops_follow_them(angle):
    line, _, rows, upright = crop_of(bar(angle), "")
    (_, _), sides, _ = cv2.minAreaRect(np.float32(line["corners"]))
    # The bar grows by 1.6 times its area over its perimeter on each side.
    assert sorted(sides) == pytest.approx([20 + 28.4, 160 + 28.4], abs=5)
    assert rows == pytest.approx(20, abs=2)
    assert upright


def test_crops_differ_in_width():
    widths = [crop_of(bar(0, length), "resize=line widen=true")[1] for length in (60, 280)]
    assert widths == [192, 320]


MISREADS = """
    decode.calls = getattr(decode, "calls", -1) + 1
    if decode.calls % 4 == 3:
        return nnpipe.Text("A8 123", 0.95)
    return [] if decode.calls == 6 else nnpipe.Text("AB 123", 0.9)
"""


def plates(post, body=MISREADS):
    second = model_stage(
        models.classifier(1), "regions=all std=1", f"task=text decoder={decoder(body)} {post}"
    )
    succeed(on_swing("results=none", sink=f"{second} ! fakesink"))
    frames = read_results()
    return [[one["text"] for one in frame["detections"][0]["texts"]] for frame in frames], frames


def test_readings_vote_along_a_track_and_its_events_carry_the_choice():
    texts, frames = plates(GATE_PROPERTY)
    assert texts == [["AB 123"]] * 20
    assert [event["texts"][0]["text"] for event in events_in(frames)] == ["AB 123"] * 2
    texts, _ = plates("track=true text-votes=1")
    assert {tuple(one) for one in texts} == {("AB 123",), ("A8 123",), ()}


@pytest.mark.parametrize(
    ("change", "wanted"), [("found.texts.clear()", []), ("found.texts[0].text = 'XX'", ["XX"])]
)
def test_events_carry_the_text_that_a_script_has_left(change, wanted):
    rule = script(f"(found,) = frame.detections\n{change}\nframe.raise_event('seen', found)")
    events = events_in(plates(f"{GATE_PROPERTY} script={rule}")[1])
    assert {event["type"] for event in events} == {"custom", "cross"}
    assert all([one["text"] for one in event.get("texts", [])] == wanted for event in events)


COUNTS_MEMORY = """
import ctypes, nnpipe, numpy as np
glib = ctypes.CDLL("libglib-2.0.so.0")
model = nnpipe.Model("fixed.onnx", std=1, decoder="head.py", track=True, draw=True)
marks = []
for number in range({frames}):
    frame = model(np.zeros((400, 1000, 3), np.uint8))
    assert len(frame.detections) == 1000 and all(one.texts for one in frame.detections)
    if number in (9, {frames} - 1):
        quark = glib.g_quark_from_string(b"mark %d" % number)
        marks.append((quark, int(open("/proc/self/statm").read().split()[1]) * 4096))
print(*np.subtract(marks[1], marks[0]))
"""


@pytest.mark.parametrize("frames", [20, pytest.param(1010, marks=pytest.mark.slow)])
def test_different_plates_become_no_quarks_and_take_no_memory(frames):
    models.classifier(1)
    decoder("""
        decode.calls = getattr(decode, "calls", 0) + 1
        return [
            nnpipe.Detection(
                box=(i % 50, i // 50, i % 50 + 0.9, i // 50 + 0.9),
                texts=[nnpipe.Text(f"a long plate {decode.calls} {i}")],
            )
            for i in range(1000)
        ]
    """)
    quarks, memory = map(
        int, python(COUNTS_MEMORY.format(frames=frames), timeout=900).stdout.split()
    )
    assert quarks == 1
    # A million such texts would take 40 MB.
    assert frames < 1000 or memory < 16e6

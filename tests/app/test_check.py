"""nnpipe check, on configs as people write them."""

import json
from pathlib import Path

import pytest

from support import models
from support.app import HEADLESS, coloured, write_config
from support.pipeline import assert_mentions, nnpipe


def problems_in(text, *flags, status=1):
    if text is not None:
        Path("app.yaml").write_text(text)
    finished = nnpipe("check", "--json", *flags, "app.yaml", status=status, env=HEADLESS)
    return json.loads(finished.stdout)["problems"]


def assert_problems(found, wanted):
    assert [(problem["line"], problem["severity"]) for problem in found] == [
        (line, severity) for line, severity, *_ in wanted
    ], found
    for problem, (line, _, *parts) in zip(found, wanted, strict=True):
        assert_mentions(problem["message"], f"app.yaml:{line}:", *parts)


def test_every_mistake_in_the_text_is_reported_at_once():
    text = """\
title: Mistakes
inputs:
  cam:
    source: /dev/video0
    widht: 640
    framerate: fast
    loop: true
    loop: false
    operator: me
models:
  net:
    model_path: net.onnx
    viz_threshold: 60
    decoder: yolo-x
outputs:
  screen: {sink: kmssink, width: 640, height: 480}
  spare: {sink: fakesink, port: 0}
flows:
  a: [cam, net, screen, [600, 0, 100, 100]]
  b: [cma, net, screen, [0, 0, 100]]
"""
    wanted = [
        (5, "error", "'widht'", "Did you mean 'width'"),
        (6, "error", "framerate", "fast"),
        (8, "error", "'loop'", "app.yaml:7"),
        (9, "warning", "'operator'", "ignored"),
        (13, "error", "viz_threshold", "0 to 1"),
        (14, "error", "'yolox'"),
        (17, "warning", "port"),
        (19, "error", "outside the 640x480"),
        (20, "error", "[x, y, width, height]"),
        (20, "error", "no input 'cma'", "'cam'"),
    ]
    assert_problems(problems_in(text, "--syntax-only"), wanted)
    said = nnpipe("check", "--syntax-only", "app.yaml", status=1).stderr
    assert said.splitlines()[-1] == "app.yaml: 8 errors."


def test_a_models_setting_at_the_top_is_sent_to_the_model():
    text = "inputs: {cam: /dev/video0}\nlabels: coco80\nblur_threshold: 0.2\n"
    wanted = [(2, "warning", "setting of a model"), (3, "error", "setting of a model")]
    assert_problems(problems_in(text, "--syntax-only"), wanted)


def test_a_file_of_settings_under_an_unknown_key_is_an_error():
    text = "inputs: {cam: /dev/video0}\nmodels:\n  m: {model_path: m.onnx, config: privacy.yaml}\n"
    assert_problems(
        problems_in(text, "--syntax-only"), [(3, "error", "privacy.yaml", "not be read")]
    )


def test_a_tab_is_reported_and_what_it_indents_is_not_read():
    text = "models:\n  net:\n\t\tmodel_path: net.onnx\n\t\tviz_threshold: 60\ninputs: 3\n"
    assert_problems(problems_in(text, "--syntax-only"), [(3, "error", "to 4", "tab", "spaces")])


def test_every_missing_file_device_and_element_is_reported_at_once():
    models.classifier(0.25, 0.75)
    Path("in.mp4").write_text("video")
    text = """\
inputs:
  a: gone.mp4
  b: /dev/video987
  c: {source: videotestsrc, pattern: bal}
  d: in.mp4
  e: {gstreamer: nosuchsrc ! queue}
models:
  m: gone.onnx
  n: {model: fixed.onnx, std: 1, labels: [one, two, three, four]}
  o: {model: fixed.onnx, std: 1, regions: all, labels_path: stale.txt}
outputs:
  v: nowhere/out.mp4
  w: fakesnk
  x: ./in.mp4
  y: {sink: fakesink, properties: {colour: red}}
  z: videoconvert
flows:
  1: [a, m, v]
  2: [b, n, w]
  3: [c, o, x]
  4: [d, ~, y]
  5: [e, ~, z]
"""
    assert problems_in(text, "--syntax-only", status=0) == []
    wanted = [
        (2, "error", "gone.mp4"),
        (3, "error", "/dev/video987", "nnpipe doctor"),
        (4, "error", "'bal'", "gst-inspect-1.0 videotestsrc"),
        (5, "error", "in.mp4 cannot be played"),
        (6, "error", "nosuchsrc"),
        (8, "error", "gone.onnx"),
        (9, "error", "4 labels", "2 classes"),
        (10, "warning", "stale.txt"),
        (12, "error", "nowhere", "Make it"),
        (13, "error", "'fakesink'"),
        (14, "error", "overwrite", "app.yaml:5"),
        (15, "error", "'colour'"),
        (16, "error", "sink"),
        (20, "error", "no detector comes before it"),
    ]
    assert_problems(problems_in(None), wanted)
    assert nnpipe("run", "app.yaml", status=1).stderr.count("error:") == 11
    assert Path("in.mp4").read_text() == "video"


@pytest.mark.parametrize(
    ("change", "victim"),
    [
        ({"results": "./fixed.onnx"}, "fixed.onnx"),
        ({"results": "app.yaml"}, "app.yaml"),
        ({"results": "names.txt"}, "names.txt"),
        ({"outputs": {"out": "00%d.png"}}, "000.png"),
    ],
)
def test_nothing_that_is_read_is_overwritten(change, victim):
    Path("names.txt").write_text("cat\ndog\n")
    Path("000.png").write_text("picture")
    model = {"model_path": models.classifier(0.25, 0.75), "labels": "names.txt"}
    write_config(**{"inputs": {"in": "%03d.png"}, "models": {"m": model}} | change)
    before = Path(victim).read_bytes()
    assert "would overwrite" in nnpipe("run", "app.yaml", status=1).stderr
    assert Path(victim).read_bytes() == before


@pytest.mark.parametrize(
    ("change", "part"),
    [
        ("inputs: {i: .}", "has no pictures"),
        ("inputs: {i: %04d.jpg}", "needs quotes"),
        ("outputs: {o: appsink}", "Name fakesink"),
        ("outputs: {o: {sink: o.mkv, encoder: x265enc}}", "H.264"),
    ],
)
def test_a_slip_gets_its_own_remedy(change, part):
    lines = {"inputs": "inputs: {i: videotestsrc}", "outputs": "outputs: {o: fakesink}"}
    (problem,) = problems_in("\n".join((lines | {change.split(":")[0]: change}).values()))
    assert part in problem["message"]


def test_a_misspelt_region_is_named():
    finder = {"model_path": models.finder(80, 60), "std": 1, "labels": ["none", "face"]}
    second = {"model_path": models.classifier(0.25, 0.75), "std": 1, "regions": "fase"}
    flows = {"f": ["in", ["a", "b"]]}
    write_config(inputs={"in": "videotestsrc"}, models={"a": finder, "b": second}, flows=flows)
    assert any("Did you mean 'face'" in one["message"] for one in problems_in(None, status=0))


def test_a_good_config_is_checked_without_writing_anything():
    model = models.fixed(models.ssd_outputs([[0.25, 0.25, 0.75, 0.75]], [1], [0.875]))
    sections = {"inputs": {"in": coloured("red")}, "models": {"m": model}}
    config = write_config(**sections, outputs={"out": "out.mp4"}, results="results.jsonl")
    before = set(Path().iterdir())
    finished = nnpipe("check", config)
    assert (finished.stdout, finished.stderr) == ("app.yaml: OK, 1 flow.\n", "")
    assert set(Path().iterdir()) == before


CLEAN = """\
inputs:
  in: {source: videotestsrc, width: 320, height: 240, framerate: 0.5, drop: false}
outputs:
  a: {sink: fakesink, width: 320, height: 240}
  b: {sink: fakesink, width: 320, height: 120}
flows:
  f: [in, null, a]
  g: [in, null, b]
"""
AS_TYPED = """\
%YAML 1.1
---
size: &size
    width: "320"
    height: '240'   # as the sensor's
inputs:
    in:
        <<: *size
        source: "videotestsrc"
        framerate: 1/2
        format: auto
        Drop: No
        loop:

outputs:
    a: &a
        <<: [*size]
        sink: fakesink
    b:
        height: 120
        <<: *a
flows:
    f:
    - in
    - ~
    - a
    g: [in,null,b,null,name]
...
"""


@pytest.mark.parametrize(
    "saved",
    [
        AS_TYPED.encode(),
        AS_TYPED.replace("\n", "\r\n").encode("utf-8-sig"),
        AS_TYPED.replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=["plain", "windows", "notepad"],
)
def test_a_config_means_the_same_however_it_was_typed_and_saved(saved):
    Path("clean.yaml").write_text(CLEAN)
    Path("typed.yaml").write_bytes(saved)
    clean, typed = (nnpipe("run", "--print-pipeline", f"{n}.yaml") for n in ("clean", "typed"))
    assert_mentions(clean.stdout, "framerate=1/2", "height=120")
    assert (typed.stdout, typed.stderr) == (clean.stdout, "")


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("", ["is empty"]),
        ("title: Only", ["no inputs"]),
        ("- a list", ["app.yaml:1"]),
        ("inputs: {a: [", ["app.yaml:1"]),
        ("model: net.onnx", ["describes a model"]),
        ("inputs: {a: LINUX_CAM}\noutputs: {b: fakesink}", ["edgeai-tiovx-apps"]),
        ("inputs: {a: a.mp4, b: b.mp4}", ["no flows"]),
        ("inputs: {a: a.mp4}\noutputs: {b: 'queue ! fakesink'}", ["'gstreamer'"]),
        ("inputs: {a: {source: a.mp4, width: 16385}}\noutputs: {b: fakesink}", ["16384"]),
        ("inputs: {a: a.mp4}\nmodels: {m: {model: m.onnx, size: 9000x9000}}", ["8192"]),
        ("# " + "x" * (2 << 20), ["2 MiB"]),
        ("a: " + "[" * 100_000, ["64"]),
        (LAUGHS, ["aliases"]),
        ("a: &a [*a]", ["alias"]),
        ("inputs: {" + ", ".join(f"i{i}: a.mp4" for i in range(257)) + "}", ["256"]),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_what_is_no_config_or_is_beyond_a_limit_gets_one_error(text, parts):
    (problem,) = problems_in(text, "--syntax-only")
    assert_mentions(problem["message"], "app.yaml", *parts)


@pytest.mark.parametrize(("second", "status"), [("a1%d.jpg", 1), ("a1-%d.jpg", 0), ("b%d.jpg", 0)])
def test_numbered_outputs_cannot_run_into_each_other(second, status):
    config = write_config(
        inputs={"in": coloured("red", 1)},
        outputs={"one": "a%d.jpg", "two": second},
        flows={"one": ["in", None, "one"], "two": ["in", None, "two"]},
    )
    assert ("would overwrite" in nnpipe("check", config, status=status).stderr) == bool(status)

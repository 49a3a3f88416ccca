"""The Python package, and the C API through GObject introspection."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

import nnpipe
from support import heads, models, tflite
from support.app import H264, free_port, moving_square, square_at, write_clip
from support.pipeline import assert_mentions, read_results, run, succeed
from support.places import BUILD, ROOT
from support.python import outcome_of, python
from support.traffic import GATE, swing_source

DEBIAN_PYTHON = "/usr/bin/python3"
HEAD_INPUT = (1, 3, heads.HEIGHT, heads.WIDTH)


@pytest.fixture
def square():
    Image.fromarray(moving_square(3)).save("square.png")
    return "square.png"


def test_a_clip_gives_its_pictures_boxes_and_times():
    sound = "name=mux audiotestsrc num-buffers=5 ! audioconvert ! mux. mux."
    clip = write_clip(Path('a "clip" ! 100% ü#.mkv'), f"{H264} ! matroskamux {sound}")
    frames = outcome_of(
        clip, model=Path(models.finder(80, 60)), std=1, labels=["no, none", "it"], track=True
    )
    assert [(frame.number, frame.pts_ns) for frame in frames] == [(i, i * 10**8) for i in range(10)]
    for index, frame in enumerate(frames):
        (found,) = frame.detections
        assert (list(found.box), found.label, found.track_id) == (square_at(index), "it", 1)
        assert (frame.width, frame.height, frame.status) == (160, 120, "inferred")
        assert np.abs(frame.picture.astype(int) - moving_square(index)).mean() < 2
        assert frame.picture[found.box.slices].mean() > 220
        assert found.mask is None
        assert found.keypoints.shape == (0, 3)


def test_lines_are_plain_values_and_frames_have_their_events():
    clip = write_clip("clip.mkv", f"{H264} ! matroskamux")
    lines = {'the "gate"': {"points": np.int32([[70, 120], [70, 0]]), "directions": ("r", "l")}}
    frames = outcome_of(clip, model=models.finder(80, 60), std=1, lines=lines)
    (event,) = [event for frame in frames for event in frame.events]
    assert (event["line"], event["direction"]) == ('the "gate"', "r")
    assert (frames[-1].lines[0]["crossings"], frames[-1].zones) == ({"r": 1, "l": 0}, [])


@pytest.mark.filterwarnings("ignore:finder.onnx")
def test_rules_are_plain_values():
    def found(**rules):
        return nnpipe.Model(models.finder(80, 60), std=1, **rules)(moving_square(3)).detections

    whole = [[0, 0], [1, 0], [1, 1], [0, 1]]
    assert found(ground={"points": whole, "size": (2, 3)})[0].position is not None
    assert found(ignore={"all of it": whole}) == found(limits={"all": {"min-width": 100}}) == []


def test_a_real_model_gives_its_reference_results(data):
    reference = json.loads((data / "expected" / "yolox_nano.json").read_text())
    wanted = reference["results"][0]
    (frame,) = outcome_of(data / wanted["image"], data / reference["file"], labels="coco80")
    best = wanted["detections"][0]
    assert frame.detections[0].label == best["label"]
    assert list(frame.detections[0].box) == pytest.approx(best["box"], abs=3)
    assert frame.tensors[0].values.shape == (1, 3549, 85)


def test_tensors_are_the_models_own_numbers_and_can_be_left_out(square):
    outputs = [np.float32(np.arange(24).reshape(1, 2, 3, 4)), np.int64([7, 8])]
    model = models.fixed(outputs)
    (frame,) = outcome_of(square, model, decoder="raw", resize="letterbox", picture=False)
    assert frame.picture is None
    for tensor, output in zip(frame.tensors, outputs, strict=True):
        np.testing.assert_array_equal(tensor.values, output, strict=True)
        assert tensor.extent == pytest.approx((-37.2, 0, 200.9, 120), abs=1)
    assert outcome_of(square, models.classifier(0.25, 0.75), keep_tensors=False)[0].tensors == []


def test_a_quantised_tensor_is_given_as_real_numbers(data):
    model = data / json.loads((data / "expected/mobilenet_v1_025_quant.json").read_text())["file"]
    (frame,) = outcome_of(
        data / "media/photos/face.jpg", model, results="results.jsonl", decoder="raw"
    )
    (written,) = read_results()[0]["tensors"]
    assert frame.tensors[0].values.dtype == np.float32
    np.testing.assert_allclose(frame.tensors[0].values.ravel(), written["values"], atol=1e-6)


def test_masks_and_depth_maps_lie_over_the_picture(square):
    scores = np.zeros((1, 3, 32, 64), np.float32)
    scores[0, 2, 16:, 32:] = 1
    (frame,) = outcome_of(square, models.fixed([scores]), task="segmentation", resize="letterbox")
    expected = np.zeros((120, 160), np.uint16)
    expected[60:, 80:] = 2
    assert (frame.masks["fixed"] != expected).mean() < 0.02
    assert {one.class_id: one.score for one in frame.segments} == pytest.approx(
        {0: 0.75, 2: 0.25}, abs=0.02
    )

    ramp = models.fixed([np.float32(np.indices((32, 64))[1])[None]])
    (frame,) = outcome_of(square, ramp, task="depth", area=(32, 0, 128, 120))
    depths = frame.depth_maps["fixed"]
    assert np.isnan(depths[:, :32]).all()
    np.testing.assert_array_equal(depths[7, 32:], np.arange(128) // 2)


@pytest.mark.parametrize("head", [heads.yolov8_seg, heads.yolov8_pose, heads.yolov8_obb])
def test_shapes_agree_with_the_json(square, head):
    model = models.fixed(
        head(np.random.default_rng(1), 1 if head is heads.yolov8_pose else 15)[0], HEAD_INPUT
    )
    (frame,) = outcome_of(square, model, results="results.jsonl")
    written = read_results()[0]["detections"]
    assert len(written) > 0
    for found, line in zip(frame.detections, written, strict=True):
        assert {"keypoints", "corners", "polygons"} & set(line)
        for member in ("box", "keypoints", "corners"):
            np.testing.assert_allclose(
                np.ravel(getattr(found, member)), np.ravel(line.get(member, [])), atol=0.01
            )
        if "polygons" in line:
            outlined = Image.new("1", (160, 120))
            for polygon, points in zip(found.polygons, line["polygons"], strict=True):
                np.testing.assert_allclose(polygon, points, atol=0.01)
                ImageDraw.Draw(outlined).polygon((polygon - 0.5).ravel().round().tolist(), 1)
            inside = np.asarray(outlined)[found.box.slices]
            assert (found.mask & inside).sum() >= 0.9 * found.mask.sum()
            assert found.mask.sum() >= 0.6 * inside.sum()


def test_a_cascade_nests_and_only_the_last_model_draws(square):
    embedder = models.fixed([np.ones((1, 128), np.float32)], name="embedder.onnx")
    stages = [models.finder(80, 60), {"model": models.classifier(0.25, 0.75), "regions": "all"}]
    stages.append({"model": embedder, "regions": "all", "task": "embedding"})
    (frame,) = outcome_of(square, stages, std=1, draw=True)
    (found,) = frame.detections
    assert [(one.class_id, one.score) for one in found.classifications] == [(1, 0.75), (0, 0.25)]
    np.testing.assert_allclose(found.embeddings["embedder"], np.full(128, 128**-0.5), rtol=1e-6)
    assert [tensor.model for tensor in found.tensors] == ["fixed", "embedder"]
    assert frame.classifications == []
    assert (frame.picture != moving_square(3)).any()


@pytest.mark.parametrize(
    ("source", "properties", "parts"),
    [
        ("gone.mp4", {}, ["gone.mp4", "no such file", "Fragment"]),
        ("fixed.onnx", {}, ["fixed.onnx: "]),
        ("sound.mkv", {}, ["sound.mkv: "]),
        (987, {}, ["/dev/video987"]),
        (nnpipe.Fragment("nosuchsrc"), {}, ["nosuchsrc"]),
        ("square.png", {"model": "gone.onnx"}, ["gone.onnx"]),
        ("square.png", {"treshold": 1}, ["no property 'treshold'"]),
        ("square.png", {"threshold": 60}, ["threshold cannot be 60", "From 0 to 1"]),
        ("square.png", {"resize": "squash"}, ["resize cannot be 'squash'"]),
        ("square.png", {"labels": ["a", "b", "c", "d"]}, ["4 labels", "2 classes"]),
    ],
)
def test_a_mistake_is_one_error(square, source, properties, parts):
    succeed("audiotestsrc num-buffers=3 ! vorbisenc ! matroskamux ! filesink location=sound.mkv")
    assert_mentions(
        outcome_of(source, **{"model": models.classifier(0.25, 0.75)} | properties), *parts
    )


def test_a_busy_loop_misses_live_frames_but_no_event():
    said = python(f"""
import json, pathlib, time, nnpipe
camera = nnpipe.Fragment("{swing_source(40)} ! identity sync=true")
frames = []
for frame in nnpipe.run(camera, "{models.finder(80, 60)}", std=1, mode="every-frame",
                        lines={GATE}, results="results.jsonl"):
    frames.append(frame)
    while pathlib.Path("results.jsonl").read_text().count("\\n") < 40:
        time.sleep(0.05)
print(json.dumps([len(frames), [event["direction"] for one in frames for event in one.events]]))
""").stdout
    frames, directions = json.loads(said)
    assert frames < 10
    assert directions == ["right", "left", "right", "left"]


def test_an_error_has_no_password():
    error = outcome_of(f"rtsp://me:s3cr@et@127.0.0.1:{free_port()}/live", models.classifier(1, 0))
    assert "rtsp://me:***@127.0.0.1" in error
    assert "s3cr" not in error


def test_leaving_the_loop_stops_the_worker_and_warnings_are_pythons():
    said = python(f"""
import os, warnings, nnpipe
camera = nnpipe.Fragment("videotestsrc is-live=true")
with warnings.catch_warnings(record=True) as caught:
    for frame in nnpipe.run(camera, "{tflite.convolution()}", decoder="raw", std=1,
                            delegate="gone.so", fallback=True, options={{"a": 'b,"c'}}):
        break
print(*(one.message for one in caught if one.category is nnpipe.PipelineWarning))
try:
    os.waitpid(-1, os.WNOHANG)
except ChildProcessError:
    print("no child")
""").stdout
    assert_mentions(said, "gone.so", "no child")


OWN_PIPELINE = """
import gi
gi.require_version("Gst", "1.0")
from gi.repository import Gst
Gst.init(None)
pipeline = Gst.parse_launch(
    "filesrc location=square.png ! pngdec ! nnpreproc std=1 ! nninfer model=finder.onnx"
    " ! nnpostproc draw=false ! videoconvertscale"
    " ! video/x-raw,format=Y444,width=320,height=240 ! appsink name=sink")
pipeline.set_state(Gst.State.PLAYING)
sample = pipeline.get_by_name("sink").emit("pull-sample")
pipeline.set_state(Gst.State.NULL)
"""


def test_read_takes_a_sample_or_a_buffer(square):
    models.finder(80, 60)
    program = """
import nnpipe
for frame in nnpipe.read(sample), nnpipe.read(sample.get_buffer(), sample.get_caps()):
    print(tuple(map(round, frame.detections[0].box)), frame.picture.shape,
          frame.picture[120, 100, 0] > 250)
print(nnpipe.read(sample.get_buffer()).picture, nnpipe.read(Gst.Buffer.new()))
try:
    nnpipe.read(pipeline)
except TypeError:
    print("refused")
"""
    assert python(OWN_PIPELINE + program, DEBIAN_PYTHON).stdout.splitlines() == [
        *["(60, 80, 140, 160) (240, 320, 3) True"] * 2,
        "None None",
        "refused",
    ]


def test_introspection_reads_and_writes_results(square):
    models.finder(80, 60)
    program = """
gi.require_version("Nnpipe", "1.0")
from gi.repository import Nnpipe
found = Nnpipe.Results.from_buffer(sample.get_buffer()).get_detection(0)
print(tuple(map(round, found.get_box())), found.get_parent())

own = Nnpipe.Results.new(10, 10)
added = own.add_detection("mine", 2, 0.5, 1, 2, 3, 4)
added.set_keypoints([1, 2, 0.5])
added.set_mask(bytes([0, 1]), 2)
buffer = Gst.Buffer.new()
assert own.attach(buffer)
back = Nnpipe.Results.from_buffer(buffer).get_detection(0)
mask = back.get_mask()
print(back.get_label(), back.get_keypoints(), mask.get_shape(), list(mask.get_data()))
"""
    # A sanitized build makes no typelib, but the plain one's describes the same library.
    folders = f"{BUILD}/gst/api:{ROOT}/build/gst/api"
    if not any(Path(folder, "Nnpipe-1.0.typelib").exists() for folder in folders.split(":")):
        pytest.skip("needs the typelib of a build without sanitizers")
    said = python(OWN_PIPELINE + program, DEBIAN_PYTHON, {"GI_TYPELIB_PATH": folders}).stdout
    assert said.splitlines() == [
        "(60, 80, 140, 160) None",
        "mine [1.0, 2.0, 0.5] [1, 2] [0, 0, 2, 0]",
    ]


def test_pip_installs_a_typed_package_of_the_projects_version(square):
    command = [
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        "site",
        ROOT,
    ]
    installed = run([sys.executable, *command])
    assert installed.returncode == 0, installed.stderr
    version = json.loads((BUILD / "meson-info/intro-projectinfo.json").read_text())["version"]
    assert {path.name for path in Path("site").iterdir()} == {
        "nnpipe",
        f"nnpipe-{version}.dist-info",
    }
    assert Path("site/nnpipe/py.typed").exists()

    frames = f"nnpipe.run('{square}', '{models.classifier(1, 0)}')"
    program = f"import nnpipe; print(nnpipe.__file__, len(list({frames})))"
    assert python(program, env={"PYTHONPATH": "site"}).stdout.endswith(
        "site/nnpipe/__init__.py 1\n"
    )

"""What `blur` hides, on each route by which a picture leaves."""

import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from support import models
from support.app import (
    H264,
    coloured,
    finder,
    frames_of,
    picture_in,
    play,
    write_clip,
)
from support.pipeline import (
    model_stage,
    only_error,
    preloaded,
    read_results,
    run,
    source_of,
    succeed,
)
from support.samples import model_in
from support.traffic import swing_source


def speckled():
    """A bright square with fine detail, on a dark ground with some too."""
    noise = np.random.default_rng(1).integers(2, size=(120, 160, 1), dtype=np.uint8)
    picture = np.repeat(noise * 60, 3, axis=2)
    picture[40:80, 60:100] += 190
    return picture


def detail_in(picture):
    return np.abs(np.diff(picture.astype(int), axis=1)).mean()


@pytest.mark.parametrize("video_format", ["RGB", "NV12", "YUY2"])
def test_blur_hides_the_object_alone_even_when_nothing_is_drawn(video_format):
    elements = model_stage(models.finder(160, 120), "std=1", "blur=all draw=false")
    save = "videoconvert ! video/x-raw,format=RGB ! pngenc ! filesink location"
    source = f"{source_of(speckled(), video_format)} ! tee name=t"
    succeed(f"{source} ! queue ! {elements} ! {save}=out.png t. ! queue ! {save}=in.png")
    before, after = picture_in("in.png"), picture_in("out.png")
    assert detail_in(before[40:80, 60:100]) > 20
    assert detail_in(after[40:80, 60:100]) < 4
    assert np.array_equal(before[:32], after[:32])
    assert np.array_equal(before[:, 108:], after[:, 108:])


def test_blur_reaches_recordings_snapshots_and_clips():
    cv2.imwrite("scene.png", speckled())
    zones = {"all": [[0, 0], [1, 0], [1, 1], [0, 1]]}
    play(
        inputs={"cam": {"source": "scene.png", "loop": True, "frames": 5, "zones": zones}},
        models={"m": {"model_path": models.finder(160, 120), "std": 1, "text-size": 0}},
        outputs={"out": "out.mp4"},
        blur="all",
        save={"folder": "events", "clip": True},
    )
    (snapshot,), (clip,) = (Path("events/cam").glob(name) for name in ("*.jpg", "*.mp4"))
    for picture in [picture_in(snapshot), *frames_of(clip), *frames_of("out.mp4")]:
        assert detail_in(picture[48:72, 68:92]) < 5 < 15 < detail_in(picture[10:30, 10:150])


@pytest.mark.parametrize(("blur", "numbers"), [("none", 7 + 3 * 64 * 64), ("all", 7)])
def test_a_detectors_picture_is_neither_kept_nor_dumped(blur, numbers):
    outputs = [np.zeros((1, 7), np.float32), np.ones((1, 3, 64, 64), np.float32)]
    Path("boxes.py").write_text("def decode(outputs, context):\n    return outputs[0][:, :6]\n")
    model = {"model": models.fixed(outputs), "decoder": "boxes.py", "std": 1, "blur": blur}
    play(inputs={"cam": coloured("white", 1)}, models={"m": model}, debug={"enable_mask": 2})
    (dump,) = Path("debug_out").rglob("*.txt")
    assert sum(line[0] != "#" for line in dump.read_text().splitlines()) == numbers

    program = f"""import nnpipe, numpy
with nnpipe.Model([{model!r}]) as model:
    print(sum(one.values.size for one in model(numpy.zeros((64, 64, 3), "u1")).tensors))"""
    assert int(run([sys.executable, "-c", program], preloaded()).stdout) == numbers


def blurred(model, post, pre="std=1"):
    """Which columns of a noisy picture, of 320 pixels a side, have been blurred in its middle."""
    picture = np.random.default_rng(1).integers(256, size=(320, 320, 3), dtype=np.uint8)
    elements = model_stage(model, pre, f"{post} draw=false")
    succeed(f"{source_of(picture)} ! {elements} ! pngenc ! filesink location=out.png")
    return (picture_in("out.png") != picture).any(axis=2)[140:180].all(axis=0)


@pytest.mark.parametrize(
    "post", ["iou=0.01", "objectness-threshold=0.85", "threshold=0.85", "suppression=any-class"]
)
def test_no_filter_of_the_results_uncovers_the_weaker_of_two_objects(post):
    rows = np.zeros((1, 50, 7), np.float32)
    rows[0, :2] = [[20, 32, 24, 40, 0.95, 1, 0], [34, 32, 24, 40, 0.7, 1, 0]]
    if post.startswith("suppression"):
        rows[0, 1] = [26, 32, 28, 40, 0.7, 0, 1]
    model = models.fixed([rows], shape=(1, 3, 64, 64))
    assert blurred(model, f"decoder=yolov5 blur=all {post}")[45:198].all()
    assert len(read_results()[0]["detections"]) == 1


@pytest.mark.parametrize(
    ("model", "top", "camera", "is_hidden"),
    [
        ({}, {}, {"threshold": 0.6}, False),
        ({"threshold": 0.05}, {}, {"threshold": 0.6}, True),
        ({"threshold": 0.05}, {"threshold": 0.6}, {}, True),
        ({}, {"threshold": 0.05}, {"threshold": 0.6}, True),
        ({"threshold": 0.6, "blur-threshold": 0.05}, {}, {}, True),
    ],
)
def test_the_lowest_threshold_of_a_config_says_what_is_blurred(model, top, camera, is_hidden):
    cv2.imwrite("scene.png", speckled())
    faint = models.fixed(models.ssd_outputs([[0, 0, 1, 0.5]], [0], [0.08]))
    play(
        inputs={"cam": {"source": "scene.png"} | camera},
        models={"m": {"model_path": faint, "std": 1, "decoder": "ssd"} | model},
        outputs={"out": "out.png"},
        blur="all",
        results="results.jsonl",
        **top,
    )
    assert (detail_in(picture_in("out.png")[:, :50]) < 5) == is_hidden
    assert read_results()[0]["detections"] == []


@pytest.mark.parametrize(("blur", "is_hidden"), [("person", True), ("all", True), ("face", False)])
def test_a_blur_threshold_applies_to_the_earlier_detectors_of_its_classes(blur, is_hidden):
    cv2.imwrite("scene.png", speckled())
    faint = {"model_path": models.fixed(models.ssd_outputs([[0, 0, 1, 0.5]], [0], [0.08]))}
    faces = finder(labels=["background", "face"], regions="person", blur=blur)
    play(
        inputs={"cam": "scene.png"},
        models={
            "people": faint | {"std": 1, "decoder": "ssd", "labels": ["person", "car"]},
            "faces": faces | {"blur-threshold": 0.05},
        },
        outputs={"out": "out.png"},
        flows={"f": ["cam", ["people", "faces"], "out"]},
    )
    assert (detail_in(picture_in("out.png")[:, :50]) < 5) == is_hidden


def test_a_region_that_only_reaches_into_the_area_is_covered_there():
    cv2.imwrite("scene.png", speckled())
    height, width = speckled().shape[:2]
    whole = {"model_path": models.fixed(models.ssd_outputs([[0, 0, 1, 1]], [0], [0.9]))}
    faces = finder(labels=["background", "face"], regions="person", blur="face")
    play(
        inputs={"cam": "scene.png"},
        models={
            "people": whole | {"std": 1, "decoder": "ssd", "labels": ["person", "car"]},
            "faces": faces | {"area": [0, 0, width // 3, height]},
        },
        outputs={"out": "out.png"},
        flows={"f": ["cam", ["people", "faces"], "out"]},
    )
    picture = picture_in("out.png")
    assert detail_in(picture[:, : width // 3]) < 5 < detail_in(picture[:, width // 2 :])


def test_a_class_that_the_labels_leave_out_is_hidden():
    model = models.fixed(models.ssd_outputs([[0, 0, 1, 0.5]], [1], [0.9]))
    assert blurred(model, "labels=face blur=face")[:160].all()
    assert blurred(model, "labels=face,background blur=face")[:160].all()
    assert blurred(model, "labels=face,???,hand blur=face")[:160].all()
    assert blurred(model, "labels=face,hand label-offset=-2 blur=face")[:160].all()
    assert not blurred(model, "labels=face,hand blur=face").any()


def test_class_0_of_a_head_that_may_count_from_1_hides_class_1():
    left, right = [0, 0, 1, 0.4], [0, 0.6, 1, 1]
    from_one = models.fixed(models.ssd_outputs([left, right], [1, 2], [0.9, 0.9]))
    columns = blurred(from_one, "blur=0")
    assert columns[:128].all()
    assert not columns[192:].any()
    from_zero = models.fixed(models.ssd_outputs([left, right], [1, 0], [0.9, 0.9]))
    columns = blurred(from_zero, "blur=0")
    assert columns[192:].all()
    assert not columns[:128].any()


def test_a_video_that_is_stored_on_its_side_is_blurred_where_the_model_sees_it_upright():
    """The model finds something in the top left quarter of what it is given."""
    corner = models.ssd_outputs([[0, 0, 0.5, 0.5]], [1], [0.9])
    model = models.fixed(corner)
    picture = np.random.default_rng(0).integers(0, 256, (80, 80, 3), np.uint8)
    cv2.imwrite("stored.png", picture[..., ::-1])
    tagged = "filesrc location=stored.png ! pngdec ! imagefreeze num-buffers=1"
    tagged += " ! taginject tags=image-orientation=rotate-90"
    turn = "videoflip video-direction=auto"
    elements = model_stage(model, "std=1", "blur=all draw=false")
    for line in (f"{elements} ! {turn}", f"{turn} ! {elements}"):
        succeed(f"{tagged} ! {line} ! pngenc ! filesink location=out.png")
        same = (picture_in("out.png") == np.rot90(picture, -1)).all(axis=2)
        assert not same[:40, :40].any()
        assert same[48:].all()

    succeed("videotestsrc num-buffers=2 ! jpegenc ! qtmux ! filesink location=phone.mov")
    phone = "filesrc location=phone.mov ! decodebin ! taginject tags=image-orientation=rotate-90"
    for source in (phone, f"{phone} ! {turn}"):
        site = {"inputs": {"in": {"gstreamer": source}}, "models": {"m": finder()}, "blur": "all"}
        play(**site, results="results.jsonl")
        assert (read_results()[0]["width"], read_results()[0]["height"]) == (240, 320)


def test_an_orientation_outlasts_the_later_tags_of_its_stream():
    write_clip("clip.mp4", f"{H264} ! mp4mux", 12)
    source = "filesrc location=clip.mp4 ! decodebin ! taginject tags=image-orientation=rotate-90"
    corner = models.fixed(models.ssd_outputs([[0, 0, 0.5, 0.5]], [1], [0.9]))
    succeed(f"{source} ! {model_stage(corner, 'std=1', 'blur=all')} ! fakesink")
    boxes = [result["detections"][0]["box"] for result in read_results()]
    assert boxes == [boxes[0]] * 12


def test_the_alpha_of_a_picture_is_blurred_too():
    cv2.imwrite("in.png", np.dstack([speckled(), speckled()[..., 0]]))
    stage = model_stage(models.finder(160, 120), "std=1", "blur=all draw=false")
    succeed(f"filesrc location=in.png ! pngdec ! {stage} ! pngenc ! filesink location=out.png")
    alpha = cv2.imread("out.png", cv2.IMREAD_UNCHANGED)[..., 3]
    assert detail_in(alpha[40:80, 60:100]) < 4
    assert np.array_equal(alpha[:32], speckled()[:32, :, 0])


def test_an_area_beside_the_model_does_not_narrow_the_blur():
    model = models.fixed(models.ssd_outputs([[0, 0, 0.1, 0.1]], [0], [0.9]))
    assert not blurred(model, "blur=all", "std=1 area=0,0,8,8").any()
    Path("fixed.yaml").write_text("preprocess: {area: [0, 0, 8, 8]}")
    assert blurred(model, "blur=all").all()


@pytest.mark.parametrize("scale", [0.5, 3])
def test_an_area_keeps_its_place_when_the_resolution_changes(scale):
    cv2.imwrite("0.png", speckled())
    scaled = cv2.resize(speckled(), None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST)
    cv2.imwrite("1.png", scaled)
    source = "multifilesrc location=%d.png caps=image/png,framerate=1/1 ! pngdec"
    stage = model_stage(models.finder(80, 80), "std=1 area=50,30,60,60", "blur=all draw=false")
    succeed(f"{source} ! {stage} ! pngenc ! multifilesink location=out%d.png")
    left, top, right, bottom = square = (np.array([60, 40, 100, 80]) * scale).astype(int)
    assert read_results()[1]["detections"][0]["box"] == pytest.approx(square, abs=2 * scale)
    before, after = (one[top:bottom, left:right] for one in (scaled, picture_in("out1.png")))
    # The blur leaves a steep slope in a small square, which is no detail.
    before, after = (np.diff(one.astype(int), axis=1) for one in (before, after))
    assert detail_in(after) < detail_in(before) / 10


def test_classes_on_an_earlier_model_of_the_flow_shows_nobody():
    cv2.imwrite("scene.png", speckled())
    people = {"model_path": models.finder(160, 120), "std": 1, "labels": ["car", "person"]}
    play(
        inputs={"cam": {"source": "scene.png", "blur": "person"}},
        models={"people": people | {"classes": "car"}, "b": models.classifier(0.1, 0.9)},
        outputs={"out": "out.png"},
        flows={"f": ["cam", ["people", "b"], "out"]},
        results="results.jsonl",
    )
    assert read_results()[0]["detections"] == []
    assert detail_in(picture_in("out.png")[48:72, 68:92]) < 4


def grid_of_objects(side):
    """An SSD that finds so many objects along each side, whatever the picture."""
    corners = np.mgrid[:side, :side].reshape(2, -1).T / side
    boxes = np.hstack([corners + 0.2 / side, corners + 0.8 / side])
    scores = np.linspace(0.95, 0.6, side * side)
    return models.fixed(models.ssd_outputs(boxes, [0] * len(boxes), scores))


@pytest.mark.parametrize(("post", "reported"), [("", 144), ("max-detections=5", 5)])
def test_every_object_is_hidden_and_counted_however_many_are_reported(post, reported):
    picture = np.random.default_rng(1).integers(256, size=(360, 360, 3), dtype=np.uint8)
    cv2.imwrite("scene.png", picture)
    source = "multifilesrc location=scene.png num-buffers=4 caps=image/png,framerate=10/1 ! pngdec"
    post += " blur=all draw=false zones='{all: [[0,0],[1,0],[1,1],[0,1]]}'"
    elements = model_stage(grid_of_objects(12), "std=1", post)
    succeed(f"{source} ! {elements} ! pngenc ! multifilesink location=out.png")
    last = read_results()[-1]
    assert (len(last["detections"]), last["zones"][0]["occupancy"]) == (reported, 144)
    cells = picture_in("out.png").reshape(12, 30, 12, 30, 3)[:, 8:22, :, 8:22]
    assert max(detail_in(cells[y, :, x]) for y in range(12) for x in range(12)) < 20


def test_nobody_whom_a_file_hides_is_clear_in_live_video_with_a_slow_model(data):
    """Frames come several times as fast as the model takes them."""
    video = f"filesrc location={data}/media/video/one_person.webm ! decodebin ! videoconvertscale"
    video += " ! video/x-raw,format=GRAY8,width=384,height=216,pixel-aspect-ratio=1/1"
    model = model_in(data, "fastestdet")
    succeed(
        f"{video} ! tee name=t ! queue ! {model_stage(model, post='labels=coco80 classes=person')}"
        " ! fakesink t. ! queue ! filesink location=before"
    )
    people = [frame["detections"] for frame in read_results()]
    post = "labels=coco80 blur=person draw=false"
    live = model_stage(model, post=post, infer="mode=live max-latency=0")
    succeed(f"{video} ! identity sleep-time=2000 ! {live} ! filesink location=after")
    assert "predicted" in {frame["status"] for frame in read_results()}

    before, after = (
        np.fromfile(name, np.uint8).reshape(-1, 216, 384) for name in ("before", "after")
    )
    checked = 0
    for number, found in enumerate(people):
        for x1, y1, x2, y2 in (np.int64(one["box"]) for one in found if one["score"] > 0.75):
            inside = np.s_[number, y1:y2, x1:x2]
            assert (before[inside] == after[inside]).mean() < 0.5, number
            checked += 1
    assert checked > 50


def test_a_cover_picture_does_not_reach_the_muxer():
    cv2.imwrite("cover.jpg", speckled())
    inputs = [
        "-f",
        "lavfi",
        "-i",
        "testsrc=d=0.2:s=160x120",
        "-i",
        "cover.jpg",
        "-map",
        "0",
        "-map",
        "1",
    ]
    codecs = ["-c:v:0", "mpeg4", "-c:v:1", "copy", "-disposition:v:1", "attached_pic"]
    assert run(["ffmpeg", *inputs, *codecs, "in.mp4"]).returncode == 0
    cover = Path("cover.jpg").read_bytes()
    assert cover in Path("in.mp4").read_bytes()
    elements = model_stage(models.finder(160, 120), "std=1", "blur=all")
    save = "x264enc ! mp4mux ! filesink location=out.mp4"
    succeed(f"filesrc location=in.mp4 ! decodebin ! {elements} ! {save}")
    assert cover not in Path("out.mp4").read_bytes()


@pytest.mark.parametrize("post", ["blur=all", "labels=background,person blur=person"])
def test_a_background_that_the_head_cannot_have_is_refused_beside_a_blur(post):
    model = models.fixed(models.ssd_outputs([[0, 0, 1, 0.5]], [0], [0.9]))
    stage = model_stage(model, "std=1", f"background=first {post}")
    assert "Remove 'background'" in only_error(f"{swing_source(1)} ! {stage} ! fakesink")
    assert blurred(model, post)[:160].all()

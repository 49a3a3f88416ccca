"""Real models against the results of a NumPy and OpenCV reference."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.heads import overlap
from support.pipeline import infer, model_stage, read_results, report, source_of, succeed

# Only what the file does not say and its family does not imply. All others run as bare files.
PREPROCESSING = {"road_segmentation_adas": "color=bgr std=1"}

# One model of each runtime and kind also gets a camera's formats.
IN_EVERY_FORMAT = {
    "yolox_nano",
    "ssd_mobilenet_v1_quant",
    "deeplabv3_257",
    "mobilenet_v1_025_float",
}


def in_formats(*cases):
    return [
        (*case, video_format)
        for case in cases
        for video_format in (["RGB", "NV12", "YUY2"] if case[0] in IN_EVERY_FORMAT else ["RGB"])
    ]


def expected_of(data, name):
    return json.loads((data / "expected" / f"{name}.json").read_text())


def picture_of(data, reference):
    return np.asarray(Image.open(data / reference["image"]).convert("RGB"))


def compare(data, name, video_format="RGB", backend="auto"):
    """Yields the reference's results and ours, for each picture. One pipeline gets them all."""
    expected = expected_of(data, name)
    post = {"labels": expected["labels"]}
    if isinstance(expected["labels"], str):
        post["labels"] = str(data / expected["labels"])
    if "score_threshold" in expected:
        post["postprocess"] = {"threshold": round(expected["score_threshold"] - 0.1, 2)}
    Path("post.yaml").write_text(json.dumps(post))

    references = expected["results"]
    sources = [
        source_of(picture_of(data, reference), video_format, file=f"{i}.raw") + " ! all."
        for i, reference in enumerate(references)
    ]
    pre = PREPROCESSING.get(name, "")
    elements = model_stage(data / expected["file"], pre, "config=post.yaml", f"backend={backend}")
    finished = succeed(f"concat name=all ! {elements} ! fakesink {' '.join(sources)}")
    assert "WARNING" not in finished.stdout
    for reference, frame in zip(references, read_results(), strict=True):
        assert [frame["width"], frame["height"]] == reference["size"]
        yield reference | {"threshold": expected.get("score_threshold")}, frame


@pytest.fixture
def gap():
    """Measures a difference. The largest of each kind is printed, for pytest's -rP."""
    worst = {}

    def measure(kind, found, wanted):
        difference = float(np.abs(np.subtract(found, wanted)).max())
        worst[kind] = max(worst.get(kind, 0), round(difference, 3))
        return difference

    yield measure
    assert worst
    print("Largest differences:", worst)


def partner(detection, others):
    same = [other for other in others if other["class_id"] == detection["class_id"]]
    assert same, detection
    return max(same, key=lambda other: overlap(other["box"], detection["box"]))


@pytest.mark.parametrize(
    ("name", "score_slack", "least_overlap", "video_format"),
    in_formats(
        ("yolox_nano", 0.05, 0.9),
        ("yolox_nano_tflite", 0.1, 0.85),
        ("yolov5_layout", 0.02, 0.95),
        ("yolov8_layout", 0.02, 0.95),
        ("end2end_layout", 0.02, 0.95),
        ("nanodet_m_320", 0.02, 0.95),
        ("fastestdet", 0.02, 0.95),
        ("deimv2_atto", 0.05, 0.95),
        ("ssd_mobilenet_v1_quant", 0.1, 0.8),
        ("ssd_mobilenet_v1_raw", 0.1, 0.8),
        ("yunet_n_dynamic", 0.02, 0.95),
        ("ultraface_rfb_320", 0.02, 0.95),
        ("blazeface_short", 0.02, 0.95),
        ("face_detection_retail_0004", 0.02, 0.95),
    ),
)
def test_detection(data, name, score_slack, least_overlap, video_format, gap):
    assert_detections(compare(data, name, video_format), score_slack, least_overlap, gap)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "backend", "score_slack", "least_overlap"),
    [
        ("ssd_mobilenet_v1_quant", "litert", 0.1, 0.8),
        ("end2end_layout", "openvino", 0.02, 0.95),
        ("deimv2_atto", "openvino", 0.05, 0.95),
    ],
)
def test_detection_on_other_backends(data, name, backend, score_slack, least_overlap, gap):
    assert_detections(compare(data, name, backend=backend), score_slack, least_overlap, gap)


def assert_detections(pairs, score_slack, least_overlap, gap):
    for reference, frame in pairs:
        # Those near the threshold come and go with the smallest change to the pixels.
        clear = reference["threshold"] + score_slack
        for wanted in reference["detections"]:
            if wanted["score"] < clear:
                continue
            found = partner(wanted, frame["detections"])
            assert found["label"] == wanted["label"]
            assert gap("score", found["score"], wanted["score"]) <= score_slack
            gap("box edge", found["box"], wanted["box"])
            assert overlap(found["box"], wanted["box"]) >= least_overlap
            if "keypoints" in wanted:
                points = np.array(found["keypoints"])[:, :2]
                assert gap("keypoint", points, wanted["keypoints"]) <= 2
        for found in frame["detections"]:
            if found["score"] >= clear:
                wanted = partner(found, reference["detections"])
                assert overlap(found["box"], wanted["box"]) >= least_overlap


@pytest.mark.parametrize(
    ("name", "slack", "video_format"),
    in_formats(
        ("deeplabv3_257", 0.01),
        ("deeplabv3_dm05_quant", 0.03),
        ("road_segmentation_adas", 0.01),
        ("selfie_segmentation", 0.01),
    ),
)
def test_segmentation(data, name, slack, video_format, gap):
    for reference, frame in compare(data, name, video_format):
        wanted = {entry["label"]: entry["share"] for entry in reference["class_shares"]}
        found = {entry["label"]: entry["share"] for entry in frame["segments"]}
        for label in wanted | found:
            assert gap("share", found.get(label, 0), wanted.get(label, 0)) <= slack


@pytest.mark.parametrize(
    ("name", "slack", "video_format"),
    in_formats(
        ("mobilenet_v1_025_float", 0.05),
        ("mobilenet_v1_025_quant", 0.15),
        ("visual_wake_words_int8", 0.05),
    ),
)
def test_classification(data, name, slack, video_format, gap):
    for reference, frame in compare(data, name, video_format):
        wanted, found = reference["top"][0], frame["classifications"][0]
        assert len(frame["classifications"]) == len(reference["top"])
        assert (found["class_id"], found["label"]) == (wanted["class_id"], wanted["label"])
        assert gap("best score", found["score"], wanted["score"]) <= slack


@pytest.mark.parametrize(
    "backend",
    ["auto", *(pytest.param(one, marks=pytest.mark.slow) for one in ("litert", "openvino"))],
)
def test_pose(data, backend, gap):
    for reference, frame in compare(data, "movenet_lightning", backend=backend):
        (body,) = frame["detections"]
        gaps = [
            gap("keypoint", found[:2], wanted["xy"])
            for found, wanted in zip(body["keypoints"], reference["keypoints"], strict=True)
            if wanted["score"] > 0.45
        ]
        # Each joint is the peak of an 8-bit map, and another runtime's rounding can pick its rival.
        astray = sum(distance > 0.03 * max(reference["size"]) for distance in gaps)
        assert astray <= (0 if backend == "auto" else 1)


def test_landmarks_of_a_cropped_face(data, gap):
    expected = expected_of(data, "face_landmark")
    reference = expected["results"][0]
    (face,) = reference["faces"]
    left, top, right, bottom = face["crop"]
    crop = picture_of(data, reference)[top:bottom, left:right]
    (found,) = infer(source_of(crop), data / expected["file"])["detections"]
    for wanted in face["keypoints"]:
        assert (
            gap(
                "keypoint",
                np.add(found["keypoints"][wanted["index"]][:2], [left, top]),
                wanted["xy"],
            )
            <= 1
        )


@pytest.mark.parametrize(
    ("name", "labels", "wanted"),
    [
        ("ssd_mobilenet_v1_quant", None, "person"),
        ("ssd_mobilenet_v1_quant", "coco90_na.txt", "person"),
        ("ssd_mobilenet_v1_quant", "coco91_background.txt", "person"),
        ("ssd_mobilenet_v1_raw", "coco90_placeholders.txt", "person"),
        ("yolov8_layout", None, "person"),
        ("yolox_nano", None, None),
        ("blazeface_short", "face_label_map.pbtxt", "face"),
        ("ultraface_rfb_320", "face_label_map.pbtxt", "face"),
        ("mobilenet_v1_025_quant", None, "Egyptian cat"),
        ("mobilenet_v1_025_float", "imagenet1001_synonyms.txt", "Egyptian cat"),
        ("mobilenet_v1_025_float", "imagenet1000_python_dict.txt", "Egyptian cat"),
        ("deeplabv3_257", None, "background"),
    ],
)
def test_labels_as_their_makers_ship_them(data, name, labels, wanted):
    expected = expected_of(data, name)
    source = source_of(picture_of(data, expected["results"][0]))
    frame = infer(
        source, data / expected["file"], post=f"labels={data / 'labels' / labels}" if labels else ""
    )
    (found,) = (frame[key] for key in ("detections", "classifications", "segments") if key in frame)
    assert found[0].get("label") == wanted


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "slack"),
    [
        *(
            (name, 0.3)
            for name in ("yolox_nano", "yolov5_layout", "yolov8_layout", "end2end_layout")
        ),
        *((name, 0.3) for name in ("nanodet_m_320", "fastestdet", "deimv2_atto")),
        *(
            (name, 1.0)
            for name in ("yolox_nano_tflite", "ssd_mobilenet_v1_quant", "ssd_mobilenet_v1_raw")
        ),
    ],
)
def test_mean_average_precision(data, name, slack, gap):
    expected = expected_of(data, name)
    for wanted in expected["coco_map"]:
        arguments = (
            data / expected["file"],
            data / "media" / "coco",
            "--threshold",
            wanted["score_threshold"],
        )
        found = report("eval", *arguments)
        ours, theirs = 100 * found["map"], 100 * wanted["map_50_95"]
        print(f"{name} at {wanted['score_threshold']}: {ours:.2f} against {theirs:.2f}")
        assert gap("points", ours, theirs) <= slack


def test_the_drawn_mask_lies_where_the_references_does(data):
    expected = expected_of(data, "deeplabv3_257")
    reference = expected["results"][0]
    picture = picture_of(data, reference)
    elements = model_stage(data / expected["file"])
    succeed(f"{source_of(picture)} ! {elements} ! pngenc ! filesink location=out.png")

    tinted = (np.asarray(Image.open("out.png").convert("RGB")) != picture).any(axis=2)
    classes = Image.open(data / reference["class_map"]).resize(reference["size"], Image.NEAREST)
    assert (tinted == (np.asarray(classes) > 0)).mean() > 0.98


def test_a_bare_detector_finds_the_people_in_a_video_the_same_way_twice(data):
    video = data / "media" / "video" / "one_person.webm"
    source = f"filesrc location={video} ! matroskademux ! vp8dec ! identity eos-after=61"
    runs = []
    for _ in range(2):
        succeed(f"{source} ! {model_stage(data / 'models/yolox_nano/yolox_nano.onnx')} ! fakesink")
        runs.append([frame["detections"] for frame in read_results()])
    assert len(runs[0]) == 60
    assert runs[0] == runs[1]
    assert any(found["class_id"] == 0 and found["score"] > 0.7 for f in runs[0] for found in f)

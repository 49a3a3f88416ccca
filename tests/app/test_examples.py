"""The configs in configs/, with stand-ins for the models and media that are downloaded."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support import heads, models
from support.app import H264, HEADLESS, Running, frames_of
from support.brokers import Mosquitto
from support.pipeline import nnpipe, read_results, report, succeed
from support.places import ROOT
from support.samples import model_in
from support.traffic import events_in, parsed
from support.web import ANY_PORT, Site

REAL_MODELS = {
    "cache/blazeface/face_detection_short_range.tflite": "blazeface_short",
    "cache/face_mesh/face_landmark.tflite": "face_landmark",
    "cache/selfie_segmentation/selfie_segmentation.tflite": "selfie_segmentation",
    "cache/yolox_s/object_detection_yolox_2022nov.onnx": "yolox_nano",
}


COUNTING = "people-counting"
# tests/events/test_asking.py runs it.
ASKING = "ask"
# Nothing can stand in for their models.
ONLY_REAL = {"hands", "pose"}


def first(frame):
    return frame["detections"][0]


# What the last frame's results must show.
EXAMPLES = {
    "cascade": lambda frame: len(first(first(frame))["keypoints"]) == 468,
    "classification": lambda frame: (
        [one["label"] for one in frame["classifications"]]
        == ["class 999", "class 998", "class 997"]
    ),
    "depth": lambda frame: frame["depth_maps"][0]["max"] == 63,
    "detection": lambda frame: first(frame)["label"] == "person" and "track_id" in first(frame),
    "embedding": lambda frame: len(first(frame)["embeddings"][0]["values"]) == 512,
    "faces": lambda frame: first(frame)["label"] == "face",
    "instance-segmentation": lambda frame: "polygons" in first(frame),
    "mosaic": lambda frame: frame["stream"] == "talk",
    "oriented-detection": lambda frame: "corners" in first(frame),
    "segmentation": lambda frame: (
        {one["label"] for one in frame["segments"]} == {"background", "person"}
    ),
}


def make_stand_ins(data):
    assert Path(os.environ["NNPIPE_MODEL_CACHE"]) == Path("cache").absolute()
    for file, name in REAL_MODELS.items():
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(model_in(data, name), file)

    classifier = Path("cache/mobilenet_v2/image_classification_mobilenetv2_2022apr.onnx")
    classifier.parent.mkdir()
    models.fixed([np.float32([np.arange(1000)])], (1, 3, 224, 224), str(classifier))
    classifier.with_name("config.json").write_text(str([f"class {id}" for id in range(1000)]))

    random, shape = np.random.default_rng(1), (1, 3, heads.HEIGHT, heads.WIDTH)
    models.fixed(heads.yolov8_seg(random, 80)[0], shape, "yolo11n-seg.onnx")
    models.fixed(heads.yolov8_obb(random, 15)[0], shape, "yolo11n-obb.onnx")
    models.fixed([np.float32(np.indices((32, 64))[1])[None]], name="depth.onnx")
    models.fixed([np.ones((1, 512), np.float32)], (1, 3, 112, 112), "arcface.onnx")

    portrait = Image.open(data / "media/photos/face.jpg").resize((256, 256))
    portrait.save("portrait.png")
    frames = "filesrc location=portrait.png ! pngdec ! imagefreeze num-buffers=4"
    frames += " ! video/x-raw,framerate=10/1"
    Path("samples").mkdir()
    succeed(f"{frames} ! {H264} ! avimux ! filesink location=samples/vtest.avi")
    shutil.copy("samples/vtest.avi", "samples/Megamind.avi")


def test_every_example_has_a_case():
    examples = {file.stem for file in (ROOT / "configs").glob("*.yaml")}
    assert examples == {*EXAMPLES, *ONLY_REAL, COUNTING, ASKING}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs(data, name):
    make_stand_ins(data)
    lines = (ROOT / "configs" / f"{name}.yaml").read_text().splitlines()
    shorter = ["    frames: 4" if line.startswith("    frames:") else line for line in lines]
    Path("app.yaml").write_text("\n".join(shorter))

    nnpipe("run", "app.yaml", env=HEADLESS)
    results = read_results()
    assert len(results) == (16 if name == "mosaic" else 4)
    assert EXAMPLES[name](results[-1]), results[-1]
    assert len(frames_of(f"{name}.webm")) == 4


def test_people_counting_goes_from_video_to_a_broker_and_the_page(data):
    make_stand_ins(data)
    with Mosquitto(".") as broker:
        listener = broker.listen("nnpipe/#")
        text = (ROOT / "configs" / f"{COUNTING}.yaml").read_text()
        text = text.replace("localhost:1883", f"127.0.0.1:{broker.port}")
        text = text.replace("samples/vtest.avi", str(data / "media/video/pedestrians.mp4"))
        Path("app.yaml").write_text(text)
        with Running(*ANY_PORT) as app:
            site = Site(app)
            heard = listener.wait_for(
                lambda messages: any(b'"cross"' in m.payload for m in messages)
            )
            crossing = next(one for one in events_in(parsed(heard)) if one["type"] == "cross")
            assert (heard[0].topic, crossing["label"]) == ("nnpipe/street", "person")
            app.wait_until(lambda: crossing["id"] in [one["id"] for one in site.status()["events"]])
            assert site.get("/frame.jpg?flow=street").headers["Content-Type"] == "image/jpeg"
            app.stop()
    assert len(list(Path("events/street").glob(f"*-{crossing['id']}.jpg"))) == 1


@pytest.mark.slow
def test_the_examples_run_with_the_models_of_the_zoo_and_their_own_media():
    get = "source scripts/lib/setup.sh && source scripts/lib/samples.sh && need_samples"
    subprocess.run(["bash", "-euo", "pipefail", "-c", get], cwd=ROOT, check=True)
    Path("samples").symlink_to(ROOT / "configs/samples")
    nnpipe("models", "fetch", *(one["name"] for one in report("models")["models"] if one["tested"]))

    def share_of_frames(name, check):
        nnpipe("run", ROOT / "configs" / f"{name}.yaml", env=HEADLESS)
        return np.mean([bool(check(frame)) for frame in read_results()])

    def points_in(found):
        own = [len(one["keypoints"]) for one in found.get("detections", [])]
        return own + [n for one in found.get("detections", []) for n in points_in(one)]

    def has_person(frame):
        return any(one["label"] == "person" and one["share"] > 0.1 for one in frame["segments"])

    assert share_of_frames("faces", lambda frame: 6 in points_in(frame)) > 0.95
    assert share_of_frames("cascade", lambda frame: 468 in points_in(frame)) > 0.95
    assert share_of_frames("pose", lambda frame: 39 in points_in(frame)) == 1
    assert share_of_frames("hands", lambda frame: 21 in points_in(frame)) > 0.6
    assert share_of_frames("segmentation", has_person) > 0.95
    assert share_of_frames("mosaic", lambda frame: frame["status"] == "inferred") == 1

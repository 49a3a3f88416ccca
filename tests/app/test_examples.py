"""The configs in configs/, with stand-ins for the models and media that are downloaded."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support import heads, models
from support.app import H264, HEADLESS, Running, frames_of
from support.brokers import Mosquitto
from support.pipeline import nnpipe, read_results, succeed
from support.places import ROOT
from support.samples import model_in
from support.traffic import events_in, parsed
from support.web import ANY_PORT, Site

REAL_MODELS = {
    "samples/face_detection_short_range.tflite": "blazeface_short",
    "samples/face_landmark.tflite": "face_landmark",
    "samples/selfie_segmentation.tflite": "selfie_segmentation",
    "samples/pose_landmark_full.tflite": "movenet_lightning",
    "cache/yolox_s/object_detection_yolox_2022nov.onnx": "yolox_nano",
}


COUNTING = "people-counting"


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
    "mosaic": lambda frame: frame["stream"] == "portrait",
    "oriented-detection": lambda frame: "corners" in first(frame),
    "pose": lambda frame: len(first(frame)["keypoints"]) == 17,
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
    portrait.save("samples/astronaut.png")
    frames = "filesrc location=samples/astronaut.png ! pngdec ! imagefreeze num-buffers=4"
    frames += " ! video/x-raw,framerate=10/1"
    succeed(f"{frames} ! {H264} ! avimux ! filesink location=samples/vtest.avi")


def test_every_example_has_a_case():
    assert {file.stem for file in (ROOT / "configs").glob("*.yaml")} == {*EXAMPLES, COUNTING}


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

"""Names from example pictures, and crops that are aligned by keypoints."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from support import models
from support.app import Running, last_result
from support.pipeline import (
    assert_mentions,
    infer,
    model_stage,
    only_error,
    preloaded,
    read_results,
    run,
    source_of,
    succeed,
)
from support.places import ROOT
from support.samples import model_in, pattern
from support.user_code import decoder

SIDE = 112
# Where InsightFace has the eyes, the nose and the corners of the mouth.
ARCFACE = np.float32(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ]
)


def texture(seed, side=64):
    coarse = np.random.default_rng(seed).integers(256, size=(6, 6, 3), dtype=np.uint8)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


def pixel_embedder(side=16, more=""):
    """Its vector is the picture less its mean, so two are alike if their pictures are."""
    Path("echo.yaml").write_text(
        f"task: embedding\npreprocess: {{std: 1, mean: {128 + models.ECHO_OFFSET}}}\n{more}"
    )
    return models.echo([1, 3, side, side], metadata={})


def example(name, picture, file="1.png", **options):
    Path("gallery", name).mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(Path("gallery", name, file), **options)


def names_of(found):
    return [one["label"] for one in found["classifications"]]


def test_a_match_is_a_classification_and_a_stranger_has_none():
    example("Zoë, 门", texture(1))
    example("Zoë, 门", texture(2, 200), "side view.JPG")
    example("b", texture(3))
    Path("gallery/b/Thumbs.db").write_text("no picture")
    Path("gallery/.hidden").mkdir()
    model = pixel_embedder()
    frames = [
        infer(source_of(texture(seed)), model, post="gallery=gallery") for seed in range(1, 5)
    ]
    assert list(map(names_of, frames)) == [["Zoë, 门"], ["Zoë, 门"], ["b"], []]
    assert frames[0]["classifications"][0]["score"] == pytest.approx(1, abs=1e-4)
    alike = source_of(np.uint8(0.5 * texture(3) + 0.5 * texture(9)))
    assert names_of(infer(alike, model, post="gallery=gallery threshold=0.5")) == ["b"]
    assert names_of(infer(alike, model, post="gallery=gallery threshold=0.9")) == []


def test_examples_go_through_the_same_preprocessing_and_are_turned_upright():
    exif = Image.Exif()
    exif[274] = 6
    example(
        "a", np.rot90(pattern(96, 32)).copy(), "turned.jpg", exif=exif, quality=100, subsampling=0
    )
    pre = "resize=letterbox color=bgr"
    frame = infer(source_of(pattern(96, 32)), pixel_embedder(), pre, "gallery=gallery")
    assert frame["classifications"][0]["score"] > 0.999


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("gallery/loose.png", ["loose.png", "subfolder"]),
        ("gallery/b/notes.txt", ["gallery/b", "no picture"]),
        ("gallery/a/broken.jpg", ["broken.jpg"]),
    ],
)
def test_a_gallery_with_a_flaw_is_refused(file, words):
    example("a", texture(1))
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text("no picture")
    stage = model_stage(pixel_embedder(), post="gallery=gallery")
    assert_mentions(only_error(f"{source_of(texture(1))} ! {stage} ! fakesink"), *words)


def test_a_model_that_gives_no_embeddings_is_refused():
    example("a", texture(1))
    stage = model_stage(models.finder(80, 60), "std=1", "gallery=gallery")
    assert "needs embeddings" in only_error(f"{source_of(texture(1))} ! {stage} ! fakesink")


def test_a_reload_takes_a_new_name_and_forgets_even_the_last():
    example("a", texture(1))
    cv2.imwrite("scene.png", texture(2)[..., ::-1])
    site = {
        "inputs": {"cam": {"source": "scene.png", "loop": True}},
        "models": {"m": {"model_path": pixel_embedder(), "gallery": "gallery"}},
    }
    with Running(**site, results="results.jsonl") as app:
        app.wait_until(lambda: last_result().get("classifications") == [])
        example("b", texture(2))
        app.reload()
        app.wait_until(lambda: names_of(last_result()) == ["b"])
        for name in "ab":
            shutil.rmtree(f"gallery/{name}")
        app.reload()
        app.wait_until(lambda: names_of(last_result()) == [] and "nobody gets a name" in app.said)
        app.stop()


def test_a_crop_is_aligned_as_insightface_does_it():
    picture, turn = (
        texture(5, 320),
        cv2.getRotationMatrix2D((0, 0), 25, 1.5) + [[0, 0, 30], [0, 0, 90]],
    )
    points = cv2.transform(ARCFACE[None], turn)[0]
    head = decoder(f"return [nnpipe.Detection(keypoints={(points + 0.5).tolist()})]")
    first = model_stage(
        models.fixed([np.float32([[1]])], (1, 3, 320, 320)), "std=1", f"decoder={head} results=none"
    )
    second = model_stage(
        models.echo([1, 3, SIDE, SIDE]), "regions=all region-align=keypoints", "decoder=raw"
    )
    succeed(f"{source_of(picture)} ! {first} ! {second} ! fakesink")
    (tensor,) = read_results()[0]["detections"][0]["tensors"]
    ours = np.reshape(tensor["values"], (3, SIDE, SIDE)).transpose(1, 2, 0) - models.ECHO_OFFSET
    wanted = cv2.warpAffine(picture, cv2.invertAffineTransform(turn), (SIDE, SIDE))
    assert np.abs(ours - wanted).mean() < 0.5


def test_the_example_names_a_turned_face_from_an_upright_photo(data):
    photos = {
        name: Image.open(data / f"media/photos/{name}.jpg") for name in ("face", "grace_hopper")
    }
    photos["face"] = photos["face"].crop((235, 20, 380, 200))
    for name, photo in photos.items():
        example(name, np.array(photo.convert("RGB")))
    photos["grace_hopper"].rotate(20, Image.Resampling.BICUBIC).resize((400, 468)).save("in.png")
    # Raw pixels match only if the crops are aligned alike.
    detector = model_in(data, "yunet_n_dynamic")
    embedder = pixel_embedder(SIDE, "postprocess: {threshold: 0.5}")
    command = [ROOT / "pipelines" / "name-objects", detector, embedder, "gallery", "in.png"]
    finished = run(command, preloaded() | {"SINK": "fakesink"})
    assert finished.returncode == 0, finished.stderr
    assert names_of(json.loads(finished.stdout)["detections"][0]) == ["grace_hopper"]

"""Tracking by appearance, with real models on a scene that is composed from real people."""

import json
import subprocess

import numpy as np
import pytest

from support import models, walkers
from support.app import H264, write_clip
from support.heads import overlap
from support.pipeline import model_stage, preloaded, read_results, run, succeed
from support.places import ROOT
from support.python import outcome_of
from support.samples import model_in
from support.user_code import on_swing

OSNET = "models/osnet_x0_25/osnet_x0_25_msmt17.onnx"


def ids_of_each_person(truth, frames):
    ids = {person: [] for person in truth[0]}
    for boxes, frame in zip(truth, frames, strict=True):
        for one in frame["detections"]:
            shares = {
                who: overlap(np.array(box), np.array(one["box"])) for who, box in boxes.items()
            }
            if "track_id" in one and max(shares.values()) > 0.5:
                ids[max(shares, key=shares.get)].append(one["track_id"])
    return ids


def test_two_people_who_turn_back_behind_a_wall_keep_their_ids(data, monkeypatch):
    for name, value in preloaded().items():
        monkeypatch.setenv(name, value)
    detector, street = model_in(data, "yolox_nano"), data / "media/video/pedestrians.mp4"
    start = ["ffmpeg", "-v", "error", "-i", street, "-frames:v", "60", "-c", "copy", "start.mp4"]
    subprocess.run(start, check=True)
    street = walkers.read_street("start.mp4", detector)
    way = np.concatenate([np.linspace(180, 0, 25), np.zeros(8), np.linspace(0, 180, 25)])
    paths = [np.column_stack([400 + side * way, np.full(len(way), 400)]) for side in (-1, 1)]
    cast = walkers.casts_of(street, 1)[0][:2]
    truth = walkers.write_scene("scene.avi", street.background, cast, paths, [(350, 280, 450, 420)])

    by_motion = ids_of_each_person(truth, walkers.results_of("scene.avi", detector))
    assert any(ids[0] != ids[-1] for ids in by_motion.values())
    example = [ROOT / "pipelines" / "track-by-appearance", detector, data / OSNET, "scene.avi"]
    frames = list(map(json.loads, run(example, {"SINK": "fakesink"}).stdout.splitlines()))
    for ids in ids_of_each_person(truth, frames).values():
        assert ids.count(ids[0]) >= len(ids) - 1 > 30
    found = [one for frame in frames for one in frame["detections"]]
    assert 0 < sum(bool(one.get("embeddings")) for one in found) < len(found) / 2


@pytest.mark.parametrize(
    ("pre", "post", "least", "most"),
    [
        ("", "", 20, 20),
        ("", "track=true", 3, 8),
        ("region-reuse=0", "track=true", 20, 20),
        ("region-reuse=500", "track=true", 2, 2),
    ],
)
def test_a_vector_is_written_once_and_every_crop_is_embedded_on_request(pre, post, least, most):
    embedder = models.echo([1, 3, 4, 4])
    second = model_stage(embedder, f"regions=all std=1 {pre}", f"task=embedding {post}")
    succeed(on_swing("results=none", sink=f"{second} ! fakesink"))
    written = [bool(frame["detections"][0].get("embeddings")) for frame in read_results()]
    assert least <= sum(written) <= most


def test_python_has_a_vector_on_every_frame():
    stages = [
        {"model": models.finder(80, 60), "std": 1},
        {"model": models.echo([1, 3, 4, 4]), "regions": "all", "std": 1, "task": "embedding"},
    ]
    frames = outcome_of(write_clip("clip.mp4", f"{H264} ! mp4mux"), model=stages, track=True)
    assert [len(frame.detections[0].embeddings["echo"]) for frame in frames] == [48] * 10

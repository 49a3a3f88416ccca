"""Opens what the first release, commit 89be2b5, has stored.

A build of that commit wrote the files in first-release/, so they are never edited or written again.

descriptions/  NAME.yaml by `nnpipe init`, and saved/NAME.yaml by `nnpipe bench --save`
results/       NAME.jsonl by nnpostproc with that description, and app.jsonl by `nnpipe run`
detector.known by `nnpipe verify --save`
configs/       that release's examples, and two more configs that it accepted
"""

import shutil
from pathlib import Path

import pytest
from PIL import Image

from support.app import HEADLESS
from support.brokers import HOST, Mosquitto
from support.first_release import STORED, picture, pipeline_for, write_model
from support.pipeline import nnpipe, read_results, report, succeed
from support.places import DATA
from support.schema import valid
from support.traffic import line_to, spooled, write_swing

DESCRIBED = [
    *("classifier", "depth", "detector", "echo", "embedding", "finder", "raw", "segmenter"),
    *("yolov8_obb", "yolov8_pose", "yolov8_seg"),
]


def stored_results(name):
    lines = (STORED / "results" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [valid(line) for line in lines]


def assert_holds(found, stored, place="results"):
    """Later versions may add members. Times and the ids of events differ from run to run."""
    if isinstance(stored, dict):
        for key in stored.keys() - {"time", "id"}:
            assert key in found, f"{place} lacks {key}"
            assert_holds(found[key], stored[key], f"{place}.{key}")
    elif isinstance(stored, list):
        assert len(found) == len(stored), place
        for index, item in enumerate(stored):
            assert_holds(found[index], item, f"{place}[{index}]")
    else:
        assert found == pytest.approx(stored, abs=0.02), place


def describe(name, folder="."):
    write_model(name)
    shutil.copy(STORED / "descriptions" / "labels.txt", ".")
    shutil.copy(STORED / "descriptions" / folder / f"{name}.yaml", ".")
    return f"{name}.yaml"


@pytest.mark.parametrize("name", DESCRIBED)
def test_a_description_from_init_gives_the_results_that_it_gave(name):
    succeed(pipeline_for(describe(name)))
    assert_holds(read_results(), stored_results(name))


@pytest.mark.parametrize("name", ["classifier", "detector"])
def test_the_choice_that_bench_saved_is_in_force(name):
    describe(name, "saved")
    settings = report("inspect", f"{name}.onnx")["settings"]
    for key, value in {"backend": "onnxruntime", "delegate": "none", "threads": "1"}.items():
        assert settings[key]["value"] == value
        assert f"{name}.yaml" in settings[key]["origin"]


@pytest.mark.parametrize("name", ["classifier", "detector", "segmenter", "yolov8_pose"])
def test_verify_reads_stored_results(name):
    Image.fromarray(picture()).save("picture.png")
    results = STORED / "results" / f"{name}.jsonl"
    stages = report("verify", describe(name), "--image", "picture.png", "--results", results)
    assert [one["status"] for one in stages["stages"]][-1] == "same"


def test_verify_reads_a_stored_known_answer():
    stages = report("verify", describe("detector"), "--reference", STORED / "detector.known")
    assert [one["status"] for one in stages["stages"]] == ["same"] * 3


@pytest.mark.parametrize("config", sorted((STORED / "configs").iterdir()), ids=lambda one: one.stem)
def test_every_key_of_a_config_is_still_known(config):
    assert report("check", "--syntax-only", config)["problems"] == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be"])
def test_a_config_gives_the_results_that_it_gave(encoding):
    write_model("finder")
    write_swing()
    text = (STORED / "configs" / "app.yaml").read_text(encoding="utf-8")
    mark = "\ufeff" if "16" in encoding else ""
    Path("app.yaml").write_text(mark + text, encoding=encoding, newline="\r\n")
    nnpipe("run", "app.yaml", env=HEADLESS)
    stored = stored_results("app")
    assert {event["type"] for frame in stored for event in frame["events"]} == {"cross", "enter"}
    # An object now counts in a zone's occupancy a frame before its `enter` event.
    for frame in stored[:-1]:
        del frame["zones"]
    assert_holds(read_results(), stored)


def test_the_spool_of_the_first_release_is_delivered():
    released = DATA.parent / "released" / "89be2b5" / "spool"
    if not released.is_dir():
        pytest.skip(f"needs {released}")
    shutil.copytree(released, "spool", copy_function=shutil.copyfile)
    for folder in Path("spool").rglob("*/"):
        folder.chmod(0o700)
    kept = [file.read_bytes() for file in spooled("spool")]
    assert all(valid(message)["events"] for message in kept)
    # The folder's name comes from the broker's address, so this port is needed.
    with Mosquitto(".", extra_config=f"listener 18839 {HOST}") as broker:
        listener = broker.listen("released")
        succeed(line_to(f"mqtt://{HOST}:18839/released", "stream-id=door spool=spool", 1))
        heard = listener.wait_for(lambda messages: len(messages) == 4)
    assert [message.payload for message in heard[:3]] == kept
    assert spooled("spool") == []

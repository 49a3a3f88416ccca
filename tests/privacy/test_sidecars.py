"""A file that lies with a model cannot name an output, a host, a credential or code."""

import json
from pathlib import Path

import pytest

from support import models
from support.app import coloured, write_config
from support.pipeline import assert_mentions, nnpipe, only_error, succeed

SOURCE = "videotestsrc num-buffers=1 ! nnpreproc std=1"


@pytest.mark.parametrize(
    ("section", "line"),
    [
        ("postprocess", "results: notes.txt"),
        ("postprocess", "results: mqtt://127.0.0.1:9/topic"),
        ("postprocess", "results: '-'"),
        ("postprocess", "spool: elsewhere"),
        ("postprocess", "counts-file: notes.txt"),
        ("postprocess", "credentials: notes.txt"),
        ("postprocess", "script: notes.txt"),
        ("postprocess", "python: ./notes.txt"),
        ("postprocess", "decoder: head.py"),
        ("postprocess", "decoder: libhead.so"),
        ("postprocess", "gallery: faces"),
        ("inference", "delegate: ./libdelegate.so"),
        ("inference", "delegate: libdelegate.so.1"),
        ("inference", "options: {session.optimized_model_filepath: notes}"),
        ("inference", "options: {CACHE_DIR: notes}"),
        ("inference", "options: {token_file: notes.txt}"),
        ("inference", "options: {unheard_of: ../libother.so}"),
    ],
)
@pytest.mark.parametrize("named", ["finder.onnx", "."])
def test_it_is_refused_with_its_line(section, line, named):
    models.finder(80, 60)
    Path("notes.txt").write_text("mine")
    sidecar = "model.yaml" if named == "." else "finder.yaml"
    Path(sidecar).write_text(f"model: finder.onnx\n{section}:\n  {line}\n")
    said = only_error(f"{SOURCE} ! nninfer model={named} ! nnpostproc ! fakesink")
    assert_mentions(said, f"{sidecar}:3", "cannot name", "model=")
    assert Path("notes.txt").read_text() == "mine"


def test_a_folder_cannot_name_a_server_and_check_says_so():
    Path("model.yaml").write_text("model: http://127.0.0.1:9/v2/models/net\n")
    config = write_config(inputs={"cam": coloured("red")}, models={"m": {"model_path": "."}})
    assert_mentions(nnpipe("check", config, status=1).stderr, "model.yaml:1", "cannot name a host")


def test_the_same_file_may_name_an_output_when_the_user_names_it():
    models.finder(80, 60)
    Path("finder.yaml").write_text("model: finder.onnx\npostprocess:\n  results: out.jsonl\n")
    succeed(f"{SOURCE} ! nninfer model=finder.yaml ! nnpostproc ! fakesink")
    assert json.loads(Path("out.jsonl").read_text())["frame"] == 0


def test_tuning_may_stand_beside_the_model():
    models.finder(80, 60)
    inference = {"delegate": "none", "options": {"graph_optimization_level": "basic"}}
    settings = {"inference": inference, "postprocess": {"results": "none"}}
    Path("finder.yaml").write_text(json.dumps(settings))
    succeed(f"{SOURCE} ! nninfer model=finder.onnx ! nnpostproc ! fakesink")


def test_a_models_own_metadata_names_no_output():
    outputs = models.ssd_outputs([[0, 0, 1, 1]], [0], [0.9])
    model = models.fixed(outputs, metadata={"tflite.results": "notes.txt"})
    succeed(f"{SOURCE} ! nninfer model={model} ! nnpostproc ! fakesink")
    assert not Path("notes.txt").exists()


@pytest.mark.parametrize(
    ("text", "mode"), [("username=a\npassword=hunter2\n", 0o644), ("a\nhunter2\n", 0o600)]
)
def test_it_cannot_give_secrets_out_as_labels(text, mode):
    Path("net").mkdir()
    models.finder(80, 60, "net/finder.onnx")
    Path("net/finder.yaml").write_text("labels: ../names.txt\n")
    Path("names.txt").write_text(text)
    Path("names.txt").chmod(mode)
    line = f"{SOURCE} ! nninfer model=net/finder.onnx ! nnpostproc ! fakesink"
    said = only_error(line)
    assert_mentions(said, "finder.yaml:1", "cannot name")
    assert "hunter2" not in said

    Path("names.txt").write_text("cat\ndog\n")
    Path("names.txt").chmod(0o644)
    succeed(line)

"""Each mistake gives one error that names the file, what was found and what to change."""

from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto

from support import models, tflite
from support.pipeline import assert_mentions, model_stage, only_error

# It never ends, so the error has to stop it.
SOURCE = "videotestsrc"


def expect(parts, model, pre="", post="", infer="", env=None):
    error = only_error(f"{SOURCE} ! {model_stage(model, pre, post, infer)} ! fakesink", env)
    assert_mentions(error, *parts)


def classifier():
    return models.fixed([np.float32([[1, 2, 3]])])


@pytest.mark.parametrize(
    ("name", "content", "parts"),
    [
        ("m.onnx", b"", ["empty", "Replace"]),
        ("m.tflite", b"", ["empty", "Replace"]),
        ("m.yaml", b"", ["empty"]),
        ("m.onnx", b"\xff\xd8\xff\xe0 and so on", ["JPEG", "ONNX or TensorFlow Lite"]),
        ("m.tflite", b"person\ncar\n", ["plain text", "Name an .onnx or .tflite"]),
        ("m.onnx", b"version https://git-lfs.github.com/spec/v1\n", ["git lfs pull"]),
        ("m.pt", b"PK\x03\x04 and so on", ["PyTorch", "Export"]),
        ("m.onnx", b"\x08" + bytes(range(200)), ["ONNX Runtime", "damaged"]),
        ("m.yaml", b"task: detection\n", ["names no model", "model: net.onnx"]),
        ("m.yaml", b"\nmodel: gone.onnx\n", ["m.yaml:2", "gone.onnx", "does not exist"]),
    ],
)
def test_not_a_model(name, content, parts):
    Path(name).write_bytes(content)
    expect([name, *parts], name)


@pytest.mark.parametrize("make", [models.echo, tflite.echo])
@pytest.mark.parametrize("kept", [0.05, 0.5, 0.95])
def test_truncated_model(make, kept):
    file = Path(make([1, 8, 8, 3]))
    file.write_bytes(file.read_bytes()[: int(file.stat().st_size * kept)])
    expect([file.name, "truncated"], file)


def test_model_that_is_not_there():
    classifier()
    Path("folder").mkdir()
    expect(["fixd.onnx", "does not exist", "did you mean 'fixed.onnx'"], "fixd.onnx")
    expect(["folder", "directory", "Name the model file"], "folder")
    expect(["yolox_s", "nnpipe models fetch yolox_s"], "yolox_s")
    assert "Set model" in only_error(f"{SOURCE} ! nnpreproc ! nninfer ! nnpostproc ! fakesink")


def test_model_that_does_not_take_one_picture():
    output = [np.float32([[1, 2]])]
    expect(["fixed.onnx", "1x8x8x8", "1 or 3 channels"], models.fixed(output, (1, 8, 8, 8)))
    expect(
        ["fixed.onnx", "2 inputs", "'size'", "extra-inputs"],
        models.fixed(output, inputs=("image", "size")),
    )
    expect(["echo.onnx", "int64", "float32"], models.echo([1, 3, 4, 4], TensorProto.INT64))


def test_settings_that_contradict_the_model():
    expect(["echo.onnx", "1x3x?x?", "size="], models.echo([1, 3, "h", "w"]))
    expect(
        ["fixed.onnx", "32x64", "1x3x32x64", "'size'", "Remove this"], classifier(), "size=32x64"
    )
    expect(["fixed.onnx", "'layout'", "nchw"], classifier(), "layout=nhwc")
    expect(["fixed.onnx", "'color'", "rgb or bgr"], classifier(), "color=gray")
    expect(["nnpreproc0 property 'mean'", "'1,2'", "one number or three"], classifier(), "mean=1,2")


def test_labels():
    Path("empty.txt").touch()
    Path("two.txt").write_text("a\nb\n")
    expect(["gone.txt", "does not exist"], classifier(), post="labels=gone.txt")
    expect(["empty.txt", "empty"], classifier(), post="labels=empty.txt")
    expect(["two.txt", "2 labels", "fixed.onnx has 3 classes"], classifier(), post="labels=two.txt")
    expect(["coco80", "80 labels", "3 classes"], classifier(), post="labels=coco80")


@pytest.mark.parametrize("decoder", ["yolox", "ssd", "blazeface", "segmentation"])
def test_outputs_that_do_not_fit_the_decoder(decoder):
    parts = ["fixed.onnx", "'out0' float32 1x3", decoder, "wants", "look like 'classification'"]
    expect(parts, classifier(), post=f"decoder={decoder}")


def test_outputs_that_nothing_recognises():
    model = models.fixed([np.zeros((1, 300, 3), np.float32)])
    expect(["fixed.onnx", "1x300x3", "Set decoder", "columns"], model)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("postprocess:\n  treshold: 1", ["'treshold'", "'threshold'"]),
        ("postprocess:\n  decoder: yolo-x", ["'yolo-x'", "Did you mean 'yolox'"]),
        ("preprocess:\n  color: brg", ["'brg'", "Did you mean 'bgr'"]),
        ("inference:\n  backend: onxruntime", ["Did you mean 'onnxruntime'"]),
        ("inference:\n  backend: tflite", ["an ONNX model", "Set backend to onnxruntime"]),
        ("inference:\n  delegate: xnpack", ["'xnpack'", "Set delegate to none"]),
    ],
)
def test_mistakes_in_yaml(text, parts):
    Path("m.yaml").write_text(f"model: {classifier()}\n{text}\n")
    expect(["m.yaml:3", *parts], "m.yaml")


def test_mistake_in_an_elements_config():
    Path("c.yaml").write_text("preprocess:\n  reszie: crop\n")
    expect(["c.yaml:2", "'resize'"], classifier(), pre="config=c.yaml")
    expect(["gone.yaml", "does not exist"], classifier(), post="config=gone.yaml")


@pytest.mark.parametrize(
    ("make", "variable"),
    [(models.echo, "NNPIPE_ONNXRUNTIME_LIBRARY"), (tflite.echo, "NNPIPE_TFLITE_LIBRARY")],
)
def test_runtime_library(make, variable):
    model = make([1, 4, 4, 3])
    infer = f"backend={variable.split('_')[1].lower()}"
    expect([model, "/gone/lib.so", variable], model, infer=infer, env={variable: "/gone/lib.so"})
    expect(
        [model, "libm.so.6", "lacks the function"], model, infer=infer, env={variable: "libm.so.6"}
    )


def test_results_that_cannot_be_written():
    expect(["gone/r.jsonl", "folder that exists"], classifier(), post="results=gone/r.jsonl")
    expect(["/dev/full", "Free some space"], classifier(), post="results=/dev/full")


@pytest.mark.parametrize(
    ("order", "found"),
    [
        ("INFER ! nnpreproc ! nnpostproc", "no tensor"),
        ("INFER ! nnpostproc", "no tensor"),
        ("nnpostproc ! nnpreproc ! INFER", "no tensors"),
        ("nnpreproc ! nnpostproc ! INFER", "nnpostproc0"),
        ("nnpreproc ! nnpreproc ! INFER ! nnpostproc", "nnpreproc1"),
        ("nnpreproc", "no nninfer"),
        ("nnpreproc ! INFER ! INFER ! nnpostproc", "another nninfer's outputs"),
        ("nnpreproc ! INFER ! videocrop left=10 ! nnpostproc", "no tensors"),
    ],
)
def test_elements_in_the_wrong_order(order, found):
    line = order.replace("INFER", f"nninfer model={classifier()}")
    error = only_error(f"{SOURCE} ! {line} ! fakesink")
    assert found in error
    assert "nnpreproc ! nninfer model=... ! nnpostproc" in error


def test_one_nnpreproc_for_two_branches():
    branches = " ".join(
        f"t. ! queue ! nninfer model={classifier()} threads={threads} ! nnpostproc ! fakesink"
        for threads in (1, 2)
    )
    error = only_error(f"{SOURCE} ! nnpreproc ! tee name=t {branches}")
    assert "one nnpreproc in each branch" in error


def test_labels_that_do_not_fit_an_ssd_operator(data):
    (model,) = (data / "models" / "ssd_mobilenet_v1_quant").glob("*.tflite")
    expect(["80 labels", model.name, "90 classes", "coco90"], model, post="labels=coco80")

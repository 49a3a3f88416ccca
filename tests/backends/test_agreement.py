"""Real models give the same outputs on every real backend that can read them."""

import json

import numpy as np
import pytest
from PIL import Image

from support.pipeline import model_stage, read_results, source_of, succeed

ONNX = ["onnxruntime", "openvino", "opencv"]
TFLITE = ["tflite", "litert", "openvino", "armnn"]

# The backends, and the largest mean difference from the first as a share of an output's spread.
# Each runtime rounds 8-bit arithmetic in its own way. Models that pick or sort inside the graph
# turn that into jumps, so test_real_models compares their results instead.
MODELS = {
    "fastestdet": (ONNX, 1e-4),
    "visual_wake_words_int8": (TFLITE, 0.05),
    "yolox_nano": (ONNX, 1e-4),
    "nanodet_m_320": (ONNX, 1e-4),
    "ultraface_rfb_320": (ONNX, 1e-4),
    "road_segmentation_adas": (ONNX, 1e-4),
    "mobilenet_v1_025_float": (ONNX[:2], 1e-4),
    "yunet_n_dynamic": (ONNX[:2], 1e-4),
    "yolov5_layout": (ONNX[:2], 1e-4),
    "yolov8_layout": (ONNX[:2], 1e-4),
    "deeplabv3_257": (TFLITE, 1e-4),
    "blazeface_short": (TFLITE[:3], 1e-4),
    "face_landmark": (TFLITE[:3], 1e-4),
    "selfie_segmentation": (TFLITE[:2], 1e-4),
    "mobilenet_v1_025_quant": (TFLITE, 0.05),
    "ssd_mobilenet_v1_raw": (TFLITE, 0.1),
    "yolox_nano_tflite": (TFLITE[:3], 0.05),
    "espcn_x2": (["openvino", "opencv"], 1e-4),
}
QUICK = list(MODELS)[:2]


def outputs_on(backend, data, expected):
    picture = np.asarray(Image.open(data / expected["results"][0]["image"]).convert("RGB"))
    feeding = expected["preprocess"]
    pre = " ".join(f"{key}={','.join(map(str, np.ravel(feeding[key])))}" for key in ("mean", "std"))
    if -1 in expected["inputs"][0]["shape"][1:]:
        pre += " size=160x128"
    elements = model_stage(data / expected["file"], pre, "decoder=raw", f"backend={backend}")
    succeed(f"{source_of(picture)} ! {elements} ! fakesink")
    return [np.reshape(one["values"], one["shape"]) for one in read_results()[0]["tensors"]]


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name not in QUICK)) for name in MODELS]
)
def test_outputs_match(data, name):
    expected = json.loads((data / "expected" / f"{name}.json").read_text())
    (first, *others), slack = MODELS[name]
    wanted = outputs_on(first, data, expected)
    for backend in others:
        found = outputs_on(backend, data, expected)
        assert [one.shape for one in found] == [one.shape for one in wanted], backend
        worst = max(
            np.abs(ours - theirs).mean() / (theirs.std() or np.abs(theirs).max())
            for ours, theirs in zip(found, wanted, strict=True)
        )
        print(f"{name}: {backend} differs from {first} by {worst:.1e}")
        assert worst <= slack, backend

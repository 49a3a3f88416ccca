"""What reaches a real runtime, seen through models that echo their input."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from onnx import TensorProto

from support import models, tflite
from support.models import ECHO_SETTINGS, echoed
from support.pipeline import MATRICES, infer, model_stage, only_error, source_of, succeed

NOISE = np.random.default_rng(1).integers(0, 256, (6, 10, 3))
BARS = np.array([[r, g, b] for r in (20, 230) for g in (20, 230) for b in (20, 230)])


def tensor_of(picture, model, pre, shape):
    return echoed(infer(source_of(picture), model, pre, ECHO_SETTINGS)).reshape(shape)


def test_mean_and_std_are_applied_in_the_tensors_channel_order():
    mean, std = [103.53, 116.28, 123.675], [57.375, 57.12, 58.395]
    pre = "color=bgr mean=103.53,116.28,123.675 std=57.375,57.12,58.395"
    tensor = tensor_of(NOISE, models.echo([1, 3, 6, 10]), pre, (3, 6, 10))
    expected = ((NOISE[..., ::-1] - mean) / std).transpose(2, 0, 1)
    np.testing.assert_allclose(tensor, expected, atol=2e-5)


def test_torchvisions_mean_and_std_can_be_pasted_unchanged():
    mean, std = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    Path("echo.yaml").write_text(f"preprocess:\n  mean: {mean}\n  std: {tuple(std)}\n")
    tensor = tensor_of(NOISE, models.echo([1, 6, 10, 3]), "", NOISE.shape)
    np.testing.assert_allclose(tensor, (NOISE / 255 - mean) / std, atol=1e-5)


@pytest.mark.parametrize("size", [(37, 23), (50, 30), (100, 60), (161, 97), (13, 200)])
def test_rgb_is_scaled_to_the_numbers_that_opencv_gives(size):
    picture = np.random.default_rng(2).integers(256, size=(60, 100, 3), dtype=np.uint8)
    wanted = cv2.resize(picture, size)
    tensor = tensor_of(picture, models.echo([1, size[1], size[0], 3]), "", wanted.shape)
    np.testing.assert_array_equal(tensor, wanted)


@pytest.mark.parametrize(
    ("element_type", "offset"),
    [
        (TensorProto.FLOAT, 0),
        (TensorProto.FLOAT16, 0),
        (TensorProto.UINT8, 0),
        (TensorProto.INT8, -128),
        (TensorProto.INT32, 0),
    ],
)
def test_type_and_layout_come_from_the_model(element_type, offset):
    model = models.echo(["batch", 6, 10, 3], element_type)
    np.testing.assert_allclose(tensor_of(NOISE, model, "", NOISE.shape), NOISE + offset, atol=1e-4)


def test_one_channel_is_grey():
    tensor = tensor_of(NOISE, models.echo([1, 1, 6, 10]), "", (6, 10))
    np.testing.assert_allclose(tensor, NOISE @ [0.299, 0.587, 0.114], atol=1e-3)


@pytest.mark.parametrize(
    ("dtype", "quantization"), [("float32", None), ("uint8", (0.01, 30)), ("int8", (0.005, -100))]
)
def test_tflite_input_is_quantised_as_the_model_says(dtype, quantization):
    model = tflite.echo([1, 6, 10, 3], dtype, quantization)
    frame = infer(source_of(NOISE), model, "std=255", ECHO_SETTINGS)
    step = quantization[0] if quantization else 0
    np.testing.assert_allclose(echoed(frame, 0), NOISE.ravel() / 255, atol=step / 2 + 1e-5)


@pytest.mark.parametrize(("align", "pad", "top"), [("center", 114, 2), ("top-left", 0, 0)])
def test_letterbox_with_an_odd_remainder(align, pad, top):
    pre = f"resize=letterbox align={align} pad={pad} size=10x11"
    tensor = tensor_of(NOISE, models.echo([1, "h", "w", 3]), pre, (11, 10, 3))
    expected = np.full((11, 10, 3), pad)
    expected[top : top + 6] = NOISE
    np.testing.assert_allclose(tensor, expected, atol=1e-4)


def test_centre_crop():
    tensor = tensor_of(NOISE, models.echo([1, 6, 6, 3]), "resize=crop", (6, 6, 3))
    np.testing.assert_allclose(tensor, NOISE[:, 2:8], atol=1e-4)


@pytest.mark.parametrize("video_format", ["NV12", "YUY2"])
@pytest.mark.parametrize(
    ("colorimetry", "declare", "height"),
    [(name, True, 8) for name in MATRICES] + [("bt601", False, 480), ("bt709", False, 720)],
)
def test_colour_bars_follow_the_matrix_and_range(video_format, colorimetry, declare, height):
    picture = np.tile(BARS.repeat(8, axis=0), (height, 1, 1))
    source = source_of(picture, video_format, colorimetry, declare)
    tensor = echoed(infer(source, models.echo([1, 2, 8, 3]), "", ECHO_SETTINGS))
    np.testing.assert_allclose(tensor.reshape(2, 8, 3)[0], BARS, atol=2)


def test_property_beats_config_which_beats_the_description():
    models.echo([1, 6, 10, 3])
    Path("echo.yaml").write_text("preprocess: {color: bgr, mean: 10, scale: 3}")
    Path("config.yaml").write_text("preprocess: {mean: 20, scale: 4}")
    tensor = tensor_of(NOISE, "echo.onnx", "config=config.yaml std=2", NOISE.shape)
    np.testing.assert_allclose(tensor, (NOISE[..., ::-1] - 20) / 2, atol=1e-4)


def test_a_decoder_on_nnpostproc_brings_its_familys_preprocessing():
    model = models.fixed([np.zeros((1, 32, 6), np.float32)])
    output = succeed(
        f"{source_of(NOISE)} ! {model_stage(model, '', 'decoder=yolox strides=8')} ! fakesink"
    )
    assert "resize=letterbox align=top-left pad=114 color=bgr" in output.stdout


@pytest.mark.parametrize(
    ("shape", "frame", "settings", "fitted"),
    [
        ([1, 3, "h", "w"], (160, 90), "", [96, 128]),
        ([1, 3, "h", "w"], (90, 160), "fit-step=8", [128, 72]),
        ([1, 3, 128, "w"], (160, 90), "", [128, 128]),
    ],
)
def test_an_open_input_is_fitted_to_the_frame(shape, frame, settings, fitted):
    source = f"videotestsrc num-buffers=1 ! video/x-raw,width={frame[0]},height={frame[1]}"
    pre = f"size=128x128 resize=letterbox fit=true {settings}"
    (tensor,) = infer(source, models.echo(shape), pre, "decoder=raw")["tensors"]
    assert tensor["shape"] == [1, 3 * fitted[0] * fitted[1]]


def test_a_fitted_input_gives_the_same_faces(data):
    source = f"filesrc location={data}/media/photos/face.jpg ! jpegdec ! videoscale"
    source += " ! video/x-raw,width=640,height=360,pixel-aspect-ratio=1/1"
    model = data / "models/yunet_n_dynamic/yunet_n_dynamic.onnx"
    padded, fitted = (
        sorted(face["box"] for face in infer(source, model, pre)["detections"])
        for pre in ("", "fit=true")
    )
    assert len(padded) == 4
    np.testing.assert_allclose(fitted, padded, atol=1)


@pytest.mark.parametrize(
    ("shape", "settings", "part"),
    [
        ([1, 3, 32, 32], "fit=true", "no open side"),
        ([1, 3, "h", "w"], "fit=true resize=crop size=32x32", "whole picture"),
        ([1, 3, 32, 32], "motion-gate=true regions=all", "region-reuse"),
    ],
)
def test_a_saving_that_cannot_apply_is_refused(shape, settings, part):
    assert part in only_error(
        f"videotestsrc ! {model_stage(models.echo(shape), settings)} ! fakesink"
    )

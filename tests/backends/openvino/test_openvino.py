import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support import models, protobuf_models, tflite
from support.pipeline import (
    assert_mentions,
    infer,
    model_stage,
    read_results,
    runtime_of,
    source_of,
    succeed,
)
from support.places import BUILD
from support.routes import BIAS, WEIGHTS
from support.routes.openvino import ir_convolution
from support.tiny_runs import (
    EXPECTED,
    PICTURE,
    PLANAR,
    SIZE,
    assert_outputs,
    error_of,
    options,
    run_tiny,
)

OPENVINO = "backend=openvino "
# The real library, with one more device.
ACCELERATOR = BUILD / "tests" / "backends" / "openvino" / "libopenvino-accelerator.so"
TWIN = {"NNPIPE_OPENVINO_LIBRARY": str(ACCELERATOR)}


def placement(finished):
    runtime = runtime_of(finished)
    return [runtime[key] for key in ("delegate", "device", "nodes", "offloaded_nodes", "subgraphs")]


@pytest.mark.parametrize(
    ("make", "delegate", "nodes"),
    [
        (ir_convolution, "twin", 3),
        (models.convolution, "AUTO:TWIN,CPU", 2),
        (tflite.convolution, "HETERO:TWIN,CPU", 1),
    ],
)
def test_a_device_that_takes_the_graph_counts_the_files_nodes(make, delegate, nodes):
    finished = run_tiny(make(), OPENVINO + f"delegate={delegate} min-offload=1", env=TWIN)
    assert placement(finished) == [delegate.upper(), "TWIN", nodes, nodes, 1]


def test_a_list_that_ends_up_on_the_cpu_is_a_refusal():
    error = error_of(ir_convolution(), OPENVINO + "delegate=HETERO:CPU,TWIN", TWIN)
    assert_mentions(error, "HETERO:CPU,TWIN", "took none")


@pytest.mark.parametrize(
    ("settings", "parts"),
    [
        ("delegate=AUTO:GPU.7,CPU", ["device GPU.7", "OpenCL driver", "usable devices are: CPU"]),
        (options(device="tpu"), ["device TPU", "not registered"]),
        ("delegate=auto:-gpu,-npu", ["no device but the CPU"]),
        ("delegate=hetero", ["HETERO:GPU,CPU"]),
        ("delegate=GPU " + options(device="CPU"), ["only one"]),
        ("delegate=AUTO:CPU " + options(speed="high"), ["no property SPEED"]),
        (options(PERFORMANCE_HINT="soon"), ["PERFORMANCE_HINT=soon", "Correct 'options'"]),
        (options(outputs="values"), ["only of a frozen"]),
    ],
)
def test_a_wrong_device_or_option_is_an_error(settings, parts):
    assert_mentions(error_of(ir_convolution(), OPENVINO + settings), *parts)


def test_options_are_properties_and_overrule_the_defaults():
    settings = options(inference_num_threads=1, cache_dir="own")
    finished = run_tiny(ir_convolution(), OPENVINO + "threads=2 " + settings)
    assert runtime_of(finished)["threads"] == 1
    assert list(Path("own").glob("*.blob"))


def test_new_weights_beside_the_same_xml_miss_the_cache():
    model = ir_convolution()
    run_tiny(model, OPENVINO)
    Path("convolution.bin").write_bytes((2 * WEIGHTS).tobytes() + (2 * BIAS).tobytes())
    run_tiny(model, OPENVINO)
    assert_outputs(values=2 * PLANAR)


def test_an_ir_needs_all_of_its_weights():
    model = ir_convolution()
    Path("convolution.bin").write_bytes(bytes(50))
    assert_mentions(error_of(model, OPENVINO), "convolution.bin", "truncated")
    Path("convolution.bin").unlink()
    assert_mentions(error_of(model, OPENVINO), "convolution.bin", "missing")


def test_the_extension_does_not_matter():
    run_tiny(tflite.convolution("model.bin"), OPENVINO)
    assert_outputs(features=EXPECTED)


def test_a_frozen_graph_of_unknown_shape_is_nhwc_with_the_channels_that_it_takes():
    model = protobuf_models.convolution(shape=None)
    run_tiny(model, OPENVINO, f"color=rgb {SIZE}")
    assert_outputs(values=EXPECTED)


def test_outputs_cuts_a_frozen_graph_before_what_cannot_run():
    model = protobuf_models.convolution(tail=[protobuf_models.node("end", "Unheard", "values")])
    run_tiny(model, OPENVINO + options(outputs="relu,sum:0"))
    assert_outputs(**{"relu": EXPECTED, "sum:0": (PICTURE / 255 @ WEIGHTS.T + BIAS)[None]})
    assert "no node 'rel'" in error_of(model, OPENVINO + options(outputs="rel"))


def test_quantised_ports_keep_their_meaning():
    model = tflite.echo([1, *PICTURE.shape], "int8", (1 / 255, -128))
    run_tiny(model, OPENVINO)
    assert_outputs(values=PICTURE.reshape(1, -1) / 255)


def reference(data, name):
    facts = json.loads((data / "expected" / f"{name}.json").read_text())
    return data / facts["file"], facts["results"]


def test_a_real_ir_finds_the_faces_with_no_settings(data):
    model, results = reference(data, "face_detection_retail_0004")
    wanted = results[1]["detections"]
    picture = np.asarray(Image.open(data / results[1]["image"]))
    found = infer(source_of(picture), model)["detections"]
    boxes = [sorted(one["box"] for one in faces) for faces in (found, wanted)]
    np.testing.assert_allclose(*boxes, atol=2)


def test_a_real_frozen_graph_doubles_a_picture(data):
    model, results = reference(data, "espcn_x2")
    picture = Image.open(data / results[0]["image"]).crop((200, 150, 264, 198))
    pre = "size=64x48 color=gray mean=0 std=255"
    elements = model_stage(model, pre, "decoder=raw", OPENVINO + options(outputs="NHWC_output"))
    succeed(f"{source_of(np.asarray(picture))} ! {elements} ! fakesink")
    (tensor,) = read_results()[0]["tensors"]
    assert tensor["shape"] == [1, 96, 128, 1]
    bicubic = np.ravel(picture.convert("L").resize((128, 96), Image.BICUBIC))
    assert np.abs(255 * np.array(tensor["values"]) - bicubic).mean() < 3

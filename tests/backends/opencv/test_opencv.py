from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper

from support import models, protobuf_models
from support.pipeline import (
    assert_mentions,
    model_stage,
    read_results,
    runtime_of,
    source_of,
    succeed,
    warnings_of,
)
from support.protobuf_models import caffe_convolution, constant, field, node
from support.routes import BIAS, HEIGHT, WEIGHTS, WIDTH
from support.routes.opencv import darknet, darknet_convolution
from support.tiny_runs import (
    EXPECTED,
    PICTURE,
    PLANAR,
    SIZE,
    assert_outputs,
    error_of,
    options,
    run_tiny,
    tensors,
)

OPENCV = "backend=opencv "


def test_either_file_of_a_pair_finds_the_other():
    model = caffe_convolution("net_iter_1000.caffemodel", "deploy.prototxt")
    for named in (model, "deploy.prototxt"):
        run_tiny(named, OPENCV)
        assert_outputs(values=PLANAR)

    Path("train.prototxt").write_text("")
    assert_mentions(error_of(model, OPENCV), ".prototxt", "has 2", "'config'")
    run_tiny(model, OPENCV + options(config="deploy.prototxt", outputs="sum"))
    assert_outputs(sum=np.moveaxis(PICTURE / 255 @ WEIGHTS.T + BIAS, -1, 0)[None])


def test_darknet_weights_must_fit_their_cfg():
    model = Path(darknet_convolution())
    whole = model.read_bytes()
    model.write_bytes(whole[:-4])
    assert_mentions(error_of(model, OPENCV), "80 bytes", "needs 84", "truncated")
    model.write_bytes(whole + bytes(4))
    assert_mentions(warnings_of(run_tiny(model, OPENCV))[0], "88 bytes", "needs 84")


@pytest.mark.parametrize(
    ("settings", "parts"),
    [
        ("delegate=timvx", ["timvx", "built without TIM-VX"]),
        ("delegate=opencl", ["cannot use opencl"]),
        ("delegate=abacus", ["abacus", "opencl-fp16"]),
        (options(speed="high"), ["no option 'speed'"]),
        (options(config="absent.cfg"), ["absent.cfg", "not a file"]),
        (options(outputs="absent"), ["no layer 'absent'"]),
    ],
)
def test_a_wrong_target_or_option_is_an_error(settings, parts):
    env = {"OPENCV_OPENCL_RUNTIME": "disabled"}
    assert_mentions(error_of(darknet_convolution(), OPENCV + settings, env), *parts)


def test_only_the_worker_changes_the_number_of_threads():
    model, env = models.convolution(), {"OPENCV_FOR_THREADS_NUM": "2"}
    assert runtime_of(run_tiny(model, OPENCV + "threads=1", env=env))["threads"] == 1
    finished = run_tiny(model, OPENCV + "threads=61 isolation=none", env=env)
    assert runtime_of(finished)["threads"] != 61
    assert "set isolation to process" in warnings_of(finished)[0]


def test_onnx_outputs_keep_their_order_rank_and_type():
    nodes = [
        helper.make_node("Relu", ["image"], ["z"]),
        helper.make_node("ArgMax", ["image"], ["a"], axis=1, keepdims=0),
    ]
    picture = [1, 3, HEIGHT, WIDTH]
    outputs = [("z", models.FLOAT, picture), ("a", TensorProto.INT64, [1, HEIGHT, WIDTH])]
    model = models.save_onnx("two.onnx", nodes, [("image", models.FLOAT, picture)], outputs, {})
    run_tiny(model, OPENCV)
    assert_outputs(z=np.moveaxis(PICTURE, -1, 0)[None] / 255, a=PICTURE.argmax(-1)[None])


def test_a_softmax_runs_on_its_own_axis_or_not_at_all():
    picture = models.FLOAT, [1, 3, HEIGHT, WIDTH]
    nodes = [helper.make_node("Softmax", ["image"], ["shares"])]
    model = models.save_onnx("soft.onnx", nodes, [("image", *picture)], [("shares", *picture)], {})
    run_tiny(model, OPENCV)
    np.testing.assert_allclose(tensors()["shares"].sum(-1), 1, atol=1e-4)

    tail = [constant("how", np.int32([1, 96, 4])), node("rows", "Reshape", "values", "how")]
    model = protobuf_models.convolution(tail=[*tail, node("shares", "Softmax", "rows")])
    assert_mentions(error_of(model, OPENCV), "softmax 'shares'", "'outputs'")


def test_quantised_onnx_ports_are_refused():
    model = models.fixed([models.Quantized(np.float32([[1, 2]]))])
    assert_mentions(error_of(model, OPENCV), "'out0'", "float32")


def test_a_frozen_graphs_outputs_have_tensorflows_layout():
    tail = [node("large", "DepthToSpace", "values", block_size=field(3, 2))]
    cells = EXPECTED.reshape(1, HEIGHT, WIDTH, 2, 2)
    wanted = {"large": cells.transpose(0, 1, 3, 2, 4).reshape(1, 2 * HEIGHT, 2 * WIDTH, 1)}
    for name, kind, operand in [
        ("planar", "Transpose", [0, 3, 1, 2]),
        ("rows", "Reshape", [1, 96, 4]),
        ("folded", "Reshape", [1, 48, 2, 4]),
        ("strip", "Reshape", [1, 1, 96, 4]),
    ]:
        tail += [constant(f"{name}/how", np.int32(operand))]
        tail += [node(name, kind, "values", f"{name}/how")]
        wanted[name] = PLANAR if kind == "Transpose" else EXPECTED.reshape(operand)
    run_tiny(protobuf_models.convolution(shape=None, tail=tail), OPENCV, f"color=rgb {SIZE}")
    assert_outputs(**wanted)


def test_a_frozen_graph_of_unknown_shape_may_be_grey():
    run_tiny(protobuf_models.convolution(shape=None, weights=WEIGHTS[:, :1]), OPENCV, SIZE)
    luma = PICTURE @ [0.299, 0.587, 0.114] / 255
    np.testing.assert_allclose(tensors()["values"][0, ..., 0], luma, atol=0.005)


def test_outputs_cuts_a_frozen_graph_before_what_cannot_run():
    model = protobuf_models.convolution(tail=[node("end", "Unheard", "values")])
    assert "Unheard" in error_of(model, OPENCV)
    run_tiny(model, OPENCV + options(outputs="values"))
    assert_outputs(values=EXPECTED)


def test_a_pbtxt_takes_the_place_of_the_graph():
    model = protobuf_models.convolution(tail=[node("end", "Unheard", "values")])
    Path("convolution.pbtxt").write_text("""
        node { name: "image" op: "Placeholder" }
        node {
          name: "product" op: "Conv2D" input: "image" input: "weights"
          attr { key: "padding" value { s: "VALID" } }
          attr { key: "strides" value { list { i: 1 i: 1 i: 1 i: 1 } } }
        }
    """)
    run_tiny(model, OPENCV)
    assert_outputs(product=(PICTURE / 255 @ WEIGHTS.T)[None])


def test_a_darknet_yolo_is_decoded_as_yolov5():
    """Each of two heads finds one colour. The second is less sure than OpenCV would let through."""
    pool = "[maxpool]\nsize={0}\nstride={0}\npadding=0"
    layers, arrays = [pool.format(16)], []
    for index, (entry, sure) in enumerate([(pool.format(2), 0.9), ("[route]\nlayers=0", 0.1)]):
        weights, bias = np.zeros((7, 3)), np.float32([0, 0, 0, 0, -20, -20, -20])
        weights[4, index], bias[5 + index] = 20 + np.log(4), np.log(sure / (1 - sure))
        layers += [
            entry,
            "[convolutional]\nbatch_normalize=1\nfilters=7\nsize=1\nactivation=linear",
            f"[yolo]\nmask={index}\nanchors=30,20, 10,14\nclasses=2\nnum=2",
        ]
        arrays += [bias, np.ones(7), np.zeros(7), np.ones(7), weights]
    picture = np.zeros((64, 96, 3), np.uint8)
    picture[32:, 64:, 0] = picture[16:32, 16:32, 1] = 255

    model = darknet("yolo", (96, 64), layers, arrays)
    elements = model_stage(model, post="decoder=yolov5 threshold=0.05", infer=OPENCV)
    succeed(f"{source_of(picture)} ! {elements} ! fakesink")
    found = [[*d["box"], d["class_id"], d["score"]] for d in read_results()[0]["detections"]]
    wanted = [[65, 38, 95, 58, 0, 0.72], [19, 17, 29, 31, 1, 0.08]]
    np.testing.assert_allclose(found, wanted, atol=0.01)

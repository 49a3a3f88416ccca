"""Frozen TensorFlow graphs and Caffe models, written field by field into the current folder."""

from pathlib import Path

import numpy as np

from support import routes

FLOAT, INT32 = 1, 3


def varint(number):
    number &= 2**64 - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    """A protocol buffer's field: an integer, a string or a message."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def shape_of(sizes):
    """None is an unknown rank."""
    return field(3, 1) if sizes is None else b"".join(field(2, field(1, size)) for size in sizes)


def node(name, kind, *inputs, **attributes):
    parts = [field(1, name), field(2, kind), *(field(3, source) for source in inputs)]
    if kind not in ("Const", "Placeholder"):
        attributes["T"] = field(6, FLOAT)
    parts += [field(5, field(1, key) + field(2, value)) for key, value in attributes.items()]
    return field(1, b"".join(parts))


def constant(name, array):
    kind = FLOAT if array.dtype == np.float32 else INT32
    tensor = field(1, kind) + field(2, shape_of(array.shape)) + field(4, array.tobytes())
    return node(name, "Const", dtype=field(6, kind), value=field(8, tensor))


def convolution(
    name="convolution.pb",
    shape=(-1, routes.HEIGHT, routes.WIDTH, 3),
    weights=routes.WEIGHTS,
    tail=(),
):
    """The conformance model, whose nodes are "sum", "relu" and "values". `tail` follows them."""
    layout = {"data_format": field(2, "NHWC")}
    steps = {"strides": field(1, field(3, 1) * 4), "padding": field(2, "VALID")}
    nodes = [
        node("image", "Placeholder", dtype=field(6, FLOAT), shape=field(7, shape_of(shape))),
        constant("weights", weights.T[None, None]),
        constant("bias", routes.BIAS),
        node("product", "Conv2D", "image", "weights", **steps, **layout),
        node("sum", "BiasAdd", "product", "bias", **layout),
        node("relu", "Relu", "sum"),
        node("values", "Identity", "relu"),
    ]
    Path(name).write_bytes(b"".join([*nodes, *tail]))
    return name


def caffe_convolution(name="convolution.caffemodel", config="convolution.prototxt"):
    """The conformance model, with the batch of 10 that makers' files ask for."""
    Path(config).write_text(f"""
        name: "convolution"
        input: "image"
        input_shape {{ dim: 10 dim: 3 dim: {routes.HEIGHT} dim: {routes.WIDTH} }}
        layer {{
          name: "sum" type: "Convolution" bottom: "image" top: "sum"
          convolution_param {{ num_output: 4 kernel_size: 1 }}
        }}
        layer {{ name: "values" type: "ReLU" bottom: "sum" top: "values" }}
    """)
    layer = field(1, "sum") + field(2, "Convolution")
    for array in (routes.WEIGHTS[..., None, None], routes.BIAS):
        sizes = field(1, b"".join(map(varint, array.shape)))
        layer += field(7, field(7, sizes) + field(5, array.tobytes()))
    Path(name).write_bytes(field(1, "convolution") + field(100, layer))
    return name

"""Has VeriSilicon's simulator compile the conformance model: export_graph.py FILE affine|fixed.

It is a program of its own, as the simulator takes its libraries and its NPU from the environment.
"""

import ctypes
import struct
import sys
from ctypes import byref, c_int32, c_size_t, c_uint32, c_void_p
from pathlib import Path

import numpy as np

from support.routes import BIAS, HEIGHT, WEIGHTS, WIDTH

INT8, UINT8, INT32 = 2, 3, 6
LIFETIME, STATIC, HAS_VALUE = 0x781505, 0, 0x781506
WRITE_ONLY, HOST_MEMORY = 0x11002, 0xE001
SATURATE, TO_NEAREST_EVEN, FLOOR, RELU = 0xA001, 0x12002, 0x1A000, 0x1D002

vx = ctypes.CDLL("libOpenVX.so.1")


def call(name, *arguments):
    assert getattr(vx, name)(*arguments) == 0, name


def create(name, *arguments):
    function = getattr(vx, name)
    function.restype = c_void_p
    made = c_void_p(function(*arguments))
    call("vxGetStatus", made)
    return made


def fixed(bits):
    return struct.pack("ib", 1, bits)


def affine(scale, zero_point=0):
    return struct.pack("ifi", 2, scale, zero_point)


def tensor(context, shape, element, quantization):
    sizes = (c_uint32 * len(shape))(*reversed(shape))
    params = struct.pack("IPi", len(shape), ctypes.addressof(sizes), element) + quantization
    return create("vxCreateTensor2", context, params.ljust(72, b"\0"), c_size_t(72))


def constant(context, values, element, quantization):
    made = tensor(context, values.shape, element, quantization)
    sizes = c_size_t * values.ndim
    patch = sizes(), sizes(*values.shape[::-1]), sizes(*values.strides[::-1])
    rank = c_size_t(values.ndim)
    call("vxCopyTensorPatch", made, rank, *patch, values.tobytes(), WRITE_ONLY, HOST_MEMORY)
    for attribute, value in (LIFETIME, STATIC), (HAS_VALUE, 1):
        call("vxSetTensorAttribute", made, attribute, byref(c_int32(value)), c_size_t(4))
    return made


def export(path, kind):
    context = create("vxCreateContext")
    graph = create("vxCreateGraph", context)
    kernels = WEIGHTS.reshape(4, 3, 1, 1) * 64
    if kind == "fixed":
        port = INT8, fixed(6)
        weights = constant(context, np.int8(kernels), INT8, fixed(6))
        biases = constant(context, np.int32(BIAS * 64 * 64), INT32, fixed(12))
    else:
        port = UINT8, affine(1 / 255)
        weights = constant(context, np.uint8(kernels + 128), UINT8, affine(1 / 64, 128))
        biases = constant(context, np.int32(BIAS * 255 * 64), INT32, affine(1 / 255 / 64))
    picture = tensor(context, (1, 3, HEIGHT, WIDTH), *port)
    sums, result = (tensor(context, (1, 4, HEIGHT, WIDTH), *port) for _ in range(2))

    params = struct.pack("NNiiiNN", 0, 0, SATURATE, TO_NEAREST_EVEN, FLOOR, 0, 0)
    layer = graph, picture, weights, biases, params, c_size_t(len(params)), sums
    create("vxConvolutionLayer", *layer)
    zero = ctypes.c_float(0)
    create("vxActivationLayer", graph, sums, RELU, zero, zero, result)
    call("vxIdentifyGraphInputsAndOutputs", graph, 1, byref(picture), 1, byref(result))

    size = c_size_t()
    call("vxGenerateNBG", graph, None, byref(size))
    compiled = ctypes.create_string_buffer(size.value)
    call("vxGenerateNBG", graph, compiled, byref(size))
    Path(path).write_bytes(compiled.raw)


if __name__ == "__main__":
    export(*sys.argv[1:])

"""Tiny TensorFlow Lite models, written into the current folder."""

import zipfile
from pathlib import Path

import flatbuffers
import numpy as np

from support import routes

CONV_2D, RESHAPE = 3, 22


class Writer:
    """Writes tables of TensorFlow Lite's schemas by their field numbers."""

    TYPES = {"float32": 0, "int32": 2, "uint8": 3, "int16": 7, "int8": 9}

    def __init__(self):
        self.builder = flatbuffers.Builder()

    def table(self, offsets=None, numbers=None, small=None):
        self.builder.StartObject(12)
        for field, value in (offsets or {}).items():
            self.builder.PrependUOffsetTRelativeSlot(field, value, 0)
        for field, value in (numbers or {}).items():
            self.builder.PrependInt32Slot(field, value, 0)
        for field, value in (small or {}).items():
            self.builder.PrependInt8Slot(field, value, 0)
        return self.builder.EndObject()

    def tables(self, offsets):
        self.builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self.builder.PrependUOffsetTRelative(offset)
        return self.builder.EndVector()

    def array(self, values, dtype=np.int32):
        return self.builder.CreateNumpyVector(np.array(values, dtype))

    def text(self, text):
        return self.builder.CreateString(text)

    def tensor(self, name, dtype, shape, quantization=None, buffer=0):
        """A quantization is a scale and a zero point, or lists of them and their axis."""
        offsets = {0: self.array(np.abs(shape)), 3: self.text(name), 7: self.array(shape)}
        if quantization:
            scale, zero, *axis = quantization
            lists = {
                2: self.array(np.ravel(scale), np.float32),
                3: self.array(np.ravel(zero), np.int64),
            }
            offsets[4] = self.table(lists, {6: axis[0] if axis else 0})
        return self.table(offsets, {2: buffer}, {1: self.TYPES[dtype]})

    def buffer(self, data):
        if not data:
            return self.table()
        # Kernels read the weights in place, so they are aligned as the converter aligns them.
        self.builder.Prep(16, len(data))
        return self.table({0: self.builder.CreateByteVector(data)})

    def finish(self, root, identifier):
        self.builder.Finish(root, identifier)
        return bytes(self.builder.Output())


def metadata_of(mean, std, labels):
    """Says how to normalise the input, and which packed file names the output's classes."""
    writer = Writer()
    numbers = writer.table({0: writer.array(mean, np.float32), 1: writer.array(std, np.float32)})
    picture = writer.table({4: writer.tables([writer.table({1: numbers}, small={0: 1})])})
    scores = writer.table(
        {6: writer.tables([writer.table({0: writer.text(labels)}, small={2: 2})])}
    )
    graph = writer.table({2: writer.tables([picture]), 3: writer.tables([scores])})
    return writer.finish(writer.table({0: writer.text("tiny"), 3: writer.tables([graph])}), b"M001")


def echo(shape, dtype="float32", quantization=None, name="echo.tflite", **extras):
    """Gives its input as one row. A side of -1 is open."""
    writer = Writer()
    row = [1, -1 if min(shape) < 0 else int(np.prod(shape))]
    tensors = [
        writer.tensor("image", dtype, shape, quantization),
        writer.tensor("shape", "int32", [2], buffer=1),
        writer.tensor("values", dtype, row, extras.get("output_quantization", quantization)),
    ]
    operator = writer.table({1: writer.array([0, 1]), 2: writer.array([2])})
    ports = {1: writer.array([0]), 2: writer.array([2])}
    graph = writer.table({0: writer.tables(tensors), **ports, 3: writer.tables([operator])})
    code = writer.table(numbers={2: 1, 3: RESHAPE}, small={0: RESHAPE})
    contents = [np.int32(row).tobytes(), extras.get("metadata", b"")]
    buffers = [writer.table()]
    buffers += [writer.table({0: writer.builder.CreateByteVector(data)}) for data in contents]
    parts = {1: writer.tables([code]), 2: writer.tables([graph]), 4: writer.tables(buffers)}
    if "metadata" in extras:
        parts[6] = writer.tables([writer.table({0: writer.text("TFLITE_METADATA")}, {1: 2})])
    Path(name).write_bytes(writer.finish(writer.table(parts, {0: 3}), b"TFL3"))

    for packed, text in extras.get("files", {}).items():
        with zipfile.ZipFile(name, "a", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(packed, text)
    return name


def convolution(name="convolution.tflite"):
    """The conformance model. Old parsers need every table to be there, even an empty one."""
    writer = Writer()
    picture = [1, routes.HEIGHT, routes.WIDTH]
    tensors = [
        writer.tensor("image", "float32", [*picture, 3], buffer=1),
        writer.tensor("weights", "float32", [4, 1, 1, 3], buffer=2),
        writer.tensor("bias", "float32", [4], buffer=3),
        writer.tensor("features", "float32", [*picture, 4], buffer=4),
    ]
    # Valid padding, strides of 1 and a ReLU.
    options = writer.table(numbers={1: 1, 2: 1}, small={0: 1, 3: 1})
    wiring = {1: writer.array([0, 1, 2]), 2: writer.array([3]), 4: options}
    operators = writer.tables([writer.table(wiring, small={3: 1})])
    ports = {1: writer.array([0]), 2: writer.array([3])}
    graph = writer.table({0: writer.tables(tensors), **ports, 3: operators, 4: writer.text("main")})
    code = writer.table(numbers={2: 1, 3: CONV_2D}, small={0: CONV_2D})
    contents = [b"", b"", routes.WEIGHTS.tobytes(), routes.BIAS.tobytes(), b""]
    buffers = [writer.buffer(data) for data in contents]
    parts = {1: writer.tables([code]), 2: writer.tables([graph]), 4: writer.tables(buffers)}
    Path(name).write_bytes(writer.finish(writer.table(parts, {0: 3}), b"TFL3"))
    return name

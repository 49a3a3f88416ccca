"""TVM bundles, written here in the compiler's formats, for the real DLR."""

import json
import platform
import shutil
import struct
from pathlib import Path

import pytest

from support.places import BUILD
from support.routes import BIAS, HEIGHT, WEIGHTS, WIDTH, Route, Setup

OPERATORS = BUILD / "tests" / "backends" / "dlr"


def params_of(arrays):
    """The content of a .params file, for arrays of floats by name."""
    data = struct.pack("<3Q", 0xF7E58D4F05049CB7, 0, len(arrays))
    for name in arrays:
        data += struct.pack("<Q", len(name)) + name.encode()
    data += struct.pack("<Q", len(arrays))
    for array in arrays.values():
        data += struct.pack("<2Q3i2BH", 0xDD5E40F096B4A13F, 0, 1, 0, array.ndim, 2, 32, 1)
        data += struct.pack(f"<{array.ndim + 1}q", *array.shape, array.nbytes) + array.tobytes()
    return data


def graph_of(functions=("convolve",), device=None, planes=3):
    """Each function gives an output. The weights come first, which misleads DLR's own queries."""
    nodes = [{"op": "null", "name": name, "inputs": []} for name in ("p0", "p1", "picture")]
    shapes = [[4, 3], [4], [1, planes, HEIGHT, WIDTH]]
    for function in functions:
        attrs = {"func_name": function, "num_inputs": "3", "num_outputs": "1", "flatten_data": "0"}
        inputs = [[2, 0, 0], [0, 0, 0], [1, 0, 0]]
        nodes.append({"op": "tvm_op", "name": function, "attrs": attrs, "inputs": inputs})
        shapes.append([1, 4, HEIGHT, WIDTH])
    attrs = {
        "dltype": ["list_str", ["float32"] * len(nodes)],
        "storage_id": ["list_int", list(range(len(nodes)))],
        "shape": ["list_shape", shapes],
    }
    if device:
        attrs["device_index"] = ["list_int", [device] * len(nodes)]
    return {
        "nodes": nodes,
        "arg_nodes": [0, 1, 2],
        "heads": [[node, 0, 0] for node in range(3, len(nodes))],
        "attrs": attrs,
        "node_row_ptr": list(range(len(nodes) + 1)),
    }


def write_bundle(suffix="", library="operators.so", **graph):
    """Writes the folder 'bundle' with TI's names, and gives the library's path."""
    if platform.machine() != "x86_64":
        pytest.skip("there is a package of DLR only for x86-64")
    folder = Path("bundle")
    folder.mkdir(exist_ok=True)
    (folder / f"deploy_graph.json{suffix}").write_text(json.dumps(graph_of(**graph)))
    (folder / f"deploy_params.params{suffix}").write_bytes(params_of({"p0": WEIGHTS, "p1": BIAS}))
    return str(shutil.copy(OPERATORS / library, folder / f"deploy_lib.so{suffix}"))


ROUTES = [Route("dlr", "cpu", lambda: Setup(write_bundle()))]

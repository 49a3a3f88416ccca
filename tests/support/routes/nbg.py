"""Compiled graphs: files written here for a stand-in driver, and those of the real simulator."""

import math
import os
import struct
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.pipeline import run
from support.places import BUILD, ROOT
from support.routes import BIAS, HEIGHT, WEIGHTS, WIDTH, Route, Setup

STAND_IN = {"NNPIPE_NBG_LIBRARY": str(BUILD / "tests/backends/nbg/libopenvx-stand-in.so")}
SIMULATOR = ROOT / ".deps" / "vivante"
A311D, IMX8MP = "VIPNANOQI_PID0X88", "VIP8000NANOSI_PLUS_PID0X9F"


@dataclass
class Encoding:
    # In the file, and in OpenVX.
    types: tuple[int, int]
    quantization: int
    scale: float
    zero_point: int


AFFINE = Encoding((2, 3), 2, 1 / 128, 16)
FIXED = Encoding((3, 2), 1, 1 / 64, 0)


def words(*numbers):
    return struct.pack(f"<{len(numbers)}I", *numbers)


def port_entry(name, channels, encoding, version, kind):
    sizes = [WIDTH, HEIGHT, channels, 1] + [1, 1] * (version >= (1, 11))
    entry = words(4, *sizes, encoding.types[0], kind, encoding.quantization)
    bits = struct.pack("<i", round(-math.log2(encoding.scale)))
    affine = struct.pack("<fi", encoding.scale, encoding.zero_point)
    if version < (2, 0):
        entry += bits + affine
    else:
        entry += bits + words(0) if encoding is FIXED else affine
    return entry + name.ljust(64, b"\0") * (version >= (1, 4))


def format_1(version, tables, software):
    header = bytes(64) + words(2, 2, 1, 1) + bytes(256 * (version >= (1, 3)))
    header += bytes(28 if version >= (1, 8) else 20)
    tables = [*tables, *[b""] * 8, bytes(68 * software)]
    offset = 12 + len(header) + 8 * len(tables)
    for table in tables:
        header += words(offset, len(table))
        offset += len(table)
    return header + b"".join(tables)


def format_2(tables):
    header = words(0, 0, 0, 48, 12, 1, 0, 0, 0, 60, 44, len(tables))
    offset = 60 + 44 * len(tables)
    for kind, (table, items) in enumerate(zip(tables, (1, 1, 2), strict=True), 1):
        header += words(kind, offset, 0, len(table), 0, 0, 0, 0, len(table) // items, 0, 0)
        offset += len(table)
    return header + b"".join(tables)


def write_graph(version=(1, 30), encoding=AFFINE, target=0x88, kind=0, software=False):
    """The tables of a real file with two layers, and then what the stand-in runs."""
    tables = [
        port_entry(b"picture", 3, encoding, version, kind),
        port_entry(b"result", 4, encoding, version, 0),
        bytes(2 * 76),
    ]
    body = format_1(version, tables, software) if version[0] == 1 else format_2(tables)
    for channels in 3, 4:
        body += words(WIDTH, HEIGHT, channels, 1, encoding.types[1], encoding.quantization)
        body += struct.pack("<fi", encoding.scale, encoding.zero_point)
    start = b"VPMN" + words(version[0] << 16 | version[1], target)
    Path("model.nb").write_bytes(start + body + WEIGHTS.tobytes() + BIAS.tobytes())
    return "model.nb"


def simulator(npu):
    if not SIMULATOR.is_dir():
        pytest.skip("needs VeriSilicon's simulator, which scripts/test --all gets on x86-64")
    return {
        "LD_LIBRARY_PATH": f"{SIMULATOR / 'lib'}:{os.environ['LD_LIBRARY_PATH']}",
        "VIVANTE_SDK_DIR": str(SIMULATOR),
        "VSIMULATOR_CONFIG": npu,
        # By default it takes seconds to clear 4 GB.
        "VSIMULATOR_CONTIGUOUS_SIZE": str(256 << 20),
    }


def compiled_for(npu, kind, path="model.nb"):
    env = simulator(npu)
    command = [sys.executable, ROOT / "tests/backends/nbg/export_graph.py", path, kind]
    finished = run(command, env | {"PYTHONPATH": str(ROOT / "tests")})
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return Setup(path, env=env)


ROUTES = [
    Route("nbg", "stand-in", lambda: Setup(write_graph(), env=STAND_IN), 0.012),
    Route("nbg", "simulator-imx8mp", lambda: compiled_for(IMX8MP, "affine"), 0.005, slow=True),
    Route("nbg", "simulator-a311d", lambda: compiled_for(A311D, "fixed"), 0.025, slow=True),
]

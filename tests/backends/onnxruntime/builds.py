"""Builds of ONNX Runtime with providers: stand-ins, which play a script, and real ones."""

import json
import os
from pathlib import Path

import pytest
from onnx import helper

from support import models, routes
from support.pipeline import nnpipe
from support.places import BUILD, ROOT

CPU = "CPUExecutionProvider"
VERBOSE, INFO, WARNING, ERROR = range(4)
RELEASES = {8: "1.7.0", 14: "1.14.0+10000005", 15: "1.15.0", 20: "1.20.1", 24: "1.24.2"}
# By SDK: the stand-in with its options' layout, and its API version.
TIDL = {
    "8.0": ("80", 8),
    "8.2": ("82", 8),
    "9.0": ("90", 8),
    "10.0": ("90", 14),
    "11.0": ("90", 15),
    "later": ("120", 20),
}


def placement(api, **nodes):
    """How this version tells where the nodes are, from a list like "Conv (c)" for each provider."""
    nodes = {f"{name}ExecutionProvider": listed for name, listed in nodes.items()}
    if api >= 24:
        return [
            ("subgraph", name, node.split()[0]) for name, listed in nodes.items() for node in listed
        ]
    lines = ["Node placements"]
    for name, listed in nodes.items():
        if api == 8 and len(nodes) == 1:
            lines.append(f"All nodes have been placed on [{name}].")
        elif api == 8:
            lines.append(f" Provider: [{name}]: [{''.join(f'{node}, ' for node in listed)}]")
        elif len(nodes) == 1:
            lines.append(f" All nodes placed on [{name}]. Number of nodes: {len(listed)}")
        else:
            lines.append(f" Node(s) placed on [{name}]. Number of nodes: {len(listed)}")
            lines += [f"  {node}" for node in listed]
    return [("log", "session", VERBOSE, line) for line in lines]


def stand_in(api, providers, script=(), library="stand-in"):
    """The environment for a build that has these providers beside the CPU's."""
    types = [f"{name}ExecutionProvider" for name in providers.split()]
    lines = [("version", RELEASES[api], api), ("providers", *types, CPU), *script]
    Path("script").write_text("".join("\t".join(map(str, line)) + "\n" for line in lines))
    Path("calls").write_text("")
    folder = BUILD / "tests" / "backends" / "onnxruntime"
    return {
        "NNPIPE_ONNXRUNTIME_LIBRARY": str(folder / f"libort-{library}.so"),
        "NNPIPE_STAND_IN": str(Path.cwd()),
    }


def taking_all(api, name, *others):
    return stand_in(api, " ".join([name, *others]), placement(api, **{name: ["Fused (0)"]}))


def tidl_stand_in(sdk, script=None):
    layout, api = TIDL[sdk]
    script = placement(api, TIDL=["TIDL_0 (TIDL_0)"]) if script is None else script
    env = stand_in(api, "TIDL", script, f"tidl-{layout}")
    # The provider's own libraries only have to load.
    folder = Path("ti").resolve()
    folder.mkdir(exist_ok=True)
    for name in ("libtidl_onnxrt_EP.so", "libvx_tidl_rt.so"):
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(env["NNPIPE_ONNXRUNTIME_LIBRARY"])
    return env | {"LD_LIBRARY_PATH": f"{folder}:{os.environ['LD_LIBRARY_PATH']}"}


def calls(kind):
    """The options of each call of this kind that the stand-in got."""
    lines = [line.split("\t") for line in Path("calls").read_text().splitlines()]
    return [dict(pair.split("=", 1) for pair in line[1:]) for line in lines if line[0] == kind]


def real_library(pattern):
    found = sorted((ROOT / ".deps").glob(pattern))
    if not found:
        pytest.skip(f"needs .deps/{pattern}, which scripts/test --all gets on x86-64")
    return str(found[0])


def real_openvino(version):
    pattern = f"onnxruntime-openvino-{version}/onnxruntime/capi/libonnxruntime.so.*"
    return {"NNPIPE_ONNXRUNTIME_LIBRARY": real_library(pattern)}


def real_qnn():
    return real_library("onnxruntime-qnn-*/onnxruntime_qnn/libonnxruntime_providers_qnn.so")


def divided_model():
    """Seven nodes, of which providers take all but the determinant in the middle."""
    operators = ["Conv", "Sigmoid", "Tanh", "Det", "Sigmoid", "Tanh", "Neg"]
    tensors = ["image", *"abcdef", "values"]
    nodes = [
        helper.make_node(kind, [tensors[i]] + ["weights"] * (i == 0), [tensors[i + 1]], f"n{i}")
        for i, kind in enumerate(operators)
    ]
    ports = [("image", models.FLOAT, [1, 3, 2, 2])], [("values", models.FLOAT, [1, 4])]
    weights = routes.WEIGHTS[..., None, None] * 4
    return models.save_onnx("divided.onnx", nodes, *ports, {"weights": weights})


def inspect(delegate, env, options="", model=None):
    arguments = ["--backend", "onnxruntime", "--delegate", delegate]
    arguments += ["--options", options] if options else []
    model = model or models.convolution()
    return json.loads(nnpipe("inspect", model, "--json", *arguments, status=(0, 1), env=env).stdout)


def runtime(*arguments, **more):
    found = inspect(*arguments, **more)
    assert "runtime" in found, found["problem"]
    return found["runtime"]


def refusal(*arguments, **more):
    return inspect(*arguments, **more)["problem"]


def counts(found):
    return found["offloaded_nodes"], found["nodes"], found["subgraphs"]

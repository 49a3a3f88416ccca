"""The cross-build for arm64 that scripts/test --all makes, under emulation."""

import json
import re
from pathlib import Path

import pytest

from support.pipeline import model_stage, read_results, run
from support.places import ROOT

pytestmark = pytest.mark.slow

BUILT = ROOT / "build-arm64"
SYSROOT = ROOT / ".deps" / "arm64"
# The Raspberry Pi 4's processor.
EMULATOR = ["qemu-aarch64-static", "-cpu", "cortex-a72", "-L", str(SYSROOT)]


def emulate(*command, env=None):
    if not BUILT.is_dir():
        pytest.skip("the cross-build needs an x86-64 host; on arm64 the other tests are native")
    paths = {"LD_LIBRARY_PATH": "/usr/lib/aarch64-linux-gnu/blas:/usr/lib/aarch64-linux-gnu/lapack"}
    finished = run([*EMULATOR, *command], paths | (env or {}), timeout=900)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


@pytest.mark.parametrize("kernels", ["blend", "preproc", "scan"])
def test_kernels_on_neon(kernels):
    assert re.search(r"OK \] Simd/\S+/NEON", emulate(BUILT / f"tests/{kernels}_test"))


def test_a_real_model_in_its_worker_gives_the_reference_results(data):
    reference = json.loads((data / "expected" / "yolox_nano.json").read_text())
    wanted = reference["results"][0]
    # Without binfmt_misc, an emulated program cannot start another by itself.
    Path("worker").write_text(
        f'#!/bin/sh\nexec {" ".join(EMULATOR)} {BUILT}/worker/nnpipe-worker "$@"\n'
    )
    Path("worker").chmod(0o755)
    Path("plugins").mkdir()
    for name in ("coreelements", "jpeg"):
        Path(f"plugins/libgst{name}.so").symlink_to(
            SYSROOT / f"usr/lib/aarch64-linux-gnu/gstreamer-1.0/libgst{name}.so"
        )

    env = {"GST_PLUGIN_SYSTEM_PATH": "plugins", "GST_PLUGIN_PATH": str(BUILT / "gst")}
    env |= {
        "GST_REGISTRY": "registry.bin",
        "GST_REGISTRY_FORK": "no",
        "NNPIPE_WORKER": str(Path("worker").absolute()),
    }
    env["NNPIPE_ONNXRUNTIME_LIBRARY"] = str(SYSROOT / "libonnxruntime.so")
    elements = model_stage(data / reference["file"], post="labels=coco80")
    line = f"filesrc location={data / wanted['image']} ! jpegdec ! {elements} ! fakesink"
    emulate(SYSROOT / "usr/bin/gst-launch-1.0", "--no-fault", *line.split(), env=env)

    found = read_results()[0]["detections"]
    sure = [one for one in wanted["detections"] if one["score"] > 0.5]
    assert len(sure) > 0
    for expected in sure:
        same = [one for one in found if one["box"] == pytest.approx(expected["box"], abs=3)]
        assert (expected["label"], pytest.approx(expected["score"], abs=0.03)) in [
            (one["label"], one["score"]) for one in same
        ]

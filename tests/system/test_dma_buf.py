"""Real DMA-BUFs from the virtual camera, which Mesa's software renderer imports."""

import json
from pathlib import Path

import numpy as np
import pytest

from support import models
from support.machine import boot, link_plugins, make_initramfs
from support.places import BUILD, ROOT

pytestmark = pytest.mark.slow

GUEST_FILES = ROOT / ".deps" / "dma-buf"
MESA = GUEST_FILES / "mesa/usr/lib/x86_64-linux-gnu"

# Mesa reads zeros from an imported buffer if the machine has a DRM device, so it gets none.
GUEST = f"""
cd /run/exchange
export PATH=/usr/bin:/bin HOME=/run GST_PLUGIN_SYSTEM_PATH=/run/exchange/plugins
export GST_REGISTRY_FORK=no NNPIPE_BUILD_DIR='{BUILD}' LD_LIBRARY_PATH='{MESA}'
export GST_GL_PLATFORM=egl GST_GL_WINDOW=egl-device GST_GL_API=gles2
'{ROOT}/scripts/env' /usr/bin/python3 '{ROOT}/tests/system/dma_buf_guest.py'
NNPIPE_WORKER=/none '{ROOT}/scripts/env' nnpipe doctor --json >doctor.json
"""


def tensor_from(preprocessor):
    with Path(f"{preprocessor}.jsonl").open() as results:
        return models.echoed(json.loads(next(results)))


def test_a_cameras_dma_buf_is_imported_with_no_copy_and_gives_the_cpus_tensor():
    if not (GUEST_FILES / "kernel").is_dir():
        pytest.skip("the virtual machine needs an x86-64 host")
    models.echo((1, 3, 32, 48))
    models.finder(80, 60)
    Path("guest.sh").write_text(GUEST)
    link_plugins("")
    vivid = {"vivid": "node_types=0x1 num_inputs=1 input_types=0"}
    with boot(make_initramfs(GUEST_FILES / "kernel", vivid)) as machine:
        try:
            machine.wait(900)
        finally:
            machine.kill()

    assert Path("seen.json").exists(), Path("console.log").read_text(errors="replace")
    seen = json.loads(Path("seen.json").read_text())
    for name, copied in (("cpu", True), ("gl", False)):
        wanted = {"memory": "dma-buf", "preprocessor": name, "import-copied": copied}
        assert seen[name] == wanted | {"leaves in a DMA-BUF": True}
    assert np.ptp(tensor_from("cpu")) > 150
    assert np.abs(tensor_from("gl") - tensor_from("cpu")).max() <= 2
    assert seen["in use"] == {"leaves in a DMA-BUF": True, "blurred": True, "original kept": True}
    found = json.loads(Path("doctor.json").read_text())["device_memory"]
    assert [one["name"] for one in found if not one["usable"]] == []

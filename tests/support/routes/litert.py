from pathlib import Path

import pytest

from support import tflite
from support.routes import Route, Setup


def software_gpu():
    """The environment in which Vulkan's only device is Mesa's, which runs on the CPU."""
    drivers = sorted(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"))
    if not drivers:
        pytest.skip("needs the package mesa-vulkan-drivers")
    return {"VK_ICD_FILENAMES": ":".join(map(str, drivers))}


def gpu():
    return Setup(tflite.convolution(), "delegate=gpu", software_gpu())


ROUTES = [
    Route("litert", "cpu", lambda: Setup(tflite.convolution(), "delegate=none")),
    Route("litert", "xnnpack", lambda: Setup(tflite.convolution(), "delegate=xnnpack")),
    Route("litert", "gpu", gpu, tolerance=5e-3, slow=True),
]

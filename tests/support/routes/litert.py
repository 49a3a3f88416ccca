import pytest

from support import tflite
from support.places import ROOT
from support.routes import Route, Setup


def software_gpu():
    """The environment in which Vulkan's only device is SwiftShader, which runs on the CPU."""
    driver = ROOT / ".deps/swiftshader/usr/lib/chromium/vk_swiftshader_icd.json"
    if not driver.exists():
        pytest.skip("needs SwiftShader, from Debian's package chromium-common")
    return {"VK_ICD_FILENAMES": str(driver)}


def gpu():
    return Setup(tflite.convolution(), "delegate=gpu", software_gpu())


ROUTES = [
    Route("litert", "cpu", lambda: Setup(tflite.convolution(), "delegate=none")),
    Route("litert", "xnnpack", lambda: Setup(tflite.convolution(), "delegate=xnnpack")),
    Route("litert", "gpu", gpu, slow=True),
]

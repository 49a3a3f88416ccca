import pytest

from support import tflite
from support.places import BUILD
from support.routes import Route, Setup


def need_armnn():
    if not (BUILD / "lib" / "backends" / "libnnpipe-backend-armnn.so").exists():
        pytest.skip("this system has no packages of Arm NN")


def reference():
    need_armnn()
    return Setup(tflite.convolution(), "delegate=CpuRef")


ROUTES = [Route("armnn", "cpuref", reference)]

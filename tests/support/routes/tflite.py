import os
import shutil
from pathlib import Path

import pytest

from support import tflite, tidl
from support.places import BUILD
from support.routes import Route, Setup

BUILT = BUILD / "tests" / "backends" / "tflite"
LIBRARIES = {
    "armnn": "libarmnnDelegate.so",
    "edgetpu": "libedgetpu.so.1",
    "ethosu": "libethosu_delegate.so",
    "neutron": "libneutron_delegate.so",
    "qnn": "libQnnTFLiteDelegate.so",
    "teflon": "libteflon.so",
    "tidl": "libtidl_tfl_delegate.so",
    "vx": "libvx_delegate.so",
}


def stand_in(name, built="libstand_in_delegate.so"):
    """Copies a delegate into the current folder. Under no vendor's name it only wraps XNNPACK.

    "quarter" takes the first quarter of the nodes, as of tflite.convolution(nodes=8).
    """
    if not (BUILT / built).exists():
        pytest.skip("the stand-in delegate needs TensorFlow Lite's header")
    return Path(shutil.copy(BUILT / built, Path.cwd() / LIBRARIES.get(name, f"lib{name}.so")))


def search_here():
    return {"LD_LIBRARY_PATH": f"{Path.cwd()}:{os.environ.get('LD_LIBRARY_PATH', '')}"}


def vendor(name):
    stand_in(name)
    if name == "tidl":
        tidl.write_artifacts("tflitert", groups=[[0]])
    model = tflite.convolution(custom="edgetpu-custom-op" if name == "edgetpu" else None)
    return Setup(model, f"delegate={name}", search_here())


def by_path(name, nodes):
    return Setup(tflite.convolution(nodes=nodes), f"delegate={stand_in(name)}")


ROUTES = [
    Route("tflite", "cpu", lambda: Setup(tflite.convolution(), "delegate=none")),
    Route("tflite", "xnnpack", lambda: Setup(tflite.convolution(), "delegate=xnnpack")),
    Route("tflite", "external-xnnpack", lambda: by_path("wrapper", 1)),
    Route("tflite", "external-quarter", lambda: by_path("quarter", 8)),
    # They differ from the external routes only in their options, which other tests check.
    *(
        Route("tflite", f"{name}-stand-in", lambda name=name: vendor(name), slow=name != "edgetpu")
        for name in LIBRARIES
    ),
]

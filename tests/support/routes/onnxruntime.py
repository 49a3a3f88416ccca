from backends.onnxruntime import builds
from support import models, tidl
from support.routes import Route, Setup


def on(delegate, env=None, options=""):
    options = f" options=o,{options}" if options else ""
    return Setup(models.convolution(), f"delegate={delegate}{options}", env)


def played(name, api, *others):
    def make():
        return on(name.lower(), builds.taking_all(api, name, *others))

    return Route("onnxruntime", f"{name.lower()}-stand-in", make)


def played_tidl(sdk, slow):
    def make():
        tidl.write_artifacts("onnxrt")
        return on("tidl", builds.tidl_stand_in(sdk))

    return Route("onnxruntime", f"tidl-{sdk}-stand-in", make, slow=slow)


ROUTES = [
    Route("onnxruntime", "cpu", lambda: Setup(models.convolution())),
    played("CUDA", 24),
    played("Tensorrt", 20, "CUDA"),
    played("QNN", 15),
    played("VSINPU", 20),
    # Each layout has a quick test of its own, and frames take the same way through them all.
    *(played_tidl(sdk, slow=sdk != "9.0") for sdk in builds.TIDL),
    Route(
        "onnxruntime",
        "openvino",
        lambda: on("openvino", builds.real_openvino("1.24.1")),
        slow=True,
    ),
    # The emulator computes in half precision, as the hardware does.
    Route(
        "onnxruntime",
        "qnn-plugin",
        lambda: on(builds.real_qnn(), options="backend_type=htp"),
        tolerance=3e-3,
        slow=True,
    ),
]

from pathlib import Path

import numpy as np

from support import models, protobuf_models, routes
from support.routes import Route, Setup


def darknet(stem, size, layers, arrays):
    """The arrays are each convolution's bias, its batch normalisation if any, and its weights."""
    Path(f"{stem}.cfg").write_text(
        f"[net]\nwidth = {size[0]}\nheight = {size[1]}\nchannels=3\n\n" + "\n".join(layers) + "\n"
    )
    header = np.int32([0, 2, 0, 0, 0]).tobytes()
    Path(f"{stem}.weights").write_bytes(header + b"".join(np.float32(a).tobytes() for a in arrays))
    return f"{stem}.weights"


def darknet_convolution(stem="convolution"):
    layer = "[convolutional]\nfilters=4\nsize=1\nstride=1\nactivation=relu"
    return darknet(stem, (routes.WIDTH, routes.HEIGHT), [layer], [routes.BIAS, routes.WEIGHTS])


ROUTES = [
    Route("opencv", "onnx", lambda: Setup(models.convolution())),
    Route("opencv", "frozen", lambda: Setup(protobuf_models.convolution())),
    Route("opencv", "caffe", lambda: Setup(protobuf_models.caffe_convolution())),
    Route("opencv", "darknet", lambda: Setup(darknet_convolution())),
]

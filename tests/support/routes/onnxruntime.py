from support import models
from support.routes import Route, Setup

ROUTES = [Route("onnxruntime", "cpu", lambda: Setup(models.convolution()))]

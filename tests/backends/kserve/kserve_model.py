"""Serves the ONNX file in its first argument with KServe's ModelServer, which takes the others."""

import sys

import kserve
import onnxruntime
import uvicorn


def described(ports):
    return [
        {
            "name": port.name,
            "datatype": "FP32",
            "shape": [side if isinstance(side, int) else -1 for side in port.shape],
        }
        for port in ports
    ]


class Model(kserve.Model):
    def __init__(self, file):
        super().__init__("net")
        self.session = onnxruntime.InferenceSession(file)
        self.ready = True

    async def get_input_types(self):
        return described(self.session.get_inputs())

    async def get_output_types(self):
        return described(self.session.get_outputs())

    async def predict(self, payload, headers=None, response_headers=None):
        arrays = self.session.run(None, {one.name: one.as_numpy() for one in payload.inputs})
        outputs = [
            kserve.InferOutput(port.name, list(array.shape), "FP32", array)
            for port, array in zip(self.session.get_outputs(), arrays, strict=True)
        ]
        return kserve.InferResponse(
            payload.id or "",
            self.name,
            outputs,
            use_binary_outputs=payload.use_binary_outputs,
            requested_outputs=payload.request_outputs,
        )


class LoopbackConfig(uvicorn.Config):
    """ModelServer has no setting for its address, and would listen on all."""

    def __init__(self, app, **settings):
        super().__init__(app, **settings | {"host": "127.0.0.1"})


uvicorn.Config = LoopbackConfig
kserve.ModelServer().start([Model(sys.argv[1])])

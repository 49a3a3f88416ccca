"""For Triton's Python backend, the only one in its wheel. Its interpreter ignores PYTHONPATH."""

import importlib
import os
import sys

sys.path.insert(0, os.environ["PACKAGES"])
onnxruntime = importlib.import_module("onnxruntime")
triton = importlib.import_module("triton_python_backend_utils")


class TritonPythonModel:
    def initialize(self, _):
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(os.environ["MODEL"], settings)

    def execute(self, requests):
        return [self.answer(request) for request in requests]

    def answer(self, request):
        names = [port.name for port in self.session.get_outputs()]
        arrays = self.session.run(names, {one.name(): one.as_numpy() for one in request.inputs()})
        return triton.InferenceResponse(list(map(triton.Tensor, names, arrays)))

"""A server of the protocol, in the tests' own process, that misbehaves to order."""

import contextlib
import json
import socket
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from support.places import BUILD
from support.routes import BIAS, HEIGHT, WEIGHTS, WIDTH

JSON_LENGTH = "Inference-Header-Content-Length"
TYPES = {"FP32": "<f4", "FP16": "<f2", "UINT8": "u1", "INT64": "<i8"}


def need_backend():
    if not (BUILD / "lib" / "backends" / "libnnpipe-backend-kserve.so").exists():
        pytest.skip("the backend kserve is not built")


def port(name, shape, datatype="FP32"):
    return {"name": name, "datatype": datatype, "shape": list(shape)}


def convolve(image):
    """The conformance suite's model."""
    sums = np.einsum("oc,nchw->nohw", WEIGHTS, image) + BIAS[:, None, None]
    return {"values": np.maximum(sums, 0)}


@dataclass
class Answer:
    head: dict | bytes
    data: bytes = b""
    status: int = 200
    # In place of the true lengths.
    json_length: str | None = None
    missing: int = 0


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.mock = self.server.mock
        self.mock.connections.append(self.connection)
        with contextlib.suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.mock.awake.is_set():
            self.mock.kept_waiting.set()
            self.mock.awake.wait()
        answer = self.mock.answer(self.path, self.headers, body)
        head = answer.head if isinstance(answer.head, bytes) else json.dumps(answer.head).encode()
        self.send_response(answer.status)
        if answer.data:
            self.send_header(JSON_LENGTH, answer.json_length or len(head))
        self.send_header("Content-Length", len(head) + len(answer.data) + answer.missing)
        self.end_headers()
        self.wfile.write(head + answer.data)
        self.close_connection = answer.missing > 0

    do_POST = do_GET


class MockServer:
    """Serves the model 'net'. A test may change any attribute while it runs."""

    def __init__(self, tls=None):
        need_backend()
        self.inputs = [port("image", [-1, 3, HEIGHT, WIDTH])]
        self.outputs = [port("values", [-1, 4, HEIGHT, WIDTH])]
        self.compute = convolve
        self.max_batch = 8
        self.authorization = None
        # Each takes a good Answer, and changes it or returns another.
        self.spoil = {}
        self.awake, self.kept_waiting = threading.Event(), threading.Event()
        self.awake.set()
        self.connections, self.paths, self.batches = [], [], []
        self.tls = tls
        # It keeps the port from other tests while nothing listens there.
        self.keeper = socket.socket()
        self.keeper.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.keeper.bind(("127.0.0.1", 0))
        self.address = self.keeper.getsockname()
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self.address[1]}/v2/models/net"
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.wake()
        self.keeper.close()

    def start(self):
        self.http = ThreadingHTTPServer(self.address, Handler)
        self.http.mock = self
        if self.tls:
            self.http.socket = self.tls.wrap_socket(self.http.socket, server_side=True)
        threading.Thread(target=self.http.serve_forever, args=[0.01], daemon=True).start()

    def kill(self):
        self.http.shutdown()
        self.http.server_close()
        for connection in self.connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def silence(self):
        self.awake.clear()

    def wake(self):
        self.awake.set()

    def answer(self, path, headers, body):
        self.paths.append(path)
        if self.authorization not in (None, headers["Authorization"]):
            return Answer({"error": f"not {headers['Authorization']}"}, status=401)
        ending = path.removeprefix("/v2/models/net").removeprefix("/versions/2")
        answers = {
            "/v2": lambda: Answer({"name": "mock", "version": "1.0"}),
            "": lambda: Answer({"name": "net", "inputs": self.inputs, "outputs": self.outputs}),
            "/ready": lambda: Answer(b""),
            "/config": lambda: Answer({"max_batch_size": self.max_batch}),
            "/infer": lambda: self.infer(int(headers[JSON_LENGTH]), body),
        }
        good = answers.get(ending, lambda: Answer({"error": "unknown model"}, status=404))()
        return self.spoil.get(ending, lambda _: None)(good) or good

    def infer(self, at, body):
        request, arrays = json.loads(body[:at]), {}
        for tensor in request["inputs"]:
            data = body[at : (at := at + tensor["parameters"]["binary_data_size"])]
            values = np.frombuffer(data, TYPES[tensor["datatype"]])
            arrays[tensor["name"]] = values.reshape(tensor["shape"])
        if list(arrays) != [one["name"] for one in self.inputs] or at != len(body):
            return Answer({"error": "unexpected input"}, status=400)
        self.batches.append(request["inputs"][0]["shape"][0])

        results, answer = self.compute(*arrays.values()), Answer({"outputs": []})
        # The protocol does not promise the order that was asked for.
        for declared in reversed(self.outputs):
            array = results[declared["name"]].astype(TYPES[declared["datatype"]])
            sized = {"shape": array.shape, "parameters": {"binary_data_size": array.nbytes}}
            answer.head["outputs"].append(declared | sized)
            answer.data += array.tobytes()
        return answer

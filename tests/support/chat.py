"""A server on loopback that speaks OpenAI's chat protocol. `answer` decides what it says."""

import base64
import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(text):
    return 200, {"choices": [{"message": {"role": "assistant", "content": text}}]}


def parts_of(request):
    """The question and the bytes of the picture."""
    (message,) = request["messages"]
    parts = {part["type"]: part for part in message["content"]}
    start, encoded = parts["image_url"]["image_url"]["url"].split(",")
    assert start == "data:image/jpeg;base64"
    return parts["text"]["text"], base64.b64decode(encoded)


@contextlib.contextmanager
def chat_server(answer):
    """`answer` takes a request, and gives a status and a body. The server lists its `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append(
                request | {"path": self.path, "key": self.headers["Authorization"]}
            )
            status, body = answer(request)
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            with contextlib.suppress(ConnectionError):
                self.send_response(status)
                self.send_header("Content-Length", str(len(data)))
                self.send_header("Location", f"{server.url}/elsewhere")
                self.end_headers()
                self.wfile.write(data)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield server
        finally:
            server.shutdown()

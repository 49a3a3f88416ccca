"""A web server on loopback that notes what is posted to it, for a `with` statement."""

import http.server
import json
import ssl
import threading
from typing import NamedTuple


class Post(NamedTuple):
    path: str
    headers: dict
    message: dict
    status: int


class Webhook(http.server.ThreadingHTTPServer):
    """`answer` gives the status for a message, and may be replaced at any time."""

    def __init__(self, answer=lambda _: 204, headers=None, identity=None):
        self.answer, self.posts = answer, []
        hook = self

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self):
                message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status = hook.answer(message)
                hook.posts.append(Post(self.path, dict(self.headers), message, status))
                self.send_response(status)
                for name, value in ({"Content-Length": "0"} | (headers or {})).items():
                    self.send_header(name, value)
                self.end_headers()

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        if identity:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*identity)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if identity else ''}://127.0.0.1:{self.server_port}/hook"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05]).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass

    def taken(self):
        """Without the repeats that a consumer would drop."""
        return list({p.message["id"]: p.message for p in self.posts if p.status < 300}.values())

"""A client for the app's own server on loopback."""

import http.client
import json
import re
from typing import NamedTuple

ANY_PORT = ("--http", "0")


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes


class Site:
    def __init__(self, app, port=None):
        """Without a port, it waits until the app has said where its page is."""
        self.app = app
        app.wait_until(lambda: port or "The page is at" in app.said)
        self.port = port or int(re.search(r"The page is at http://\S+:(\d+)/", app.said)[1])
        self.url = f"http://127.0.0.1:{self.port}/"

    def get(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def status(self):
        return json.loads(self.get("/status.json").body)

    def flow(self, name=None):
        """Empty until it has started."""
        flows = self.status()["flows"]
        return next((flow for flow in flows if name in (None, flow["name"])), {})

    def metric(self, name, *labels):
        """The sum of its series that have these labels, each as name="value"."""
        lines = re.findall(rf"^nnpipe_{name}({{.*}})? (\S+)$", self.metrics(), re.MULTILINE)
        return sum(float(value) for has, value in lines if all(label in has for label in labels))

    def metrics(self):
        return self.get("/metrics").body.decode()

    def wait_for_frames(self, count, name=None):
        wanted = self.flow(name).get("frames", 0) + count
        self.app.wait_until(lambda: self.flow(name).get("frames", 0) >= wanted)

"""A client for the app's own server on loopback."""

import http.client
import json
import re
from typing import NamedTuple

import jsonschema

from support.app import coloured, finder
from support.places import ROOT
from support.traffic import GATE, swinging

OPENAPI = json.loads((ROOT / "app/web/openapi.json").read_text())
ANY_PORT = ("--http", "0")
TOKEN = "0123456789abcdef-token"
WITH_TOKEN = {"NNPIPE_HTTP_TOKEN": TOKEN}
MARKUP = '<img src=x onerror="window.ran=1">&amp; "a\\b"'


def odd_site(**more):
    """Every name that a user can choose is markup."""
    zones = {MARKUP: [[100, 0], [160, 0], [160, 120], [100, 120]]}
    return {
        "title": MARKUP,
        "inputs": {MARKUP: swinging(20, lines=GATE, zones=zones), "red": coloured("red")},
        "models": {"m": finder(labels=["none", MARKUP])},
        "outputs": {"out": "fakesink"},
        "flows": {f"../{MARKUP}": [MARKUP, "m"], "red": ["red", None, "out"]},
    } | more


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes


def described_answer(method, path, reply):
    pattern = re.compile("{.*?}")
    (operations,) = (
        operations
        for template, operations in OPENAPI["paths"].items()
        if re.fullmatch(pattern.sub("[^/]+", template), path.partition("?")[0])
    )
    responses = operations[method.lower()]["responses"]
    refusal = OPENAPI["components"]["responses"]["Refusal"]
    described = responses[str(reply.status)] if reply.status < 400 else refusal
    if "content" not in described:
        assert reply.body == b""
        return None
    schema = described["content"][reply.headers["Content-Type"]].get("schema")
    if not schema:
        return reply.body
    answer = json.loads(reply.body)
    jsonschema.validate(answer, schema | {"components": OPENAPI["components"]})
    return answer


class Site:
    def __init__(self, app, port=None, token=None):
        """Without a port, it waits until the app has said where its page is."""
        self.login = {"Authorization": f"Bearer {token}"} if token else {}
        self.app = app
        app.wait_until(lambda: port or "The page is at" in app.said)
        self.port = port or int(re.search(r"The page is at http://\S+:(\d+)/", app.said)[1])
        self.url = f"http://127.0.0.1:{self.port}/"

    def get(self, path, method="GET", body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, body, self.login | headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def call(self, method, path, body=None, status=200, **headers):
        """Calls the API, and checks the answer against the OpenAPI file."""
        text = body if body is None or isinstance(body, bytes) else json.dumps(body)
        reply = self.get(f"/api{path}", method, text, **headers)
        assert reply.status == status, reply.body[:1000]
        return described_answer(method, f"/api{path}", reply)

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

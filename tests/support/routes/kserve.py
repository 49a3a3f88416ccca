import functools
from pathlib import Path

from backends.kserve.mock_server import MockServer
from support.routes import Route, Setup

lasting_server = functools.cache(MockServer)


def described():
    Path("remote.yaml").write_text(f"model: {lasting_server().url}\n")
    return Setup("remote.yaml", env={"no_proxy": "127.0.0.1"})


ROUTES = [Route("kserve", "stand-in", described)]

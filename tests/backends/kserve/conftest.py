import pytest

from backends.kserve.mock_server import MockServer


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in ("NNPIPE_KSERVE_TOKEN", "NNPIPE_KSERVE_CA_FILE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def server():
    with MockServer() as running:
        yield running

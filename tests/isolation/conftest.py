from pathlib import Path

import pytest

from support.places import BUILD


@pytest.fixture(autouse=True)
def faulty_backend(private_folders, monkeypatch):
    monkeypatch.setenv("NNPIPE_BACKEND_PATH", str(BUILD / "tests" / "isolation"))
    # Looking for leaks makes each launch take a second, and host_test does it on the same code.
    monkeypatch.setenv("ASAN_OPTIONS", "exitcode=99:detect_leaks=0")
    Path("m.bin").write_text("weights")

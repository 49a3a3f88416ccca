"""A build without the optional parts."""

import subprocess

import pytest

from support.app import coloured, finder, write_config
from support.pipeline import nnpipe, run
from support.places import BUILD, ROOT
from support.user_code import script

LIBRARIES = ("mosquitto", "rdkafka", "microhttpd", "libssl", "libcurl")


def test_the_plugin_links_no_library_for_the_network():
    linked = subprocess.check_output(["ldd", BUILD / "gst" / "libgstnnpipe.so"], text=True)
    assert "libgstreamer" in linked
    assert [name for name in LIBRARIES if name in linked] == []


@pytest.mark.slow
def test_it_runs_and_says_what_it_lacks(monkeypatch):
    build = ROOT / "build-lean"
    parts = (
        "mqtt",
        "kafka",
        "webhook",
        "http",
        "rtsp",
        "kserve",
        "user_code",
        "tests",
        "benchmarks",
    )
    # As in a subproject, each file is compiled by itself.
    options = ["-Dwerror=true", "-Dunity=off", *(f"-D{part}=disabled" for part in parts)]
    command = [ROOT / "scripts/build", *options]
    built = run(command, {"NNPIPE_BUILD_DIR": str(build)}, timeout=3600)
    assert built.returncode == 0, built.stderr
    monkeypatch.setenv("PATH", str(build / "tools"), prepend=":")

    site = {"inputs": {"cam": coloured("white", 3)}, "models": {"m": finder()}}
    nnpipe("run", write_config(**site))
    assert "-Dhttp=enabled" in nnpipe("run", "app.yaml", "--http", "0", status=1).stderr
    config = write_config(**site, results="mqtt://127.0.0.1/t")
    assert "-Dmqtt" in nnpipe("run", config, status=1).stderr
    config = write_config(**site, script=script("pass"))
    assert "-Duser_code" in nnpipe("run", config, status=1).stderr

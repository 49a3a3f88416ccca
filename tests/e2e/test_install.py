import re
import subprocess
from pathlib import Path

import pytest

from support import models
from support.pipeline import infer, read_results, run, sanitizer_libraries, succeed, trio
from support.places import BUILD, ROOT


def install(folder):
    command = ["meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", folder]
    subprocess.run(command, check=True, capture_output=True)


def test_an_install_works_after_it_is_moved(tmp_path):
    install(tmp_path / "staged")
    Path("staged").rename("moved")
    (plugin,) = tmp_path.glob("moved/**/libgstnnpipe.so")
    (command,) = tmp_path.glob("moved/**/bin/nnpipe")

    env = {"GST_PLUGIN_PATH": str(plugin.parent), "GST_REGISTRY": str(tmp_path / "registry")}
    env["ASAN_OPTIONS"] = "detect_leaks=0"
    frame = infer("videotestsrc num-buffers=1", models.echo([1, 2, 2, 3]), env=env)
    assert len(frame["classifications"]) == 5
    assert "yolox_s" in run([command, "models"]).stdout


def test_the_example_backend_builds_against_the_installed_header(tmp_path):
    install(tmp_path / "staged")
    (headers,) = tmp_path.glob("staged/**/include/nnpipe-1.0")
    source = ROOT / "pipelines" / "backend" / "channels.c"
    strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    command = ["cc", "-shared", "-fPIC", "-I", headers, source, *strict]
    subprocess.run([*command, "-o", "libnnpipe-backend-channels.so"], check=True)

    Path("gains.txt").write_text("1 0.5 1")
    elements = trio("gains.txt", post="labels=red,green,blue", infer="backend=channels")
    source = "videotestsrc num-buffers=1 pattern=green ! video/x-raw,format=RGB"
    succeed(
        f"{source} ! {elements} activation=none ! fakesink", {"NNPIPE_BACKEND_PATH": str(tmp_path)}
    )
    best = read_results()[0]["classifications"][0]
    assert (best["label"], best["score"]) == ("green", pytest.approx(0.5, abs=1e-3))


@pytest.mark.parametrize(
    ("library", "expected"),
    [
        ("gst/libgstnnpipe.so", {"gst_plugin_nnpipe_get_desc", "gst_plugin_nnpipe_register"}),
        *(
            (f"lib/backends/{module.name}", {"nnpipe_backend"})
            for module in sorted(BUILD.glob("lib/backends/*.so"))
        ),
    ],
)
def test_only_entry_points_are_exported(library, expected):
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", BUILD / library], text=True)
    assert {line.split()[-1] for line in symbols.splitlines()} == expected


@pytest.mark.parametrize("element", ["nnpreproc", "nninfer", "nnpostproc"])
def test_the_manual_has_every_property(element):
    listing = run(["gst-inspect-1.0", element], {"LD_PRELOAD": sanitizer_libraries()}).stdout
    properties = set(re.findall(r"^  ([a-z-]+) *:", listing.split("Properties:")[1], re.MULTILINE))
    assert "config" in properties
    manual = (ROOT / "docs" / "elements.md").read_text()
    assert {name for name in properties if f"`{name}`" not in manual} <= {"name", "parent", "qos"}

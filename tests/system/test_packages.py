"""Installs into a minimal Debian with no checkout, and runs there with an empty environment."""

import json
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image

from support import models
from support.chroot import (
    MIRROR_FILES,
    RELEASES,
    apt,
    check,
    copy_checkout,
    in_checkout,
    inside,
    make_debian,
    own_release,
)
from support.pipeline import read_results
from support.places import ROOT
from support.user_code import script

pytestmark = pytest.mark.slow

PRODUCT = """
project('product', 'c')
executable('read-results', 'read-results.c', dependencies: dependency('nnpipe-1.0'), install: true)
"""
WRAP = f"""
[wrap-git]
url = {ROOT.as_uri()}
revision = head
depth = 1

[provide]
dependency_names = nnpipe-1.0
"""


def assert_it_works(backend):
    box = pytest.approx([50, 20, 150, 80], abs=4)
    line = "filesrc location=/in.png ! pngdec ! nnpreproc ! nninfer model=/finder.onnx"
    line += " ! nnpostproc results=/results.jsonl ! fakesink"
    assert f"runs on {backend}" in inside("gst-launch-1.0", *line.split())
    assert read_results("debian/results.jsonl")[0]["detections"][0]["box"] == box
    Path("debian/results.jsonl").unlink()
    inside("nnpipe", "run", "/app.yaml")
    assert read_results("debian/results.jsonl")[0]["detections"][0]["box"] == box
    Path("debian/out.jpg").unlink()
    assert "1 detection" in inside("nnpipe", "predict", "/finder.onnx", "/in.png")


def get_the_runtime_that_doctor_names():
    report = json.loads(inside("sh", "-c", "nnpipe doctor --json; true"))
    (missing,) = (one for one in report["runtimes"] if one["name"] == "onnxruntime")
    assert not missing["usable"]
    command = re.search(r"'sudo (.*?)'", missing["detail"])[1]
    inside(f"PIP_CERT={MIRROR_FILES[1]}", *command.split())


def add_an_app():
    picture = Image.new("RGB", (200, 100))
    picture.paste((255, 255, 255), (50, 20, 150, 80))
    picture.save("debian/in.png")
    shutil.move(models.finder(64, 64), "debian")
    Path("debian/finder.yaml").write_text("preprocess: {std: 1}")
    app = "inputs: {i: in.png}\nmodels: {m: finder.onnx}\noutputs: {o: out.jpg}\n"
    Path("debian/app.yaml").write_text(app + "results: results.jsonl")


def install_and_try_packages(folder):
    files = [Path(shutil.copy(file, "debian")) for file in folder.glob("*.deb")]
    wanted = [f"/{file.name}" for file in files if not re.search("-dev|armnn", file.name)]
    apt("update")
    apt("install", "--no-install-recommends", "gstreamer1.0-tools", *wanted)
    get_the_runtime_that_doctor_names()
    assert_it_works("onnxruntime")
    publishers = json.loads(inside("nnpipe", "doctor", "--json"))["publishers"]
    assert [one["name"] for one in publishers if one["usable"]] == ["mqtt", "kafka", "webhook"]
    assert "The page is at" in inside("nnpipe", "run", "/app.yaml", "--http", "0")
    assert Path("debian/usr/share/nnpipe/results.schema.json").is_file()
    program = "import nnpipe; print(len(next(nnpipe.run('/in.png', '/finder.onnx')).detections))"
    assert inside("python3", "-c", program) == "1\n"
    script("frame.detections.clear()", "debian/rule.py")
    inside(
        "nnpipe",
        "predict",
        "/finder.onnx",
        "/in.png",
        "--set",
        "script=/rule.py",
        "--results",
        "/r.jsonl",
    )
    assert read_results("debian/r.jsonl")[0]["detections"] == []

    apt("purge", *(Path(name).name.split("_")[0] for name in wanted))
    assert not list(Path("debian/usr/lib").glob("*/*nnpipe*"))


@pytest.mark.parametrize("release", [name for name in RELEASES if name != own_release()])
def test_the_packages_build_and_run_on_another_release(release):
    make_debian(release)
    copy_checkout()
    in_checkout("scripts/package")
    shutil.move("debian/checkout/build-packages", ".")
    shutil.rmtree("debian")
    make_debian(release)
    add_an_app()
    install_and_try_packages(Path("build-packages"))
    shutil.rmtree("debian")


# One test, since the packages bring the libraries that the build from git needs.
def test_from_packages_and_as_a_subproject_from_a_git_url():
    make_debian(own_release())
    add_an_app()
    check(ROOT / "scripts" / "package")
    install_and_try_packages(ROOT / "build-packages")

    Path("product/subprojects").mkdir(parents=True)
    Path("product/meson.build").write_text(PRODUCT)
    Path("product/subprojects/gst-nnpipe.wrap").write_text(WRAP)
    shutil.copy(ROOT / "pipelines/embed/read-results.c", "product")
    quick = ["-Doptimization=0", "-Ddebug=false", "-Dunity=subprojects", "-Dunity_size=64"]
    options = ["--prefix=/usr", "--force-fallback-for=gst-nnpipe", *quick]
    check("meson", "setup", *options, "product/build", "product")
    check("meson", "install", "-C", "product/build", "--destdir", Path("debian").absolute())
    shutil.rmtree("product")
    get_the_runtime_that_doctor_names()
    assert_it_works("onnxruntime")
    assert "at 50 " in inside("read-results", "/finder.onnx", "/in.png")
    shutil.rmtree("debian")

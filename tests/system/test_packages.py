"""Installs into a minimal Debian with no checkout, and runs there with an empty environment."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image

from support import models
from support.pipeline import read_results, run
from support.places import ROOT

pytestmark = pytest.mark.slow

# What a machine may need to reach its package mirrors.
MIRROR_FILES = ("/etc/pip.conf", "/etc/ssl/certs/ca-certificates.crt")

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


def check(*command, env=None):
    finished = run(list(map(str, command)), env, timeout=3000)
    assert finished.returncode == 0, finished.stdout[-3000:] + finished.stderr[-3000:]
    return finished.stdout


def inside(*command):
    """The worker and the runtimes read /proc, which is mounted for this command alone."""
    mounts = 'mount -t proc proc debian/proc && mount --rbind /dev debian/dev && exec "$@"'
    return check(
        "unshare", "--mount", "sh", "-c", mounts, "sh", "chroot", "debian", "env", "-i", *command
    )


def apt(*arguments):
    inside(
        "PATH=/usr/sbin:/usr/bin", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qy", *arguments
    )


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


def get_the_runtime_that_doctor_names():
    report = json.loads(inside("sh", "-c", "nnpipe doctor --json; true"))
    (missing,) = (one for one in report["runtimes"] if one["name"] == "onnxruntime")
    assert not missing["usable"]
    command = re.search(r"'sudo (.*?)'", missing["detail"])[1]
    inside(f"PIP_CERT={MIRROR_FILES[1]}", *command.split())


def make_debian():
    release = re.search(r"VERSION_CODENAME=(\w+)", Path("/etc/os-release").read_text())[1]
    check("mmdebstrap", "--quiet", "--variant=apt", "--include=ca-certificates", release, "debian")
    for file in filter(os.path.exists, MIRROR_FILES):
        shutil.copy(file, "debian" + file)

    picture = Image.new("RGB", (200, 100))
    picture.paste((255, 255, 255), (50, 20, 150, 80))
    picture.save("debian/in.png")
    shutil.move(models.finder(64, 64), "debian")
    Path("debian/finder.yaml").write_text("preprocess: {std: 1}")
    app = "inputs: {i: in.png}\nmodels: {m: finder.onnx}\noutputs: {o: out.jpg}\n"
    Path("debian/app.yaml").write_text(app + "results: results.jsonl")


# One test, since the packages bring the libraries that the build from git needs.
def test_from_packages_and_as_a_subproject_from_a_git_url():
    if os.geteuid() != 0:
        pytest.skip("needs root, for a chroot")
    check(ROOT / "scripts" / "package")
    make_debian()
    files = [Path(shutil.copy(file, "debian")) for file in ROOT.glob("build-packages/*.deb")]
    wanted = [f"/{file.name}" for file in files if not re.search("-dev|armnn", file.name)]
    apt("update")
    apt("install", "--no-install-recommends", "gstreamer1.0-tools", *wanted)
    get_the_runtime_that_doctor_names()
    assert_it_works("onnxruntime")
    publishers = json.loads(inside("nnpipe", "doctor", "--json"))["publishers"]
    assert [one["name"] for one in publishers if one["usable"]] == ["mqtt", "kafka"]
    assert "The page is at" in inside("nnpipe", "run", "/app.yaml", "--http", "0")
    assert Path("debian/usr/share/nnpipe/results.schema.json").is_file()
    program = "import nnpipe; print(len(next(nnpipe.run('/in.png', '/finder.onnx')).detections))"
    assert inside("python3", "-c", program) == "1\n"

    apt("purge", *(Path(name).name.split("_")[0] for name in wanted))
    assert not list(Path("debian/usr/lib").glob("*/*nnpipe*"))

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

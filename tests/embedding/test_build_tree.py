"""Builds a program against the build tree, with no install."""

import shlex
import subprocess
from pathlib import Path

from PIL import Image

from support import models
from support.pipeline import preloaded, run
from support.places import BUILD, ROOT


def in_build_tree(*command):
    env = {"PKG_CONFIG_PATH": "", "NNPIPE_BUILD_DIR": str(BUILD)}
    finished = run([ROOT / "scripts" / "env", *command], env)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def test_pkg_config_builds_the_example_in_c():
    flags = shlex.split(in_build_tree("pkg-config", "--cflags", "--libs", "nnpipe-1.0"))
    example = ROOT / "pipelines" / "embed" / "read-results.c"
    # A sanitized library's runtime is only loaded when the program runs.
    subprocess.run(["cc", example, *flags, "-Wl,--allow-shlib-undefined", "-o", "app"], check=True)

    picture = Image.new("RGB", (200, 100))
    picture.paste((255, 255, 255), (50, 20, 90, 80))
    picture.save("in.png")
    Path("finder.yaml").write_text("preprocess: {std: 1}\nlabels: [none, it]")
    found = run(["./app", models.finder(200, 100), "in.png"], preloaded())
    assert found.stdout == "frame 0: 'it' 0.90 at 50 20 90 80\n", found.stderr


def test_pkg_config_names_the_folder_of_the_plugin():
    folder = in_build_tree("pkg-config", "--variable=pluginsdir", "nnpipe-1.0").strip()
    assert (Path(folder) / "libgstnnpipe.so").is_file()

"""Runs each C++ test in a process of its own, so that all tests share one report."""

import json
import subprocess

import pytest

from support.pipeline import run
from support.places import BUILD


def native_tests():
    for program in json.loads((BUILD / "meson-info" / "intro-tests.json").read_text()):
        path = program["cmd"][0]
        listing = subprocess.check_output([path, "--gtest_list_tests"], text=True)
        suite = None
        for line in listing.splitlines():
            if line.startswith("  "):
                name = suite + line.split()[0]
                yield pytest.param(path, name, id=f"{program['name']}:{name}")
            else:
                suite = line.split()[0]


@pytest.mark.parametrize(("program", "name"), list(native_tests()))
def test_native(program, name):
    ran = run([program, f"--gtest_filter={name}"], timeout=900)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    if "[  SKIPPED ]" in ran.stdout:
        pytest.skip(ran.stdout.split("Skipped\n")[1].splitlines()[0])
    assert "[  PASSED  ] 1 test." in ran.stdout
    if "elements" in program:
        assert ran.stderr == "", "the plugin prints only to GStreamer's log"

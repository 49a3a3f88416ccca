"""The tests of concurrent code again, under ThreadSanitizer and on a single core."""

import os

import pytest

from support.pipeline import run
from support.places import BUILD, ROOT

pytestmark = pytest.mark.slow


def test_under_thread_sanitizer():
    program = ROOT / "build-threads" / "tests" / "elements" / "elements_test"
    # By default each of thousands of workers would sleep as it exits.
    options = f"suppressions={ROOT}/tests/races.supp halt_on_error=1 atexit_sleep_ms=0"
    env = {"TSAN_OPTIONS": options, "G_SLICE": "always-malloc", "GST_REGISTRY_UPDATE": "no"}
    # The sanitizer's fixed addresses do not suit the wider randomisation of recent kernels.
    finished = run(["setarch", "-R", program], env, timeout=1200)
    assert finished.returncode == 0, finished.stdout[-3000:] + finished.stderr
    assert "[       OK ] Batch/SharingKind" in finished.stdout


@pytest.mark.parametrize("program", ["elements/elements_test", "isolation/host_test"])
def test_on_one_core(program):
    core = str(min(os.sched_getaffinity(0)))
    finished = run(["taskset", "-c", core, BUILD / "tests" / program], timeout=1200)
    assert finished.returncode == 0, finished.stdout[-3000:] + finished.stderr
    assert "[       OK ]" in finished.stdout

"""The suite's own report."""

import shutil
import sys
from pathlib import Path

import pytest

from support.pipeline import run
from support.places import ROOT

TESTS = """
import pytest

def test_quick(): pass

@pytest.mark.slow
@pytest.mark.parametrize("case", [1, 2])
def test_slow(case): pass
"""


@pytest.mark.parametrize(
    ("options", "summary"),
    [
        ([], "1 passed, 2 deselected in"),
        (["--numprocesses=2"], "1 passed, 2 deselected in"),
        (["--all"], "3 passed in"),
    ],
)
def test_tests_that_are_left_out_count_as_deselected(options, summary):
    shutil.copy(ROOT / "tests" / "conftest.py", ".")
    Path("pytest.ini").write_text("[pytest]\nmarkers = slow")
    Path("test_sample.py").write_text(TESTS)
    finished = run(
        [sys.executable, "-m", "pytest", "-q", *options], {"PYTHONPATH": str(ROOT / "tests")}
    )
    assert summary in finished.stdout, finished.stdout + finished.stderr

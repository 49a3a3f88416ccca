"""Runs each libFuzzer target from its seeds. scripts/fuzz builds the targets and calls this."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from fuzz.seeds import SEEDS
from support.places import BUILD

RUNS = 3000


@pytest.mark.parametrize("target", SEEDS)
def test_no_input_breaks_the_reader(target):
    Path("corpus").mkdir()
    for index, seed in enumerate(SEEDS[target]()):
        Path("corpus", str(index)).write_bytes(seed.encode() if isinstance(seed, str) else seed)

    seconds = os.environ.get("NNPIPE_FUZZ_SECONDS")
    length = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", f"-runs={RUNS}"]
    limits = ["-timeout=60", "-malloc_limit_mb=256", "-max_len=8192"]
    program = BUILD / "tests" / "fuzz" / f"{target}_fuzzer"
    command = [program, *length, *limits, f"-artifact_prefix={BUILD}/{target}-", "corpus"]
    finished = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert finished.returncode == 0, finished.stderr[-6000:]

    # A target that reached no reader would find no new paths.
    first, last = map(int, re.findall(r"(?:INITED|DONE) +cov: (\d+)", finished.stderr))
    assert 50 < first < last

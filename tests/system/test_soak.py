"""Memory over many small frames with tracking, masks, drawing and JSON."""

import json
import re
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from support import heads, models
from support.pipeline import sanitizer_libraries
from support.python import python

pytestmark = pytest.mark.slow

SOURCE = "videotestsrc num-buffers={} pattern=ball ! video/x-raw,format=NV12,width=64,height=48"
MEGABYTE = 1000


@pytest.fixture
def model():
    if sanitizer_libraries():
        pytest.skip("AddressSanitizer keeps freed memory")
    outputs = heads.yolov8_seg(np.random.default_rng(1), 3)[0]
    return models.fixed(outputs, (1, 3, heads.HEIGHT, heads.WIDTH))


def kilobytes_of(pid):
    """With the worker's."""
    children = " ".join(file.read_text() for file in Path(f"/proc/{pid}/task").glob("*/children"))
    own = int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    return own + sum(map(kilobytes_of, children.split()))


def test_a_million_frames(model):
    frames, sizes = 1_000_000, []
    post = "nnpostproc track=true trail=500 results=-"
    # By default a second worker may start at any time at which a core is free.
    infer = f"nninfer model={model} instances=1"
    line = f"{SOURCE.format(frames + 5000)} ! nnpreproc ! {infer} ! {post} ! fakesink"
    with subprocess.Popen(["gst-launch-1.0", "-q", *line.split()], stdout=subprocess.PIPE) as host:
        for number, text in enumerate(host.stdout):
            # The lines that wait for a slow reader reach their limit before the first reading.
            if number == 1000:
                time.sleep(3)
            if number % 50_000 == 0 and number > 0:
                sizes.append(kilobytes_of(host.pid))
                assert {"polygons", "track_id"} <= set(json.loads(text)["detections"][0])
    print("kB at each 50,000 frames:", sizes)
    assert (host.returncode, len(sizes)) == (0, 20)
    assert max(sizes) - sizes[0] < 2 * MEGABYTE


def test_a_python_reader(model):
    said = python(f"""
import re, nnpipe
for frame in nnpipe.run(nnpipe.Fragment("{SOURCE.format(50_001)}"), "{model}", track=True):
    if frame.number in (5_000, 50_000):
        assert frame.detections[0].mask is not None and frame.tensors
        print(re.search(r"VmRSS:\\s+(\\d+)", open("/proc/self/status").read())[1])
""").stdout
    print("kB after 5,000 and 50,000 frames:", said.split())
    warm, last = map(int, said.split())
    assert last - warm < 2 * MEGABYTE

"""Live mode, tiles and shared models, through gst-launch-1.0: streams_benchmark.py NAME"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from support.mosaic import make_mosaic, score
from support.pipeline import infer, model_stage, read_results, source_of, succeed
from support.places import BUILD, DATA
from support.processes import megabytes

YOLOX = DATA / "models" / "yolox_nano" / "yolox_nano.onnx"


def live(frames=1800):
    """A minute of a 30 fps camera, into a sink that drops what is 5 ms late, as kmssink does."""
    os.environ["NNPIPE_BACKEND_PATH"] = str(BUILD / "tests" / "elements")
    camera = f"videotestsrc is-live=true pattern=ball num-buffers={frames}"
    caps = "video/x-raw,format=NV12,width=640,height=480,framerate=30/1"
    sink = "fakesink sync=true max-lateness=5000000 silent=false"
    print("model ms | shown | inferred predicted skipped | age ms: max, mean of each third")
    for milliseconds in (200, 60, 10):
        Path("model.bin").write_text(f"takes {milliseconds}")
        elements = model_stage("model.bin", infer="backend=finder")
        shown = succeed(f"-v {camera} ! {caps} ! {elements} ! {sink}").stdout.count("= chain ")
        results = read_results()
        counts = Counter(frame["status"] for frame in results)
        ages = [frame["age_ms"] for frame in results if frame["status"] != "skipped"]
        thirds = [round(part.mean()) for part in np.array_split(np.array(ages), 3)]
        statuses = " ".join(str(counts[name]) for name in ("inferred", "predicted", "skipped"))
        print(f"{milliseconds} | {shown / frames:.2%} | {statuses} | {max(ages)}, {thirds}")


def tiles():
    rgb, truth = make_mosaic(DATA)
    print(f"{len(truth)} objects\nsettings | recall | precision")
    for settings in ("", "tiles=2x2", "tiles=4x3", "tiles=8x5", "tiles=12x7"):
        recall, precision = score(infer(source_of(rgb), YOLOX, settings)["detections"], truth)
        print(f"{settings or 'whole frame'} | {recall:.1%} | {precision:.1%}")


def memory():
    """The frames are too small for video buffers to count. Boxes and labels are drawn."""
    picture = DATA / "media" / "photos" / "pets.jpg"
    print("source | PSS MB: 1 stream, 4, more | RSS MB, which counts shared tensors twice")
    for is_live in ("false", "true"):
        branch = (
            f"filesrc location={picture} ! jpegdec ! videoscale ! video/x-raw,width=160,height=120 "
            f"! imagefreeze is-live={is_live} ! video/x-raw,framerate=30/1 "
            f"! nnpreproc ! nninfer model={YOLOX} ! nnpostproc ! fakesink sync={is_live} "
        )
        found = []
        for streams in (1, 4):
            command = ["gst-launch-1.0", "-q", *shlex.split(branch * streams)]
            with subprocess.Popen(command) as host:
                time.sleep(12)
                found.append([megabytes(host.pid, field) for field in ("Pss", "Rss")])
                host.terminate()
        columns = (f"{one:.1f}, {four:.1f}, +{four - one:.1f}" for one, four in np.transpose(found))
        print("camera" if is_live == "true" else "file", *columns, sep=" | ")


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    {"live": live, "tiles": tiles, "memory": memory}[sys.argv[1]]()

"""The headline pipeline and the app in a virtual machine, from a V4L2 camera to a KMS display."""

import json
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.machine import boot, link_plugins, make_initramfs
from support.pipeline import assert_mentions, source_of
from support.places import BUILD, ROOT

pytestmark = pytest.mark.slow

KERNEL = ROOT / ".deps" / "kernel"
CAMERA = (1280, 720)
PHOTO = "media/coco/images/000000423617.jpg"
CAR_COLOUR = (255, 194, 26)

# vivid gets one HDMI input and one HDMI output, and loops the second into the first.
MODULES = {
    "virtio_gpu": "",
    "vivid": "node_types=0x101 num_inputs=1 input_types=3 num_outputs=1 output_types=1",
}

GUEST = """
cd /run/exchange
export PATH=/usr/bin:/bin HOME=/run GST_PLUGIN_SYSTEM_PATH=/run/exchange/plugins
export XDG_RUNTIME_DIR=/run GST_REGISTRY_FORK=no NNPIPE_BUILD_DIR='{build}'
'{root}/scripts/env' gst-inspect-1.0 nninfer >/dev/null
NNPIPE_WORKER=/none '{root}/scripts/env' nnpipe doctor --json >doctor.json
gst-launch-1.0 -q filesrc location=frame.raw \\
    ! rawvideoparse format=yuy2 width=1280 height=720 colorimetry=bt709 \\
    ! imagefreeze ! identity sleep-time=500000 ! v4l2sink device=/dev/video1 sync=false &
sleep 3
'{root}/scripts/env' {command}
"""

PIPELINE = """gst-launch-1.0 -v --no-position \\
    v4l2src extra-controls=c,loop_video=1,osd_text_mode=2 \\
    ! video/x-raw,format=YUY2,width=1280,height=720 \\
    ! nnpreproc ! nninfer model=model.yaml ! nnpostproc \\
    ! kmssink driver-name=virtio_gpu force-modesetting=true
"""

# The loop is a control of the camera, which keeps it for the app.
APP = """gst-launch-1.0 -q v4l2src extra-controls=c,loop_video=1,osd_text_mode=2 num-buffers=1 \\
    ! video/x-raw,format=YUY2,width=1280,height=720 ! fakesink
'{root}/scripts/env' nnpipe run -n app.yaml
"""
CONFIG = """
inputs:
  camera: /dev/video0
models:
  detector: model.yaml
outputs:
  screen: kmssink
"""


def frames_with_detections():
    results = Path("results.jsonl")
    return results.exists() and sum('"bus"' in line for line in results.read_text().splitlines())


def shows_a_box(machine):
    """It looks at the screen that it asked for the last time."""
    probe = Path("probe.png")
    screen = np.asarray(Image.open(probe).convert("RGB")).astype(int) if probe.exists() else None
    if screen is not None and (np.abs(screen - CAR_COLOUR).max(axis=2) <= 8).sum() > 2000:
        return True
    probe.unlink(missing_ok=True)
    print("screendump probe.png -f png", file=machine.stdin, flush=True)
    return False


def take_screenshot(machine):
    """The app publishes while its drawing still loads fonts, so this waits for a box's colour."""
    deadline = time.monotonic() + 600
    while frames_with_detections() < 30 or not shows_a_box(machine):
        time.sleep(2)
        console = Path("console.log").read_text(errors="replace")
        if (
            "ERROR" in console
            or "error:" in console
            or machine.poll() is not None
            or time.monotonic() > deadline
        ):
            pytest.fail(console)
    machine.communicate("screendump screen.png -f png\nquit\n", timeout=60)
    return np.asarray(Image.open("screen.png").convert("RGB")).astype(int)


def share_of_outline(screen, box, colour, slack=16):
    """The least share of any side along which the colour is found."""
    x1, y1, x2, y2 = (round(value) for value in box)
    painted = np.abs(screen - colour).max(axis=2) <= 8
    sides = [painted[max(0, y - slack) : y + slack, x1:x2].any(axis=0) for y in (y1, y2)]
    sides += [painted[y1:y2, max(0, x - slack) : x + slack].any(axis=1) for x in (x1, x2)]
    return min(side.mean() for side in sides)


def show_cars(data, command):
    """Runs the command in the guest, and checks what its display shows."""
    if not KERNEL.is_dir():
        pytest.skip("the virtual machine needs an x86-64 host")
    reference = json.loads((data / "expected" / "yolox_nano.json").read_text())
    wanted = next(result for result in reference["results"] if result["image"] == PHOTO)

    picture = Image.new("RGB", CAMERA, (114, 114, 114))
    picture.paste(Image.open(data / PHOTO).resize((960, 720)))
    source_of(np.asarray(picture), "YUY2", "bt709")
    description = {"model": str(data / reference["file"]), "labels": "coco80"}
    description["postprocess"] = {"results": "results.jsonl"}
    Path("model.yaml").write_text(json.dumps(description))
    script = GUEST.format(root=ROOT, build=BUILD, command=command.format(root=ROOT))
    Path("guest.sh").write_text(script)
    link_plugins(
        "imagefreeze jpeg kms playback rawparse typefindfunctions videoconvertscale videorate"
    )

    with boot(make_initramfs(KERNEL, MODULES), "-device", "virtio-gpu-pci") as machine:
        try:
            screen = take_screenshot(machine)
        finally:
            machine.kill()

    height, width, _ = screen.shape
    zoom = min(width / CAMERA[0], height / CAMERA[1])
    border = np.tile([width - zoom * CAMERA[0], height - zoom * CAMERA[1]], 2) / 2
    for detection in [found for found in wanted["detections"] if found["label"] == "car"][:2]:
        box = np.array(detection["box"]) * 1.5 * zoom + border
        assert share_of_outline(screen, box, CAR_COLOUR) > 0.7
        assert share_of_outline(screen, box - 50, CAR_COLOUR) < 0.3


def test_boxes_appear_on_the_display(data):
    show_cars(data, PIPELINE)

    caps = Path("console.log").read_text(errors="replace")
    assert "nnpostproc0.GstPad:sink: caps = video/x-raw, format=(string)YUY2" in caps
    assert "format=(string)BGRx" in caps.split("kmssink0.GstPad:sink: caps")[1].splitlines()[0]

    found = json.loads(Path("doctor.json").read_text())
    (camera,), (display,) = found["cameras"], found["displays"]
    assert (camera["name"], display["name"]) == ("/dev/video0", "/dev/dri/card0")
    assert_mentions(camera["detail"], "vivid", "YUYV", "v4l2src device=/dev/video0")
    assert_mentions(display["detail"], "Virtual-1", "kmssink")


def test_the_app_finds_the_cameras_mode_and_the_displays_driver(data):
    Path("app.yaml").write_text(CONFIG)
    show_cars(data, APP)

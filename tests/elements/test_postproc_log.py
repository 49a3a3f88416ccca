"""What GST_DEBUG=nnpostproc:6 prints."""

import re
import socket

from support import models
from support.pipeline import launch, succeed

SOURCE = "videotestsrc num-buffers=5 pattern=ball ! video/x-raw,format=NV12,width=160,height=120"
DEBUG = {"GST_DEBUG": "nnpostproc:6", "GST_DEBUG_NO_COLOR": "1"}


def line_with(post):
    model = models.finder(64, 64)
    return f"{SOURCE} ! nnpreproc std=1 ! nninfer model={model} ! nnpostproc {post} ! fakesink"


def test_each_frame_has_a_line():
    log = succeed(line_with("track=true"), DEBUG).stderr
    frames = re.findall(r"LOG +nnpostproc .* frame (\d+) at \S+ inferred, .* 1 detections", log)
    assert frames == ["0", "1", "2", "3", "4"]
    assert re.search(r"INFO +nnpostproc .* negotiated .*NV12.*, in place", log)
    assert re.search(r"DEBUG +nnpostproc .* track 1 begins", log)


def test_a_lost_meta_has_a_line():
    line = line_with("").replace("! nnpostproc", "! videocrop left=10 ! nnpostproc")
    assert "has lost the outputs of nninfer" in launch(line, DEBUG).stderr


def test_a_password_is_not_logged():
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        broker = f"mqtt://127.0.0.1:{refusing.getsockname()[1]}/topic"
        post = f"results={broker} spool=spool delivery-timeout=0.2"
        login = {"NNPIPE_BROKER_USERNAME": "ali", "NNPIPE_BROKER_PASSWORD": "sesame"}
        log = launch(line_with(post), DEBUG | login).stderr
    assert " frame 0 " in log
    assert "sesame" not in log

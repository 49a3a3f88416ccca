"""Writes scripts and decoders, and pipelines that run them on the swinging square."""

import subprocess
import textwrap
from pathlib import Path

import cv2
import numpy as np

from support import models
from support.pipeline import AS_IF_LIVE, model_stage
from support.places import ROOT
from support.traffic import swing_source

SAVE_FRAMES = "videoconvert ! video/x-raw,format=RGB ! pngenc ! multifilesink location=out%d.png"


def script(body, file="rule.py", before="import nnpipe"):
    """The body of process() starts on line 3, if `before` is one line."""
    indented = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
    Path(file).write_text(f"{before}\ndef process(frame):\n{indented}\n", encoding="utf-8")
    return file


def decoder(body, file="head.py"):
    """The body of decode() starts on line 3."""
    indented = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
    head = "import nnpipe, numpy as np\ndef decode(outputs, context):"
    Path(file).write_text(f"{head}\n{indented}\n", encoding="utf-8")
    return file


def library(body, version="NNPIPE_DECODER_VERSION"):
    """The body of decode() starts on line 4 of head.c."""
    Path("head.c").write_text(f"""#include <nnpipe/decoder.h>
#include <stddef.h>
static const char *decode(NnpipeDecoderFrame *frame) {{
{body.strip()}
}}
const NnpipeDecoder *nnpipe_decoder(void) {{
    static const NnpipeDecoder table = {{{version}, decode}};
    return &table;
}}
""")
    flags = ["-std=c99", "-g", "-shared", "-fPIC", f"-I{ROOT / 'include'}"]
    subprocess.run(["cc", *flags, "head.c", "-o", "libhead.so"], check=True)
    return "libhead.so"


def on_swing(post, frames=20, live=False, source=None, sink="fakesink"):
    """The model finds the square, as the class 'square'."""
    source = (source or swing_source(frames)) + (f" ! {AS_IF_LIVE}" if live else "")
    post = f"labels=none,square {post}"
    stage = model_stage(models.finder(80, 60), "std=1", post, "mode=every-frame")
    return f"{source} ! {stage} ! {sink}"


def speckled_source(frames):
    """A bright square at 60,40 to 100,80 with fine detail, on a dark ground with some too."""
    noise = np.random.default_rng(1).integers(2, size=(120, 160, 1), dtype=np.uint8)
    picture = np.repeat(noise * 60, 3, axis=2)
    picture[40:80, 60:100] += 190
    cv2.imwrite("speckled.png", picture)
    source = f"multifilesrc location=speckled.png loop=true num-buffers={frames}"
    return f"{source} caps=image/png,framerate=20/1 ! pngdec"


def is_blurred(frame, x1, y1, x2, y2):
    """Of a frame of speckled_source() that SAVE_FRAMES has saved."""
    part = cv2.imread(f"out{frame}.png")[y1:y2, x1:x2].astype(int)
    return np.abs(np.diff(part, axis=1)).mean() < 8

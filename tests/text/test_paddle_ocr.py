"""PaddleOCR's models from the rapidocr wheel, against that package, on rendered text."""

import json
import string
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from support.pipeline import run
from support.places import ROOT

pytestmark = pytest.mark.slow

VENV = ROOT / ".deps" / "ocr-venv"
MODELS = (
    "PP-OCRv6_det_small.onnx",
    "ch_ppocr_mobile_v2.0_cls_mobile.onnx",
    "PP-OCRv6_rec_small.onnx",
)
PICTURES = 200
FONTS = [
    f"DejaVu{face}{weight}.ttf"
    for face in ("Sans", "SansMono", "Serif")
    for weight in ("", "-Bold")
]
SIGNS = [
    "EXIT",
    "No parking",
    "Gate 12",
    "Fire door, keep shut",
    "Hauptstraße 7",
    "Café ouvert",
    "SPEED LIMIT 50",
    "Loading bay B",
    "Open 9:00 - 17:30",
    "Platform 4",
    "Deliveries at the rear entrance only",
    "€ 4.99",
]
COLOURS = [("white", "black"), ("gold", "black"), ("navy", "white"), ("darkgreen", "white")]


def plate(random):
    def some(characters, count):
        return "".join(random.choice(list(characters), count))

    letters, digits = string.ascii_uppercase, string.digits
    return f"{some(letters, 2)}{random.choice(['', ' ', '-'])}{some(digits, 4)}{some(letters, 1)}"


def write_picture(number):
    """Half are straight, and most of the others turned by up to 35 degrees."""
    random = np.random.default_rng([1, number])
    lines = (
        [plate(random)] if number % 2 else list(random.choice(SIGNS, random.integers(1, 3), False))
    )
    text = "\n".join(lines)
    font = ImageFont.truetype(
        random.choice(FONTS), random.integers(20, 27 if len(text) > 20 else 56)
    )
    ground, ink = COLOURS[random.integers(len(COLOURS))]
    *_, width, height = ImageDraw.Draw(Image.new("L", (1, 1))).textbbox(
        (0, 0), text, font, spacing=16
    )
    board = Image.new("RGBA", (width + 40, height + 30), ground)
    ImageDraw.Draw(board).text((20, 12), text, ink, font, spacing=16)
    angle = 0 if number % 4 < 2 else random.choice([180, *random.uniform(-35, 35, 5)])
    board = board.rotate(angle, Image.Resampling.BICUBIC, expand=True)

    coarse = random.integers(60, 190, (4, 6, 3), np.uint8)
    picture = Image.fromarray(coarse).resize((800, 600), Image.Resampling.BICUBIC)
    place = [random.integers(max(room, 1)) for room in np.subtract(picture.size, board.size)]
    picture.paste(board, place, board)
    picture.filter(ImageFilter.GaussianBlur(random.uniform(0, 1))).save(f"{number:03}.png")
    return lines


def test_the_example_reads_what_rapidocr_reads():
    truths = [write_picture(number) for number in range(PICTURES)]
    models = [next(VENV.glob(f"lib/*/site-packages/rapidocr/models/{name}")) for name in MODELS]
    pictures = sorted(Path().glob("*.png"))
    script = Path(__file__).parents[1] / "support" / "rapidocr_answer.py"
    theirs = json.loads(
        subprocess.check_output([VENV / "bin/python", "-I", script, *models, *pictures])
    )

    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", "%03d.png", "-c", "copy", "signs.mov"], check=True
    )
    command = [ROOT / "pipelines" / "read-text", *models, "signs.mov"]
    finished = run(command, {"SINK": "fakesink"}, timeout=900)
    assert finished.returncode == 0, finished.stderr
    ours = [
        [text["text"] for line in json.loads(frame)["detections"] for text in line["texts"]]
        for frame in finished.stdout.splitlines()
    ]
    differing = [(a, b) for a, b in zip(ours, theirs, strict=True) if sorted(a) != sorted(b)]
    right = [
        sum(sorted(a) == sorted(b) for a, b in zip(side, truths, strict=True))
        for side in (ours, theirs)
    ]
    print(
        f"{len(differing)} of {PICTURES} differ. Right, ours and theirs: {right}",
        *differing,
        sep="\n",
    )
    assert len(differing) <= 0.02 * PICTURES
    assert right[0] > 0.7 * PICTURES

"""A 4K picture of small labelled objects, made of COCO's pictures."""

import json

import numpy as np
from PIL import Image

from support.heads import overlap

WIDTH, HEIGHT = 3840, 2160
COLUMNS, ROWS = 7, 5


def make_mosaic(data):
    """The pixels, and each object's class and box. The first pictures by name get a cell each."""
    coco = json.loads((data / "media" / "coco" / "instances.json").read_text())
    classes = sorted(category["id"] for category in coco["categories"])
    mosaic = Image.new("RGB", (WIDTH, HEIGHT), (114, 114, 114))
    cell = np.array([WIDTH // COLUMNS, HEIGHT // ROWS])
    truth = []
    entries = sorted(coco["images"], key=lambda entry: entry["file_name"])
    for index, entry in enumerate(entries[: COLUMNS * ROWS]):
        picture = Image.open(data / "media" / "coco" / "images" / entry["file_name"])
        scale = min(cell / picture.size)
        corner = cell * [index % COLUMNS, index // COLUMNS]
        mosaic.paste(picture.resize([int(side * scale) for side in picture.size]), tuple(corner))
        for note in coco["annotations"]:
            if note["image_id"] == entry["id"] and not note.get("iscrowd"):
                x, y, width, height = np.multiply(note["bbox"], scale)
                box = np.tile(corner, 2) + [x, y, x + width, y + height]
                truth.append((classes.index(note["category_id"]), list(box)))
    return np.asarray(mosaic), truth


def score(detections, truth):
    """Recall and precision, matching best first at an overlap of 0.5."""
    left = list(truth)
    for found in detections:
        fits = [
            (overlap(found["box"], box), i)
            for i, (class_id, box) in enumerate(left)
            if class_id == found["class_id"]
        ]
        if fits and max(fits)[0] >= 0.5:
            del left[max(fits)[1]]
    hits = len(truth) - len(left)
    return hits / len(truth), hits / max(len(detections), 1)

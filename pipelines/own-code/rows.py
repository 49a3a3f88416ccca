"""A decoder for one output with a row for each box: centre, size, and a score for each class.

... ! nnpostproc decoder=rows.py iou=0.45 ! ...
"""

import numpy as np
from numpy.typing import NDArray

import nnpipe


def decode(
    outputs: list[NDArray[np.float32]], context: nnpipe.DecoderContext
) -> list[nnpipe.Detection]:
    rows = outputs[0][0]
    found = []
    for row in rows[rows[:, 4:].max(axis=1) >= context.threshold]:
        box = nnpipe.Box(*(row[:2] - row[2:4] / 2), *(row[:2] + row[2:4] / 2))
        found.append(nnpipe.Detection(box=box, class_id=row[4:].argmax(), score=row[4:].max()))
    return found

"""What a frame's results look like. They own their data, and hold nothing of GStreamer's."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Status = Literal["inferred", "predicted", "skipped", "failed"]


class Box(NamedTuple):
    """In pixels of the frame, where pixel i covers i to i + 1."""

    x1: float
    y1: float
    x2: float
    y2: float

    @property
    def slices(self) -> tuple[slice, slice]:
        """The rows and columns that it touches, as in `frame.picture[box.slices]`."""
        rows = slice(max(math.floor(self.y1), 0), max(math.ceil(self.y2), 0))
        return rows, slice(max(math.floor(self.x1), 0), max(math.ceil(self.x2), 0))


@dataclass
class Category:
    """A classifier's answer, or a class in a mask, whose score is its share of the picture."""

    model: str
    class_id: int
    label: str
    score: float


@dataclass(eq=False)
class Tensor:
    """An output of a model, dequantised. `extent` is where the model's input lies in the frame."""

    model: str
    name: str
    values: NDArray[np.generic] = field(repr=False)
    extent: Box


@dataclass(eq=False)
class Findings:
    """What models found in a frame, or inside a detection. Lists are best first.

    Masks and depth maps are by their model's name, with a value for each pixel of the frame or of
    the detection's `box.slices`. Where the model did not look they have the background, or NaN.
    """

    age_ns: int
    detections: list["Detection"]
    classifications: list[Category]
    segments: list[Category]
    masks: dict[str, NDArray[np.uint16]] = field(repr=False)
    depth_maps: dict[str, NDArray[np.float32]] = field(repr=False)
    embeddings: dict[str, NDArray[np.float32]] = field(repr=False)
    tensors: list[Tensor]


@dataclass(eq=False)
class Detection(Findings):
    """An object. The findings are those of later models inside it."""

    model: str
    class_id: int
    label: str
    score: float
    box: Box
    track_id: int | None
    # Rows of x, y and score.
    keypoints: NDArray[np.float32] = field(repr=False)
    # Rows of x and y: the four of an oriented box, and those along each outline of the mask.
    corners: NDArray[np.float32] = field(repr=False)
    polygons: list[NDArray[np.float32]] = field(repr=False)
    # Whether the object is at each pixel of `box.slices`.
    mask: NDArray[np.bool_] | None = field(repr=False)


@dataclass(eq=False)
class Frame(Findings):
    stream: str
    number: int
    pts_ns: int | None
    width: int
    height: int
    status: Status
    # As the JSON has them.
    zones: list[dict[str, Any]]
    lines: list[dict[str, Any]]
    events: list[dict[str, Any]]
    # Rows x columns x RGB.
    picture: NDArray[np.uint8] | None = field(repr=False)

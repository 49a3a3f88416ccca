"""What a frame's results look like. They own their data, and hold nothing of GStreamer's."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Status = Literal["inferred", "predicted", "skipped", "failed"]

# The model's name for what a script adds.
SCRIPT = "script"
NO_KEYPOINTS = np.empty((0, 3), np.float32)
NO_CORNERS = np.empty((0, 2), np.float32)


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

    model: str = SCRIPT
    class_id: int = 0
    label: str = ""
    score: float = 1.0


@dataclass
class Text:
    """What a model has read."""

    text: str
    score: float = 1.0
    model: str = SCRIPT


@dataclass(eq=False)
class Tensor:
    """An output of a model, dequantised. `extent` is where the model's input lies in the frame."""

    model: str
    name: str
    values: NDArray[np.generic] = field(repr=False)
    extent: Box


@dataclass(eq=False, kw_only=True)
class Findings:
    """What models found in a frame, or inside a detection. Lists are best first.

    Masks and depth maps are by their model's name, with a value for each pixel of the frame or of
    the detection's `box.slices`. Where the model did not look they have the background, or NaN.
    """

    age_ns: int = 0
    detections: list["Detection"] = field(default_factory=list)
    classifications: list[Category] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)
    segments: list[Category] = field(default_factory=list)
    masks: dict[str, NDArray[np.uint16]] = field(default_factory=dict, repr=False)
    depth_maps: dict[str, NDArray[np.float32]] = field(default_factory=dict, repr=False)
    embeddings: dict[str, NDArray[np.float32]] = field(default_factory=dict, repr=False)
    tensors: list[Tensor] = field(default_factory=list)
    # What scripts have attached.
    attributes: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False, kw_only=True)
class Detection(Findings):
    """An object. The findings are those of later models inside it."""

    model: str = SCRIPT
    class_id: int = 0
    label: str = ""
    score: float = 1.0
    box: Box = field(default=Box(0, 0, 0, 0))
    track_id: int | None = None
    # With the setting `ground`, in its unit. The speed is per second.
    position: tuple[float, float] | None = None
    speed: float | None = None
    # Rows of x, y and score.
    keypoints: NDArray[np.float32] = field(default_factory=lambda: NO_KEYPOINTS, repr=False)
    # Rows of x and y: the four of an oriented box, and those along each outline of the mask.
    corners: NDArray[np.float32] = field(default_factory=lambda: NO_CORNERS, repr=False)
    polygons: list[NDArray[np.float32]] = field(default_factory=list, repr=False)
    # Whether the object is at each pixel of `box.slices`.
    mask: NDArray[np.bool_] | None = field(default=None, repr=False)
    # In a script: which of the frame's detections it is, or is a copy of.
    _origin: Any = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if type(self.box) is not Box:
            self.box = Box(*np.ravel(self.box).tolist())


@dataclass(eq=False, kw_only=True)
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

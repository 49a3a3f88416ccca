"""Turns the requests of lib/user_code into dataclasses, and what the code gives into replies."""

import json
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._grids import Grid
from ._results import NO_CORNERS, NO_KEYPOINTS, Box, Category, Detection, Findings, Tensor, Text
from ._scripting import ClassMap, DecoderContext, ScriptFrame

Json = dict[str, Any]
Message = tuple[Json, bytearray]
# How many members the state of a detection has, if that has only a box.
PLAIN_STATE = 10
DEEPEST_NESTING = 16


def array_in(arrays: bytearray, described: list[Any]) -> NDArray[Any]:
    element, shape, start = described
    return np.frombuffer(arrays, element, math.prod(shape), start).reshape(shape)


def _checked(value: object, kind: type, where: str) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"{where} has to be a {kind.__name__}, and not {value!r:.60}")
    return value


def _numbers(values: object, width: int, what: str) -> list[float]:
    array = np.asarray(values, np.float64)
    if array.size and (array.ndim == 0 or array.shape[-1] != width):
        raise ValueError(f"{what} needs rows of {width} numbers, and has the shape {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"{what} holds NaN or infinity")
    numbers: list[float] = array.ravel().tolist()
    return numbers


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"an attribute has to be a value that JSON has, and not {value!r:.60}")


def _attribute_rows(attributes: Json) -> list[list[Any]]:
    def text_of(value: object) -> str:
        return json.dumps(value, ensure_ascii=False, allow_nan=False, default=_plain)

    return [
        [str(name), True, value] if isinstance(value, str) else [str(name), False, text_of(value)]
        for name, value in _checked(attributes, dict, "attributes").items()
    ]


def _state_of_findings(found: Findings) -> tuple[Any, ...]:
    """It is equal for findings that have not changed, list by list."""
    return (
        [_state_of(one) for one in found.detections],
        [
            tuple(vars(_checked(one, Category, "a classification")).values())
            for one in found.classifications
        ],
        [tuple(vars(_checked(one, Text, "a text")).values()) for one in found.texts],
        _attribute_rows(found.attributes) if found.attributes else None,
    )


def _state_of(one: Detection) -> tuple[Any, ...]:
    if type(one) is not Detection:
        _checked(one, Detection, "a detection")
    plain = (one._origin, one.model, one.class_id, one.label, one.score, one.track_id, *one.box)
    shapeless = one.keypoints is NO_KEYPOINTS and one.corners is NO_CORNERS and one.mask is None
    if shapeless and not (one.detections or one.classifications or one.texts or one.attributes):
        return plain
    shapes = [np.asarray(array).tobytes() for array in (one.keypoints, one.corners)]
    return (*plain, *shapes, _state_of_mask(one), _state_of_findings(one))


def _state_of_mask(one: Detection) -> bytes | None:
    return None if one.mask is None else np.asarray(one.mask).tobytes()


def _category_of(one: Category | Detection) -> Json:
    if not math.isfinite(one.score):
        raise ValueError(f"a score is {one.score}")
    label = "" if one.label is None else str(one.label)
    names = {"model": str(one.model), "label": label}
    return names | {"class_id": int(one.class_id), "score": float(one.score)}


class ReplyWriter:
    """`originals` has the state of each detection that the code was given, by its origin."""

    def __init__(self, originals: dict[Any, tuple[Any, ...]]) -> None:
        self.arrays = bytearray()
        self._originals = originals

    def lists_of(self, found: Findings, before: tuple[Any, ...], depth: int = 0) -> Json:
        """Those that have changed."""
        if depth > DEEPEST_NESTING:
            raise ValueError("detections are nested too deeply")
        now = _state_of_findings(found)
        reply: Json = {}
        if now[0] != before[0] or (depth and now[0]):
            pairs = zip(found.detections, now[0], strict=True)
            reply["detections"] = [self._detection(one, state, depth) for one, state in pairs]
        if now[1] != before[1]:
            reply["classifications"] = [_category_of(one) for one in found.classifications]
        if now[2] != before[2]:
            reply["texts"] = [
                {"model": str(one.model), "text": str(one.text), "score": float(one.score)}
                for one in found.texts
            ]
        if now[3] != before[3] or (depth and now[3]):
            reply["attributes"] = now[3] or []
        return reply

    def grid_of(self, cells: object, what: str) -> list[int]:
        grid = np.asarray(cells)
        if grid.ndim != 2 or not grid.size or grid.min() < 0 or grid.max() >= 2**16:
            raise ValueError(f"{what} needs rows x columns of ids, and has the shape {grid.shape}")
        start = len(self.arrays)
        self.arrays += grid.astype(np.uint16).tobytes()
        return [grid.shape[1], grid.shape[0], start]

    def _detection(self, one: Detection, state: tuple[Any, ...], depth: int) -> int | Json:
        before = self._originals.get(one._origin)
        if state == before:
            index: int = one._origin[1]
            return index
        keypoints = np.asarray(one.keypoints, np.float64)
        if keypoints.ndim == 2 and keypoints.shape[1] == 2:
            keypoints = np.column_stack([keypoints, np.full(len(keypoints), one.score)])
        reply = summary_of(one) | {
            "keypoints": _numbers(keypoints, 3, "keypoints"),
            "corners": _numbers(one.corners, 2, "corners"),
        }
        mask, nested = before[-2:] if before and len(before) > PLAIN_STATE else (None, NOTHING)
        if before:
            reply["index"] = one._origin[1]
        elif one._origin and one.track_id:
            # One that is kept from an earlier frame stays on its track.
            reply["object_id"] = one._origin[2]
        if _state_of_mask(one) != mask:
            reply["mask"] = None if one.mask is None else self.grid_of(_as_mask(one.mask), "a mask")
        return reply | self.lists_of(one, nested, depth + 1)


NOTHING = _state_of_findings(Findings())


def _as_mask(cells: object) -> NDArray[np.bool_]:
    """Scores are cut at a half."""
    return np.asarray(cells) > 0.5


def summary_of(one: Detection) -> Json:
    box = _numbers(_checked(one, Detection, "a detection").box, 4, "a box")
    if one.track_id is not None and not 0 <= one.track_id < 2**63:
        raise ValueError(f"the track id {one.track_id} is not a positive number")
    return _category_of(one) | {"box": box, "track_id": int(one.track_id or 0)}


class ScriptCall:
    """One frame's way into a script, and back."""

    def __init__(self, request: Message, fetch_picture: Callable[[], NDArray[np.uint8]]) -> None:
        message, self._arrays = request
        stream, number, pts, width, height, status, counts = message["frame"]
        self._whole = Box(0, 0, width, height)
        self._originals: dict[Any, tuple[Any, ...]] = {}
        self._events: list[Json] = []
        self._number = number
        counted = json.loads(counts) if counts else {}
        self.frame = ScriptFrame.__new__(ScriptFrame)
        vars(self.frame).update(
            self._findings(message, self._whole),
            **{name: counted.get(name, []) for name in ("zones", "lines", "events")},
            stream=stream,
            number=number,
            pts_ns=pts,
            width=width,
            height=height,
            status=status,
            _fetch_picture=fetch_picture,
            _raise=self._raise,
        )
        self._before = _state_of_findings(self.frame)

    def end(self) -> None:
        self.frame._fetch_picture = self.frame._raise = None

    def reply(self) -> Message:
        writer = ReplyWriter(self._originals)
        return writer.lists_of(self.frame, self._before) | {"events": self._events}, writer.arrays

    def _raise(self, name: str, detection: Detection | None, attributes: Json) -> None:
        if not _checked(name, str, "an event's name"):
            raise ValueError("an event needs a name")
        event = {"name": name, "attributes": _attribute_rows(attributes)}
        self._events.append(
            event if detection is None else event | {"detection": summary_of(detection)}
        )

    def _array(self, described: list[Any]) -> NDArray[Any]:
        return array_in(self._arrays, described)

    def _laid_over(self, described: list[Any], area: Box) -> NDArray[Any]:
        cells, extent, valid, background = described
        grid = Grid(self._array(cells), Box(*extent), Box(*valid), background)
        return grid.laid_over(area, self._whole)

    def _findings(self, given: Json, area: Box) -> Json:
        def grids(name: str) -> Json:
            return {key: self._laid_over(one, area) for key, one in given.get(name, {}).items()}

        return {
            "age_ns": given.get("age_ns", 0),
            "detections": [self._detection(row) for row in given.get("detections", ())],
            "classifications": [Category(*row) for row in given.get("classifications", ())],
            "texts": [Text(*row) for row in given.get("texts", ())],
            "segments": [Category(*row) for row in given.get("segments", ())],
            "masks": grids("masks"),
            "depth_maps": grids("depth_maps"),
            "embeddings": {
                key: self._array(one) for key, one in given.get("embeddings", {}).items()
            },
            "tensors": [
                Tensor(model, name, self._array(values), Box(*extent))
                for model, name, values, extent in given.get("tensors", ())
            ],
            "attributes": dict(given.get("attributes", ())),
        }

    def _detection(self, row: list[Any]) -> Detection:
        index, object_id, model, class_id, label, score, x1, y1, x2, y2, track_id, more = row
        one = Detection(
            model=model,
            class_id=class_id,
            label=label,
            score=score,
            box=Box(x1, y1, x2, y2),
            track_id=track_id or None,
            keypoints=NO_KEYPOINTS,
            corners=NO_CORNERS,
            _origin=(self._number, index, object_id),
        )
        if more:
            vars(one).update(self._findings(more, one.box))
            vars(one).update(
                {key: self._array(more[key]) for key in more.keys() & {"keypoints", "corners"}}
            )
            one.polygons = [self._array(polygon) for polygon in more.get("polygons", ())]
            if "mask" in more:
                one.mask = self._laid_over(more["mask"], one.box) != more["mask"][3]
        self._originals[one._origin] = _state_of(one)
        return one


def decoder_arguments(request: Message) -> tuple[list[NDArray[Any]], DecoderContext]:
    message, arrays = request
    names = [name for name, _ in message["outputs"]]
    context = DecoderContext(message["width"], message["height"], names, message["threshold"])
    return [array_in(arrays, values) for _, values in message["outputs"]], context


def decoder_reply(returned: Any, threshold: float) -> Message:
    found, writer = Findings(), ReplyWriter({})
    maps, rows = [], []
    if isinstance(returned, np.ndarray):
        rows = np.reshape(
            _numbers(returned, 6, "an array of x1, y1, x2, y2, score, class"), (-1, 6)
        ).tolist()
        returned = []
    if isinstance(returned, str):
        returned = Text(returned)
    for one in returned if isinstance(returned, Iterable) else [returned]:
        if isinstance(one, ClassMap):
            maps.append(writer.grid_of(one.ids, "a ClassMap"))
        elif isinstance(one, Detection):
            found.detections.append(one)
        elif isinstance(one, Category):
            found.classifications.append(one)
        elif isinstance(one, Text):
            found.texts.append(one)
        else:
            raise TypeError(
                f"it has to give Detection, Category, Text or ClassMap, and not {one!r:.60}"
            )
    reply = writer.lists_of(found, NOTHING) | {"class_maps": maps}
    plain: Json = {"model": "", "label": "", "keypoints": [], "corners": []}
    if boxes := [
        plain | {"box": row[:4], "score": row[4], "class_id": row[5]}
        for row in rows
        if row[4] >= threshold
    ]:
        reply["detections"] = boxes
    return reply, writer.arrays

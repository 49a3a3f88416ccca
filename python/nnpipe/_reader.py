"""Copies what a buffer carries into dataclasses."""

import ctypes as c
import itertools
import json
import math
from collections.abc import Callable, Iterator
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from ._grids import Grid
from ._native import NO_TIME, Buffer, Error, native, text
from ._results import Box, Category, Detection, Frame, Status, Tensor, Text


def read(source: object, caps: object = None, *, picture: bool = True) -> Frame | None:
    """Gives the results on a Gst.Sample or Gst.Buffer, or None if it has none.

    A buffer needs its Gst.Caps for the frame to have a picture.
    """
    if _type_of(source) == "GstSample":
        return read_sample(hash(source), picture)
    if _type_of(source) != "GstBuffer" or (caps is not None and _type_of(caps) != "GstCaps"):
        raise TypeError("read() takes a Gst.Sample, or a Gst.Buffer and perhaps its Gst.Caps")
    # PyGObject's hash of these is their address.
    return _read_buffer(hash(source), hash(caps) if picture and caps is not None else None)


def read_sample(sample: int, picture: bool) -> Frame | None:
    buffer = native().gst_sample_get_buffer(sample)
    caps = native().gst_sample_get_caps(sample) if picture else None
    return _read_buffer(buffer, caps) if buffer else None


def events_of(sample: int) -> list[dict[str, Any]]:
    results = native().nnpipe_results_from_buffer(native().gst_sample_get_buffer(sample))
    if not results:
        return []
    try:
        events: list[dict[str, Any]] = _counts_of(results)["events"]
        return events
    finally:
        native().nnpipe_results_unref(results)


def _type_of(wrapper: object) -> str | None:
    return getattr(getattr(wrapper, "__gtype__", None), "name", None)


def _read_buffer(buffer: int, caps: int | None) -> Frame | None:
    api = native()
    results = api.nnpipe_results_from_buffer(buffer)
    if not results:
        return None
    try:
        width = api.nnpipe_results_get_width(results)
        height = api.nnpipe_results_get_height(results)
        whole = Box(0, 0, width, height)
        pts = Buffer.from_address(buffer).pts
        return Frame(
            stream=text(api.nnpipe_results_get_stream(results)),
            number=api.nnpipe_results_get_frame_number(results),
            pts_ns=None if pts == NO_TIME else pts,
            width=width,
            height=height,
            status=get_args(Status)[api.nnpipe_results_get_status(results)],
            picture=_picture_of(buffer, caps) if caps else None,
            **_counts_of(results),
            **_findings_of(results, whole, whole),
        )
    finally:
        api.nnpipe_results_unref(results)


def _picture_of(buffer: int, caps: int) -> NDArray[np.uint8]:
    width, height = c.c_int(), c.c_int()
    pixels = native().nnpipe_copy_picture(buffer, caps, c.byref(width), c.byref(height))
    if not pixels:
        raise Error("The buffer is not the raw video that its caps say. Pass picture=False.")
    try:
        address = native().g_bytes_get_data(pixels, None)
        return _copy(address, "uint8", (height.value, width.value, 3))
    finally:
        native().g_bytes_unref(pixels)


def _take_json(address: int) -> Any:
    value = json.loads(c.string_at(address))
    native().g_free(address)
    return value


def _counts_of(results: int) -> dict[str, Any]:
    message = _take_json(native().nnpipe_results_events_to_json(results))
    return {name: message.get(name, []) for name in ("zones", "lines", "events")}


def _findings_of(results: int, area: Box, frame: Box) -> dict[str, Any]:
    api = native()

    def each(item: str) -> Iterator[int]:
        get = getattr(api, f"nnpipe_results_get_{item}")
        return itertools.takewhile(bool, (get(results, index) for index in itertools.count()))

    def by_model(item: str, convert: Callable[[int], NDArray[Any]]) -> dict[str, NDArray[Any]]:
        return {text(api.nnpipe_array_get_model(array)): convert(array) for array in each(item)}

    return {
        "age_ns": api.nnpipe_results_get_age(results),
        "detections": [_detection_of(found, frame) for found in each("detection")],
        "classifications": [
            Category(**_class_of("category", one)) for one in each("classification")
        ],
        "texts": [_text_of(one) for one in each("text")],
        "attributes": _take_json(api.nnpipe_results_attributes_to_json(results)),
        "segments": [Category(**_class_of("category", one)) for one in each("segment")],
        "masks": by_model("mask", lambda mask: _laid_over(mask, area, frame)),
        "depth_maps": by_model("depth_map", lambda depths: _laid_over(depths, area, frame)),
        "embeddings": by_model("embedding", _values_of),
        "tensors": [_tensor_of(array) for array in each("tensor")],
    }


def _class_of(kind: str, node: int) -> dict[str, Any]:
    def get(member: str) -> Any:
        return getattr(native(), f"nnpipe_{kind}_get_{member}")(node)

    names = {"model": text(get("model")), "label": text(get("label"))}
    return names | {"class_id": get("class_id"), "score": get("score")}


def _text_of(node: int) -> Text:
    api = native()
    read, model = api.nnpipe_text_get_text(node), api.nnpipe_text_get_model(node)
    return Text(text(read), api.nnpipe_text_get_score(node), text(model))


def _detection_of(found: int, frame: Box) -> Detection:
    api = native()
    box = _box_from(api.nnpipe_detection_get_box, found)
    mask = api.nnpipe_detection_get_mask(found)
    x, y, speed = c.c_float(), c.c_float(), c.c_float()
    located = api.nnpipe_detection_get_ground(found, c.byref(x), c.byref(y), c.byref(speed))
    return Detection(
        box=box,
        position=(x.value, y.value) if located else None,
        speed=speed.value if speed.value >= 0 else None,
        track_id=api.nnpipe_detection_get_track_id(found) or None,
        keypoints=_rows_from(3, api.nnpipe_detection_get_keypoints, found),
        corners=_rows_from(2, api.nnpipe_detection_get_corners, found),
        polygons=[
            _rows_from(2, api.nnpipe_detection_get_polygon, found, index)
            for index in range(api.nnpipe_detection_get_n_polygons(found))
        ],
        mask=_laid_over(mask, box, frame) != api.nnpipe_array_get_background(mask)
        if mask
        else None,
        **_class_of("detection", found),
        **_findings_of(api.nnpipe_detection_get_results(found), box, frame),
    )


def _tensor_of(array: int) -> Tensor:
    api = native()
    values, scale, zero_point = _values_of(array), c.c_float(), c.c_int()
    api.nnpipe_array_get_quantization(array, c.byref(scale), c.byref(zero_point))
    if (scale.value, zero_point.value) != (1, 0):
        values = (values.astype(np.float32) - zero_point.value) * scale.value
    model, name = text(api.nnpipe_array_get_model(array)), text(api.nnpipe_array_get_name(array))
    return Tensor(model, name, values, _box_from(api.nnpipe_array_get_extent, array))


def _laid_over(array: int, area: Box, frame: Box) -> NDArray[Any]:
    api = native()
    extent = _box_from(api.nnpipe_array_get_extent, array)
    valid = _box_from(api.nnpipe_array_get_valid_area, array)
    grid = Grid(_values_of(array), extent, valid, api.nnpipe_array_get_background(array))
    return grid.laid_over(area, frame)


def _values_of(array: int) -> NDArray[Any]:
    api, rank = native(), c.c_uint()
    shape = _copy(api.nnpipe_array_get_shape(array, c.byref(rank)), "int64", (rank.value,))
    element = text(api.nnpipe_array_get_element_type(array))
    return _copy(api.nnpipe_array_get_data(array, None), element, tuple(shape.tolist()))


def _box_from(get: Callable[..., object], node: int) -> Box:
    edges = [c.c_float() for _ in range(4)]
    get(node, *map(c.byref, edges))
    return Box(*(edge.value for edge in edges))


def _rows_from(width: int, get: Callable[..., int], *arguments: int) -> NDArray[np.float32]:
    length = c.c_uint()
    address = get(*arguments, c.byref(length))
    return _copy(address, "float32", (length.value // width, width))


def _copy(address: int, element: str, shape: tuple[int, ...]) -> NDArray[Any]:
    values = np.empty(shape, element)
    if math.prod(shape):
        c.memmove(values.ctypes.data, address, values.nbytes)
    return values

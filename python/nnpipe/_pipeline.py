"""A pipeline around models, from which frames are taken."""

import ctypes as c
import json
import os
import re
import sys
import warnings
from collections.abc import Generator, Iterator, Mapping, Sequence

from ._native import Error, GError, Message, Object, ParamSpec, Value, native, text
from ._newest import Events, NewestSamples
from ._reader import read_sample
from ._results import Frame

FileName = str | os.PathLike[str]
ModelSpec = FileName | Mapping[str, object]

ELEMENTS = ("nnpreproc", "nninfer", "nnpostproc")

# From GStreamer's enums.
STATE_NULL, STATE_READY, STATE_PAUSED, STATE_PLAYING = 1, 2, 3, 4
CHANGE_FAILURE, CHANGE_NO_PREROLL = 0, 3
MESSAGE_ERROR, MESSAGE_WARNING = 2, 4
PARSE_FATAL_ERRORS = 1
PARAM_WRITABLE = 2

# Python sees Ctrl-C only between calls.
LONGEST_WAIT_NS = 100_000_000
# Some demuxers never end on some files. As in the app, a file may give nothing for 30 s.
MOST_IDLE_WAITS = 30_000_000_000 // LONGEST_WAIT_NS


class PipelineWarning(UserWarning):
    """What an element warns of, such as a fallback or a restarted worker."""


class MjpegCameraFound(Exception):
    """Only the server's answer shows that an address is a camera's."""


def _without_passwords(message: str) -> str:
    return re.sub(r"(://[^/:@\s]*:)\S*@", r"\1***@", message)


def _as_text(value: object, name: str = "") -> str:
    """As gst-launch would take it."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Mapping) and name in ("zones", "lines", "ignore", "limits", "ground"):
        return json.dumps(value, ensure_ascii=False, default=lambda array: array.tolist())
    if isinstance(value, Mapping):
        quoted = {k: re.sub(r'(["\\])', r"\\\1", _as_text(v)) for k, v in value.items()}
        return "options" + "".join(f',{key}=(string)"{item}"' for key, item in quoted.items())
    if isinstance(value, list | tuple):
        items = [_as_text(item) for item in value]
        # A label may have a comma in it.
        return json.dumps(items, ensure_ascii=False) if name == "labels" else ",".join(items)
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def stages_of(
    model: ModelSpec | Sequence[ModelSpec], properties: Mapping[str, object]
) -> list[dict[str, object]]:
    """The properties of each model's three elements."""
    listed = [model] if isinstance(model, str | os.PathLike | Mapping) else list(model)
    if not listed:
        raise Error("The list of models is empty. Name at least one.")
    stages: list[dict[str, object]]
    stages = [dict(one) if isinstance(one, Mapping) else {"model": one} for one in listed]
    for name in ("blur", "zones", "lines"):
        if stages[0].get(name) is not None and name in properties:
            raise Error(f"{name} is given both with the first model and as a keyword. Keep one.")
    stages[0] |= properties
    # The next model has to see the frame without the boxes.
    draws = [stage.pop("draw") for stage in stages if "draw" in stage]
    # A script finds the same packages as the program that runs it.
    usual = {"draw": False, "keep_tensors": True, "python": sys.executable or None}
    stages = [usual | stage for stage in stages]
    stages[-1]["draw"] = draws[-1] if draws else False
    return stages


class Pipeline:
    """`head` is in gst-launch's syntax. It is followed by each stage's elements and an appsink."""

    def __init__(self, head: str, stages: list[dict[str, object]], source_name: str) -> None:
        names = [[f"{factory}{index}" for factory in ELEMENTS] for index in range(len(stages))]
        parts = [f"{name.rstrip('0123456789')} name={name}" for stage in names for name in stage]
        tail = "appsink name=nnpipe-sink sync=false max-buffers=2"
        line = " ! ".join((head, "videoconvert", *parts, tail))
        gst, error = native(), c.c_void_p()
        self._source_name = source_name
        self._failed = False
        self._pipeline = gst.gst_parse_launch_full(
            os.fsencode(line), None, PARSE_FATAL_ERRORS, c.byref(error)
        )
        if not self._pipeline:
            raise Error(f"The pipeline cannot be made: {_take_error(error)}.")
        self._bus = gst.gst_element_get_bus(self._pipeline)
        self._sink = self.element("nnpipe-sink")
        self._newest: NewestSamples | None = None
        try:
            for elements, stage in zip(names, stages, strict=True):
                for name, value in stage.items():
                    self.set(elements, name, value)
        except Error:
            self.close()
            raise

    def close(self) -> None:
        """It warns of the results that are lost with the stop."""
        if self._newest:
            self._newest.close()
        # The step to NULL empties the bus.
        native().gst_element_set_state(self._pipeline, STATE_READY)
        messages = list(self._messages())
        native().gst_element_set_state(self._pipeline, STATE_NULL)
        native().gst_object_unref(self._bus)
        native().gst_object_unref(self._pipeline)
        for said, fatal in messages:
            if not (fatal and self._failed):
                warnings.warn(said, PipelineWarning, stacklevel=2)

    def finish(self) -> None:
        """Ends an appsrc's stream, waits until its results have been delivered, and closes."""
        try:
            native().gst_app_src_end_of_stream(self.element("nnpipe-source"))
            while not self._failed and not self.next_frame(False)[1]:
                pass
        finally:
            self.close()

    def set(self, element_names: list[str], name: str, value: object) -> None:
        """On each of the elements that has the property. None leaves it as it is."""
        gst, known = native(), False
        for element in map(self.element, element_names):
            element_class = c.c_void_p.from_address(element)
            spec = gst.g_object_class_find_property(element_class, name.replace("_", "-").encode())
            if spec and ParamSpec.from_address(spec).flags & PARAM_WRITABLE:
                known = True
                if value is not None and not _assign(
                    element, spec, os.fsencode(_as_text(value, name))
                ):
                    meaning = text(gst.g_param_spec_get_blurb(spec))
                    raise Error(f"{name} cannot be {value!r}. {meaning}.")
        if not known:
            raise Error(f"There is no property '{name}'. gst-inspect-1.0 lists each element's.")

    def start(self) -> None:
        gst = native()
        # Only this change says whether the source is live.
        change = gst.gst_element_set_state(self._pipeline, STATE_PAUSED)
        if change == CHANGE_NO_PREROLL:
            self._newest = NewestSamples(self._sink)
        if change != CHANGE_FAILURE:
            change = gst.gst_element_set_state(self._pipeline, STATE_PLAYING)
        if change == CHANGE_FAILURE:
            self._failed = True
            self._check_bus()
            raise Error(
                f"The pipeline does not start. Check {_without_passwords(self._source_name)}."
            )

    def next_frame(self, picture: bool) -> tuple[Frame | None, bool]:
        """Waits for a moment. It also says whether the stream has ended."""
        sample, missed, ended = self._take()
        try:
            frame = read_sample(sample, picture) if sample else None
        finally:
            if sample:
                native().gst_mini_object_unref(sample)
        self._check_bus()
        if frame:
            frame.events[:0] = missed
        return frame, ended

    def frames(self, picture: bool, uri: str) -> Generator[Frame, None, None]:
        may_be_camera, is_file = (uri.lower().startswith(scheme) for scheme in ("http", "file:"))
        first, given, idle_waits = self.element(f"{ELEMENTS[0]}0"), 0, 0
        native().nnpipe_private_audit_source(self._pipeline)
        self.start()
        while True:
            frame, ended = self.next_frame(picture)
            if may_be_camera and native().nnpipe_private_has_element(
                self._pipeline, b"multipartdemux"
            ):
                raise MjpegCameraFound
            is_idle = is_file and not frame and native().nnpipe_private_waits_for_input(first)
            idle_waits = idle_waits + 1 if is_idle else 0
            if idle_waits > MOST_IDLE_WAITS:
                raise Error(
                    f"{self._source_name}: GStreamer's demuxer or decoder hangs on it after "
                    f"{given} frames. Convert it to MP4 or Matroska."
                )
            if frame:
                may_be_camera, given = False, given + 1
                yield frame
            elif ended:
                if not self._newest:
                    self._check_source()
                return

    def _take(self) -> tuple[int | None, Events, bool]:
        if self._newest:
            return self._newest.take(LONGEST_WAIT_NS / 1e9)
        sample = native().gst_app_sink_try_pull_sample(self._sink, LONGEST_WAIT_NS)
        return sample, [], not sample and native().gst_app_sink_is_eos(self._sink)

    def _check_source(self) -> None:
        if found := native().nnpipe_private_find_source_loss(self._pipeline):
            loss = text(c.string_at(found))
            native().g_free(found)
            raise Error(f"{_without_passwords(self._source_name)} {loss}")
        self._check_bus()

    def element(self, name: str) -> int:
        """It lasts as long as the pipeline."""
        element: int = native().gst_bin_get_by_name(self._pipeline, name.encode())
        native().gst_object_unref(element)
        return element

    def _check_bus(self) -> None:
        for said, fatal in self._messages():
            if fatal:
                self._failed = True
                raise Error(said)
            warnings.warn(said, PipelineWarning, stacklevel=5)

    def _messages(self) -> Iterator[tuple[str, bool]]:
        """Each text on the bus, and whether it is an error's."""
        gst = native()
        while message := gst.gst_bus_pop_filtered(self._bus, MESSAGE_ERROR | MESSAGE_WARNING):
            error = c.c_void_p()
            fatal = Message.from_address(message).type == MESSAGE_ERROR
            parse = gst.gst_message_parse_error if fatal else gst.gst_message_parse_warning
            parse(message, c.byref(error), None)
            sender = Object.from_address(Message.from_address(message).source).name
            gst.gst_mini_object_unref(message)
            said = _take_error(error)
            if not text(sender).startswith(ELEMENTS) and self._source_name not in said:
                said = f"{self._source_name}: {said}"
            yield _without_passwords(said), fatal


def _assign(element: int, spec: int, typed: bytes) -> bool:
    gst, value, details = native(), Value(), ParamSpec.from_address(spec)
    gst.g_value_init(c.byref(value), details.value_type)
    if gst.g_type_name(details.value_type) == b"gchararray":
        gst.g_value_set_string(c.byref(value), typed)
        valid = True
    else:
        valid = bool(gst.gst_value_deserialize(c.byref(value), typed))
    if valid := valid and not gst.g_param_value_validate(spec, c.byref(value)):
        gst.g_object_set_property(element, details.name, c.byref(value))
    gst.g_value_unset(c.byref(value))
    return valid


def _take_error(error: c.c_void_p) -> str:
    message = text(GError.from_address(error.value or 0).message)
    native().g_error_free(error)
    return message

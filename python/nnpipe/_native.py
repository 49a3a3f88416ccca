"""GStreamer and the C API through ctypes, which suits any Python and needs no compiler."""

import ctypes as c
import functools
from typing import Any

API_LIBRARY = "libnnpipe-1.0.so.0"
NO_TIME = 2**64 - 1


class Error(Exception):
    """Its text names the cause and the remedy."""


class MiniObject(c.Structure):
    _fields_ = (
        ("type", c.c_size_t),
        ("counts", c.c_int * 3),
        ("functions", c.c_void_p * 3),
        ("private_number", c.c_uint),
        ("private_pointer", c.c_void_p),
    )


class Buffer(c.Structure):
    """The start of a GstBuffer."""

    _fields_ = (
        ("base", MiniObject),
        ("pool", c.c_void_p),
        ("pts", c.c_uint64),
        ("dts", c.c_uint64),
        ("duration", c.c_uint64),
    )


class Message(c.Structure):
    """The start of a GstMessage."""

    _fields_ = (
        ("base", MiniObject),
        ("type", c.c_int),
        ("timestamp", c.c_uint64),
        ("source", c.c_void_p),
    )


class Object(c.Structure):
    """The start of a GstObject."""

    _fields_ = (("base", c.c_void_p * 3), ("lock", c.c_uint * 2), ("name", c.c_char_p))


class ParamSpec(c.Structure):
    """The start of a GParamSpec."""

    _fields_ = (
        ("klass", c.c_void_p),
        ("name", c.c_char_p),
        ("flags", c.c_int),
        ("value_type", c.c_size_t),
    )


class Value(c.Structure):
    _fields_ = (("type", c.c_size_t), ("data", c.c_uint64 * 2))


class GError(c.Structure):
    _fields_ = (("domain", c.c_uint32), ("code", c.c_int), ("message", c.c_char_p))


TYPES: dict[str, Any] = {
    "-": None,
    "p": c.c_void_p,
    "s": c.c_char_p,
    "i": c.c_int,
    "u": c.c_uint,
    "z": c.c_size_t,
    "q": c.c_uint64,
    "f": c.c_float,
}

LISTS = (
    "detection",
    "classification",
    "segment",
    "mask",
    "depth_map",
    "embedding",
    "tensor",
    "text",
)

# A letter for the result's type, and then one for each parameter's.
SIGNATURES = {
    "g_bytes_get_data": "ppp",
    "g_bytes_unref": "-p",
    "g_error_free": "-p",
    "g_free": "-p",
    "g_object_class_find_property": "pps",
    "g_object_set_property": "-psp",
    "g_param_spec_get_blurb": "sp",
    "g_param_value_validate": "ipp",
    "g_type_name": "sz",
    "g_value_init": "ppz",
    "g_value_set_string": "-ps",
    "g_value_unset": "-p",
    "gst_app_sink_is_eos": "ip",
    "gst_app_sink_try_pull_sample": "ppq",
    "gst_app_src_end_of_stream": "ip",
    "gst_app_src_push_buffer": "ipp",
    "gst_bin_get_by_name": "pps",
    "gst_buffer_new_memdup": "ppz",
    "gst_bus_pop_filtered": "ppi",
    "gst_element_factory_find": "ps",
    "gst_element_get_bus": "pp",
    "gst_element_set_state": "ipi",
    "gst_init_check": "ippp",
    "gst_message_parse_error": "-ppp",
    "gst_message_parse_warning": "-ppp",
    "gst_mini_object_unref": "-p",
    "gst_object_unref": "-p",
    "gst_parse_launch_full": "pspip",
    "gst_plugin_load_by_name": "ps",
    "gst_sample_get_buffer": "pp",
    "gst_sample_get_caps": "pp",
    "gst_value_deserialize": "ips",
    "nnpipe_array_get_background": "ip",
    "nnpipe_array_get_data": "ppp",
    "nnpipe_array_get_element_type": "sp",
    "nnpipe_array_get_extent": "ippppp",
    "nnpipe_array_get_model": "sp",
    "nnpipe_array_get_name": "sp",
    "nnpipe_array_get_quantization": "-ppp",
    "nnpipe_array_get_shape": "ppp",
    "nnpipe_array_get_valid_area": "ippppp",
    "nnpipe_copy_picture": "ppppp",
    "nnpipe_detection_get_box": "-ppppp",
    "nnpipe_detection_get_corners": "ppp",
    "nnpipe_detection_get_ground": "ipppp",
    "nnpipe_detection_get_keypoints": "ppp",
    "nnpipe_detection_get_mask": "pp",
    "nnpipe_detection_get_n_polygons": "up",
    "nnpipe_detection_get_polygon": "ppup",
    "nnpipe_detection_get_results": "pp",
    "nnpipe_detection_get_track_id": "qp",
    "nnpipe_results_attributes_to_json": "pp",
    "nnpipe_results_events_to_json": "pp",
    "nnpipe_results_from_buffer": "pp",
    "nnpipe_results_get_age": "qp",
    "nnpipe_results_get_frame_number": "qp",
    "nnpipe_private_audit_source": "-p",
    "nnpipe_private_find_source_loss": "pp",
    "nnpipe_private_has_element": "ips",
    "nnpipe_private_waits_for_input": "ip",
    "nnpipe_results_get_height": "ip",
    "nnpipe_results_get_status": "ip",
    "nnpipe_results_get_stream": "sp",
    "nnpipe_results_get_width": "ip",
    "nnpipe_results_unref": "-p",
    "nnpipe_text_get_model": "sp",
    "nnpipe_text_get_score": "fp",
    "nnpipe_text_get_text": "sp",
    **{f"nnpipe_results_get_{item}": "ppu" for item in LISTS},
    **{
        f"nnpipe_{kind}_get_{member}": signature
        for kind in ("category", "detection")
        for member, signature in dict(model="sp", label="sp", class_id="ip", score="fp").items()
    },
}


def _open(name: str, remedy: str) -> c.CDLL:
    try:
        return c.CDLL(name)
    except OSError as error:
        raise Error(f"{name} cannot be loaded ({error}). {remedy}") from None


class _Functions:
    """Declares each function on its first use."""

    def __init__(self) -> None:
        self._gstreamer = _open("libgstapp-1.0.so.0", "Install GStreamer and its base plugins.")
        if not self.gst_init_check(None, None, None):
            raise Error("GStreamer does not start. Run gst-inspect-1.0 to see why.")
        # The plugin brings the library that belongs to it, wherever the two are installed.
        if plugin := self.gst_plugin_load_by_name(b"nnpipe"):
            self.gst_object_unref(plugin)
        self._api = _open(API_LIBRARY, "Install gst-nnpipe, or name its folder in GST_PLUGIN_PATH.")

    def __getattr__(self, name: str) -> Any:
        result, *parameters = (TYPES[letter] for letter in SIGNATURES[name])
        try:
            function = (self._api if name.startswith("nnpipe") else self._gstreamer)[name]
        except AttributeError as error:
            raise Error(f"{error}. Install the gst-nnpipe that this package came with.") from None
        function.restype, function.argtypes = result, parameters
        setattr(self, name, function)
        return function


@functools.cache
def native() -> _Functions:
    return _Functions()


def text(raw: bytes) -> str:
    return raw.decode(errors="replace")

"""Inputs that each fuzz target accepts, by its name. They are made in the current folder."""

import json
from pathlib import Path

import numpy as np

from support import models, tflite
from support.places import ROOT
from support.routes import hailo, rknn

DESCRIPTION = """model: net.onnx
task: detection
labels: [cat, dog]
preprocess: &fit {resize: letterbox, size: 320x240, mean: [1, 2, 3], std: 255, tiles: 2x2}
inference:
  options: {a: b}
  output-transform: shape(0, 1x6x-1); order(0)
postprocess:
  columns: [[score], [box, "keypoints"]]
  anchors: 10,13, 16,30; 30,61
  track: yes
  label-format: "{label} #{id} {{{score}}} {nested}"
  zones: {a: {points: [[0, 0], [9, 0], [9, 9]], dwell: 2s, classes: cat, more-than: 2, for: 1}}
  lines: {b: [[0, 0.5], [1, 0.5]]}
  ignore: {c: {points: [[0, 0], [9, 0], [9, 9]], anchor: bottom}}
  limits: {cat: 0.5, all: {min-area: 0.1, max-width: 90}}
  ground: {points: [[0, 0], [9, 0], [9, 9], [0, 9]], distances: [3, 4, 3, 4, 5]}
  interval: 1h
  results: kafkas://a.example:1,[::1]/t-{stream}
"""

MAPPING_FLOWS = """title: "Two ${PATH}"
results:
  - {to: "https://a.example/b?c", publish: events}
  - {to: "mqtt://a.example/t", home-assistant: true}
log_level: 2
x-size: &size {width: 1280, height: 720}
inputs:
  input0: {<<: *size, source: /dev/video2, format: rggb12, sen-id: imx390, ldc: True, subdev-id: 2}
  input1: {source: "rtsp://a:b@127.0.0.1/live", shard: 1, lines: {l: [[0, 0], [9, 9]]},
           framerate: 30000/1001, save: {folder: e, clip: [cross], before: 2}, tags: {a: b}}
  input2: {source: ~/%04d.jpg, index: 1, framerate: 0.5, loop: yes}
  input4: {source: [a.jpg, 'b/**/*.png']}
  input3: {gstreamer: videotestsrc ! queue name="a b"}
models:
  model0: {model_path: net/, viz_threshold: 0.6, topN: 5, alpha: 0.4, options: {a: b}}
outputs:
  output0: {<<: *size, sink: kmssink, connector: 39, overlay-perf-type: graph}
  output1: {sink: remote, encoding: jpeg, host: 127.0.0.1, port: 8081}
  output4: {sink: "rtsp://a:b$${C}@[::1]:8554/x"}
  output3: {sink: out/, match-input: true}
  output2: {sink: fakesink, layout: grid, properties: {sync: true}}
flows:
  flow0:
    input: input0
    models: [model0]
    outputs: [output0]
    mosaic:
      mosaic0: {width: 640, height: 360, pos_x: 320, pos_y: 150}
  flow1: [input1, [model0, model0], output1, [0, 0, 64, 36]]
  flow2: [input2, null, output2]
  flow4: [input4, model0, output3]
  flow3: [input3, model0, output2]
debug: {enable_mask: 7, start_frame: 1, end_frame: 5}
"""

JEVOIS = """%YAML 1.0
---
postproc: Detect
classes: "cat, dog"
tiny:
  model: "net.onnx"
  detecttype: RAWYOLO
  intensors: "NCHW:8S:1x3x96x160:DFP:7"
  anchors: "5,6.5, 8,15;   15,30.5, 31,22.5"
  cthresh: 55.0
unset: classes
"""

MODELINFO = """[modelinfo]
version=1.0
group-id=yolox-out
[image]
dir=input
dims=1,3,96,160
ranges=-1.0,1.0;0.0,1.0;0.0,255.0
"""


def files_in(folder):
    return [file.read_text() for file in sorted((ROOT / folder).glob("*.yaml"))]


def bundles():
    fit = {"resize": [64, 32], "crop": 32, "resize_with_pad": [True, "corner"], "pad_color": 114}
    old = {"mean": [1, 2, 3], "scale": [0.5] * 3, "reverse_channels": True, "data_layout": "NCHW"}
    session = {"session_name": "onnxrt", "model_path": "model/net.onnx", "artifacts_folder": ""}
    ports = [{"name": 7, "shape": [1, "n", 5], "type": "tensor(float)"}]
    new = {"input_mean": [0] * 3, "input_scale": [1] * 3, "output_details": ports}
    steps = {"formatter": {"src_indices": [5, 4], "dst_indices": [4, 5]}, "ignore_index": 0}
    steps |= {"reshape_list": [[-1, 5], [-1, 1]], "shuffle_indices": [1, 0]}
    category = {"id": 1, "name": "person", "keypoints": ["a", "b"], "skeleton": [[1, 2]]}
    for task in ("classification", "detection", "segmentation", "keypoint_detection"):
        common = {"task_type": task, "postprocess": steps}
        yield json.dumps(common | {"preprocess": fit | old, "session": session})
        current = {"preprocess": fit, "session": session | new}
        current["metric"] = {"label_offset_pred": {0: 1} if task == "detection" else -1}
        yield json.dumps(common | current) + "\0" + json.dumps({"categories": [category]})


def counts():
    cat = {"model": "net", "class_id": 0, "label": "cat"}
    place = {"name": "a", "drawn_on": [320, 240], "since_ms": 5, "classes": {"cat": [2, 1]}}
    stay = {"zone": "a", "class": cat, "track_id": 3, "duration_ms": 700, "dwelt": False}
    saved = {"format": "nnpipe-counts", "version": 1, "time_ms": 9, "frame": [320, 240]}
    saved["zones"] = [place | {"points": [[0, 0], [90, 0], [90, 90], [0, 90]]}]
    saved["lines"] = [place | {"points": [[0, 0.5], [1, 0.5]]}]
    saved["inside"] = [{"class": cat, "sightings": 8, "box": [20, 20, 60, 60], "stays": [stay]}]
    saved["areas"] = [{"area": [10, 0, 200, 100], "drawn_on": [320, 240]}]
    return [json.dumps(saved)]


# The fuzzer's file is called net.bin, so it is its own weights.
IR = """<?xml version="1.0"?><net version="11"><layers>
<layer id="0" type="Parameter"><output><port id="0" precision="FP32" names="x">
<dim>1</dim><dim>3</dim><dim>8</dim><dim>8</dim></port></output></layer>
<layer id="1" type="Const"><data element_type="f16" offset="0" size="6"/><output><port id="0">
<dim>1</dim><dim>3</dim><dim>1</dim><dim>1</dim></port></output></layer>
<layer id="2" type="Multiply"><output><port id="2"/></output></layer>
<layer id="3" type="Convolution"><output><port id="2"/></output></layer>
<layer id="4" type="Result"/></layers><edges>
<edge from-layer="0" from-port="0" to-layer="2" to-port="0"/>
<edge from-layer="1" from-port="0" to-layer="2" to-port="1"/>
<edge from-layer="2" from-port="2" to-layer="3" to-port="0"/>
<edge from-layer="1" from-port="0" to-layer="3" to-port="1"/>
<edge from-layer="3" from-port="2" to-layer="4" to-port="0"/></edges><rt_info><model_info>
<model_type value="YOLO"/><labels value="a b"/><scale_values value="255"/>
<resize_type value="fit_to_window"/></model_info></rt_info></net>"""


def model_files():
    notes = {"names": "{0: 'cat', 1: 'dog'}", "imgsz": "[32, 64]", "kpt_shape": "[17, 3]"}
    packed = {"metadata": tflite.metadata_of([127.5], [127.5], "l.txt"), "files": {"l.txt": "a\nb"}}
    yield Path(models.fixed([np.float32([[1, 2]])], metadata=notes)).read_bytes()
    yield Path(models.convolution()).read_bytes()
    yield IR
    yield "7767517\n2 2\nInput in0 0 1 in0 0=8 1=8\nConvolution c 1 1 in0 out0 0=4 1=1 6=12\n"
    yield Path(tflite.echo([1, 1, 1, 3], "uint8", (0.5, 3), **packed)).read_bytes()
    yield Path(tflite.echo([1, 1, 1, 3], files={"temp_meta.txt": str(notes)})).read_bytes()


def lone_scales():
    layer = (tflite.DEPTHWISE_CONV_2D, np.ones((1, 1, 1, 3), np.int8), (0.5, 0))
    yield Path(tflite.hybrid([layer, layer])).read_bytes()


def replies():
    named = {"model": "m", "class_id": 1, "label": "a", "score": 0.5}
    found = named | {"box": [1, 2, 9, 9], "keypoints": [3, 4, 1], "corners": [1] * 8, "track_id": 2}
    attributes = [["a", True, "b"], ["c", False, "[1]"]]
    lists = {"classifications": [named], "texts": [named | {"text": "t"}], "attributes": attributes}
    yield json.dumps(lists | {"detections": [found | lists | {"mask": [2, 2, 0]}]})
    yield json.dumps({"detections": [0, found | {"index": 0, "detections": [found]}]})
    event = {"name": "e", "attributes": attributes, "detection": found}
    yield json.dumps({"events": [event], "class_maps": [[2, 1, 4]]})


def containers():
    yield b"\0\0\0\x0cftypisom\0\0\0\x01mdat\0\0\0\0\0\0\0\x12ab\0\0\0\x08moov"
    yield bytes.fromhex("1a45dfa380 18538067ff 1f43b67588 e78100 a383010203 1c53bb6b80")
    yield b"RIFF\x30\0\0\0AVI avih\x14" + bytes(23) + b"LIST\x04\0\0\0movi"
    yield b"FLV\1\1\0\0\0\x09" + bytes(4) + b"\x09\0\0\2" + bytes(13)
    yield b"".join(bytes([0x47, 1, 0, 0x10 + i]).ljust(188, b"\0") for i in range(10))
    yield bytes.fromhex("000001ba 44000400040100 1003f8 000001e0 0002 abcd 000001b9")
    yield b"OggS" + bytes(22) + b"\2\1\2abc"
    properties = (
        bytes.fromhex("a1dcab8c47a9cf11") + bytes(8) + b"\x68" + bytes(75) + b"\4" + bytes(11)
    )
    data = bytes.fromhex("3626b2758e66cf11") + bytes(8) + b"\x3a" + bytes(33) + b"\x82\0\0\0" * 2
    yield bytes.fromhex("3026b2758e66cf11") + bytes(8) + b"\x86" + bytes(13) + properties + data
    yield (bytes.fromhex("060e2b34") + bytes(12) + b"\x81\2ab") * 2
    movie = b"moov\0\0\0\x6cmvhd" + bytes(15) + b"\1\0\0\0\2" + bytes(20)
    yield movie + b"elstmdia\0\0\0\x20mdhd" + bytes(15) + b"\1\0\0\0\5" + bytes(20)
    yield b"DKIF" + bytes(28) + b"\2" + bytes(13)
    yield b"YUV4MPEG2 W2 H2 C420jpeg\n" + b"FRAME\n123456" * 2


SEEDS = {
    "bundle": bundles,
    "config": lambda: [MAPPING_FLOWS, *files_in("configs")],
    "counts": counts,
    "container": containers,
    "description": lambda: [DESCRIPTION, "\ufeffmodel: net.onnx\r\n".encode("utf-16-le")],
    "edit": lambda: [
        '{"source": "rtsp://a:b@127.0.0.1/live", "models": ["m"], "tags": {"a": "b"}}',
        '{"zones": {"a": {"points": [[0, 0], [9, 0], [9, 9]]}}, "lines": null, "threshold": 0.5}',
    ],
    "exif": lambda: [
        b"\xff\xd8\xff\xe1\0\x1eExif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0",
        b"\x89PNG\r\n\x1a\n\0\0\0\x04eXIfII*\0crc.\0\0\0\0IEND",
        b"RIFF\x10\0\0\0WEBPEXIF\x04\0\0\0II*\0",
    ],
    "exporter": lambda: [
        '{"model_type": "vit", "architectures": "ForImageClassification", "id2label": {"0": "a"}}',
        '{"size": {"shortest_edge": 256}, "do_center_crop": true, "crop_size": 224, "resample": 3}',
        '{"size": 800, "max_size": 1333, "image_mean": [0.5], "image_std": 0.5, "crop_pct": 0.9}',
        '{"num_classes": 1000, "pretrained_cfg": {"input_size": [3, 8, 8], "crop_pct": 0.9}}',
        '{"metadata": {"task": "segment", "means": 0, "stds": 1, "class_id_to_name": {"1": "a"}}}',
        '{"CustomVision.Postprocess.Method": "Yolo", "DomainType": "Classification"}',
        "stride: 32\nhead: RTDETRDecoder\nversion: 8.4.80\nargs: {nms: true}\nnames: {0: a}\n",
    ],
    "jevois": lambda: [JEVOIS],
    "labels": lambda: [
        "\ufeffcat\r\n???\r\n# note\r\ndog\r\n",
        "0 cat\n3 dog\n",
        "<blank>\n#\n \n京\n0\n",
        "names:\n  0: cat\n  1: 'dog'\n",
        '{"categories": [{"id": 1, "name": "cat"}], "id2label": {"0": "dog"}}',
        "{0: 'cat', 1: \"dog's\"}",
        'id,name\n1,"cat, small"\n',
        "item { id: 1 name: 'face' display_name: \"Face\" }",
    ],
    "manifest": lambda: [
        file.read_text() + "\n[format any]\ndescription=a model\nextensions=.model\n"
        for file in sorted(ROOT.glob("lib/backends/*/*.manifest"))
    ],
    "metadata": model_files,
    "modelinfo": lambda: [MODELINFO],
    "npu": lambda: [
        rknn.file_for("rk3588"),
        hailo.header_for(hailo.HAILO_8L),
        np.float32([1, 0, 0, 1, 1, 0.5, 0]).tobytes(),
        b"\1\0" + bytes(23),
    ],
    "reply": replies,
    "scales": lone_scales,
    "sei": lambda: [
        bytes.fromhex("000001 06 0504 00000301 02 2f03 080009 80 000001 6588"),
        bytes.fromhex("00000008 4e01 2f03 180018 80 00000003 2601af"),
    ],
    "tensors": lambda: [
        "NHWC:8U:1x299x299x3:AA:0.0078125:128, 8S:1x2:DFP:3, 8S:1x2:APS:1:0.5 0.25",
        "32F:1:5.0, 64S:1x2:width height",
        "shape(0, 1x6x2); transpose(*, 0, 2, 1); split(0, 1, 1, 1); merge(1, 0, 1); order(0)",
        "rows(0, 1); pick(0, 1, 0, 3, 2, ...)",
    ],
}

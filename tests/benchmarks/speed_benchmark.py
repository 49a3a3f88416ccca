"""All that surrounds the model, against its targets: speed_benchmark.py [PART OF A TITLE]"""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from PIL import Image

from support.pipeline import run, source_of
from support.places import BUILD, DATA, ROOT
from support.routes.ncnn import converted

ROUNDS = int(os.environ.get("NNPIPE_BENCHMARK_ROUNDS", "7"))
STEADY_FRAMES = 2000
PROGRAMS = BUILD / "tests" / "benchmarks"
YOLOX = DATA / "models/yolox_nano/yolox_nano.onnx"
PEDESTRIANS = DATA / "media/video/pedestrians.mp4"
SPEED_PYTHON = ROOT / ".deps/speed-venv/bin/python"
WANTED = sys.argv[1] if len(sys.argv) > 1 else ""
CORES = len(os.sched_getaffinity(0))

# For each kind of kernel case: a ratio's dividend and divisor, and its target.
KERNEL_TARGETS = {
    ("A:", "B:", "C:"): [
        ("libyuv", "ours", ">= 1.7"),
        ("usual OpenCV", "ours", ">= 6"),
        ("ours", "floor", "<= 1.4"),
    ],
    "other:": [("tuned OpenCV", "ours", ">= 1")],
    ("decode", "arg-max"): [("ours", "reading", "<= 2")],
    "NMS": [("10000", "1000", "<= 20")],
    "draw 20": [("OpenCV on the planes", "ours", ">= 3"), ("ours, 200 boxes", "ours", "<= 10")],
    "draw boxes": [("OpenCV through RGB", "ours", ">= 12")],
}


def spread(values, digits=2):
    low, middle, high = np.percentile(values, [25, 50, 75])
    return f"{middle:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def row(title, what, times, values, target):
    """A ratio is taken within each round."""
    sign, bound = target.split()
    met = np.median(values) >= float(bound) if sign == ">=" else np.median(values) <= float(bound)
    shown = ", ".join(f"{np.median(one):.3g}" for one in times)
    cells = [title, what, shown, spread(values), target, "met" if met else "MISSED"]
    print("|", " | ".join(cells), "|", flush=True)


def ratio(title, times, above, below, target):
    pair = np.array(times[above]), np.array(times[below])
    row(title, f"{above} / {below}", pair, pair[0] / pair[1], target)


def kernels():
    with subprocess.Popen([PROGRAMS / "kernel_benchmark", WANTED], stdout=subprocess.PIPE) as child:
        for case in map(json.loads, child.stdout):
            title = case["case"]
            for start, targets in KERNEL_TARGETS.items():
                for target in targets if title.startswith(start) else []:
                    ratio(title, case["times"], *target)
            errors = case.get("errors", {})
            assert max(errors.values(), default=0) < 20, f"a peer's picture is wrong: {case}"
            if "floor" in case["times"]:
                row(title, "error in levels", [], [errors["ours"]], "<= 2")
    assert child.returncode == 0


def pipeline(line, frames, warm_up=30, frame=None):
    command = [PROGRAMS / "pipeline_benchmark", line, str(warm_up), str(frames)]
    return lambda: json.loads(subprocess.check_output(command + ([frame] if frame else [])))


def bare(model, *numbers):
    command = [SPEED_PYTHON, Path(__file__).with_name("bare_runtime.py")]
    return lambda: json.loads(subprocess.check_output([*command, model, *map(str, numbers)]))


def interleaved(contenders):
    """For each figure and contender, its value in each round."""
    figures = {}
    for _ in range(ROUNDS):
        for name, measure in contenders.items():
            for figure, value in measure().items():
                figures.setdefault(figure, {}).setdefault(name, []).append(value)
    return figures


def camera(width, height, live=False):
    """An appsrc, and the file of a street for it."""
    photo = Image.open(DATA / "media/coco/images/000000423617.jpg").resize((width, height))
    file = f"{width}.raw"
    caps = source_of(np.asarray(photo), "NV12", "bt709", file=file).split("! ")[1]
    caps = caps.replace("25/1", "30/1") + ",pixel-aspect-ratio=1/1"
    return f'appsrc format=time is-live={live} caps="{caps}"', file


def idle_onnx(objects=20):
    """Its output is a constant of 2.8 MB, which the runtime copies on each run."""
    rows = np.zeros((1, 84, 8400), np.float32)
    rows[0, :4] = 50
    for i in range(objects):
        rows[0, :4, 400 * i] = [64 + 128 * (i % 5), 190 + 85 * (i // 5), 70, 70]
        rows[0, 4 + i, 400 * i] = 0.9
    value = onnx.numpy_helper.from_array(rows, "rows")
    ports = [
        [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
        for name, shape in (("images", [1, 3, 640, 640]), ("output", rows.shape))
    ]
    node = onnx.helper.make_node("Identity", ["rows"], ["output"])
    graph = onnx.helper.make_graph([node], "idle", *ports, [value])
    versions = {"ir_version": 8, "opset_imports": [onnx.helper.make_opsetid("", 13)]}
    onnx.save(onnx.helper.make_model(graph, **versions), "idle.onnx")
    return "idle.onnx"


def with_idle_model():
    os.environ["NNPIPE_BACKEND_PATH"] = str(PROGRAMS)

    def ours(source, objects=20, streams=1):
        Path(f"{objects}.bin").write_text(str(objects))
        post = "nnpostproc decoder=yolov8 labels=coco80 max-detections=300"
        line = f"{source[0]} ! nnpreproc ! nninfer backend=idle model={objects}.bin ! {post}"
        return pipeline(f"{line} ! fakesink " * streams, STEADY_FRAMES, 640, source[1])

    large, tenth = camera(1920, 1080), camera(608, 342)
    scaled = f"{large[0]} ! videoconvertscale ! video/x-raw,format=RGB,width=640,height=640"
    scaled += ",pixel-aspect-ratio=1/1"
    contenders = {
        "ours": ours(large),
        "videoconvertscale": pipeline(f"{scaled} ! fakesink", 150, frame=large[1]),
        "16 streams": ours(large, streams=16),
        "200 boxes": ours(large, objects=200),
        "a tenth of the pixels": ours(tenth),
    }
    if run(["gst-inspect-1.0", "--exists", "tensor_transform"]).returncode == 0:
        steps = "tensor_converter ! tensor_transform mode=transpose option=1:2:0:3"
        steps += " ! tensor_transform mode=arithmetic option=typecast:float32,div:255"
        contenders["NNStreamer's input alone"] = pipeline(
            f"{scaled} ! {steps} ! fakesink", 150, frame=large[1]
        )

    line = f"{large[0]} ! nnpreproc std=255 ! nninfer model={idle_onnx()}"
    line += " ! nnpostproc decoder=yolov8 labels=coco80 ! fakesink"
    contenders["with an ONNX file"] = pipeline(line, STEADY_FRAMES // 2, 300, large[1])

    figures = interleaved(contenders)
    title, times = "elements with an idle model", figures["cpu_ms"]
    ratio(title, times, "ours", "videoconvertscale", "<= 0.2")
    ratio(title, times, "with an ONNX file", "videoconvertscale", "<= 0.4")
    ratio(title, times, "16 streams", "ours", "<= 1.1")
    ratio(title, times, "200 boxes", "ours", "<= 10")
    ratio(title, times, "ours", "a tenth of the pixels", "<= 10")
    if "NNStreamer's input alone" in times:
        ratio(title, times, "ours", "NNStreamer's input alone", "<= 1")
    counters = ("copies", "conversions", "tensor-allocations", "tensor-copies")
    made = np.sum([figures[counter]["ours"] for counter in counters], axis=0)
    row(title, f"copies and allocations in {STEADY_FRAMES} frames", [], made, "<= 0")


def against_pillow():
    """Ours is all three elements around the idle model, and Pillow's is the resize alone."""
    os.environ["NNPIPE_BACKEND_PATH"] = str(PROGRAMS)
    Path("0.bin").write_text("0")
    photo = Image.open(DATA / "media/coco/images/000000423617.jpg").resize((1920, 1080))
    caps = source_of(np.asarray(photo), file="rgb.raw").split("! ")[1]

    def pillow(resample):
        began = time.process_time()
        for _ in range(20):
            photo.resize((640, 640), resample)
        return {"cpu_ms": (time.process_time() - began) * 1000 / 20}

    for name, resample in (
        ("linear-antialias", Image.BILINEAR),
        ("cubic-antialias", Image.BICUBIC),
    ):
        line = f'appsrc format=time caps="{caps}" ! nnpreproc resize=stretch interpolation={name}'
        line += " ! nninfer backend=idle model=0.bin ! nnpostproc decoder=yolov8 ! fakesink"
        contenders = {
            "ours": pipeline(line, 100, frame="rgb.raw"),
            "Pillow": partial(pillow, resample),
        }
        times = interleaved(contenders)["cpu_ms"]
        ratio(f"{name}, 1080p RGB to 640 float", times, "Pillow", "ours", ">= 2")


def paced_camera():
    model = DATA / json.loads((DATA / "expected/fastestdet.json").read_text())["file"]
    source, frame = camera(1920, 1080, live=True)
    line = f"{source} ! nnpreproc ! nninfer model={model} ! nnpostproc labels=coco80 ! fakesink"
    figures = interleaved(
        {"ours": pipeline(line, 120, frame=frame), "bare": bare(model, 1, 1, 120, 30)}
    )
    ours, alone = (np.array(figures["cpu_ms"][name]) for name in ("ours", "bare"))
    title = "camera at 30 fps, FastestDet"
    row(title, "ours / (1.1 bare + 1)", [ours, alone], ours / (1.1 * alone + 1), "<= 1")
    row(title, "frames skipped", [], figures["skipped"]["ours"], "<= 0")


def file_on_all_cores():
    line = f"filesrc location={PEDESTRIANS} ! decodebin ! nnpreproc ! nninfer model={YOLOX}"
    contenders = {"ours": pipeline(f"{line} ! nnpostproc labels=coco80 ! fakesink", 200, 40)}
    ways = {"threads": bare(YOLOX, CORES, 1, 120), "callers": bare(YOLOX, 1, CORES, 120)}
    times = interleaved(contenders | ways)["wall_ms"]
    times["bare best"] = min((times[way] for way in ways), key=np.median)
    ratio("file with YOLOX-nano, elapsed", times, "bare best", "ours", ">= 0.92")


def whole_job():
    """Each side is timed from the start of its process to its end."""
    model = DATA / "models/yolox_reheaded/yolov8_layout.onnx"
    scale = ["-vf", "scale=1280:720", "-frames:v", "300", "-preset", "veryfast", "720.mp4"]
    subprocess.run(["ffmpeg", "-v", "error", "-i", PEDESTRIANS, *scale], check=True)
    line = f"filesrc location=720.mp4 ! decodebin ! nnpreproc ! nninfer model={model}"
    line += " ! nnpostproc results=ours.jsonl ! fakesink"

    def timed(command, results):
        began = time.monotonic()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        elapsed = time.monotonic() - began
        assert Path(results).read_text().count("\n") == 300
        return {"wall_ms": elapsed * 1000 / 300}

    loop = [SPEED_PYTHON, Path(__file__).with_name("python_loop.py"), model, "720.mp4", "py.jsonl"]
    contenders = {
        "ours": partial(timed, ["gst-launch-1.0", "-q", *line.split()], "ours.jsonl"),
        "Python loop": partial(timed, loop, "py.jsonl"),
    }
    times = interleaved(contenders)["wall_ms"]
    ratio("720p file to results, elapsed", times, "ours", "Python loop", "<= 0.8")


def slow_model_on_four_instances():
    os.environ["NNPIPE_BACKEND_PATH"] = str(BUILD / "tests" / "elements")
    Path("slow.bin").write_text("takes 80")
    source, frame = camera(640, 360, live=True)
    line = f"{source} ! nnpreproc ! nninfer backend=finder model=slow.bin instances=4"
    figures = interleaved({"ours": pipeline(f"{line} ! nnpostproc ! fakesink", 90, 15, frame)})
    rates = np.array(figures["pictures"]["ours"]) / (0.09 * np.array(figures["wall_ms"]["ours"]))
    row("camera at 30 fps, 80 ms model, 4 instances", "inferences a second", [], rates, ">= 29")


def crowd():
    def boxes(count, spread):
        command = [PROGRAMS / "crowd_benchmark", str(count), str(spread)]
        return lambda: json.loads(subprocess.check_output(command))

    for name, spread in (("all over the frame", 1), ("in a pile", 0.2)):
        figures = interleaved({str(count): boxes(count, spread) for count in (500, 5000)})
        assert max(figures["ids"]["5000"]) < 5100, "the tracks do not hold"
        ratio(f"tracking and zones, {name}", figures["cpu_ms"], "5000", "500", "<= 15")


def on_ncnn():
    model = converted(DATA / "models/nanodet_m_320/nanodet_m_320.onnx", [1, 3, 320, 320])
    source, frame = camera(640, 360)
    line = f"{source} ! nnpreproc ! nninfer model={model} threads=1 ! nnpostproc ! fakesink"
    command = [sys.executable, Path(__file__).with_name("bare_ncnn.py"), model, "320", "1", "120"]
    contenders = {"ours": pipeline(line, 120, 10, frame)}
    contenders["bare"] = lambda: json.loads(subprocess.check_output(command))
    ratio(
        "NanoDet-m on NCNN, elapsed", interleaved(contenders)["wall_ms"], "bare", "ours", ">= 0.95"
    )


def start():
    source = "videotestsrc pattern=black ! video/x-raw,format=NV12,width=1920,height=1080"
    line = f"{source} ! nnpreproc ! nninfer model={YOLOX}"
    line += " ! nnpostproc threshold=0 max-detections=5 ! fakesink"
    times = interleaved({"ours": pipeline(line, 1, 1), "bare": bare(YOLOX, 1, 1, 1)})["first_ms"]
    ours, alone = np.array(times["ours"]), np.array(times["bare"])
    row("start with YOLOX-nano, elapsed", "ours - bare", [ours, alone], ours - alone, "<= 50")


def main():
    print("| Case | Figure | Median ms | Median (quartiles) | Target | |\n" + "|---" * 6 + "|")
    kernels()
    if not DATA.is_dir():
        sys.exit(f"The pipelines need real models and pictures in {DATA}")
    jobs = (whole_job, file_on_all_cores, slow_model_on_four_instances, crowd, start)
    for part in (*jobs, with_idle_model, against_pillow, paced_camera, on_ncnn):
        if WANTED in part.__name__:
            part()


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    main()

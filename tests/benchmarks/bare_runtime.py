"""ONNX Runtime alone, from its own wheel: bare_runtime.py MODEL THREADS CALLERS RUNS [FPS]"""

import json
import sys
import threading
import time

import numpy as np
import onnxruntime

model, threads, callers, runs, *pace = sys.argv[1], *map(int, sys.argv[2:])

# Loading the library is left out, which favours this side.
began = time.monotonic()
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = threads
session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
(port,) = session.get_inputs()
feed = {port.name: np.full(port.shape, 0.5, np.float32)}
session.run(None, feed)
first = time.monotonic() - began


def call(count):
    start = time.monotonic()
    for number in range(count):
        if pace:
            time.sleep(max(0, start + number / pace[0] - time.monotonic()))
        session.run(None, feed)


def call_together(count):
    team = [threading.Thread(target=call, args=[count // callers]) for _ in range(callers)]
    for step in (threading.Thread.start, threading.Thread.join):
        for member in team:
            step(member)


call_together(min(runs, 10))
wall, cpu = time.monotonic(), time.process_time()
call_together(runs)
wall, cpu = time.monotonic() - wall, time.process_time() - cpu
print(
    json.dumps({"first_ms": first * 1e3, "wall_ms": wall / runs * 1e3, "cpu_ms": cpu / runs * 1e3})
)

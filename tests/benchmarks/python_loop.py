"""The loop that a user would write: python_loop.py MODEL VIDEO RESULTS"""

import json
import sys

import cv2
import numpy as np
import onnxruntime

session = onnxruntime.InferenceSession(sys.argv[1])
(port,) = session.get_inputs()
video = cv2.VideoCapture(sys.argv[2])
with open(sys.argv[3], "w") as results:
    while (frame := video.read()[1]) is not None:
        blob = cv2.dnn.blobFromImage(cv2.resize(frame, port.shape[:1:-1]), 1 / 255, swapRB=True)
        rows = session.run(None, {port.name: blob})[0][0].T
        rows = rows[rows[:, 4:].max(axis=1) > 0.25]
        boxes = np.hstack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, 2:4]])
        kept = list(cv2.dnn.NMSBoxes(boxes, rows[:, 4:].max(axis=1), 0.25, 0.45))
        print(
            json.dumps([boxes[kept].tolist(), rows[kept, 4:].argmax(axis=1).tolist()]), file=results
        )

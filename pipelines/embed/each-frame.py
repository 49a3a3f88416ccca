#!/usr/bin/env python3
"""Prints each object in a file or from a camera, with its colour: each-frame.py MODEL SOURCE"""

import sys

import nnpipe

try:
    for frame in nnpipe.run(sys.argv[2], model=sys.argv[1], track=True):
        assert frame.picture is not None
        for found in frame.detections:
            colour = frame.picture[found.box.slices].mean(axis=(0, 1)).round()
            print(f"frame {frame.number}: '{found.label}' #{found.track_id} in {colour}")
except nnpipe.Error as error:
    sys.exit(str(error))

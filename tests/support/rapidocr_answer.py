"""Prints the strings that RapidOCR reads in each picture. Its arguments are three models first."""

import json
import sys

from rapidocr import RapidOCR

steps = [f"{step}.model_path" for step in ("Det", "Cls", "Rec")]
reader = RapidOCR(
    params=dict(zip(steps, sys.argv[1:4], strict=True)) | {"Global.log_level": "error"}
)
print(json.dumps([list(reader(picture).txts or ()) for picture in sys.argv[4:]]))

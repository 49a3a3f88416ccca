import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("NNPIPE_BUILD_DIR", ROOT / "build"))
DATA = Path(os.environ.get("NNPIPE_TEST_DATA", ROOT.parent / "shared" / "data"))
PLUGIN = BUILD / "gst" / "libgstnnpipe.so"

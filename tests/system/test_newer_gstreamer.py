"""The element tests in the build against GStreamer 1.28 that scripts/test --all makes."""

import pytest

from support.pipeline import assert_mentions, run
from support.places import ROOT

pytestmark = pytest.mark.slow

BUILT = ROOT / "build-newer"
PREFIX = ROOT / ".deps" / "gstreamer-1.28.3"


def test_the_elements_and_their_analytics_meta():
    if not BUILT.is_dir():
        pytest.skip("needs micromamba, to get GStreamer 1.28 from conda-forge")
    env = {"LD_LIBRARY_PATH": str(PREFIX / "lib"), "GST_PLUGIN_PATH": ""}
    env["GST_REGISTRY"] = str(BUILT / "registry.bin")
    finished = run([BUILT / "tests/elements/elements_test"], env, timeout=1800)
    assert finished.returncode == 0, finished.stdout[-6000:] + finished.stderr
    assert_mentions(
        finished.stdout, "[       OK ] Analytics.GStreamersOwnTrackerFollowsOurDetections"
    )

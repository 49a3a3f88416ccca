"""What the elements tell GStreamer's debug log."""

import re
from pathlib import Path

from support import faulty, models
from support.pipeline import assert_mentions, model_stage, preloaded, read_results, run, succeed
from support.places import BUILD

LINE = re.compile(r"^\S+ +\d+ +\S+ (\w+) +(\w+) \S+:<(\w+)> (.*)$", re.MULTILINE)


class Log:
    def __init__(self, line, setting="nn*:6", backends="elements"):
        env = {"GST_DEBUG": setting, "GST_DEBUG_NO_COLOR": "1"}
        self.text = succeed(
            line, env | {"NNPIPE_BACKEND_PATH": str(BUILD / "tests" / backends)}
        ).stderr

    def of(self, category, level):
        return [
            text
            for its_level, its_category, element, text in LINE.findall(self.text)
            if (its_category, its_level) == (category, level) and element.startswith(category)
        ]

    def outcomes(self, category):
        return [re.match(r"frame [\d:.]+: ([^,]+)", text)[1] for text in self.of(category, "LOG")]


def finder(frames, pre="", infer=""):
    stage = model_stage(models.finder(32, 16), pre, infer=infer)
    return f"videotestsrc num-buffers={frames} pattern=black ! {stage} ! fakesink"


def test_each_element_has_a_category():
    listing = run(["gst-inspect-1.0", "--gst-debug-no-color", "--gst-debug-help"], preloaded())
    assert {"nnpreproc", "nninfer", "nnpostproc"} <= set(listing.stdout.split())


def test_each_frame_has_one_line_and_the_start_tells_what_was_chosen():
    log = Log(finder(3, "motion-gate=true"))
    assert log.outcomes("nnpreproc") == ["prepared", "still", "still"]
    assert log.outcomes("nninfer") == ["inferred", "still", "still"]
    assert log.of("nninfer", "LOG")[1].startswith("frame 0:00:00.033333333: ")
    assert_mentions("\n".join(log.of("nnpreproc", "INFO")), "video/x-raw", "32x16", "is ssd")
    assert_mentions("\n".join(log.of("nninfer", "INFO")), "video/x-raw", "finder.onnx runs on")
    assert "the source is not live, and the mode is every-frame" in log.of("nninfer", "DEBUG")


def test_nothing_is_logged_unless_it_is_asked_for():
    assert Log(finder(3), "").text == ""
    log = Log(finder(3), "nninfer:6")
    assert (len(log.of("nninfer", "LOG")), log.of("nnpreproc", "LOG")) == (3, [])


def test_admission_skips_and_late_results_are_told():
    Path("m.bin").write_text("takes 50")
    source = "videotestsrc is-live=true num-buffers=60 ! video/x-raw,width=96,height=64"
    stage = model_stage("m.bin", infer="backend=finder max-latency=0")
    log = Log(f"{source} ! {stage} ! fakesink")
    assert len(log.of("nnpreproc", "LOG")) == len(log.of("nninfer", "LOG")) == len(read_results())
    refusals = [text for text in log.of("nnpreproc", "DEBUG") if "is not admitted" in text]
    assert len(refusals) == log.outcomes("nnpreproc").count("skipped") > 0
    assert_mentions("\n".join(log.of("nnpreproc", "DEBUG")), "is admitted for a late result")
    assert {"skipped", "its result will be late"} <= set(log.outcomes("nninfer"))
    assert_mentions("\n".join(log.of("nninfer", "DEBUG")), "carries a late result")


def test_a_lost_worker_is_told_in_the_elements_own_category():
    Path("m.bin").write_text("model")
    log = Log(
        faulty.line("options=o,fault=abort", [32, faulty.POISON, 64], live=True),
        backends="isolation",
    )
    assert log.outcomes("nninfer") == ["inferred", "failed", "inferred"]
    assert "the worker or server was lost, so a frame has no result" in log.of("nninfer", "DEBUG")
    (warning,) = log.of("nninfer", "WARN")
    assert "The worker is replaced" in warning


def test_a_frame_with_no_results_to_cut_regions_from_is_told():
    log = Log(finder(2, "regions=all"))
    assert sum("has no results meta" in text for text in log.of("nnpreproc", "DEBUG")) == 2
    assert log.outcomes("nninfer") == ["nothing to infer"] * 2

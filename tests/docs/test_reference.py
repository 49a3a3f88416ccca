"""The reference tables agree with the product."""

import re
import shutil
from pathlib import Path

from support.manual import prose_of
from support.pipeline import preloaded, run
from support.places import ROOT


def test_the_element_reference_is_up_to_date():
    page = ROOT / "docs/reference/elements.md"
    copy = Path(shutil.copy(page, "elements.md"))
    copy.write_text(re.sub(r"\| `opacity`.*\n", "", page.read_text()))
    finished = run([ROOT / "scripts/update-element-reference", copy], preloaded())
    assert finished.returncode == 0, finished.stderr
    assert page.read_text() == copy.read_text(), "Run scripts/env scripts/update-element-reference"


def test_the_manual_has_every_metric_with_its_type():
    source = (ROOT / "app/web/metrics.cpp").read_text()
    calls = re.findall(r"out\.(gauge|counter|summary)\((.*?),", source, re.DOTALL)
    served = {(name, kind) for kind, first in calls for name in re.findall(r'"(\w+)"', first)}
    page = prose_of(ROOT / "docs/guides/operating.md")
    assert ("frames_total", "counter") in served
    assert set(re.findall(r"\| `(\w+)` \| (gauge|counter|summary) \|", page)) == served

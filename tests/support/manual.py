"""Reads the pages of the manual."""

import re
from typing import NamedTuple

from support.places import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCED = re.compile(r"^ *```(.*?)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    """`kind` is all that follows the opening fence, such as "sh needs=camera"."""

    kind: str
    text: str


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks_of(page):
    return [Block(*found) for found in FENCED.findall(page.read_text(encoding="utf-8"))]


def prose_of(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))

"""Every link in the manual, and every page that the code names, exists."""

import re
import subprocess

import pytest

from support.manual import PAGES, name_of, prose_of
from support.places import ROOT

SOURCE_FOLDERS = ["app", "configs", "gst", "include", "lib", "packaging", "pipelines", "python"]
SOURCE_FOLDERS += ["scripts", "tests", "tools", "worker"]


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    prose = re.sub(r"`[^`]*`", "", prose_of(page))
    found = re.findall(r"\]\(([^)]+)\)", prose) + re.findall(r'src="([^"]+)"', prose)
    return [link for link in found if "://" not in link]


def exists(link, folder, page=None):
    path, _, anchor = link.partition("#")
    target = folder / path if path else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_and_anchors_exist(page):
    assert links_of(page)
    assert [link for link in links_of(page) if not exists(link, page.parent, page)] == []


def test_the_readme_lists_every_page_and_there_are_at_most_twenty():
    pages = {name_of(page) for page in PAGES if page.parent != ROOT}
    assert pages - set(links_of(ROOT / "README.md")) == set()
    assert len(pages) <= 20


def test_pages_that_the_code_names_exist():
    command = ["grep", "-rIohP", r"(?<![\w/])docs/[\w/.-]+\.(md|json)(#[\w-]+)?", *SOURCE_FOLDERS]
    named = subprocess.check_output(command, cwd=ROOT, text=True).split()
    assert [link for link in named if not exists(link, ROOT)] == []


def test_source_paths_that_the_manual_names_exist():
    pattern = rf"`((?:{'|'.join(SOURCE_FOLDERS)})/[\w/.-]*)`"
    named = {path for page in PAGES for path in re.findall(pattern, prose_of(page))}
    assert "lib/decode" in named
    # The demo's downloads, a placeholder, and a folder of an installation.
    named -= {"configs/samples/", "configs/NAME.yaml", "include/nnpipe-1.0"}
    assert [path for path in named if not (ROOT / path).exists()] == []

import os
from collections import Counter

import pytest

from support.pipeline import preloaded, run, sanitizer_libraries
from support.places import DATA, PLUGIN

outcomes = {}


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the slow suites")


def pytest_sessionstart(session):
    """Fills the registry once, from a process that is able to load a sanitized plugin."""
    # The fuzzers' build has no plugin.
    if not hasattr(session.config, "workerinput") and PLUGIN.exists():
        scan = run(["gst-inspect-1.0", "nnpipe"], preloaded())
        assert scan.returncode == 0, scan.stderr


def pytest_collection_modifyitems(config, items):
    if config.getoption("--all"):
        # The longest tests come first, so that no core is idle while they end.
        items.sort(key=lambda item: item.path.parent.name != "system")
        return
    kept = [item for item in items if not item.get_closest_marker("slow")]
    if PLUGIN.exists() and sanitizer_libraries():
        kept = list(every_third_case(kept))
    dropped = list(set(items) - set(kept))
    items[:] = kept
    config.hook.pytest_deselected(items=dropped)
    if hasattr(config, "workeroutput"):
        config.workeroutput["deselected"] = [item.nodeid for item in dropped]


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    """xdist does not pass on what its workers deselect. Each of them deselects the same tests."""
    dropped = getattr(node, "workeroutput", {}).get("deselected")
    if dropped:
        node.config.pluginmanager.get_plugin("terminalreporter").stats["deselected"] = dropped


def every_third_case(items):
    """Sanitized programs are slow to start, and the cases of one test run much the same code."""
    seen = Counter()
    for item in items:
        seen[item.function] += 1
        if item.originalname == "test_native" or seen[item.function] % 3 == 1:
            yield item


def pytest_runtest_logreport(report):
    if report.when == "call" or report.outcome != "passed":
        outcomes[report.nodeid] = report.outcome


def pytest_collectreport(report):
    if report.failed:
        outcomes[report.nodeid] = "failed"


def pytest_unconfigure(config):
    if not hasattr(config, "workerinput"):
        count = Counter(outcomes.values())
        skipped = f", {count['skipped']} skipped" if count["skipped"] else ""
        print(f"{count['passed']} passed, {count['failed']} failed{skipped}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("NNPIPE_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"This run allows no skips: {report.longrepr[2]}"
    return report


@pytest.fixture
def data():
    if not DATA.is_dir():
        pytest.skip(f"needs real models and pictures in {DATA}")
    return DATA


@pytest.fixture
def soup_leaks(monkeypatch):
    """GLib 2.74 loses 32 bytes with each HTTP session."""
    monkeypatch.setenv("ASAN_OPTIONS", os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0")


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NNPIPE_MODEL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NNPIPE_COMPILED_CACHE", str(tmp_path / "compiled"))
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path / "state"))
    for name in [name for name in os.environ if name.startswith(("NNPIPE_BROKER", "NNPIPE_HTTP"))]:
        monkeypatch.delenv(name)

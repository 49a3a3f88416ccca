"""What the user is told when a worker fails, and that none is left behind."""

import os
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.faulty import POISON, line
from support.pipeline import (
    assert_mentions,
    launch,
    nnpipe,
    only_error,
    read_results,
    report,
    sanitizer_libraries,
    succeed,
    warnings_of,
)

SYMPTOMS = {
    "segfault": "SIGSEGV",
    "abort": "SIGABRT",
    "exit": "exited with status 3",
    "scribble": "garbled",
    "fork-and-segfault": "SIGSEGV",
}
WRONG_SIZES = {"wrong-size": "1x5000", "huge": "impossible size", "nothing": "gave nothing"}


def members_of(group):
    """The living processes of a process group."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, its_group = stat.read_text().rpartition(")")[2].split()[:3]
        except OSError:
            continue
        if int(its_group) == group and state != "Z":
            found.append(int(stat.parent.name))
    return found


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


@pytest.mark.parametrize("when", ["load", "first"])
@pytest.mark.parametrize("fault", SYMPTOMS)
def test_a_crash_while_loading_is_one_error(fault, when):
    error = only_error(line(f"options=o,fault={fault},when={when}"))
    assert_mentions(error, "m.bin", "'faulty'", SYMPTOMS[fault], f"vendor: about to {fault}")
    group = int(re.search(r"in process (\d+)", error)[1])
    wait_until(lambda: not members_of(group))


@pytest.mark.parametrize("fault", ["hang", "chatter"])
def test_a_hang_while_loading_is_one_error(fault):
    error = only_error(line(f"options=o,fault={fault},when=load load-timeout=2"))
    assert_mentions(error, "m.bin", "'faulty'", "hung", "SIGKILL", "load-timeout", "vendor: ")
    assert len(error) < 2000


@pytest.mark.slow
@pytest.mark.parametrize(("when", "key"), [(",when=load", "load-timeout"), ("", "run-timeout")])
def test_a_hang_is_noticed_with_no_settings(when, key):
    error = only_error(line(f"options=o,fault=hang{when} max-restarts=0", [POISON]))
    assert_mentions(error, "hung", key)


@pytest.mark.parametrize("fault", WRONG_SIZES)
@pytest.mark.parametrize("isolation", ["process", "none"])
def test_impossible_ports_are_one_error(fault, isolation):
    error = only_error(line(f"options=o,fault={fault},when=load isolation={isolation}"))
    assert_mentions(error, "m.bin", "'faulty'", "reports")


@pytest.mark.parametrize("fault", SYMPTOMS | WRONG_SIZES)
def test_a_fault_in_a_live_stream_costs_one_frame(fault):
    finished = succeed(line(f"options=o,fault={fault}", [32, POISON, 64, 128], live=True))
    (warning,) = warnings_of(finished)
    assert_mentions(warning, "m.bin", "'faulty'", "replaced", (SYMPTOMS | WRONG_SIZES)[fault])
    frames = read_results()
    assert [frame["status"] for frame in frames] == ["inferred", "failed", "inferred", "inferred"]
    assert "classifications" not in frames.pop(1)
    assert [frame["classifications"][0]["score"] for frame in frames] == [0.125, 0.25, 0.5]


@pytest.mark.parametrize("fault", WRONG_SIZES)
def test_a_wrong_size_without_a_worker_is_an_error(fault):
    error = only_error(line(f"options=o,fault={fault} isolation=none", [32, POISON]))
    assert_mentions(error, "m.bin", WRONG_SIZES[fault])


def test_repeated_failure_ends_in_an_error():
    error = only_error(line("options=o,fault=abort", [POISON, 64] * 20, live=True))
    assert_mentions(error, "m.bin", "6 failures", "max-restarts is 5", "SIGABRT")
    assert [frame["status"] for frame in read_results()] == ["failed", "inferred"] * 5


@pytest.mark.parametrize("infer", ["", "instances=2"])
def test_a_job_tries_a_frame_again_and_loses_none(infer):
    finished = succeed(line(f"options=o,fault=abort,times=3 {infer}", [32, POISON, 64, 128]))
    assert ["tried again" in warning for warning in warnings_of(finished)] == [True] * 3
    scores = [frame["classifications"][0]["score"] for frame in read_results()]
    assert scores == pytest.approx([0.125, 0.996, 0.25, 0.5], abs=0.001)


@pytest.mark.parametrize(
    ("infer", "limit"),
    [("", "max-restarts is 5"), ("max-restarts=1000000 outage-timeout=0.5", "timeout is 0.5 s")],
)
def test_a_frame_that_always_kills_the_worker_ends_the_job(infer, limit):
    error = only_error(line(f"options=o,fault=abort {infer}", [32, POISON]))
    assert_mentions(error, "1 frame has no result", "m.bin", limit, "SIGABRT")
    assert [frame["status"] for frame in read_results()] == ["inferred"]


def test_a_stop_does_not_wait_for_a_model_that_compiles_at_its_first_frame():
    infer = "options=o,fault=fork-and-hang,when=first,size=open load-timeout=86400"
    with start(line(infer).replace("nnpreproc", "nnpreproc size=8x8")) as host:
        try:
            worker = wait_until(lambda: worker_of(host))
            wait_until(lambda: len(members_of(worker)) == 2)
            host.send_signal(signal.SIGINT)
            assert host.wait(60) == 0
        finally:
            host.kill()


def test_an_orderly_refusal_is_an_error_and_no_restart():
    finished = launch(line("options=o,fault=refuse", [64, POISON]))
    assert_mentions(finished.stderr, "m.bin", "too white")
    assert warnings_of(finished) == []


def test_what_a_runtime_prints_goes_to_the_log_and_not_among_the_results():
    pipeline = line("options=o,fault=greet,when=load")
    assert "vendor:" not in succeed(pipeline).stdout
    logged = succeed(pipeline, {"G_MESSAGES_DEBUG": "nnpipe-worker"})
    assert "vendor: about to greet" in logged.stdout + logged.stderr


def test_a_missing_worker_is_named():
    error = only_error(line(), {"NNPIPE_WORKER": "/gone/worker"})
    assert_mentions(error, "/gone/worker", "NNPIPE_WORKER", "isolation")
    succeed(line("isolation=none"), {"NNPIPE_WORKER": "/gone/worker"})


def start(pipeline, *flags):
    env = os.environ | {"LD_PRELOAD": sanitizer_libraries()}
    command = ["gst-launch-1.0", "-q", *flags, *shlex.split(pipeline)]
    return subprocess.Popen(command, env=env, start_new_session=True, stdout=subprocess.PIPE)


def worker_of(host):
    for children in Path(f"/proc/{host.pid}/task").glob("*/children"):
        for child in children.read_text().split():
            if "faulty" in Path(f"/proc/{child}/maps").read_text():
                return int(child)
    return None


@pytest.mark.parametrize("when", [",when=load", ""])
@pytest.mark.parametrize("stopped", [False, True])
def test_no_worker_outlives_its_host(when, stopped):
    fault = "hang" if stopped else "fork-and-hang"
    with start(line(f"options=o,fault={fault}{when} run-timeout=600", [POISON])) as host:
        try:
            worker = wait_until(lambda: worker_of(host))
            wait_until(lambda: len(members_of(worker)) == (1 if stopped else 2))
            if stopped:
                os.kill(worker, signal.SIGSTOP)
                threads = list(Path(f"/proc/{worker}/task").glob("*/stat"))
                wait_until(lambda: all(") T " in thread.read_text() for thread in threads))
        finally:
            host.kill()
    wait_until(lambda: not members_of(worker))


def test_ctrl_c_does_not_reach_the_worker():
    elements = line().split(" ! ", 2)[2]
    with start(f"videotestsrc pattern=blue ! {elements}", "-e") as host:
        try:
            results = Path("results.jsonl")
            wait_until(lambda: results.exists() and results.read_text().count("\n") > 50)
            os.killpg(host.pid, signal.SIGINT)
            assert b"WARNING" not in host.communicate(timeout=60)[0]
        finally:
            host.kill()
    assert {frame["status"] for frame in read_results()} == {"inferred"}


def test_inspect_and_doctor_survive_a_crash(monkeypatch):
    crashing = ("--backend", "faulty", "--options", "fault=segfault,when=load")
    assert_mentions(nnpipe("inspect", "m.bin", *crashing, status=1).stderr, "m.bin", "SIGSEGV")

    monkeypatch.setenv("FAULTY_PROBE", "abort")
    runtimes = {entry["name"]: entry for entry in report("doctor")["runtimes"]}
    assert not runtimes["faulty"]["usable"]
    assert_mentions(runtimes["faulty"]["detail"], "SIGABRT", "vendor: about to abort")
    assert runtimes["onnxruntime"]["usable"]


@pytest.mark.parametrize(("live", "words"), [(True, "3 of its frames"), (False, "3 times on one")])
def test_streams_share_a_worker_and_one_that_keeps_killing_it_is_stopped(live, words):
    # The sinks wait for each other's first frame, so the healthy stream has begun before the fault.
    levels = [32, 32] + [POISON] * 20
    poisoned = line("options=o,fault=abort name=poisoned", levels, live=live)
    elements = line("options=o,fault=abort", levels).split(" ! ", 2)[2]
    healthy = f"videotestsrc pattern=blue ! {elements.replace('results.jsonl', 'healthy.jsonl')}"
    finished = launch(f"{healthy} {poisoned}")
    (error,) = re.findall(r"^ERROR: from element (.*)$", finished.stderr, re.MULTILINE)
    assert_mentions(error, "poisoned", words, "SIGABRT")
    assert {frame["status"] for frame in read_results("healthy.jsonl")} == {"inferred"}

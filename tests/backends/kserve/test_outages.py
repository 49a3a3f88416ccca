"""A server that is away, slow, changed or wrong."""

import os
import signal
from dataclasses import replace
from pathlib import Path

import pytest

from backends.kserve.mock_server import Answer, port
from backends.kserve.streams import FED_FILE, Stream, check_live, check_restart, check_timeout
from support.app import PATIENCE
from support.pipeline import assert_mentions
from support.routes import HEIGHT, WIDTH
from support.tiny_runs import PICTURE, error_of

ISOLATIONS = ["isolation=process", "isolation=none"]


@pytest.mark.parametrize(
    "infer", ["instances=2", pytest.param("isolation=none", marks=pytest.mark.slow)]
)
def test_results_resume_after_a_restart(server, infer):
    check_restart(server, server.url, infer)


def test_results_resume_after_a_timeout(server):
    check_timeout(server, server.url)


@pytest.mark.parametrize("infer", ISOLATIONS)
def test_live_video_goes_on_and_stops_while_the_server_is_silent(server, infer):
    check_live(server, server.url, infer)


@pytest.mark.parametrize("infer", ["instances=2", "isolation=none"])
def test_a_job_waits_for_the_server_and_loses_no_frame(server, infer):
    with Stream(server.url, infer, FED_FILE) as stream:
        assert stream.feed() == "inferred"
        server.kill()
        stream.process.stdin.write(PICTURE.tobytes() * 20)
        stream.wait_until(lambda: stream.messages("WARNING"))
        server.start()
        stream.process.stdin.close()
        assert stream.process.wait(PATIENCE) == 0
        assert [frame["status"] for frame in stream.frames()] == ["inferred"] * 21


def test_a_job_whose_server_stays_away_is_an_error(server):
    with Stream(server.url, "outage-timeout=1", FED_FILE) as stream:
        assert stream.feed() == "inferred"
        server.kill()
        error = stream.feed_until_error()
        assert len(stream.frames()) == 1
    assert_mentions(error, server.url, "no result", "outage-timeout is 1 s", "cannot be reached")


def test_a_connection_that_was_closed_while_idle_costs_no_frame(server):
    with Stream(server.url) as stream:
        assert stream.feed() == "inferred"
        server.kill()
        server.start()
        assert stream.feed() == "inferred"
        assert stream.stop() == []


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda good: replace(good, data=good.data[:-9], missing=9), "before the answer was whole"),
        (lambda _: Answer(b"<html>", status=503), "HTTP 503"),
        (lambda _: Answer({"error": "out of\nmemory"}, status=500), "HTTP 500: out of memory"),
    ],
)
def test_a_passing_failure_is_one_warning(server, spoil, reason):
    with Stream(server.url) as stream:
        assert stream.feed() == "inferred"
        server.spoil = {"/infer": spoil}
        assert stream.feed() == "failed"
        server.spoil = {}
        stream.feed_until_inferred()
        (warning,) = stream.stop()
    assert_mentions(warning, server.url, reason)


def test_a_worker_that_dies_in_an_outage_is_replaced_after_it(server):
    with Stream(server.url, "max-restarts=1") as stream:
        assert stream.feed() == "inferred"
        server.spoil = {"": lambda _: Answer(b"", status=503)}
        tasks = Path(f"/proc/{stream.process.pid}/task").glob("*/children")
        (worker,) = (
            int(child)
            for task in tasks
            for child in task.read_text().split()
            if b"nnpipe-worker" in Path(f"/proc/{child}/cmdline").read_bytes()
        )
        os.kill(worker, signal.SIGKILL)
        tries = len(server.paths) + 2
        stream.wait_until(lambda: stream.feed() == "failed" and len(server.paths) >= tries)
        server.spoil = {}
        stream.feed_until_inferred()


def test_a_new_input_size_in_an_outage_does_not_end_the_stream(server):
    server.inputs, server.outputs = (
        [port("image", [1, 3, -1, -1])],
        [port("values", [1, 4, -1, -1])],
    )
    server.spoil = {
        "/infer": lambda good: Answer(b"", status=503) if len(good.data) < 9216 else None
    }
    with Stream(server.url, pre="size=24x24 resize=letterbox fit=true fit-step=4") as stream:
        assert [stream.feed() for _ in range(2)] == ["failed"] * 2
        assert len(stream.stop()) == 1


@pytest.mark.parametrize("noticed", [True, False])
def test_a_server_that_returns_with_other_ports_is_one_error(server, noticed):
    with Stream(server.url) as stream:
        assert stream.feed() == "inferred"
        server.kill()
        assert not noticed or stream.feed() == "failed"
        server.inputs = [port("pixels", [-1, 3, HEIGHT, WIDTH])]
        server.start()
        error = stream.feed_until_error()
    assert_mentions(error, server.url, "'pixels' FP32 [-1,3,8,12] in place of 'image'", "Restart")


def test_an_absent_server_at_the_start_is_an_error(server):
    server.kill()
    assert_mentions(error_of(server.url, ""), server.url, "cannot be reached", "set load-timeout")


@pytest.mark.parametrize("infer", ISOLATIONS)
def test_a_silent_server_at_the_start_is_an_error(server, infer):
    server.silence()
    assert_mentions(error_of(server.url, f"run-timeout=0.1 {infer}"), server.url, "within 0.1 s")


def test_load_timeout_waits_for_the_model(server):
    server.spoil = {"/ready": lambda _: Answer({"error": "loading"}, status=400)}
    with Stream(server.url, "load-timeout=600") as stream:
        stream.wait_until(lambda: "/v2/models/net/ready" in server.paths[:-1])
        server.spoil = {}
        assert stream.feed() == "inferred"
        assert stream.stop() == []


def output_with(**changes):
    return lambda good: good.head["outputs"][0].update(changes)


BAD_ANSWERS = {
    "is truncated": lambda good: replace(good, data=good.data[:-1]),
    "longer than its tensors": lambda good: replace(good, data=good.data * 1000),
    "not a JSON object": lambda good: replace(good, head=b"[" * 300000 + b"]" * 300000),
    "larger than 256 MiB": output_with(shape=[2**31 - 1, 4, HEIGHT, WIDTH]),
    "is empty": lambda _: Answer(b""),
    "impossible Inference-Header": lambda good: replace(good, json_length=str(2**64 + 5)),
    "lacks the output 'values'": lambda good: replace(good, head={"outputs": []}),
    "surplus output 'other'": output_with(name="other"),
    "has 7 bytes for": output_with(parameters={"binary_data_size": 7}),
    "no binary data": lambda good: Answer({"outputs": [port("values", [1]) | {"data": [0]}]}),
    "but its metadata said": output_with(datatype="INT32"),
    "impossible shape": output_with(shape=[1, "4", None]),
}


@pytest.mark.parametrize("flaw", BAD_ANSWERS)
def test_a_bad_answer_is_one_error(server, flaw):
    # Without a worker, a crash could not hide behind a restart.
    with Stream(server.url, "isolation=none") as stream:
        assert stream.feed() == "inferred"
        server.spoil = {"/infer": BAD_ANSWERS[flaw]}
        assert_mentions(stream.feed_until_error(), server.url, flaw)


BAD_METADATA = {
    "not a JSON object": Answer(b"<html>"),
    "more than 1 MiB": Answer(b" " * 2**21),
    "lists no inputs": Answer({"inputs": [], "outputs": []}),
    "unsupported type BYTES": Answer({"inputs": [port("jpeg", [1], "BYTES")]}),
    "9 dimensions": Answer({"inputs": [port("image", [1] * 9)]}),
    "HTTP 404: no such model": Answer({"error": "no such model"}, status=404),
    "redirects": Answer(b"", status=301),
}


@pytest.mark.parametrize("flaw", BAD_METADATA)
def test_bad_metadata_is_one_error(server, flaw):
    server.spoil = {"": lambda _: BAD_METADATA[flaw]}
    assert_mentions(error_of(server.url, "isolation=none"), server.url, flaw)


def test_a_refused_input_is_an_error_in_the_servers_words(server):
    server.spoil = {"/infer": lambda _: Answer({"error": "too small"}, status=400)}
    assert_mentions(error_of(server.url, ""), server.url, "refuses the input", "too small")

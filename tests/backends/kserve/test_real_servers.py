"""The servers of the protocol's makers give what a local runtime gives, also after an outage."""

import json
import urllib.request

import numpy as np
import pytest
from PIL import Image

from backends.kserve.real_servers import KServe, Triton
from backends.kserve.streams import Stream, check_live, check_restart, check_timeout
from support import models
from support.pipeline import (
    assert_mentions,
    model_stage,
    read_results,
    report,
    runtime_of,
    source_of,
    succeed,
)
from support.samples import PEOPLE, model_in
from support.tiny_runs import error_of

pytestmark = pytest.mark.slow
SERVERS = pytest.mark.parametrize("kind", [Triton, KServe])


def detect(data, model, pre, infer=""):
    source = source_of(np.asarray(Image.open(data / PEOPLE).convert("RGB")))
    finished = succeed(f"{source} ! {model_stage(model, pre, infer=infer)} ! fakesink")
    (frame,) = read_results()
    rows = [[one["class_id"], one["score"], *one["box"]] for one in frame["detections"]]
    return runtime_of(finished), rows


@SERVERS
@pytest.mark.parametrize(
    ("name", "pre"),
    [("yolox_nano", ""), ("yunet_n_dynamic", "size=640x480")],
)
def test_the_family_is_recognised_and_finds_the_same(data, kind, name, pre):
    file = model_in(data, name)
    _, local = detect(data, file, pre)
    with kind(file) as server:
        runtime, remote = detect(data, server.url, pre)
        compared = report("verify", server.url, "--against", file, "--image", data / PEOPLE)
    assert runtime["version"].startswith(kind.__name__.lower())
    assert local
    np.testing.assert_allclose(remote, local, atol=1e-3)
    assert compared["same"]


def test_tiles_go_in_batches_that_triton_takes(data):
    file, pre = model_in(data, "yunet_n_dynamic"), "size=320x320 tiles=3x2"
    _, local = detect(data, file, pre, "max-batch=1")
    with Triton(file) as server:
        _, remote = detect(data, f"{server.url}/versions/1", pre)
        with urllib.request.urlopen(f"{server.url}/stats") as answer:
            (stats,) = json.load(answer)["model_stats"]
    assert local
    np.testing.assert_allclose(remote, local, atol=0.11)
    assert max(one["batch_size"] for one in stats["batch_stats"]) == Triton.MAX_BATCH


@SERVERS
@pytest.mark.parametrize("check", [check_restart, check_timeout, check_live])
def test_an_outage(kind, check):
    with kind(models.convolution()) as server:
        check(server, server.url)


def test_triton_unloads_and_loads_the_model():
    with Triton(models.convolution()) as server, Stream(server.url) as stream:
        assert stream.feed() == "inferred"
        server.order("unload")
        stream.wait_until(lambda: stream.feed() == "failed")
        server.order("load")
        stream.feed_until_inferred()
        (warning,) = stream.stop()
    assert_mentions(warning, server.url, "'net'")


@SERVERS
def test_an_unknown_model_is_an_error_in_the_servers_words(kind):
    with kind(models.convolution()) as server:
        error = error_of(f"{server.url}work", "")
    assert_mentions(error.partition("HTTP 404: ")[2], "network", "Check the name")

"""A reload takes up the new files of a model."""

from pathlib import Path

import numpy as np
import pytest

from support import models
from support.app import (
    Running,
    coloured,
    finder,
    last_result,
)
from support.pipeline import read_results
from support.traffic import swinging


def scored(score):
    """Replaces the model's file, as a deployment would."""
    models.fixed([np.float32([[score, 1 - score]])], name="new.onnx")
    Path("new.onnx").rename("net.onnx")
    return {"model_path": "net.onnx", "activation": "none", "top-k": 1}


def wait_for_score(app, score, *streams):
    def score_of(stream):
        return next(iter(last_result(stream=stream).get("classifications", [])), {}).get("score")

    app.wait_until(lambda: all(score_of(stream) == pytest.approx(score) for stream in streams))


def test_new_weights_take_effect_in_old_flows_and_new_ones():
    site = {"inputs": {name: coloured("red", drop=False) for name in "ab"}}
    site |= {"models": {"m": scored(0.75)}, "results": "results.jsonl"}
    with Running(**site, flows={"a": ["a", "m"]}) as app:
        wait_for_score(app, 0.75, "a")
        scored(0.875)
        app.reload(**site, flows={name: [name, "m"] for name in "ab"})
        wait_for_score(app, 0.875, "a", "b")
        app.wait_until(lambda: len(app.workers()) == 1)
        app.stop()
    numbers = [result["frame"] for result in read_results() if result["stream"] == "a"]
    assert numbers == list(range(len(numbers)))


def test_a_flow_that_restarts_takes_its_neighbours_to_the_new_weights():
    inputs = {"a": coloured("red"), "b": swinging()}
    flows = {name: [name, "m"] for name in "ab"}
    with Running(
        inputs=inputs, models={"m": scored(0.75)}, flows=flows, results="results.jsonl"
    ) as app:
        wait_for_score(app, 0.75, "a", "b")
        scored(0.875)
        Path("swing/5.jpg").unlink()
        app.wait_until(lambda: "error:" in app.said)
        wait_for_score(app, 0.875, "a", "b")


def last_label():
    return last_result()["detections"][0]["label"]


def test_a_reload_reads_the_labels_beside_a_model_again():
    Path("labels.txt").write_text("none\ncat\n")
    site = {"inputs": {"cam": coloured("white")}, "models": {"m": finder()}}
    with Running(**site, outputs={"o": "fakesink"}, results="results.jsonl") as app:
        app.wait_for_lines("results.jsonl", 3)
        assert last_label() == "cat"
        Path("labels.txt").write_text("none\ndog\n")
        app.reload()
        app.wait_until(lambda: last_label() == "dog")


def test_weights_that_came_with_a_refused_config_do_not_run_under_the_old_one():
    site = {"inputs": {"cam": coloured("white")}, "outputs": {"o": "fakesink"}}
    site["results"] = "results.jsonl"
    with Running(**site, models={"m": finder(labels=["none", "old"])}) as app:
        app.wait_for_lines("results.jsonl", 5)
        new = {"model_path": models.finder(40, 30), "std": 1, "labels": ["none", "new"]}
        app.reload("not reloaded", **site, models={"m": new | {"treshold": 0.5}})
        app.kill_workers_until(lambda: "the flow 'flow0' failed" in app.said)
        app.wait_until(lambda: "the last reload was refused" in app.said)
        assert "runs again" not in app.said
        app.reload(**site, models={"m": new})
        app.wait_until(lambda: '"new"' in Path("results.jsonl").read_text())

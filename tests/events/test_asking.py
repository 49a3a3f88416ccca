"""Questions about events, for a vision-language model."""

import csv
import json
import os
import subprocess
import threading
from pathlib import Path

import cv2
import numpy as np
import pytest

from support.app import (
    HEADLESS,
    Running,
    finder,
    free_port,
    play,
    write_config,
)
from support.brokers import Mosquitto
from support.chat import chat_server, completion, parts_of
from support.pipeline import assert_mentions, nnpipe, read_results
from support.places import ROOT
from support.samples import model_in
from support.schema import valid
from support.traffic import GATE, events_in, parsed, swinging
from support.user_code import speckled_source
from support.web import ANY_PORT, Site

QUESTION = 'Is it "safe", 是吗?'
ANSWER = '=cmd|"<script>",\n{"a": 1} 是'


def site(url, camera=None, **ask):
    ask = {"url": url, "model": "vlm", "question": QUESTION} | ask
    camera = camera or swinging(frames=20, lines=GATE)
    return {
        "inputs": {"cam": camera},
        "models": {"m": finder()},
        "ask": ask,
        "results": "results.jsonl",
    }


def answers_in(messages):
    return [answer for message in messages for answer in message.get("answers", [])]


def test_the_answer_is_published_under_the_events_id():
    Path("key").write_text("sk-secret\r\n")
    with chat_server(lambda _: completion(ANSWER)) as server, Mosquitto("broker") as broker:
        listener = broker.listen("t")
        config = site(server.url, **{"key-file": "key", "max-tokens": 9})
        finished = play(**config | {"results": broker.uri("t"), "publish": "events"})
        messages = parsed(listener.wait_for(lambda heard: len(heard) == 4))
        play(**config | {"results": "out.csv", "publish": "events"})
    assert answers_in(messages) == [
        {"id": event["id"], "model": "vlm", "question": QUESTION, "text": ANSWER}
        for event in events_in(messages)
    ]
    request = server.requests[0]
    assert (request["path"], request["key"]) == ("/v1/chat/completions", "Bearer sk-secret")
    assert (request["model"], request["max_tokens"], parts_of(request)[0]) == ("vlm", 9, QUESTION)
    assert "sk-secret" not in finished.stdout + finished.stderr
    with open("out.csv", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["text"] for row in rows if row["event"] == "answer"] == [f"'{ANSWER}"] * 2
    assert len({row["event_id"] for row in rows}) == 2


def test_the_picture_is_blurred_as_configured():
    speckled_source(1)
    zones = {"all": [[0, 0], [1, 0], [1, 1], [0, 1]]}
    camera = {"source": "speckled.png", "loop": True, "frames": 3, "zones": zones, "blur": "all"}
    with chat_server(lambda _: completion("yes")) as server:
        play(**site(server.url, camera) | {"models": {"m": finder(text_size=0)}})
    (request,) = server.requests
    picture = cv2.imdecode(np.frombuffer(parts_of(request)[1], np.uint8), cv2.IMREAD_GRAYSCALE)
    detail = np.abs(np.diff(picture.astype(int), axis=1))
    assert detail[48:72, 68:92].mean() < 5 < 15 < detail[10:30, 10:150].mean()


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((404, {"error": {"message": "no such model"}}), "404: no such model"),
        ((307, {}), "307"),
        ((200, b"<html>"), "no text"),
        ((200, {"choices": [{"message": {}, "finish_reason": "length"}]}), "max-tokens"),
        (completion("x" * 2**21), "larger than"),
    ],
    ids=["refusal", "redirect", "no-json", "no-tokens", "huge"],
)
def test_a_bad_answer_is_published_as_an_error_and_fails_a_job(reply, cause):
    with chat_server(lambda _: reply) as server:
        finished = play(**site(server.url), status=1)
    assert [cause in answer["error"] for answer in answers_in(read_results())] == [True] * 2
    assert len(server.requests) == 2
    assert cause in finished.stderr


def test_a_server_that_is_busy_is_asked_again_and_may_stream_its_answer():
    chunks = [json.dumps({"choices": [{"delta": {"content": part}}]}) for part in ("t", "wo")]
    streamed = "".join(f"data: {chunk}\r\n\r\n" for chunk in [*chunks, "[DONE]"]).encode()
    replies = [(503, {}), completion("one"), (200, streamed)]
    with chat_server(lambda _: replies.pop(0)) as server:
        play(**site(server.url))
    assert [answer["text"] for answer in answers_in(read_results())] == ["one", "two"]


def test_a_server_that_hangs_holds_up_neither_the_video_nor_a_stop():
    released = threading.Event()
    with chat_server(lambda _: released.wait() and completion("late")) as server:
        config = site(server.url, swinging(framerate=100, lines=GATE), timeout="30min")
        try:
            with Running(*ANY_PORT, **config) as app:
                page = Site(app)
                app.wait_until(lambda: page.metric("events_unanswered_total") >= 3)
                app.stop()
        finally:
            released.set()
    messages = [valid(line) for line in Path("results.jsonl").read_text().splitlines()]
    assert len(server.requests) == 1
    assert sorted(answer["id"] for answer in answers_in(messages)) == sorted(
        event["id"] for event in events_in(messages)
    )


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"question": ""}, ["question"]),
        ({"url": "http://me:word@127.0.0.1:9/v1"}, ["key-file"]),
        ({"key-file": "absent"}, ["absent"]),
    ],
)
def test_check_refuses_what_cannot_work(change, words):
    config = write_config(**site(**{"url": "http://127.0.0.1:9/v1"} | change))
    said = nnpipe("check", config, status=1).stderr
    assert_mentions(said, *words)
    assert "me:word" not in said


def run_example(data, url, timeout=60):
    text = (ROOT / "configs" / "ask.yaml").read_text().replace("http://127.0.0.1:8000/v1", url)
    text = text.replace("samples/vtest.avi", str(data / "media/video/pedestrians.mp4"))
    text = text.replace("yolox_s", f"{model_in(data, 'yolox_nano')}\n    labels: coco80")
    text = text.replace("    ask:", f"    ask:\n      timeout: {timeout}")
    Path("app.yaml").write_text(text.replace("frames: 60", "frames: 10"))
    nnpipe("run", "app.yaml", env=HEADLESS)
    messages = read_results()
    assert [one["id"] for one in answers_in(messages)] == [one["id"] for one in events_in(messages)]
    return [answer["text"] for answer in answers_in(messages)]


def test_the_example(data):
    with chat_server(lambda _: completion("They walk.")) as server:
        assert set(run_example(data, server.url)) == {"They walk."}


@pytest.mark.slow
def test_the_example_with_a_real_model(data):
    port, tools = free_port(), ROOT / ".deps" / "exporters-venv" / "bin"
    command = [
        tools / "transformers",
        "serve",
        "--dtype",
        "float32",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": ""}) as server:
        try:
            answers = run_example(data, f"http://127.0.0.1:{port}/v1", timeout=500)
        finally:
            server.kill()
    print(json.dumps(answers))
    assert answers
    assert all(
        any(word in answer.lower() for word in ("walk", "stand", "cross")) for answer in answers
    )

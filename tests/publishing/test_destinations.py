"""Several destinations at once, and webhooks."""

import base64
import csv
import json
import os
import re
import signal
import threading
import time
from pathlib import Path

import pytest

from support.app import (
    Running,
    coloured,
    finder,
    frames_of,
    free_port,
    lines_in,
    play,
    write_config,
)
from support.brokers import Mosquitto, make_certificate
from support.pipeline import assert_mentions, launch, nnpipe, only_error, read_results, succeed
from support.schema import valid
from support.traffic import (
    GATE,
    GATE_PROPERTY,
    assert_whole_and_in_order,
    events_in,
    line_to,
    parsed,
    spooled,
    swinging,
)
from support.webhook import Webhook


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def site_with(results, **more):
    return {
        "inputs": {"cam": swinging(lines=GATE)},
        "models": {"m": finder()},
        "results": results,
    } | more


def test_each_destination_has_its_own_publish():
    with Webhook() as hook, Mosquitto(".") as broker:
        listener = broker.listen("t")
        places = f"all.jsonl, {{to: e.csv, publish: events}}, {broker.uri('t')}"
        places += f", {{to: '{hook.url}?a=1', publish: events}}"
        succeed(line_to(f'"[{places}]"', GATE_PROPERTY))
        frames = parsed(listener.wait_for(lambda heard: len(heard) == 40))
    events = events_in(read_results("all.jsonl"))
    assert len(events) == 4
    assert events == events_in(frames) == events_in(hook.taken())
    assert [row["event_id"] for row in csv.DictReader(Path("e.csv").read_text().splitlines())] == [
        one["id"] for one in events
    ]
    assert_whole_and_in_order(hook.taken())
    for post in hook.posts:
        assert (post.path, post.headers["Content-Type"]) == ("/hook?a=1", "application/json")
        assert "detections" not in valid(json.dumps(post.message))


def test_a_list_in_a_config_finds_its_files_beside_it():
    Path("site/out").mkdir(parents=True)
    Path("site/secret").write_text("token=abc")
    with Webhook() as hook:
        results = ["out/a.jsonl", {"to": f"{hook.url}/{{stream}}", "credentials": "secret"}]
        inputs = {"a b/c": coloured("red", 2)}
        write_config("site/app.yaml", inputs=inputs, models={"m": finder()}, results=results)
        nnpipe("run", "site/app.yaml")
    assert lines_in("site/out/a.jsonl") == 2
    assert {(p.path, p.headers["Authorization"]) for p in hook.posts} == {
        ("/hook/a%20b%2Fc", "Bearer abc")
    }


def test_a_broker_s_password_never_reaches_a_webhook():
    Path("broker.txt").write_text("username=u\npassword=p")
    variables = {"NNPIPE_BROKER_USERNAME": "u", "NNPIPE_BROKER_PASSWORD": "p"}
    with Webhook() as hook, Mosquitto(".", users={"u": "p"}) as broker:
        succeed(line_to(f'"[{hook.url}, {broker.uri("t")}]"', "credentials=broker.txt", 2))
        succeed(line_to(hook.url, frames=2), variables)
        assert [post.headers.get("Authorization") for post in hook.posts] == [None] * 4
        succeed(line_to(hook.url, "credentials=broker.txt", 1))
    assert hook.posts[-1].headers["Authorization"] == f"Basic {base64.b64encode(b'u:p').decode()}"


def test_https_checks_the_server_s_certificate():
    authority = make_certificate(Path(), "authority")
    with Webhook(identity=make_certificate(Path(), "server", authority)) as hook:
        assert "certificate" in only_error(line_to(hook.url, "delivery-timeout=1", 2))
        assert not hook.posts
        Path("trust").write_text("ca=authority.crt")
        succeed(line_to(hook.url, "credentials=trust", 2))
    assert len(hook.posts) == 2


@pytest.mark.parametrize("status", [500, 503, 429, 404, 401])
def test_events_wait_in_order_through_an_outage_and_a_kill(status):
    with Webhook(lambda _: status) as hook:
        site = site_with([{"to": hook.url, "publish": "events"}, "results.jsonl"], spool="state")
        with Running(**site) as app:
            app.wait_until(lambda: len(spooled()) >= 3 and f"status {status}" in app.said)
            app.stop(signal.SIGKILL, -signal.SIGKILL)
        kept = [json.loads(file.read_text()) for file in spooled()]
        hook.answer = lambda _: 200
        with Running(**site) as app:
            app.wait_until(lambda: len(hook.taken()) > len(kept))
            app.stop()
    assert hook.taken()[: len(kept)] == kept
    assert_whole_and_in_order(hook.taken())


@pytest.mark.parametrize("status", [400, 403, 413, 422])
def test_a_message_that_is_refused_for_good_does_not_block_the_rest(status):
    with Webhook(lambda message: status if message["frame"] == 3 else 200) as hook:
        said = only_error(line_to(hook.url, frames=10))
    assert_mentions(said, "1 message is missing", "Its log says why")
    assert [message["frame"] for message in hook.taken()] == [0, 1, 2, 4, 5, 6, 7, 8, 9]


def test_a_message_at_which_the_server_crashes_does_not_block_the_rest():
    with Webhook(lambda message: 1 / 0 if message["frame"] == 3 else 200) as hook:
        said = only_error(line_to(hook.url, frames=10))
    assert_mentions(said, "1 message is missing", "Its log says why")
    assert [message["frame"] for message in hook.taken()] == [0, 1, 2, 4, 5, 6, 7, 8, 9]


def test_no_redirect_is_followed():
    with Webhook() as target, Webhook(lambda _: 307, {"Location": target.url}) as hook:
        said = only_error(line_to(f"{hook.url}/s3cr3t?key=s3cr3t", "delivery-timeout=2", 2))
    assert_mentions(said, "status 307", "redirect")
    assert "s3cr3t" not in said
    assert hook.posts
    assert not target.posts


def test_a_destination_that_hangs_or_is_absent_holds_up_no_other():
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    release = threading.Event()
    with Webhook(lambda _: release.wait() and 200) as hanging, Webhook() as hook:
        absent = f"mqtt://127.0.0.1:{free_port()}/t"
        site = site_with([hanging.url, "pipe", absent, hook.url, "results.jsonl"])
        site["inputs"]["cam"] = swinging(300, lines=GATE)
        with Running(**site) as app:
            # That is more than the pipe and the queue before it would hold.
            app.wait_until(lambda: min(len(hook.posts), lines_in("results.jsonl")) > 1400)
            os.close(reader)
            app.wait_until(lambda: "The other destinations go on" in app.said)
            app.wait_for_lines("results.jsonl", 50)
        release.set()
    assert_whole_and_in_order(hook.taken())


@pytest.mark.parametrize(
    ("results", "cause"),
    [
        (["a.jsonl", "./a.jsonl"], "in the list already"),
        ([{"publish": "events"}], "names no place"),
        ([{"to": "a.jsonl", "publsh": "events"}], "Did you mean 'publish'?"),
        ([{"to": "a.jsonl", "home-assistant": True}], "through MQTT"),
        (["app.yaml"], "would overwrite"),
        ("http://me:s3cr3t@127.0.0.1/", "'credentials'"),
        ("http:/127.0.0.1/", "two slashes"),
    ],
)
def test_a_mistake_names_its_cause(results, cause):
    said = nnpipe("check", write_config(**site_with(results)), status=1).stderr
    assert cause in said
    assert "s3cr3t" not in said


def retained_by(broker, topic="#"):
    """What a new client is given within a moment."""
    listener = broker.listen(topic)
    time.sleep(0.3)
    return {message.topic: message.payload.decode() for message in listener.messages}


def test_availability_is_retained_and_follows_a_stop_a_kill_and_a_new_broker():
    with Mosquitto(".") as broker:
        topic = "nnpipe-status/t/cam/availability"
        for how, status in ((signal.SIGINT, 0), (signal.SIGKILL, -signal.SIGKILL)):
            with Running(**site_with(broker.uri("t"))) as app:
                app.wait_until(lambda: retained_by(broker, topic) == {topic: "online"})
                if how == signal.SIGINT:
                    broker.stop()
                    (broker.folder / "mosquitto.db").unlink()
                    broker.start()
                    app.wait_until(lambda: retained_by(broker, topic) == {topic: "online"})
                app.stop(how, status)
            assert retained_by(broker, topic) == {topic: "offline"}


@pytest.mark.parametrize(
    "config", ["retain_available false", "acl_file ../only-t", "acl_file ../own"]
)
def test_a_broker_that_takes_no_availability_still_gets_the_results(config):
    Path("only-t").write_text("topic readwrite t\n")
    Path("own").write_text("topic readwrite t\ntopic readwrite nnpipe-status/#\n")
    with Mosquitto(".", extra_config=config) as broker:
        listener = broker.listen("t")
        finished = launch(line_to(broker.uri("t"), "home-assistant=true", frames=30, live=True))
        listener.wait_for(lambda heard: len(heard) == 30)
    assert finished.returncode == 0
    assert "refuses the messages for Home Assistant" in finished.stdout + finished.stderr


def test_home_assistant_learns_of_the_counts_and_of_a_zone_that_is_gone():
    def entities():
        return {
            (config := json.loads(payload))["name"]: config | {"topic": topic}
            for topic, payload in retained_by(broker, "homeassistant/#").items()
            if payload
        }

    zones = {"a b/ü": [[0, 0], [1, 0], [1, 1], [0, 1]]}
    with Mosquitto(".") as broker:
        site = site_with(broker.uri("site/{stream}"), publish="events") | {"home-assistant": True}
        with Running(**site | {"inputs": {"cam": swinging(lines=GATE, zones=zones)}}) as app:
            app.wait_until(lambda: len(entities()) == 6)
            found = entities()

            def value_of(name):
                entity = found[name]
                state = retained_by(broker, entity["state_topic"])["nnpipe-status/site/cam/state"]
                return json.loads(state)[entity["value_template"].split("'")[1]]

            app.wait_until(lambda: value_of("gate right") > 0)
            assert [value_of(name) for name in ("Camera", "a b/ü occupancy")] == ["ON", 1]
            app.reload(**site)
            app.wait_until(lambda: set(entities()) == {"Camera", "gate right", "gate left"})
            app.stop()
        with Running(**site | {"inputs": {"cam": swinging()}}) as app:
            app.wait_until(lambda: set(entities()) == {"Camera"})
    assert len({entity["unique_id"] for entity in found.values()}) == 6
    for entity in found.values():
        assert re.fullmatch(r"homeassistant/(binary_)?sensor/\w+/\w+/config", entity["topic"], re.A)
        assert entity["availability"][0] == {"topic": "nnpipe-status/site/cam/availability"}


def test_a_job_s_video_is_whole_even_if_its_webhook_refuses_messages():
    output = "identity sleep-time=50000 ! jpegenc ! avimux ! filesink location=out.avi"
    with Webhook(lambda _: 400) as hook:
        site = site_with(hook.url) | {"inputs": {"cam": swinging(frames=20)}}
        said = play(**site, outputs={"out": {"gstreamer": output}}, status=1).stderr
    assert "20 messages are missing" in said
    assert len(frames_of("out.avi")) == 20


def test_a_job_s_file_is_whole_even_if_its_webhook_is_absent():
    results = [f"http://127.0.0.1:{free_port()}/", "results.jsonl"]
    site = site_with(results) | {"inputs": {"cam": swinging(frames=20)}, "delivery-timeout": 1}
    assert "20 messages are missing" in play(**site, status=1).stderr
    assert lines_in("results.jsonl") == 20

"""Results on real brokers. Mosquitto is tested always, and Kafka with the slow suites."""

import json
import os
import re
import select
import shlex
import signal
import socket
import subprocess
import time
from pathlib import Path

import jsonschema
import pytest

from support import models
from support.app import Running, finder, free_port, play, write_config
from support.brokers import Kafka, Mosquitto
from support.pipeline import (
    assert_mentions,
    launch,
    model_stage,
    nnpipe,
    only_error,
    preloaded,
    read_results,
    succeed,
)
from support.schema import PUBLISHED, valid
from support.traffic import (
    GATE,
    GATE_PROPERTY,
    assert_whole_and_in_order,
    complaints_of,
    counting,
    events_in,
    line_to,
    parsed,
    spooled,
    swing_source,
    swinging,
)
from support.web import ANY_PORT, Site

KINDS = pytest.mark.parametrize("kind", [Mosquitto, pytest.param(Kafka, marks=pytest.mark.slow)])
PASSWORD = "p#ss: *w0rd='x"
USERS = {"board": PASSWORD}


def timeless(message):
    events = [event | {"id": None} for event in message["events"]]
    lines = [line | {"since": None} for line in message["lines"]]
    return message | {"id": None, "time": None, "events": events, "lines": lines}


@KINDS
def test_each_frame_arrives_before_the_end_of_the_stream_as_a_file_has_it(kind):
    post = f"{GATE_PROPERTY} stream-id=door#1 tags=t,site=north labels='a \"b\",c'"
    succeed(line_to("results.jsonl", post))
    with kind(".") as broker:
        listener = broker.listen("t-door_1")
        assert complaints_of(succeed(line_to(broker.uri("t-{stream}"), post))) == []
        heard = listener.wait_for(lambda messages: len(messages) >= 40)
    messages = parsed(heard)
    assert [timeless(one) for one in messages] == [timeless(one) for one in read_results()]
    assert messages[0]["tags"] == {"site": "north"}
    assert heard[0].key == (b"door#1" if kind is Kafka else None)
    assert_whole_and_in_order(messages)
    assert spooled() == []


def test_changes_and_events_send_less():
    succeed(line_to("results.jsonl", "publish=changes"))
    assert [frame["frame"] for frame in read_results()] == [0]
    succeed(line_to("results.jsonl", f"publish=changes {GATE_PROPERTY}"))
    changes = read_results()
    succeed(line_to("results.jsonl", f"publish=events {GATE_PROPERTY}"))
    events = read_results()
    assert [frame["frame"] for frame in events] == [7, 17, 27, 37]
    assert [frame["frame"] for frame in changes] == [0, 7, 17, 27, 37]
    assert {"detections" in frame for frame in changes} == {True}
    (warning,) = complaints_of(succeed(line_to("results.jsonl", "publish=events")))
    assert "no zones or lines" in warning


@pytest.mark.parametrize(
    ("kind", "seconds", "how"),
    [
        (Mosquitto, 2, "stop"),
        (Mosquitto, 2, "freeze"),
        *(
            pytest.param(kind, 30, how, marks=pytest.mark.slow)
            for kind in (Mosquitto, Kafka)
            for how in ("stop", "freeze")
        ),
    ],
)
def test_video_goes_on_through_an_outage_and_nothing_is_lost(kind, seconds, how):
    with kind(".") as broker:
        listener = broker.listen("t")
        with Running(*ANY_PORT, **counting(broker)) as app:
            site = Site(app)
            listener.wait_for(lambda messages: len(messages) > 10)
            getattr(broker, how)()
            until = time.monotonic() + seconds
            # More frames than any queue between the elements holds.
            site.wait_for_frames(80)
            time.sleep(max(0, until - time.monotonic()))
            assert site.flow()["broker"]["waiting"] > 40
            assert len(spooled()) >= 3
            (broker.start if how == "stop" else broker.thaw)()
            app.wait_until(lambda: site.flow()["broker"]["waiting"] < 10)
            assert site.metric("messages_dropped_total") == 0
            frames = app.stop()["flow0"]["frames"]
        heard = listener.wait_for(lambda messages: len({m.payload for m in messages}) >= frames)
    messages = parsed(heard)
    assert [message["frame"] for message in messages] == list(range(frames))
    assert_whole_and_in_order(events_in(messages))
    assert spooled() == []
    if how == "stop":
        assert app.said.count("Messages wait") == app.said.count("the broker is connected") == 1


@KINDS
def test_spooled_events_survive_a_kill(kind):
    with kind(".") as broker:
        listener = broker.listen("t")
        broker.stop()
        with Running(**counting(broker, publish="events")) as app:
            app.wait_until(lambda: len(spooled()) > 5)
            app.process.send_signal(signal.SIGKILL)
        kept = [file.read_bytes() for file in spooled()[:5]]
        broker.start()
        with Running(**counting(broker, publish="events")) as app:
            heard = listener.wait_for(lambda messages: len(messages) > 12)
            app.stop()
    assert [message.payload for message in heard[:5]] == kept
    assert_whole_and_in_order(events_in(parsed(heard)))


def test_a_full_spool_drops_the_oldest_and_counts_them():
    with Mosquitto(".") as broker:
        listener = broker.listen("t")
        broker.stop()
        # Such a tag makes ten events fill the smallest spool.
        more = {"publish": "events", "spool_size": 1, "tags": {"large": "x" * 100_000}}
        with Running(*ANY_PORT, **counting(broker, **more)) as app:
            site = Site(app)
            app.wait_until(lambda: site.metric("messages_dropped_total", 'kind="events"') > 1)
            assert 8 <= len(spooled()) <= 11
            broker.start()
            app.wait_until(lambda: site.metric("messages_sent_total") > 12)
            dropped = site.metric("messages_dropped_total")
            app.stop()
        heard = listener.wait_for(lambda messages: len(messages) > 12)
    numbers = [int(event["id"].split("-")[1]) for event in events_in(parsed(heard))]
    assert numbers == sorted(numbers)
    assert numbers[-1] - len(numbers) == dropped
    assert app.said.count("the spool is full") == 1


@pytest.mark.parametrize("scheme", ["mqtt", "kafka"])
def test_the_end_of_a_live_stream_gives_up_on_an_absent_broker_and_says_what_is_left(scheme):
    finished = succeed(line_to(f"{scheme}://127.0.0.1:{free_port()}/t", GATE_PROPERTY, live=True))
    absent, left = complaints_of(finished)
    assert_mentions(absent, f"{scheme}://127.0.0.1", "onnection refused", "Messages wait")
    assert_mentions(left, "40 messages had not arrived 5 s after", "4 of them", "state/spool")
    assert len(spooled()) == 4


@pytest.mark.slow
def test_the_events_of_a_stream_that_is_gone_are_still_sent():
    with Mosquitto(".") as broker:
        listener = broker.listen("t/#")
        broker.stop()
        succeed(line_to(broker.uri("t/{stream}"), f"{GATE_PROPERTY} stream-id=gone", live=True))
        broker.start()
        with Running(**counting(broker, results=broker.uri("t/{stream}"), publish="events")):
            listener.wait_for(lambda messages: [m.topic for m in messages].count("t/gone") == 4)


@KINDS
@pytest.mark.parametrize("source", ["file", "environment"])
def test_tls_and_a_password_work_and_are_never_shown(kind, source):
    with kind(".", tls=True, users=USERS) as broker:
        listener = broker.listen("t")
        secrets = {"USERNAME": "board", "PASSWORD": PASSWORD, "CA": str(broker.ca)}
        lines = "".join(f"{name.lower()} = {value}\r\n" for name, value in secrets.items())
        Path("secrets").write_text("# The broker\r\n" + lines, encoding="utf-8-sig")
        env = {f"NNPIPE_BROKER_{name}": value for name, value in secrets.items()}
        post, env = ("credentials=secrets", {}) if source == "file" else ("", env)
        finished = succeed(line_to(broker.uri("t"), post, 3), env | {"GST_DEBUG": "5"})
        listener.wait_for(lambda messages: len(messages) == 3)
    assert "w0rd" not in finished.stdout + finished.stderr


def test_the_host_s_signals_are_left_alone():
    with Mosquitto(".") as broker:
        listener = broker.listen("t")
        command = ["gst-launch-1.0", "-q", *shlex.split(line_to(broker.uri("t"), frames=-1))]
        with subprocess.Popen(command, env=os.environ | preloaded()) as host:
            try:
                listener.wait_for(bool)
                status = Path(f"/proc/{host.pid}/status").read_text()
            finally:
                host.kill()
    ignored = int(re.search(r"SigIgn:\s(\w+)", status)[1], 16)
    assert not ignored & 1 << (signal.SIGPIPE - 1)


def test_a_description_adds_to_the_properties():
    with Mosquitto(".", users=USERS) as broker:
        listener = broker.listen("t")
        Path("secrets").write_text(f"username=board\npassword={PASSWORD}")
        settings = "postprocess: {credentials: secrets, publish: changes}"
        Path("named.yaml").write_text(f"model: finder.onnx\n{settings}")
        succeed(line_to(broker.uri("t"), frames=3).replace("finder.onnx", "named.yaml"))
        assert len(listener.wait_for(bool)) == 1


def test_a_client_certificate_turns_tls_on():
    with Mosquitto(".", tls=True, client_certificates=True) as broker:
        listener = broker.listen("t")
        files = {"CA": broker.ca, "CERTIFICATE": broker.certificate, "KEY": broker.key}
        Path("secrets").write_text("".join(f"NNPIPE_BROKER_{k}={v}\n" for k, v in files.items()))
        uri = broker.uri("t").replace("mqtts", "mqtt")
        succeed(line_to(uri, frames=3), {"NNPIPE_BROKER_CREDENTIALS": "secrets"})
        listener.wait_for(lambda messages: len(messages) == 3)


@KINDS
@pytest.mark.parametrize("fault", ["password", "authority", "name"])
def test_a_refusal_says_why_and_nothing_is_sent(kind, fault):
    with kind(".", tls=True, users=USERS) as broker:
        env = {"NNPIPE_BROKER_USERNAME": "board", "NNPIPE_BROKER_CA": str(broker.ca)}
        env["NNPIPE_BROKER_PASSWORD"] = "bad-w0rd" if fault == "password" else PASSWORD
        if fault == "authority":
            del env["NNPIPE_BROKER_CA"]
        uri = broker.uri("t").replace("127.0.0.1", "localhost" if fault == "name" else "127.0.0.1")
        with Running(*ANY_PORT, env=env, **counting(broker, results=uri)) as app:
            site = Site(app)
            app.wait_until(lambda: "Messages wait" in app.said)
            site.wait_for_frames(5)
            assert site.flow()["broker"]["sent"] == 0
    reasons = ["password", "uthentication"] if fault == "password" else ["TLS failed", "SSL"]
    assert reasons[kind is Kafka] in app.said
    assert "w0rd" not in app.said


def test_messages_that_the_broker_does_not_allow_are_kept():
    Path("acl").write_text("user board\ntopic readwrite other\n")
    os.chmod("acl", 0o644)
    with Mosquitto(".", users=USERS, extra_config=f"acl_file {Path('acl').absolute()}") as broker:
        env = {"NNPIPE_BROKER_USERNAME": "board", "NNPIPE_BROKER_PASSWORD": PASSWORD}
        with Running(env=env, **counting(broker, publish="events")) as app:
            app.wait_until(lambda: "Let this user write" in app.said and len(spooled()) > 2)
    assert valid(spooled()[0].read_text())["events"][0]["id"].endswith("-1")


def test_a_live_message_that_is_too_large_is_a_warning():
    with Mosquitto(".", extra_config="max_packet_size 500") as broker:
        listener = broker.listen("t")
        (warning,) = complaints_of(succeed(line_to(broker.uri("t"), GATE_PROPERTY, live=True)))
        heard = listener.wait_for(lambda messages: len(messages) == 36)
    assert "too large" in warning
    assert events_in(parsed(heard)) == []


@pytest.mark.parametrize(
    ("uri", "post", "words"),
    [
        ("mqtt://me:w0rd@127.0.0.1/t", "", ["property 'results'", "NNPIPE_BROKER_PASSWORD"]),
        ("mqtt://127.0.0.1:1/t", "credentials=absent", ["absent", "credentials file"]),
        ("mqtt://127.0.0.1:1/t", "credentials=secrets", ["secrets:2", "NAME=VALUE"]),
        ("mqtt://127.0.0.1:1/t", "publish=changes spool=secrets", ["cannot keep a spool here"]),
    ],
)
def test_a_mistake_is_one_error(uri, post, words):
    Path("secrets").write_text("username=me\nw0rd\n")
    error = only_error(line_to(uri, post))
    assert_mentions(error, *words)
    assert "w0rd" not in error


def test_check_opens_the_credentials_and_connects_to_nothing():
    with socket.create_server(("127.0.0.1", 0)) as broker:
        site = {"inputs": {"cam": swinging()}, "models": {"m": finder()}}
        site["results"] = f"mqtt://127.0.0.1:{broker.getsockname()[1]}/t"
        nnpipe("check", write_config(**site))
        said = nnpipe("check", write_config(**site, credentials="none"), status=1).stderr
        assert select.select([broker], [], [], 0)[0] == []
    assert_mentions(said, "app.yaml:", "none", "credentials file")


def test_the_printed_line_publishes_too():
    with Mosquitto(".") as broker:
        listener = broker.listen("t")
        camera = swinging(frames=20, lines=GATE, tags={"door": 'the "back"'})
        config = counting(broker, inputs={"cam": camera}, tags={"site": "a, b"}, publish="events")
        line = nnpipe("run", "--print-pipeline", write_config(**config)).stdout
        assert launch(line.removeprefix("gst-launch-1.0")).returncode == 0
        play(**config)
        printed, _, run, _ = parsed(listener.wait_for(lambda messages: len(messages) == 4))
    assert printed["tags"] == run["tags"] == {"site": "a, b", "door": 'the "back"'}
    assert timeless(printed)["lines"] == timeless(run)["lines"]


def test_the_schema_is_one_and_refuses_what_is_wrong():
    jsonschema.Draft202012Validator.check_schema(PUBLISHED)
    elements = model_stage(models.finder(80, 60), "std=1", GATE_PROPERTY)
    succeed(f"{swing_source(8)} ! {elements} ! fakesink")
    good = read_results()[-1]
    jsonschema.validate(good | {"a_later_member": 1}, PUBLISHED)
    (event,) = good["events"]
    for change in ({"frame": -1}, {"events": [event | {"type": "enter"}]}, {"lines": [{}]}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(good | change, PUBLISHED)
    with pytest.raises(jsonschema.ValidationError):
        valid(json.dumps(good | {"events": [event | {"unlisted": 1}]}))

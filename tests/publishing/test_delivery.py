"""What a job owes its broker, and brokers that are old, strict or refuse single messages."""

import contextlib
import json
import os
import re
import shlex
import socket
import socketserver
import subprocess
import threading
import time
from pathlib import Path

import pytest

from support import models
from support.app import PATIENCE, Running, free_port
from support.brokers import HOST, Kafka, Mosquitto
from support.pipeline import assert_mentions, launch, model_stage, only_error, preloaded, succeed
from support.places import ROOT
from support.traffic import (
    GATE_PROPERTY,
    assert_whole_and_in_order,
    complaints_of,
    counting,
    events_in,
    line_to,
    parsed,
    spooled,
)

# Of the 40 frames of line_to(), those with an event, which makes their messages the largest.
WITH_EVENTS = (7, 17, 27, 37)
WITHOUT_EVENTS = [frame for frame in range(40) if frame not in WITH_EVENTS]


@pytest.fixture(params=["system", pytest.param("newer", marks=pytest.mark.slow)])
def library(request):
    """The environment for each libmosquitto. From 2.0.12 it is stricter with a broker's answers."""
    if request.param == "system":
        return {}
    folder = ROOT / ".deps" / "libmosquitto"
    if not folder.is_dir():
        pytest.skip(f"needs {folder}, which scripts/test --all gets")
    return {"LD_LIBRARY_PATH": f"{folder}:{os.environ['LD_LIBRARY_PATH']}"}


@contextlib.contextmanager
def without_version_5(broker, refusal):
    """The URI of a broker that answers MQTT 5 with these bytes, and passes 3.1.1 on."""

    def copy(source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            first = self.request.recv(65536)
            if b"MQTT\x05" in first:
                self.request.sendall(refusal)
                return
            with socket.create_connection((HOST, broker.port)) as inner:
                inner.sendall(first)
                threading.Thread(target=copy, args=(inner, self.request), daemon=True).start()
                copy(self.request, inner)

    with socketserver.ThreadingTCPServer((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"mqtt://{HOST}:{server.server_address[1]}/t"
        finally:
            server.shutdown()


def frames_heard(listener, count):
    heard = listener.wait_for(lambda messages: len(set(messages)) >= count)
    return [message["frame"] for message in parsed(heard)]


@pytest.mark.parametrize("scheme", ["mqtt", "kafka"])
def test_a_job_whose_broker_stays_away_is_an_error_with_the_number(scheme):
    uri = f"{scheme}://{HOST}:{free_port()}/t"
    error = only_error(line_to(uri, f"{GATE_PROPERTY} delivery-timeout=2"))
    assert_mentions(error, uri, "40 messages are missing", "4 of them", "state/spool")
    assert len(spooled()) == 4


@pytest.mark.parametrize("post", ["", f"publish=events {GATE_PROPERTY}"], ids=["frames", "events"])
def test_a_job_waits_for_its_broker_and_drops_nothing_past_the_limits(post):
    # Such a tag makes 170 frames fill the memory, and ten events the smallest spool.
    post += f" spool-size=1 tags=t,large={'x' * 100_000}"
    count = 20 if "events" in post else 200
    with Mosquitto(".") as broker:
        listener = broker.listen("t")
        broker.stop()
        line = line_to(broker.uri("t"), f"{post} post-messages=true", 200)
        command = ["gst-launch-1.0", "-m", *shlex.split(line)]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, env=os.environ | preloaded(), text=True
        ) as host:
            results = (said for said in host.stdout if "nnpipe-results" in said)
            for _ in range(11 if "events" in post else 167):
                next(results)
            reader = threading.Thread(target=host.stdout.read)
            reader.start()
            time.sleep(0.5)
            assert len(spooled()) <= 10
            broker.start()
            assert host.wait(PATIENCE) == 0
            reader.join()
        heard = listener.wait_for(lambda messages: len(set(messages)) >= count)
    assert_whole_and_in_order([json.loads(message.payload) for message in heard])


@pytest.mark.parametrize("limit", ["max_packet_size 500", "message_size_limit 500"])
def test_a_message_that_is_too_large_fails_the_job_but_not_the_rest(limit, library):
    with Mosquitto(".", extra_config=limit) as broker:
        listener = broker.listen("t")
        error = only_error(line_to(broker.uri("t"), GATE_PROPERTY), library)
        assert frames_heard(listener, 36) == WITHOUT_EVENTS
    assert_mentions(error, "4 messages are missing", "too large")
    assert spooled() == []


def test_messages_of_every_size_around_the_limit_arrive_or_are_counted(library):
    """A script makes each message a byte longer than the last."""
    Path("grow.py").write_text(
        "def process(frame):\n    frame.detections[0].label = 'x' * (frame.number + 1)\n"
    )

    def line(uri):
        stage = model_stage(
            models.fixed(models.ssd_outputs([[0, 0, 1, 1]], [0], [0.9])),
            "std=1",
            f"script=grow.py results={uri}",
        )
        return f"videotestsrc num-buffers=500 ! {stage} ! fakesink"

    with Mosquitto(".", extra_config="max_packet_size 600") as broker:
        listener = broker.listen("t")
        error = only_error(line(broker.uri("t")), library)
        missing = int(re.search(r"(\d+) messages are missing", error)[1])
        heard = listener.wait_for(lambda messages: len(messages) == 500 - missing)
    assert max(len(message.payload) for message in heard) == 600 - len("t") - 8


@pytest.mark.parametrize("refusal", [b"\x20\x02\x00\x01", b""], ids=["answers", "hangs-up"])
def test_a_broker_of_version_3_gets_everything(refusal, library):
    with Mosquitto(".") as broker, without_version_5(broker, refusal) as uri:
        listener = broker.listen("t")
        assert complaints_of(succeed(line_to(uri), library)) == []
        assert frames_heard(listener, 40) == list(range(40))


def test_a_message_at_which_the_broker_hangs_up_does_not_block_the_rest():
    with Mosquitto(".", extra_config="max_packet_size 500") as broker:
        listener = broker.listen("t")
        with without_version_5(broker, b"") as uri:
            assert "4 messages are missing" in only_error(line_to(uri, GATE_PROPERTY))
        assert frames_heard(listener, 36) == WITHOUT_EVENTS


def test_messages_that_were_not_allowed_arrive_in_order_once_they_are():
    acl = Path("acl").absolute()
    acl.write_text("topic read t\n")
    acl.chmod(0o644)
    with Mosquitto(".", extra_config=f"acl_file {acl}") as broker:
        listener = broker.listen("t")
        error = only_error(line_to(broker.uri("t"), f"{GATE_PROPERTY} delivery-timeout=2"))
        assert_mentions(error, "40 messages are missing", "Let this user write")
        with Running(**counting(broker, publish="events")) as app:
            app.wait_until(lambda: "Let this user write" in app.said)
            broker.stop()
            acl.write_text("topic readwrite t\n")
            broker.start()
            heard = listener.wait_for(lambda messages: len(messages) > 8)
    assert_whole_and_in_order(events_in(parsed(heard)))


@pytest.mark.parametrize("named", [False, True])
def test_each_stream_has_a_client_id_of_its_own(named):
    with Mosquitto(".", extra_config="allow_zero_length_clientid false") as broker:
        listener = broker.listen("t")
        stream = line_to(broker.uri("t"), "client-id=board7" if named else "", 20)
        assert complaints_of(succeed(f"{stream} {stream}")) == []
        listener.wait_for(lambda messages: len(messages) == 40)
        ids = set(re.findall(r"connected from \S+ as (?!listener)(\S+)", broker.said))
    assert len(ids) == 2
    assert ids == {"board7", "board7-2"} if named else all(len(one) <= 23 for one in ids)


@pytest.mark.slow
def test_kafka_takes_every_message_that_fits_its_limit():
    tags = f"tags=t,large={'x' * 3000}"
    with Kafka(".", settings={"message.max.bytes": 65536}) as broker:
        listener = broker.listen("t")
        broker.stop()
        post = f"{tags} {GATE_PROPERTY} publish=events delivery-timeout=1"
        assert launch(line_to(broker.uri("t"), post, 300)).returncode == 1
        assert len(spooled()) == 30
        broker.start()
        succeed(line_to(broker.uri("t"), tags, 300))
        assert frames_heard(listener, 330) == [*range(7, 300, 10), *range(300)]

        # An id, the tag's name and Kafka's headers take about 130 bytes, and an event about 200.
        succeed(line_to("results.jsonl", GATE_PROPERTY))
        room = 65536 - 230 - len(Path("results.jsonl").read_text().splitlines()[-1])
        line = line_to(broker.uri("t"), f"{GATE_PROPERTY} tags=t,large={'x' * room}")
        assert "4 messages are missing" in only_error(line)
        assert frames_heard(listener, 366)[330:] == WITHOUT_EVENTS

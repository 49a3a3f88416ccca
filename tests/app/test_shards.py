"""One config on several machines."""

import contextlib
import hashlib
import json
import signal
from collections import Counter
from pathlib import Path

import pytest

from support.app import Running, coloured, finder, free_port, play, rtsp_cameras, write_config
from support.brokers import Mosquitto
from support.pipeline import nnpipe, report
from support.traffic import (
    GATE,
    assert_whole_and_in_order,
    events_in,
    numbers_by_run,
    parsed,
    spooled,
    write_swing,
)
from support.web import ANY_PORT, Site

CAMERAS = [f"cam{number}" for number in range(12)]


def owner_of(name, count):
    """As the docs have it."""
    return max(range(count), key=lambda shard: hashlib.sha256(f"{shard}/{name}".encode()).digest())


def site_of(inputs, **more):
    flows = {name: [name, "m"] for name in inputs}
    return {"inputs": inputs, "models": {"m": finder()}, "flows": flows} | more


def inputs_of(shard):
    return report("check", "--syntax-only", "--shard", shard, "app.yaml")["inputs"]


def test_shares_follow_the_documented_rule_and_a_new_machine_takes_only_its_own():
    names = [f"door {number}" for number in range(200)]
    write_config(**site_of(dict.fromkeys(names, "videotestsrc")))
    three, four = (
        {name: index for index in range(count) for name in inputs_of(f"pod-a-{index}/{count}")}
        for count in (3, 4)
    )
    assert three == {name: owner_of(name, 3) for name in names}
    moved = [name for name in names if three[name] != four[name]]
    assert {four[name] for name in moved} == {3}
    assert 35 < len(moved) < 65


def test_an_input_can_be_pinned_and_only_a_shard_s_own_are_opened():
    inputs = {"a": coloured("red", 3, shard=0), "b": {"source": "absent.mp4", "shard": 1}}
    assert list(play("--shard", "0/2", **site_of(inputs)).flows) == ["a"]
    assert "absent.mp4" in nnpipe("check", "--shard=1/2", "app.yaml", status=1).stderr
    assert inputs_of("0/1") == ["a", "b"]
    assert "none of the inputs falls to shard 2" in play("--shard", "2/3", **site_of(inputs)).stderr


def test_a_shard_with_no_camera_stays_up_and_ready():
    with Running("--shard=1/2", *ANY_PORT, **site_of({"a": coloured("red", shard=0)})) as app:
        site = Site(app)
        app.wait_until(lambda: site.get("/readyz").status == 200)
        write_config(**site_of({"a": coloured("red", shard=1)}))
        app.process.send_signal(signal.SIGHUP)
        site.wait_for_frames(3)
        app.stop()


@pytest.mark.parametrize("text", ["3/3", "1", "0/0", "-1/2", "pod/2", "1/2/3"])
def test_a_bad_shard_is_wrong_usage(text):
    assert "counts from 0" in nnpipe("run", f"--shard={text}", "app.yaml", status=2).stderr


def test_three_shards_share_twelve_cameras_and_a_killed_one_loses_no_spooled_event():
    port = free_port()
    with (
        Mosquitto(".") as broker,
        rtsp_cameras(port, write_swing(), CAMERAS) as plays,
        contextlib.ExitStack() as apps,
    ):
        listener = broker.listen("site/#")
        inputs = {
            name: {"source": f"rtsp://127.0.0.1:{port}/{name}", "lines": GATE} for name in CAMERAS
        }
        write_config(**site_of(inputs, results=broker.uri("site/{stream}"), publish="events"))

        def start(index):
            env = {"STATE_DIRECTORY": str(Path(f"state{index}").absolute())}
            return apps.enter_context(Running(f"--shard={index}/3", env=env, log=f"shard{index}"))

        def have_all_sent(count, since=0):
            return lambda messages: all(
                Counter(message.topic for message in messages[since:])[f"site/{name}"] >= count
                for name in CAMERAS
            )

        shards = [start(index) for index in range(3)]
        heard = parsed(listener.wait_for(have_all_sent(2), 120))
        assert sorted(plays()) == sorted(CAMERAS)
        assert len(numbers_by_run(heard)) == 12

        broker.stop()
        victim = owner_of("cam0", 3)
        own = {name for name in CAMERAS if owner_of(name, 3) == victim}

        def has_spooled_for_all():
            waiting = Counter(file.parent.name for file in spooled(f"state{victim}"))
            return all(waiting[name] > 2 for name in own)

        shards[victim].wait_until(has_spooled_for_all)
        shards[victim].stop(signal.SIGKILL, -signal.SIGKILL)
        kept = {file.read_bytes() for file in spooled(f"state{victim}")} - {b""}
        broker.start()
        shards[victim] = start(victim)
        heard = listener.wait_for(lambda messages: kept <= {one.payload for one in messages}, 120)
        heard = listener.wait_for(have_all_sent(2, len(heard)), 120)
        assert sorted(plays()) == sorted([*CAMERAS, *own])
        flows = [name for shard in shards for name in shard.stop()]

    assert sorted(flows) == sorted(CAMERAS)
    assert {json.loads(payload)["stream"] for payload in kept} == own
    for name in CAMERAS:
        events = events_in(parsed(one for one in heard if one.topic == f"site/{name}"))
        assert_whole_and_in_order(events)
        assert len(numbers_by_run(events)) == (2 if name in own else 1)

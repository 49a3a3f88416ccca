"""The control API. Site.call checks each answer against the OpenAPI file."""

import io
import json
import re
import signal
import stat
from pathlib import Path

import pytest
from PIL import Image

from support.api import WHOLE, ZONE, crossings, gate, running, site_of, zones_of
from support.app import (
    H264,
    HEADLESS,
    Running,
    coloured,
    finder,
    frames_of,
    free_port,
    last_result,
    rtsp_cameras,
    rtsp_server,
    write_clip,
    write_config,
)
from support.pipeline import assert_mentions, nnpipe
from support.processes import family_of, megabytes
from support.traffic import GATE, swinging, write_swing
from support.web import ANY_PORT, OPENAPI, Site
from support.webhook import Webhook


def test_the_openapi_file_lists_the_calls_and_keys_that_there_are():
    with running(**gate()) as app:
        site = site_of(app)
        assert site.call("GET", "/openapi.json") == OPENAPI
        assert sorted(site.call("GET", "")) == sorted(
            f"{method.upper()} {path}"
            for path, operations in OPENAPI["paths"].items()
            for method in operations.keys() - {"parameters"}
        )
        (error,) = site.call("PATCH", "/inputs/cam", {"gstreamer": "fakesrc"}, 403)["errors"]
        taken = error.partition("takes: ")[2].rstrip(".").split(", ")
        assert taken == list(OPENAPI["components"]["schemas"]["Input"]["properties"])
        assert site.call("GET", "/models") == ["m"]
        assert site.get("/api/inputs", "POST").headers["Allow"] == "GET"
        assert site.get("/api/cameras").status == 404


def test_changes_apply_while_playing_and_outlive_a_kill_without_touching_the_config():
    clip = write_clip("clip.mp4", f"{H264} ! mp4mux")
    with running(**gate(), results="results.jsonl") as app:
        site = site_of(app)
        written = Path("app.yaml").read_bytes()
        app.wait_until(lambda: crossings(site) > 1)
        added = site.call("PUT", "/inputs/yard", {"source": clip, "loop": True}, 201)
        assert added == {"source": clip, "loop": True, "models": ["m"]}
        site.call("PATCH", "/inputs/cam", {"zones": {"right": ZONE}})
        assert crossings(site) > 1
        app.wait_until(lambda: sum(zone["entered"] for zone in site.flow()["zones"]) > 0)
        app.wait_until(lambda: last_result(stream="yard").get("detections"))
        site.call("PATCH", "/inputs/yard", {"limits": {"all": {"min-width": 100}}})
        app.wait_until(lambda: last_result(stream="yard").get("detections") == [])
        assert site.flow()["dropped"] == 0
        site.call("PATCH", "/inputs/cam", {"tags": {"a": "b"}, "blur": "all"})
        app.wait_until(lambda: last_result(stream="cam").get("tags"))
        inputs = site.call("GET", "/inputs")
    lines = map(json.loads, Path("results.jsonl").read_text().splitlines())
    frames = [line["frame"] for line in lines if line["stream"] == "cam"]
    assert frames == list(range(len(frames)))
    (stored,) = Path("state").rglob("changes.json")
    assert stat.S_IMODE(stored.stat().st_mode) == 0o600
    assert json.loads(stored.read_text())["version"] == 1

    with running() as app:
        site = site_of(app)
        assert site.call("GET", "/inputs") == inputs
        assert_mentions(app.said, "the API has changed", "changes.json")
        site.call("DELETE", "/inputs/cam", status=204)
        site.call("GET", "/inputs/cam", status=404)
        app.reload()
        assert list(site.call("GET", "/inputs")) == ["yard"]
        app.stop(signal.SIGTERM)
    assert Path("app.yaml").read_bytes() == written


@pytest.mark.parametrize("more", [{}, {"save": "events"}])
def test_removing_the_last_zone_ends_its_alarm_and_deletes_its_counts(more):
    def alarms():
        return site.call("GET", "/events?type=occupancy")["events"]

    zones = {"all": {"points": WHOLE, "more-than": 0}}
    with running(inputs={"cam": swinging(zones=zones, **more)}, models={"m": finder()}) as app:
        site = site_of(app)
        app.wait_until(lambda: alarms() and zones_of(site))
        since = zones_of(site)["all"]["since"]
        site.call("PATCH", "/inputs/cam", {"zones": None})
        app.wait_until(lambda: len(alarms()) == 2 and not zones_of(site))
        site.call("PATCH", "/inputs/cam", {"zones": zones})
        app.wait_until(lambda: len(alarms()) == 3 and zones_of(site))
        assert [event["state"] for event in alarms()] == ["start", "end", "start"]
        assert zones_of(site)["all"]["since"] != since


def test_a_flow_reports_its_own_problems_and_they_prevent_no_change():
    def problems(flow):
        return {one["part"]: one["cause"] for one in site.flow(flow)["problems"]}

    with Webhook() as hook, running(**gate(), save="events", results=hook.url) as app:
        site = site_of(app)
        app.wait_until(lambda: len(hook.taken()) > 50 and site.flow()["last_result"])
        hook.answer = lambda _: 400
        app.wait_until(lambda: "status 400" in problems("flow0").get("destination", ""))
        hook.answer = lambda _: 204
        app.kill_workers_until(lambda: "restart" in app.said)
        app.wait_until(lambda: list(problems("flow0")) == ["worker"])

        Path("events").rename("moved")
        Path("events").touch()
        site.call("PUT", "/inputs/new", coloured("red"), 201)
        app.wait_until(lambda: site.flow("new").get("frames", 0) > 30)
        assert problems("new") == {}
        site.call("DELETE", "/inputs/new", status=204)


def test_an_app_with_no_input_waits_for_one_and_runs_each_job_once():
    clip = write_clip("clip.mp4", f"{H264} ! mp4mux")
    with running(models={"m": finder()}, results="results.jsonl") as app:
        site = site_of(app)
        for name in ("a", "b"):
            site.call("PUT", f"/inputs/{name}", {"source": clip}, 201)
            app.wait_until(lambda name=name: site.flow(name).get("state") == "ended")
        app.stop()
    with running() as app:
        site = site_of(app)
        app.wait_until(lambda: [one["state"] for one in site.status()["flows"]] == ["ended"] * 2)
        site.call("DELETE", "/inputs/b", status=204)
        site.call("PUT", "/inputs/b", {"source": clip}, 201)
        site.call("PATCH", "/inputs/a", {"threshold": 0.5, "blur": "all"})
        app.wait_until(lambda: site.flow("b").get("state") == "ended")
        site.call("PATCH", "/inputs/a", {"tags": {"site": "north"}})
        assert json.loads(next(Path().rglob("changes.json")).read_text())["inputs"]["a"]["ended"]
        app.stop(signal.SIGKILL, -signal.SIGKILL)
    with running() as app:
        site = site_of(app)
        app.wait_until(lambda: [one["state"] for one in site.status()["flows"]] == ["ended"] * 2)
        app.stop()
    lines = map(json.loads, Path("results.jsonl").read_text().splitlines())
    assert [(line["stream"], line["frame"]) for line in lines] == [
        (name, frame) for name in "abb" for frame in range(10)
    ]
    write_config("other.yaml", models={"m": finder()})
    assert "--http" in nnpipe("run", "other.yaml", status=1, env=HEADLESS).stderr


def test_a_bad_change_gets_the_errors_of_check_and_changes_nothing():
    change = {"zones": {"a": [[0, 0], [9, 9]]}, "framerate": "fast", "threshold": 0.5}
    write_config("bad.yaml", **gate() | {"inputs": {"cam": swinging() | change}})
    checked = nnpipe("check", "bad.yaml", status=1)
    with running(**gate()) as app:
        site = site_of(app)
        before = site.call("GET", "/inputs")
        errors = site.call("PATCH", "/inputs/cam", change, 400)["errors"]
        assert len(errors) == 2
        for error in errors:
            assert error.partition("from the API: ")[2] in checked.stdout + checked.stderr
            assert "from the API: " in error
        (error,) = site.call("PUT", "/inputs/b", coloured("mauve"), 400)["errors"]
        assert error.count("from the API") == 1
        for body in (b"{", b"[]", b"[" * 99, b'{"zone": 1}', b'{"models": ["x"]}', b"\xff"):
            site.call("PATCH", "/inputs/cam", body, 400)
        site.call("PATCH", "/inputs/cam", b" " * 2**21, 413)
        site.call("PATCH", "/inputs/other", {}, 404)
        assert site.call("GET", "/inputs") == before
    assert list(Path("state").rglob("changes.json")) == []


def test_a_misspelt_class_in_a_change_is_warned_of():
    site_config = gate() | {"models": {"m": finder(labels=["cat", "dog"])}}
    with running(**site_config) as app:
        site = site_of(app)
        site.call("PATCH", "/inputs/cam", {"limits": {"dgo": 0.6}})
        app.wait_until(lambda: "'dgo'" in app.said)


def test_a_change_needs_the_token_and_the_own_site():
    writes = [("PUT", "/inputs/b"), ("PATCH", "/inputs/cam"), ("DELETE", "/inputs/cam")]
    writes += [("DELETE", "/inputs/cam/counts"), ("DELETE", "/counts")]
    with Running(*ANY_PORT, **gate()) as app:
        site = Site(app)
        site.wait_for_frames(1)
        for write in writes:
            assert "token" in site.call(*write, {}, 403)["errors"][0]
        assert list(site.call("GET", "/inputs")) == ["cam"]
    with running() as app:
        site = site_of(app)
        for write in writes:
            site.call(*write, {}, 401, Authorization="")
            site.call(*write, {}, 403, Origin="http://other.example")
            site.call(*write, {}, 403, **{"Sec-Fetch-Site": "same-site"})
        site.call("PATCH", "/inputs/cam", {}, Origin=site.url.rstrip("/"))


def test_nothing_that_runs_code_writes_a_file_or_reads_the_environment_is_taken():
    with running(**gate(blur="all")) as app:
        site = site_of(app)
        for change in (
            {"gstreamer": "videotestsrc ! filesink location=made"},
            {"save": "made"},
            {"record": "made"},
            {"results": "made"},
            {"counts-file": "made"},
            {"script": "made.py"},
            {"tags": {"a": "${NNPIPE_HTTP_TOKEN}"}},
            {"blur": None},
        ):
            site.call("PATCH", "/inputs/cam", change, 403)
        site.call("PUT", "/inputs/b", {"source": "videotestsrc ! filesink location=made"}, 400)
        site.call("PUT", "/inputs/..%2Fmade", coloured("red"), 400)
        assert site.call("PUT", "/inputs/cam", coloured("red"))["blur"] == "all"
    assert list(Path().rglob("made*")) == []


def test_a_line_keeps_its_place_at_another_size_when_it_or_its_model_is_renamed():
    def wait_for_line(name):
        app.wait_until(lambda: [line["name"] for line in site.flow()["lines"]] == [name])
        before = crossings(site)
        app.wait_until(lambda: site.flow()["width"] == 640 and crossings(site) > before + 1)
        assert site.flow()["drawn_on"] == {"lines": {name: [160, 120]}}

    models = {"m": finder(), "n": finder()}
    with running(**gate() | {"models": models}, flows={"flow0": ["cam", "m"]}) as app:
        site = site_of(app)
        app.wait_until(lambda: crossings(site) > 0)
        site.call("PATCH", "/inputs/cam", {"width": 640})
        wait_for_line("gate")
        site.call("PATCH", "/inputs/cam", {"models": ["n"], "lines": {"door": GATE["gate"]}})
        wait_for_line("door")


def test_no_answer_holds_a_password_and_the_config_takes_one_from_the_environment():
    address = f"127.0.0.1:{free_port()}/live"
    inputs = {
        "a": f"rtsp://me:s3cret-a@{address}?loginpas=s3cret-e",
        "b": f"rtsp://me:${{CAMERA_PASSWORD}}@{address}",
    }
    sections = {"inputs": inputs, "models": {"m": finder()}, "title": "${SITE} $${SITE}"}
    sections["flows"] = {name: [name, "m"] for name in inputs}
    with running({"CAMERA_PASSWORD": "s3cret-b", "SITE": "Mill"}, **sections) as app:
        site = site_of(app)
        assert site.status()["title"] == "Mill ${SITE}"
        said = [site.call("PUT", "/inputs/c", {"source": f"rtsp://me:s3cret-c@{address}"}, 201)]
        said += [site.call("PUT", "/inputs/d", {"source": f"rtps://me:s3cret-d@{address}"}, 400)]
        said += [site.call("PUT", "/inputs/c", said[0] | {"threshold": 0.5})]
        moved = {"source": said[0]["source"] + "2"}
        assert "password" in site.call("PATCH", "/inputs/c", moved, 400)["errors"][0]
        app.wait_until(lambda: all(flow["problems"] for flow in site.status()["flows"]))
        said += [site.call("GET", "/inputs"), site.status(), site.metrics()]
    assert "s3cret" not in str(said) + app.said
    (stored,) = Path("state").rglob("changes.json")
    assert re.findall("s3cret-.", stored.read_text()) == ["s3cret-c"]
    unset = nnpipe("check", "app.yaml", status=1, env={"SITE": "Mill"})
    assert_mentions(unset.stdout + unset.stderr, "app.yaml:", "CAMERA_PASSWORD is not set")


def test_a_camera_that_refuses_says_what_to_check():
    port = free_port()
    sources = {"a": f"me:wrong@127.0.0.1:{port}/live", "b": f"me:right@127.0.0.1:{port}/other"}
    with rtsp_server(port, "h264", "me", "right"), running(models={"m": finder()}) as app:
        site = site_of(app)
        for name, source in sources.items():
            site.call("PUT", f"/inputs/{name}", {"source": f"rtsp://{source}"}, 201)
        app.wait_until(lambda: all(site.flow(name)["problems"] for name in sources))
        assert [site.flow(name)["problems"][0]["cause"] for name in sources] == [
            "Unauthorized (401). Check the user name and the password in its address.",
            "Not Found (404). Check its address.",
        ]


def test_events_are_paged_have_pictures_and_outlive_a_restart():
    save = {"folder": "events", "clip": True, "before": 0.2, "after": 0.2}
    with running(**gate(save=save)) as app:
        site = site_of(app)
        app.wait_until(lambda: len(site.call("GET", "/events")["events"]) > 6)
        everything = site.call("GET", "/events?limit=1000")["events"]
        paged, before = [], everything[0]["id"]
        while before:
            page = site.call("GET", f"/events?limit=2&input=cam&type=cross&before={before}")
            paged, before = paged + page["events"], page["next"]
        assert paged == everything[1:]
        between = f"/events?from={everything[3]['time']}&until={everything[1]['time']}"
        assert site.call("GET", between)["events"] == everything[2:4]
        assert site.call("GET", "/events?type=enter")["events"] == []
        for query in ("limit=0", "from=today"):
            site.call("GET", f"/events?{query}", status=400)
        app.stop()

    with running() as app:
        site = site_of(app)
        event = everything[-1]
        path = f"/events/{event['id']}"
        assert site.call("GET", path) == event
        assert Image.open(io.BytesIO(site.call("GET", f"{path}/snapshot"))).size == (160, 120)
        clip = site.call("GET", f"{path}/clip")
        assert clip == Path(event["clip"]).read_bytes()
        assert frames_of(event["clip"])
        assert site.call("GET", f"{path}/clip", status=206, Range="bytes=4-7") == b"ftyp"
        site.call("GET", "/events/none/clip", status=404)
        site.call("PATCH", "/inputs/cam", {"blur": "all"})
        site.call("GET", f"{path}/snapshot", status=403)
        site.call("DELETE", "/inputs/cam", status=204)
        site.call("GET", f"{path}/snapshot", status=403)


def test_counts_have_a_history_and_are_reset_for_one_input_or_all():
    inputs = {name: swinging(lines=GATE, interval="1s") for name in "ab"}
    flows = {name: [name, "m"] for name in inputs}
    with running(inputs=inputs, models={"m": finder()}, flows=flows) as app:
        site = site_of(app)

        def starts():
            return [line["since"] for flow in site.status()["flows"] for line in flow["lines"]]

        app.wait_until(lambda: len(starts()) == 2 and crossings(site) > 8)
        least = crossings(site)
        (line,) = site.call("GET", "/inputs/a/counts")
        assert len(line["intervals"]) > 1
        counted = sum(sum(one["crossings"].values()) for one in line["intervals"])
        assert least <= counted <= crossings(site)
        first, second = starts()
        site.call("DELETE", "/inputs/a/counts", status=204)
        app.wait_until(lambda: starts()[0] > first)
        assert starts()[1] == second
        site.call("DELETE", "/counts", status=204)
        app.wait_until(lambda: starts()[1] > second)


def test_saved_counts_are_shown_and_reset_while_the_camera_is_still_away():
    port = free_port()
    camera = {"source": f"rtsp://127.0.0.1:{port}/live", "lines": GATE}
    sections = {"inputs": {"cam": camera}, "models": {"m": finder()}}
    with rtsp_cameras(port, write_swing(), ["live"]), running(**sections) as app:
        site = site_of(app)
        app.wait_until(lambda: crossings(site) > 1)
        least, (before,) = crossings(site), site.flow()["lines"]
        app.stop()
    with running(**sections) as app:
        site = site_of(app)
        app.wait_until(lambda: site.flow().get("state") == "no signal")
        (line,) = site.flow()["lines"]
        assert line["since"] == before["since"]
        assert least <= crossings(site) == site.metric("line_crossings_total")
        assert [one["line"] for one in site.call("GET", "/inputs/cam/counts")] == ["gate"]
        site.call("PATCH", "/inputs/cam", {"zones": {"right": ZONE}})
        app.wait_until(lambda: site.flow()["zones"])
        assert crossings(site) >= least
        site.call("DELETE", "/counts", status=204)
        app.wait_until(lambda: crossings(site) == 0)


@pytest.mark.parametrize("count", [12, pytest.param(200, marks=pytest.mark.slow)])
def test_cameras_that_come_and_go_leave_nothing_behind_and_disturb_no_other(count):
    camera = swinging(zones={"right": ZONE})
    with running(**gate(framerate=10), results="results.jsonl") as app:
        site = site_of(app)

        def add_and_remove(names):
            for name in names:
                site.call("PUT", f"/inputs/{name}", camera, 201)
            for name in names:
                app.wait_until(lambda name=name: site.flow(name)["frames"] > 0)
                site.call("DELETE", f"/inputs/{name}", status=204)

        def in_use():
            family = family_of(app.process.pid)
            return [
                sum(len(list(Path(f"/proc/{pid}/{kind}").iterdir())) for pid in family)
                for kind in ("task", "fd")
            ]

        for first in range(0, 12, 4):
            add_and_remove([f"early{first + i}" for i in range(4)])
        (threads, descriptors), memory = in_use(), megabytes(app.process.pid, "Anonymous")
        for first in range(0, count, 4):
            add_and_remove([f"cam{first + i}" for i in range(4)])
        app.wait_until(lambda: in_use()[0] <= threads + 2 and in_use()[1] <= descriptors + 2)
        print(threads, descriptors, memory, in_use(), megabytes(app.process.pid, "Anonymous"))
        # The list of events grows with them, up to its limit.
        assert count < 200 or megabytes(app.process.pid, "Anonymous") < memory + 5
        assert app.stop()["flow0"]["dropped"] == 0
    lines = map(json.loads, Path("results.jsonl").read_text().splitlines())
    frames = [line["frame"] for line in lines if line["stream"] == "cam"]
    assert frames == list(range(len(frames)))


def test_a_flag_is_a_flag_however_the_config_spells_it():
    write_config(**gate(drop=True))
    written = Path("app.yaml").read_text()
    assert "true" in written
    Path("app.yaml").write_text(written.replace("true", "True"))
    with running() as app:
        assert site_of(app).call("GET", "/inputs/cam")["drop"] is True

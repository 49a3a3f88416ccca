"""The control API. Site.call checks each answer against the OpenAPI file."""

import io
import json
import re
import signal
import stat
from pathlib import Path

import pytest
from PIL import Image

from support.app import (
    H264,
    HEADLESS,
    Running,
    coloured,
    finder,
    frames_of,
    free_port,
    last_result,
    rtsp_server,
    write_clip,
    write_config,
)
from support.pipeline import assert_mentions, nnpipe
from support.processes import family_of, megabytes
from support.traffic import GATE, swinging
from support.web import ANY_PORT, OPENAPI, TOKEN, WITH_TOKEN, Site
from support.webhook import Webhook

ZONE = [[0.6, 0], [1, 0], [1, 1], [0.6, 1]]
WHOLE = [[0, 0], [1, 0], [1, 1], [0, 1]]


def running(env=None, **sections):
    return Running(*ANY_PORT, env=WITH_TOKEN | (env or {}), **sections)


def site_of(app):
    site = Site(app, token=TOKEN)
    app.wait_until(lambda: site.get("/readyz").status == 200)
    return site


def gate(**more):
    return {"inputs": {"cam": swinging(lines=GATE, **more)}, "models": {"m": finder()}}


def crossings(site):
    return sum(count for line in site.flow()["lines"] for count in line["crossings"].values())


def zones_of(site):
    return {zone["name"]: zone for zone in site.flow()["zones"]}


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


def test_a_later_edit_of_the_config_wins_over_the_api_for_that_key_alone():
    with running(**gate(threshold=0.2)) as app:
        site = site_of(app)
        site.call("PATCH", "/inputs/cam", {"threshold": 0.3, "zones": {"right": ZONE}})
        app.reload(**gate(threshold=0.4))
        found = site.call("GET", "/inputs/cam")
        assert (found["threshold"], found["zones"]) == (0.4, {"right": ZONE})


def test_a_later_edit_of_one_zone_in_the_config_leaves_the_others_of_the_api():
    filed = {name: ZONE for name in ("edited", "moved", "removed", "gone")}
    with running(**gate(zones=filed)) as app:
        site = site_of(app)
        ours = {"edited": ZONE, "moved": WHOLE, "gone": ZONE, "added": WHOLE}
        site.call("PATCH", "/inputs/cam", {"zones": ours})
        app.wait_until(lambda: "added" in zones_of(site))
        since = zones_of(site)["added"]["since"]
        del filed["gone"]
        app.reload(**gate(zones=filed | {"edited": WHOLE, "new": ZONE}))
        wanted = {"edited": WHOLE, "moved": WHOLE, "added": WHOLE, "new": ZONE}
        assert site.call("GET", "/inputs/cam")["zones"] == wanted
        app.wait_until(lambda: "new" in zones_of(site))
        assert zones_of(site)["added"]["since"] == since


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
        app.stop()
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


def test_no_change_uncovers_by_accident_what_is_blurred():
    camera = swinging()
    models = {"m": finder(blur="all", threshold=0.03), "plain": finder()}
    with running(inputs={"cam": camera}, models=models, flows={"f": ["cam", "m"]}) as app:
        site = site_of(app)
        site.call("PATCH", "/inputs/cam", {"models": ["plain"]}, 403)
        site.call("PATCH", "/inputs/cam", {"models": ["plain"], "blur": [1]}, 403)
        site.call("PUT", "/inputs/copy", camera | {"models": ["plain"]}, 403)
        copy = camera | {"models": ["plain"], "blur": "all"}
        site.call("PUT", "/inputs/copy", copy, 403)
        site.call("PUT", "/inputs/copy", copy | {"threshold": 0.03}, 201)
        site.call("PATCH", "/inputs/copy", {"threshold": 0.5}, 403)
        site.call("PATCH", "/inputs/copy", {"limits": {"all": 0.5}})
        for threshold in (0.8, 0.9):
            site.call("PATCH", "/inputs/cam", {"threshold": threshold})


@pytest.mark.parametrize("place", ["config", "description"])
def test_no_series_of_changes_undoes_the_blur_of_a_model(place):
    camera = swinging()
    models = {"m": finder(blur="all"), "plain": finder()}
    if place == "description":
        described = {"model": models["plain"]["model_path"], "postprocess": {"blur": "all"}}
        Path("blurs.yaml").write_text(json.dumps(described))
        models["m"] = finder() | {"model_path": "blurs.yaml"}
    with running(inputs={"cam": camera}, models=models, flows={"f": ["cam", "m"]}) as app:
        site = site_of(app)
        same = camera | {"models": ["plain"], "blur": "all"}
        for name, status in (("cam", 200), ("copy", 201)):
            site.call("PUT", f"/inputs/{name}", same, status)
            site.call("PATCH", f"/inputs/{name}", {"blur": None}, 403)
            site.call("PATCH", f"/inputs/{name}", {"blur": [1]}, 403)
            site.call("DELETE", f"/inputs/{name}", status=204)
            site.call("PUT", f"/inputs/{name}", camera | {"models": ["plain"]}, 403)


def test_neither_a_limit_nor_a_size_from_the_api_uncovers_what_is_blurred():
    with running(**gate(blur="all", limits={"all": 0.03})) as app:
        site = site_of(app)
        for change in ({"limits": None}, {"limits": {"all": 0.5}}, {"width": 40, "height": 120}):
            site.call("PATCH", "/inputs/cam", change, 403)
        site.call("PATCH", "/inputs/cam", {"limits": {"all": 0.5}, "threshold": 0.03})


def test_an_added_input_is_left_out_once_the_config_blurs_its_source():
    def assert_left_out():
        status = site.status()
        assert [flow["input"] for flow in status["flows"]] == ["cam"]
        assert_mentions(status["left_out"][0]["cause"], "'copy'", "the input 'cam' blurs")

    blurring, copy = gate(blur="all"), {"source": "swing/%d.jpg", "loop": True}
    with running(inputs={"cam": copy}, models={"m": finder()}) as app:
        site = site_of(app)
        site.call("PUT", "/inputs/copy", copy, 201)
        app.reload(**blurring)
        assert_left_out()
        site.call("PATCH", "/inputs/cam", {"threshold": 0.5})
        assert_left_out()
    assert "'cam' blurs" in nnpipe("check", "app.yaml").stderr
    with running() as app:
        site = site_of(app)
        assert_left_out()
        site.call("PUT", "/inputs/copy", copy | {"blur": "all"}, 201)


def test_changes_follow_an_input_that_the_config_renames():
    def named(*names):
        inputs = {name: swinging(**{"counts-file": f"{name == 'twin'}.json"}) for name in names}
        flows = {name: [name, "m"] for name in names}
        return {"inputs": inputs, "models": {"m": finder()}, "flows": flows}

    with running(**named("cam", "twin")) as app:
        site = site_of(app)
        site.call("PATCH", "/inputs/cam", {"blur": "all", "zones": {"drawn": ZONE}})
        app.wait_until(lambda: site.flow("cam")["zones"])
        since = site.flow("cam")["zones"][0]["since"]
        app.reload(**named("door", "twin"))
        for threshold in (0.5, 0.6):
            site.call("PATCH", "/inputs/twin", {"threshold": threshold})
        assert site.call("GET", "/inputs/door")["blur"] == "all"
        assert "blur" not in site.call("GET", "/inputs/twin")
        app.wait_until(lambda: site.flow("door")["zones"])
        assert site.flow("door")["zones"][0]["since"] == since
        site.call("PATCH", "/inputs/door", {"zones": None})
        app.reload(**named("gate", "twin"))
        assert site.call("GET", "/inputs/gate").keys() & {"blur", "zones"} == {"blur"}
        app.reload(**named("twin"))
        assert "blur" not in site.call("GET", "/inputs/twin")


@pytest.mark.parametrize(
    ("edits", "blurred"),
    [
        ([{"cam": "blue"}, {"door": "blue", "yard": "green"}], {"door"}),
        ([{"door": "blue"}], {"door"}),
        ([{"door": "blue", "yard": "green"}], {"door", "yard"}),
        ([{"door": "red", "cam": "blue"}], {"door", "cam"}),
        ([{"cam": "red", "door": "red"}], {"cam", "door"}),
        ([{}, {"yard": "green"}, {"yard": "green", "door": "red"}], {"door"}),
        ([{"other": "red"}], {"other"}),
    ],
)
def test_no_edit_of_names_and_sources_drops_a_blur_of_the_api(edits, blurred):
    def site_with(colours):
        inputs = {name: f"{colour}.png" for name, colour in ({"other": "white"} | colours).items()}
        for file in inputs.values():
            Image.new("RGB", (32, 32), Path(file).stem).save(file)
        return {
            "inputs": {name: {"source": file, "loop": True} for name, file in inputs.items()},
            "models": {"m": finder()},
            "flows": {name: [name, "m"] for name in inputs},
        }

    with running(**site_with({"cam": "red"})) as app:
        site = site_of(app)
        site.call("PATCH", "/inputs/cam", {"blur": "all"})
        for colours in edits:
            app.reload(**site_with(colours))
        inputs = site.call("GET", "/inputs")
        assert {name for name in inputs if "blur" in inputs[name]} == blurred


@pytest.mark.parametrize("folders", [("current", "v2"), ("v2", "current")])
def test_changes_apply_whether_or_not_the_config_is_reached_through_a_linked_folder(folders):
    Path("v2").mkdir()
    Path("current").symlink_to("v2")
    model = finder(model_path=str(Path("finder.onnx").absolute()))
    sections = {"inputs": {"cam": coloured("red")}, "models": {"m": model}}
    for turn, folder in enumerate(folders * 2):
        with running(**sections, file=f"{folder}/app.yaml") as app:
            site = site_of(app)
            assert site.call("GET", "/inputs/cam").get("framerate", 10) == 10 + turn
            site.call("PATCH", "/inputs/cam", {"framerate": 11 + turn})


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


def test_a_blurred_camera_is_known_however_its_address_is_spelt():
    place = f"127.0.0.1:{free_port()}"
    inputs = {"cam": {"source": f"rtsp://{place}/a", "blur": "all"}}
    with running(inputs=inputs, models={"m": finder()}) as app:
        site = Site(app, token=TOKEN)
        app.wait_until(lambda: site.status()["flows"])
        for address in (f"me:pw@{place}/a", f"{place}/a/", f"LocalHost{place[9:]}/a"):
            site.call("PUT", "/inputs/copy", {"source": f"rtsp://{address}"}, 403)
        site.call("PUT", "/inputs/other", {"source": f"rtsp://{place}/b"}, 201)


def test_a_later_blur_of_the_config_adds_to_that_of_the_api():
    with running(**gate()) as app:
        site = site_of(app)
        site.call("PATCH", "/inputs/cam", {"blur": 0})
        for written, counts in (("1, 2", ["1", "2", "0"]), ([0], [0]), ("none", "none")):
            app.reload(**gate(blur=written))
            assert site.call("GET", "/inputs/cam")["blur"] == counts


def test_a_snapshot_is_not_served_once_a_lower_threshold_blurs_more():
    with running(**gate(save="events", blur="all")) as app:
        site = site_of(app)
        app.wait_until(lambda: len(list(Path("events").rglob("*.jpg"))) > 1)
        path = f"/events/{site.call('GET', '/events')['events'][-1]['id']}/snapshot"
        site.call("PATCH", "/inputs/cam", {"threshold": 0.5})
        site.call("GET", path)
        site.call("PATCH", "/inputs/cam", {"threshold": 0.03})
        site.call("GET", path, status=403)
        seen = len(list(Path("events").rglob("*.jpg")))
        app.wait_until(lambda: len(list(Path("events").rglob("*.jpg"))) > seen + 3)
        site.call("GET", f"/events/{site.call('GET', '/events')['events'][1]['id']}/snapshot")


def test_an_added_input_that_no_longer_works_does_not_stop_the_site():
    with running(**gate()) as app:
        site = site_of(app)
        for name in "ab":
            clip = write_clip(f"{name}.mp4", f"{H264} ! mp4mux")
            site.call("PUT", f"/inputs/{name}", {"source": clip, "loop": True}, 201)
    Path("a.mp4").rename("moved.mp4")
    Path("b.mp4").unlink()
    with running() as app:
        site = site_of(app)
        assert list(site.call("GET", "/inputs")) == ["cam"]
        assert [one["input"] for one in site.status()["left_out"]] == ["a", "b"]
        assert "a.mp4" in site.status()["left_out"][0]["cause"]
        site.call("DELETE", "/inputs/b", status=204)
        Path("moved.mp4").rename("a.mp4")
        app.reload()
        assert (list(site.call("GET", "/inputs")), site.status()["left_out"]) == (["cam", "a"], [])


def test_a_camera_that_has_become_a_job_keeps_its_recording():
    with running(**gate(), outputs={"out": "out.mp4"}) as app:
        site = site_of(app)
        site.wait_for_frames(20)
        site.call("PATCH", "/inputs/cam", {"frames": 2})
        app.stop()
    recorded = Path("out.mp4").read_bytes()
    with running() as app:
        site = Site(app, token=TOKEN)
        app.wait_until(lambda: site.flow().get("state") == "ended")
        app.stop()
    assert Path("out.mp4").read_bytes() == recorded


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

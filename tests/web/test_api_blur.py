"""No change through the API, and no later edit of the config, uncovers what is blurred."""

import json
from pathlib import Path

import pytest
from PIL import Image

from support.api import gate, running, site_of
from support.app import (
    finder,
    free_port,
)
from support.pipeline import assert_mentions, nnpipe
from support.traffic import swinging
from support.web import TOKEN, Site


def test_no_change_uncovers_by_accident_what_is_blurred():
    camera = swinging()
    models = {"m": finder(blur="all", threshold=0.03), "plain": finder()}
    with running(inputs={"cam": camera}, models=models, flows={"f": ["cam", "m"]}) as app:
        site = site_of(app)
        site.call("PATCH", "/inputs/cam", {"models": ["plain"]}, 403)
        site.call("PATCH", "/inputs/cam", {"models": ["plain"], "blur": [1]}, 403)
        site.call("PUT", "/inputs/copy", camera | {"models": ["plain"]}, 403)
        for threshold in (0.8, 0.9):
            site.call("PATCH", "/inputs/cam", {"threshold": threshold})


def test_a_second_input_for_a_source_blurs_from_the_same_score():
    copy = swinging()
    site = {"inputs": {"cam": copy | {"threshold": 0.03}}, "models": {"m": finder(blur="all")}}
    with running(**site) as app:
        site = site_of(app)
        site.call("PUT", "/inputs/copy", copy, 403)
        site.call("PUT", "/inputs/copy", copy | {"threshold": 0.03}, 201)
        site.call("PATCH", "/inputs/copy", {"threshold": 0.5}, 403)
        site.call("PATCH", "/inputs/copy", {"limits": {"all": 0.5}})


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
            site.call("PUT", f"/inputs/{name}", same, 403)
            site.call("PUT", f"/inputs/{name}", same | {"models": ["m", "plain"]}, status)
            site.call("PATCH", f"/inputs/{name}", {"models": ["plain"]}, 403)
            site.call("DELETE", f"/inputs/{name}", status=204)
            site.call("PUT", f"/inputs/{name}", camera | {"models": ["plain"]}, 403)


def test_a_model_that_looks_at_less_cannot_replace_one_that_the_config_blurs_with():
    models = {"m": finder(), "corner": finder(area=[0, 0, 20, 20])}
    site = {"inputs": {"cam": swinging()}, "models": models, "flows": {"f": ["cam", "m"]}}
    with running(**site, blur="all") as app:
        refusal = site_of(app).call("PATCH", "/inputs/cam", {"models": ["corner"]}, 403)
        assert "Without the model 'm'" in json.dumps(refusal)


def test_neither_a_limit_nor_a_size_from_the_api_uncovers_what_is_blurred():
    with running(**gate(blur="all", limits={"all": 0.03})) as app:
        site = site_of(app)
        for change in ({"limits": None}, {"limits": {"all": 0.5}}, {"width": 40, "height": 120}):
            site.call("PATCH", "/inputs/cam", change, 403)
        site.call("PATCH", "/inputs/cam", {"limits": {"all": 0.5}, "threshold": 0.03})
        camera = site.call("GET", "/inputs/cam")
        site.call("DELETE", "/inputs/cam", status=204)
        for name in ("cam", "copy"):
            site.call("PUT", f"/inputs/{name}", camera | {"width": 40, "height": 120}, 403)
        site.call("PUT", "/inputs/cam", camera, 201)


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


@pytest.mark.parametrize(
    ("edits", "blurred"),
    [
        ([{"cam": "blue"}, {"door": "blue", "yard": "green"}], {"door"}),
        ([{"door": "blue"}], {"door"}),
        ([{"door": "blue", "yard": "green"}], {"door", "yard"}),
        ([{"door": "red", "cam": "blue"}], {"door", "cam"}),
        ([{"cam": "red", "door": "red"}], {"cam", "door"}),
        ([{}, {"yard": "green"}, {"yard": "green", "door": "red"}], {"door"}),
        ([{"yard": "green"}, {"yard": "green", "cam": "red"}], {"yard", "cam"}),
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

"""What becomes of the API's changes when the config or its files change."""

from pathlib import Path

import pytest

from support.api import WHOLE, ZONE, gate, running, site_of, zones_of
from support.app import (
    H264,
    coloured,
    finder,
    write_clip,
)
from support.traffic import swinging
from support.web import TOKEN, Site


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

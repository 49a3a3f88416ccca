"""The live page, in Chromium. Each test leaves screenshots in its folder."""

import contextlib
import io
import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from support.app import PATIENCE, Running, coloured, finder, free_port
from support.traffic import GATE, swinging
from support.web import ANY_PORT, MARKUP, TOKEN, WITH_TOKEN, Site, odd_site

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 390, "height": 780}, "has_touch": True, "is_mobile": True},
}
on_both_screens = pytest.mark.parametrize("screen", SCREENS)


@contextlib.contextmanager
def page_of(app, screen="desktop", port=None):
    """No script may fail on it."""
    site = Site(app, port, TOKEN)
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    login = {"username": "anyone", "password": TOKEN}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = browser.new_page(http_credentials=login, locale="en-GB", **SCREENS[screen])
        page.set_default_timeout(PATIENCE * 1000)
        expect.set_options(timeout=PATIENCE * 1000)
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda note: "Policy" in note.text and errors.append(note.text))
        page.goto(site.url)
        yield site, page
        browser.close()
    assert errors == []


def running(*arguments, **sections):
    return Running(*(arguments or ANY_PORT), env=WITH_TOKEN, **sections)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def look_at(page, name):
    page.screenshot(path=f"{name}.png")
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def drag(page, screen, *shares):
    """Over the editor's picture, with a mouse or a finger. With one place it is a tap."""
    box = page.locator(".canvas svg").bounding_box()
    places = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in shares]
    if screen == "desktop":
        page.mouse.move(*places[0])
        page.mouse.down()
        page.mouse.move(*places[-1], steps=4)
        page.mouse.up()
        return
    touch = page.context.new_cdp_session(page)
    for kind, (x, y) in zip(("touchStart", "touchMove"), places, strict=False):
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def measure(page, selector, side):
    """In one step, since the page replaces its elements."""
    script = "([all, side]) => [...document.querySelectorAll(all)].map((one) => "
    return page.evaluate(script + "one.getBoundingClientRect()[side])", [selector, side])


def near(*points):
    return [pytest.approx(list(point), abs=0.01) for point in points]


def test_the_page_shows_live_video_figures_and_events_and_all_names_as_text():
    with running(**odd_site()) as app, page_of(app) as (_, page):
        first, second = page.locator("article").nth(0), page.locator("article").nth(1)
        expect(page.locator("h1")).to_have_text(MARKUP)
        expect(first.locator(".name")).to_have_text(MARKUP)
        expect(first.locator(".flow")).to_have_text(f"../{MARKUP}")
        expect(first.locator(".details")).to_contain_text("onnxruntime on the CPU, 0% offloaded")
        expect(first.locator(".details")).to_contain_text(" left since ")
        expect(first.locator(".fps")).not_to_have_text("0.0")
        expect(page.locator("#events")).to_contain_text(f"{MARKUP} #1 entered {MARKUP}")
        expect(page.locator("#events")).to_contain_text("crossed gate: left")

        for card in (first, second):
            picture = card.locator("img")
            expect(picture).to_be_visible()
            expect(picture).not_to_have_attribute("src", picture.get_attribute("src"))
        shot = Image.open(io.BytesIO(second.locator(".screen").screenshot())).convert("RGB")
        assert shot.getpixel((shot.width // 2, shot.height // 2)) == pytest.approx(
            (255, 0, 0), abs=9
        )
        look_at(page, "page")
        for button, shown in (("Zones and lines", ".canvas text"), ("Counts", "figcaption")):
            press(page, button)
            expect(page.locator(shown).first).to_contain_text(MARKUP)
            press(page, "Close")
        expect(page.locator("img")).to_have_count(2)
        assert page.evaluate("window.ran") is None


@on_both_screens
def test_shapes_are_drawn_dragged_copied_and_saved(screen):
    kept = {"points": [[8, 6], [40, 6], [40, 30]], "dwell": "9s"}
    camera = swinging(20, zones={"kept": kept, "gone": [[0.8, 0], [1, 0], [1, 0.3]]}, lines=GATE)
    with (
        running(inputs={"cam": camera}, models={"m": finder()}) as app,
        page_of(app, screen) as (site, page),
    ):
        expect(page.locator("article img")).to_be_visible()
        expect(page.locator(".fps")).not_to_have_text("0.0")
        press(page, "Zones and lines")
        expect(page.locator(".canvas g")).to_have_count(3)
        drag(page, screen, (0.95, 0.1))
        press(page, "Delete")
        drag(page, screen, (0.5, 0.5), (0.4, 0.5))

        press(page, "New zone")
        drag(page, screen, (0.6, 0.4), (0.8, 0.8))
        page.get_by_label("Name").fill("till: 1")
        drag(page, screen, (0.8, 0.8), (0.9, 0.9))
        press(page, "New area to ignore")
        for corner in ((0.1, 0.9), (0.3, 0.9), (0.2, 0.75), (0.1, 0.9)):
            drag(page, screen, corner)
        press(page, "New line")
        drag(page, screen, (0.55, 0.1), (0.95, 0.2))
        look_at(page, "editor")

        press(page, "Copy as YAML")
        copied = page.locator("textarea").input_value()
        press(page, "Save")
        expect(page.locator("dialog")).to_have_count(0)
        saved = site.call("GET", "/inputs/cam")
        shapes = {key: saved[key] for key in ("zones", "lines", "ignore")}
        till = near((0.6, 0.4), (0.8, 0.4), (0.9, 0.9), (0.6, 0.8))
        assert shapes == {
            "zones": {"kept": kept, "till: 1": till},
            "lines": {
                "gate": {"points": near((0.4, 1), (0.4, 0)), "directions": ["right", "left"]},
                "line1": near((0.55, 0.1), (0.95, 0.2)),
            },
            "ignore": {"area1": near((0.1, 0.9), (0.3, 0.9), (0.2, 0.75))},
        }
        expect(page.locator("#events")).to_contain_text("entered till: 1")

        press(page, "Zones and lines")
        expect(page.locator(".canvas g")).to_have_count(5)
        drag(page, screen, (0.6, 0.4), (0.95, 0.6))
        press(page, "Save")
        expect(page.locator("dialog .error")).to_contain_text("the edges cross")

        inputs = f"inputs:\n  pasted:\n    source: videotestsrc\n{copied}"
        Path("app.yaml").write_text(f"{inputs}models: {{m: {json.dumps(finder())}}}\n")
        app.reload()
        assert site.call("GET", "/inputs/pasted").items() >= shapes.items()


def test_shapes_in_pixels_are_shown_in_their_place_after_a_change_of_size():
    corners = [[8, 6], [40, 6], [40, 30]]
    camera = swinging(20, zones={"a": corners}, ignore={"b": corners}, lines=GATE)
    with (
        running(inputs={"cam": camera}, models={"m": finder()}) as app,
        page_of(app) as (site, page),
    ):

        def outlines():
            expect(page.locator(".fps")).not_to_have_text("0.0")
            press(page, "Zones and lines")
            expect(page.locator(".canvas g")).to_have_count(3)
            return measure(page, ".canvas .outline", "right")

        before = outlines()
        site.call("PATCH", "/inputs/cam", {"width": 320})
        app.wait_until(lambda: site.flow().get("width") == 320)
        page.reload()
        assert outlines() == pytest.approx(before, abs=1)


@on_both_screens
def test_a_camera_is_added_enlarged_and_removed(screen):
    source = coloured("blue", width=1280, height=720)
    with running(models={"m": finder()}) as app, page_of(app, screen) as (site, page):
        expect(page.locator("#summary")).to_contain_text("No cameras")
        press(page, "Add a camera")
        page.get_by_label("Name").fill("back door")
        page.get_by_label("Camera, URL or video file").fill("missing.mp4")
        press(page, "Add")
        expect(page.locator("dialog .error")).to_contain_text("missing.mp4")
        look_at(page, "add")
        page.get_by_label("Camera, URL or video file").fill("videotestsrc")
        press(page, "Add")
        expect(page.locator("article .name")).to_have_text("back door")
        site.call("PATCH", "/inputs/back%20door", source)

        press(page, "Enlarge the picture")
        press(page, "Actual size")
        expect(page.locator("dialog img")).to_have_js_property("clientWidth", 1280)
        look_at(page, "full")
        press(page, "Close")
        press(page, "Remove")
        press(page, "Remove the camera")
        expect(page.locator("article")).to_have_count(0)
        assert site.call("GET", "/inputs") == {}


def test_a_camera_that_is_left_out_is_named_and_can_be_removed():
    with running(models={"m": finder()}) as app:
        Site(app, token=TOKEN).call("PUT", "/inputs/yard", swinging(), 201)
    shutil.rmtree("swing")
    with running() as app, page_of(app) as (_, page):
        expect(page.locator("#left-out")).to_contain_text(re.compile("yard does not run.*swing"))
        press(page, "Remove")
        press(page, "Remove the camera")
        expect(page.locator("#left-out")).to_be_empty()


@on_both_screens
def test_events_are_filtered_paused_and_opened_and_counts_are_charted(screen):
    lines = {
        "gate": GATE["gate"]
        | {"directions": ["\u05d9\u05de\u05d9\u05df", "\u05e9\u05de\u05d0\u05dc"]}
    }
    save = {"folder": "events", "clip": True, "before": 0.2, "after": 0.2}
    inputs = {"cam": swinging(20, lines=lines, interval="2s", save=save), "red": coloured("red")}
    flows = {"a": ["cam", "m"], "b": ["red", "m"]}
    with (
        running(inputs=inputs, models={"m": finder()}, flows=flows) as app,
        page_of(app, screen) as (site, page),
    ):
        items = page.locator("#events li")
        page.get_by_label("Type").select_option("interval")
        expect(items.nth(2)).to_contain_text("in the interval")
        expect(items.filter(has_text="crossed")).to_have_count(0)
        page.get_by_label("Type").select_option("cross")
        expect(items.first).to_contain_text(re.compile(r"crossed gate.* 20\d\d, \d\d:\d\d:\d\d"))
        press(page, "Pause")
        expect(page.locator("#events-note")).to_contain_text("waiting")
        paused = items.all_inner_texts()
        site.wait_for_frames(40)
        assert items.all_inner_texts() == paused
        look_at(page, "events")

        items.last.click()
        expect(page.locator("dialog img")).to_have_js_property("naturalWidth", 160)
        expect(page.locator("dialog video")).to_have_js_property("videoWidth", 160)
        look_at(page, "event")
        press(page, "Close")
        for label, value in (("Day", "2001-02-03"), ("Day", "")):
            page.get_by_label(label).fill(value)
            expect(page.locator("#events-note")).to_have_text(
                "None." if value else re.compile("New")
            )
        page.get_by_label("Camera", exact=True).select_option("red")
        expect(items).to_have_count(0)

        lefts = measure(page, ".count bdi", "x")[:4]
        assert len(lefts) == 4
        assert lefts == sorted(lefts), "a right-to-left name has changed places with a count"
        press(page, "Counts")
        expect(page.locator(".charts rect").nth(7)).to_be_attached()
        if page.viewport_size["width"] > 1000:
            expect(page.locator(".charts .time").first).to_have_text(re.compile(r"\d+:\d\d:\d\d"))
        assert max(measure(page, "rect", "height")) > 60
        look_at(page, "chart")
        since = site.flow()["lines"][0]["since"]
        page.on("dialog", lambda question: question.accept())
        press(page, "Reset the counts")
        app.wait_until(lambda: site.flow()["lines"][0]["since"] > since)


@on_both_screens
def test_each_failure_is_shown_with_its_cause_and_time(screen):
    closed = free_port()
    Path("events").mkdir()
    inputs = {
        "cam": swinging(20, lines=GATE, save="events"),
        "lost": f"rtsp://viewer:s3cret@127.0.0.1:{closed}/live",
    }
    site_config = {
        "inputs": inputs,
        "models": {"m": finder(**{"run-timeout": 600})},
        "flows": {"a": ["cam", "m"], "b": ["lost", "m"]},
        "results": f"http://127.0.0.1:{closed}/hook",
    }
    port = free_port()
    with (
        running("--http", str(port), **site_config) as app,
        page_of(app, screen, port) as (_, page),
    ):
        first, second = page.locator("article").nth(0), page.locator("article").nth(1)

        def expect_problem(card, part, cause):
            since = r", since \d+ \w+ 20\d\d, [\d:]+: .*"
            expect(card.locator(".problems")).to_contain_text(re.compile(part + since + cause))

        expect(second.locator(".state")).to_have_text("no signal")
        expect_problem(second, "Camera", "(?i:connect)")
        expect_problem(first, "Destination", str(closed))
        expect(first.locator(".state")).to_have_text("needs attention")
        expect(first.locator(".count")).to_have_css("opacity", "1")
        Path("events").rename("moved")
        Path("events").touch()
        expect_problem(first, "Disk", "events")
        expect(first.locator(".details")).to_contain_text("not saved")

        workers = app.workers()
        for worker in workers:
            os.kill(worker, signal.SIGSTOP)
        try:
            expect(first.locator(".state")).to_have_text("no results")
            expect_problem(first, "Model", "no result")
            expect(first.locator(".count")).to_have_css("opacity", "0.4")
            expect(first.locator(".as-of")).to_be_visible()
            look_at(page, "hung")
        finally:
            for worker in workers:
                os.kill(worker, signal.SIGKILL)
        expect_problem(first, "Worker", "restarted")
        expect(first.locator(".count")).to_have_css("opacity", "1")

        app.reload("not reloaded", **site_config, titel="a")
        expect(page.locator("#notice")).to_contain_text(re.compile("refused on .*titel", re.DOTALL))
        assert "s3cret" not in page.content()
        look_at(page, "refused")

        app.process.send_signal(signal.SIGSTOP)
        try:
            expect(page.locator("#notice")).to_contain_text("does not answer")
        finally:
            app.process.send_signal(signal.SIGCONT)
        expect(page.locator("#notice")).to_contain_text("refused on")

        app.process.kill()
        expect(page.locator("#notice")).to_contain_text("does not answer")
        page.locator("aside").scroll_into_view_if_needed()
        expect(page.locator("#notice")).to_be_in_viewport()
        expect(first.locator(".figures")).to_have_css("opacity", "0.4")
        look_at(page, "lost")

        with Running(
            "--http", str(port), env={"NNPIPE_HTTP_TOKEN": TOKEN * 2}, models={"m": finder()}
        ):
            expect(page.locator("#notice")).to_contain_text("refused the token")
            asked = []
            page.wait_for_timeout(500)
            page.on("request", lambda request: asked.append(request.url))
            page.wait_for_timeout(2500)
            assert asked == []

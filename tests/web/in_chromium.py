"""The page as an operator uses it, against the real command. `make test-page` runs these."""

import os
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.serving import PLACES, Serving, drill_stl, eventually, frame_files, table_frame

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
TABLET = {"viewport": {"width": 820, "height": 1180}, "has_touch": True, "is_mobile": True}
JARGON = re.compile(r"novelty|threshold|instance|enroll|embedding|\bclass|\btrack|segment|\bpose|--\w", re.I)

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def browser():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert program, "install chromium, or name it in CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens a page. It must raise no error, and ask nothing of any other server."""
    contexts, faults = [], []

    def opened(url, device=DESKTOP):
        contexts.append(browser.new_context(reduced_motion="reduce", **device))
        page, own = contexts[-1].new_page(), url.partition("?")[0]
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith((own, "data:")) or faults.append(request.url))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.goto(url)
        expect(page.locator(".tag").first).to_be_visible()
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def table():
    with Serving("--rate", 2) as server:
        yield server


def place_of(page, x, y):
    box = page.locator("#picture").bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def tag(page, name):
    return page.locator(".tag.taught").filter(has=page.get_by_text(name, exact=True))


def tiles(page):
    return page.locator(".tile > .name:not(.hint)")


def teach(page, thing, name=None, point=None):
    """The three actions: point, type, Enter."""
    (point or page.mouse.click)(*place_of(page, *PLACES[thing]))
    page.keyboard.type(name or thing)
    page.keyboard.press("Enter")
    expect(tag(page, name or thing)).to_have_count(1)


def assert_plain_words(page):
    assert not JARGON.findall(page.locator("body").inner_text())


def test_a_first_object_takes_three_actions_and_is_known_after_a_restart(table, visit):
    page = visit(table.url)
    expect(page.get_by_text("Nothing is taught yet")).to_be_visible()
    teach(page, "teapot")
    table.stop()
    expect(page.get_by_role("alert")).to_contain_text("The robot does not answer")
    table.start()
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.locator("#card")).to_be_hidden()
    expect(tag(page, "teapot")).to_be_visible()
    expect(page.locator(".taught .axes line")).to_have_count(3)


def long_side_of_the_leftmost(page, server):
    objects = page.request.get(f"{server.url}api/objects").json()["objects"]
    return np.array(min(objects, key=lambda each: each["centre"][0])["rotation"])[:, 0]


def test_by_touch_the_sides_are_guided_and_answers_corrected(table, visit, robot):
    page = visit(table.url, TABLET)
    button(page, "Pause").tap()
    page.touchscreen.tap(*place_of(page, 0.9, 0.9))
    expect(page.locator(".toast")).to_contain_text("no object there")
    teach(page, "cereal", point=page.touchscreen.tap)
    known = page.locator(".sides text").text_content()
    for views in (2, 3):
        before = long_side_of_the_leftmost(page, table)
        button(page, "Turn it").tap()
        # Its outline is no sign of the turn, as that may change a little on a paused frame too.
        eventually(lambda before=before: abs(long_side_of_the_leftmost(page, table) @ before) < 0.9)
        button(page, "Add this side").tap()
        expect(page.locator(".tile")).to_contain_text(f"{views} views")
    expect(page.locator(".sides text")).not_to_have_text(known)
    assert_plain_words(page)
    button(page, "Done").tap()

    teach(page, "cola", "lemonade", page.touchscreen.tap)
    expect(page.locator(".tag.unknown", has_text="like lemonade")).to_be_visible()
    tag(page, "lemonade").tap()
    page.get_by_label("Its real name").fill("cola")
    button(page, "Teach").tap()
    tag(page, "cola").tap()
    assert_plain_words(page)
    assert robot.classes() == ["cereal", "cola"]
    button(page, "It is none of mine").tap()
    expect(tag(page, "cola")).to_have_count(0)
    page.locator(".toast").get_by_role("button", name="Undo").tap()
    expect(tag(page, "cola")).to_have_count(1)

    assert page.evaluate("document.documentElement.scrollWidth") == TABLET["viewport"]["width"]
    assert min(each.bounding_box()["height"] for each in page.locator("button:visible:not(.tag)").all()) >= 44


def test_by_keyboard_it_is_taught_and_the_area_and_the_slider_are_kept(table, visit):
    def tab_to(target):
        for _ in range(30):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"Tab does not reach {target}")

    page = visit(table.url)
    tab_to(page.locator(".tag.unknown").first)
    page.keyboard.press("Enter")
    page.keyboard.type("thing\n")
    expect(button(page, "Add this side")).to_be_visible()
    page.keyboard.press("Escape")
    expect(tag(page, "thing")).to_be_focused()
    tab_to(page.get_by_role("slider"))
    page.keyboard.press("End")
    tab_to(button(page, "Working area"))
    page.keyboard.press("Enter")

    page.mouse.move(*place_of(page, 0.05, 0.05))
    page.mouse.down()
    page.mouse.move(*place_of(page, 0.37, 0.95), steps=3)
    page.mouse.up()
    tab_to(page.locator(".corner").first)
    page.keyboard.press("ArrowRight")
    tab_to(button(page, "Keep this area"))
    page.keyboard.press("Enter")
    expect(page.locator(".tag")).to_have_count(2)

    table.stop()
    page = visit(table.start().url)
    expect(page.locator(".tag")).to_have_count(2)
    expect(page.get_by_text("Fewest mistakes")).to_be_visible()
    region = page.request.get(f"{table.url}api/preferences").json()["region"]
    assert np.allclose(region, [[0.06, 0.05], [0.37, 0.05], [0.37, 0.95], [0.05, 0.95]], atol=0.004)


def test_a_dropped_mesh_is_looked_after_while_others_watch(table, visit, robot, cli, tmp_path):
    page, other, name = visit(table.url), visit(table.url, TABLET), "<img src=x onerror=alert(1)>"
    button(page, "Pause").click()
    dropped = page.evaluate_handle(
        "bytes => { const sent = new DataTransfer(); sent.items.add(new File([new Uint8Array(bytes)], 'drill.stl'));"
        "return sent }",
        list(drill_stl()),
    )
    page.dispatch_event("body", "drop", {"dataTransfer": dropped})
    button(page, "Teach").click()
    expect(page.get_by_text(re.compile(r"It measures .*22\.0"))).to_be_visible()
    expect(tiles(other)).to_have_text(["drill"])

    model = page.locator(".viewer")
    before = model.screenshot()
    model.press("ArrowLeft")
    eventually(lambda: model.screenshot() != before)
    button(page, "Add a pick point").click()
    page.get_by_label("What to call the point").fill("grip")
    model.click()
    expect(page.get_by_text("grip", exact=True)).to_be_visible()
    pick = robot.picks("drill")["grip"]
    assert np.hypot(*pick[:2, 3]) == pytest.approx(0.021, abs=0.003) and pick[:2, 2] @ pick[:2, 3] < -0.015  # the grip
    assert_plain_words(page)

    page.get_by_label("Anything of its kind").check()
    eventually(lambda: not robot.instances())
    page.get_by_label("Its name").fill(name)
    button(page, "Rename").click()
    expect(page.locator("#sheet-title")).to_have_text(name)
    expect(tiles(other)).to_have_text([name])
    assert page.locator('img[src="x"]').count() == other.locator('img[src="x"]').count() == 0
    button(page, "Close").click()

    with page.expect_file_chooser() as chooser:
        button(page, "From files").click()
    chooser.value.set_files({"name": "leaflet.pdf", "mimeType": "application/pdf", "buffer": b"%PDF"})
    button(page, "Teach").click()
    expect(page.locator(".toast.failed")).to_contain_text("That is not a 3D model or a scan.")
    page.keyboard.press("Escape")

    button(page, "History and backup").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Save a backup").click()
    download.value.save_as(backup := tmp_path / "backup.db")
    assert cli("rename", name, "by hand").code == 0
    tiles(other).get_by_text("by hand").tap()
    button(other, "Forget it").tap()
    expect(page.locator(".lines li").first).to_contain_text("Forgot 'by hand'")
    with page.expect_file_chooser() as chooser:
        button(page, "Restore a backup").click()
    chooser.value.set_files(backup)
    expect(tiles(other)).to_have_text([name])
    assert_plain_words(page)


def test_a_stopped_camera_is_said_and_another_site_is_kept_out(visit, browser, robot, teapots, tmp_path):
    (folder := tmp_path / "frames").mkdir()
    for name, content in frame_files(table_frame()).items():
        (folder / name).write_bytes(content)
    robot.enroll("teapot", teapots[:1])
    with Serving(folder, "--rate", 2, "--host", "127.0.0.2") as server:
        page, address = visit(server.url), server.url.partition("?")[0]
        assert page.url == address  # the token is a cookie now
        folder.rename(away := tmp_path / "away")
        expect(page.get_by_role("alert")).to_contain_text("The camera has stopped")
        away.rename(folder)
        expect(page.get_by_role("alert")).to_be_hidden()

        # Another port of the same host is the hardest case, as the browser sends it the cookie.
        with ThreadingHTTPServer(("127.0.0.2", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as site:
            threading.Thread(target=site.serve_forever, daemon=True).start()
            foreign = page.context.new_page()
            foreign.goto(f"http://127.0.0.2:{site.server_port}/")
            forge = "url => fetch(url, {method: 'POST', mode: 'no-cors', credentials: 'include'}).catch(() => {})"
            foreign.evaluate(f"async url => {{ await ({forge})(url) }}", f"{address}api/undo")
            site.shutdown()
        assert robot.classes() == ["teapot"]
        button(page, "Undo").click()
        expect(tiles(page)).to_have_count(0)


def test_on_walk_an_object_is_taught_while_paused_and_keeps_its_name(data, visit):
    walk = data / "frames" / "walk"
    with Serving(walk, "--poses", walk / "poses.json", "--rate", 2) as server:
        page = visit(server.url)

        def shown():
            return page.request.get(f"{server.url}api/objects").json()["source"]

        button(page, "Pause").click()
        expect(page.get_by_role("status").first).to_contain_text("Paused · walk")
        page.locator(".tag").first.click()
        page.keyboard.type("first\n")
        expect(tag(page, "first")).to_have_count(1)
        for _ in range(3):
            before = shown()
            button(page, "Next picture").click()
            assert int(eventually(lambda: (now := shown()) != before and now)[-13:-10]) == int(before[-13:-10]) + 4  # noqa: B023
        expect(tag(page, "first")).to_have_count(1)
        button(page, "Play").click()
        expect(page.get_by_role("status").first).to_contain_text("Playing · walk")

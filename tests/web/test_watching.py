"""Watching and driving in headless browsers, as someone who has read nothing."""

import re

import pytest
from playwright.sync_api import expect

from simplerace_server.play.replay import RecordedTrial, Replay
from simplerace_web.render import replay_file
from simplerace_web.viewer_frames import animation_of
from tests.support import server_process
from tests.web.browsing import wait_for_a_step_after


@pytest.fixture(scope="module")
def server():
    with server_process("--web-port", 0) as process:
        yield process


def test_a_shutdown_is_not_shown_as_a_result_or_as_live(new_page):
    with server_process("--web-port", 0) as stopped:
        page = new_page(stopped.url)
        page.get_by_role("button", name="Start a race").click()
        expect(page.locator(".tag.live.under-way")).to_be_visible()
        wait_for_a_step_after(page, 0)
    expect(page.locator(".ending")).to_contain_text("The server was shut down.")
    expect(page.locator(".tag.live")).to_have_count(0)


def test_a_slow_start_is_explained(new_page, server):
    page = new_page(server.url)
    held = []
    page.route("**/api/races", lambda route: held.append(route))
    page.get_by_role("button", name="Start a race").click()
    expect(page.get_by_text("The bots are starting")).to_be_visible()
    while not held:
        page.wait_for_timeout(20)
    held[0].continue_()  # or Playwright logs it as forgotten, during some later test


@pytest.mark.slow
def test_lose_hockey_on_a_phone_held_sideways(new_page, server):
    page = new_page(f"{server.url}/drive?game=hockey&seed=3")
    page.set_viewport_size({"width": 740, "height": 340})
    page.get_by_label("Against").select_option("striker")
    page.get_by_role("button", name="Start").click()
    wait_for_a_step_after(page, 0)
    for part in page.locator(".arrows button, canvas").all():
        expect(part).to_be_in_viewport(ratio=0.99)
    page.keyboard.press("Space")
    assert page.evaluate("attempt") == 1
    expect(page.locator(".notice")).to_have_text("striker won")
    expect(page.locator(".side b")).to_have_text(["0", "1"])
    expect(page.locator(".ending")).to_contain_text("the goal that You defended")


def test_a_replay_has_both_readings_of_one_name_and_keeps_its_keys(new_page, tmp_path):
    seat = {"name": "swerver", "house": "swerver", "score": 0, "verdict": "ok"}
    trial = RecordedTrial.parse({"trial": 0, "seats": [seat]})
    replay = Replay(game="rover", rules_version=1, rules={}, seed=1, trials=[trial])
    (tmp_path / "r.html").write_text(replay_file("Replay", [animation_of(replay, trial)]), "utf-8")
    page = new_page(f"{(tmp_path / 'r.html').as_uri()}#step=10&car=0")
    # The rover has chosen to accelerate, and that is not yet in force.
    expect(page.locator("dt:text-is('pedal') + dd")).to_have_text(["1", "0"])
    expect(page.locator("dt:text-is('speed') + dd + dd")).to_have_text("m/s")
    page.get_by_label("Speed").focus()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".screen")).to_have_attribute("data-step", "11")
    page.get_by_label("One step back").click()
    page.keyboard.press("Space")
    wait_for_a_step_after(page, 11)
    page.get_by_role("slider").press("End")
    expect(page.locator(".ending li", has_text=re.compile(r"^Run \d"))).to_have_count(5)

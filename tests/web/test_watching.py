"""Watching and driving in headless browsers, as someone who has read nothing."""

import asyncio
import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from simplerace_server.play.replay import RecordedTrial, Replay
from simplerace_web.render import replay_file
from simplerace_web.viewer_frames import animation_of
from tests.league.harness import Season
from tests.support import server_process, simplerace
from tests.web.browsing import step_of, wait_for_a_step_after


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
    expect(page.locator(".ending")).to_contain_text("the goal that Player defended")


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


@pytest.mark.slow
def test_two_people_who_keep_the_default_name_know_which_they_are(new_page, server):
    def join():
        page = new_page(f"{server.url}/drive")
        page.get_by_label("Against").select_option(label="a person or a bot, in a room")
        page.get_by_role("textbox", name="Room").fill("twins")
        page.get_by_role("button", name="Start").click()
        return page

    first = join()
    expect(first.locator(".notice")).to_contain_text("Waiting")
    second = join()
    expect(first.locator(".side .name")).to_have_text(["You: Player (1)", "Player (2)"])
    expect(second.locator(".side .name")).to_have_text(["Player (1)", "You: Player (2)"])


def test_a_driver_of_the_circuit_sees_who_leads(new_page, server):
    page = new_page(f"{server.url}/drive?game=circuit")
    page.locator("canvas").evaluate("""canvas => {
        const context = canvas.getContext("2d"), fill = context.fillText.bind(context);
        context.fillText = (text, ...at) => fill((window.drawn = text), ...at);
    }""")
    page.get_by_label("Against").select_option("driver")
    page.get_by_role("button", name="Start").click()
    expect(page.locator(".seat-1 b")).to_have_text(re.compile(r"^[1-9]\d* m$"))
    page.wait_for_function("() => window.drawn === '2nd place, lap 1'")


@pytest.mark.slow
def test_a_car_that_drives_far_away_leaves_the_field_large(new_page, server):
    page = new_page(f"{server.url}/drive?seed=1")
    page.get_by_label("Against").select_option(label="nobody")
    page.get_by_role("button", name="Start").click()
    page.keyboard.down("ArrowUp")
    page.wait_for_function(
        "() => viewer.animation?.frames.length && viewer.at(viewer.position | 0).seats[0].x > 700"
    )
    share = page.locator("canvas").evaluate(
        "c => 400 * c.getContext('2d').getTransform().a / Math.min(c.width, c.height)"
    )
    assert share > 0.7


@pytest.mark.slow
def test_a_link_to_a_moment_works_a_second_time(new_page, tmp_path):
    file = tmp_path / "page.html"
    simplerace(
        *["explain", "greedy", "--beside", "gp", "--trials", "2", "--seed", "1", "--html"], file
    )
    page = new_page(file.as_uri())
    link = page.get_by_role("link", name="Watch it happen").first
    link.click()
    page.get_by_role("slider").press("End")
    expect(page.locator(".screen")).to_have_attribute("data-step", "1000")
    link.click()
    expect(page.locator(".ending")).to_be_hidden()
    assert step_of(page) < 1000


@pytest.fixture(scope="module")
def cup(tmp_path_factory):
    """Hockey finals of eight teams with long names."""
    folder = tmp_path_factory.mktemp("cup")
    with closing(Season(folder, game="hockey", steps=20, finalists=8)) as league:
        for number in range(8):
            league.enter(f"{number}{' Wide Words' * 5}", "striker")
        asyncio.run(league.finals())
        yield league


@pytest.mark.slow
def test_the_stage_fits_long_names_and_gives_totals_their_unit(new_page, cup):
    token = simplerace("league", "stage", cup.folder).stdout.strip()
    with server_process("--league", cup.folder, "--web-port", 0) as stage:
        page = new_page(f"{stage.url}/team")
        page.set_viewport_size({"width": 1280, "height": 720})
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator(".wins tr")).to_have_count(8)
        for scene in range(6):
            page.evaluate("scene => show(scene)", scene)
            for part in page.locator(
                ".slide:visible h1, .wins tr, .key li:visible, aside > p"
            ).all():
                expect(part).to_be_in_viewport(ratio=0.99)
        for part in (".slide .lead", ".running h2"):
            expect(page.locator(part)).to_contain_text("Goal difference (higher is better)")
        page.evaluate("show(2)")
        expect(page.locator(".legend")).to_be_in_viewport(ratio=0.99)

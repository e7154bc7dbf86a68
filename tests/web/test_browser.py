"""The pages in headless browsers, against the real server. A console error fails any test."""

import asyncio
import re
import subprocess
from contextlib import closing

import pytest
from playwright.sync_api import expect

from simplerace_games import GAMES
from simplerace_games.simplerace.rows import Sensors
from tests.league.harness import SENSIBLE, Season, needs_sandbox, standings
from tests.support import SCRIPTS, server_process, simplerace
from tests.web.browsing import MARKUP, step_of, wait_for_a_step_after

COLOURS_BY_NAME = (
    "all => Object.fromEntries(all.map(each => [each.textContent, getComputedStyle(each).color]))"
)


@pytest.fixture(scope="module")
def closed(tmp_path_factory):
    """A league that is played out and not published."""
    with closing(Season(tmp_path_factory.mktemp("closed"), steps=300)) as league:
        for name, bot in ((MARKUP, "gp"), ("Second", "sensible"), ("Third", "greedy")):
            league.enter(name, bot)
        asyncio.run(league.finals())
        yield league


@pytest.fixture(scope="module")
def site(tmp_path_factory, engine):
    with closing(Season(tmp_path_factory.mktemp("open"))) as league:
        token = league.token(MARKUP)
    with server_process("--league", league.folder, "--web-port", 0, compiled=True) as process:
        process.token = token
        yield process


def colours_on_canvas(page):
    return page.locator("canvas").evaluate("""canvas => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return [...new Set(new Uint32Array(data.buffer))];
    }""")


@pytest.mark.slow
def test_start_a_race_on_the_front_page_and_watch_it_live(new_page, site):
    page = new_page(site.url)
    expect(page.locator(".command").last).to_contain_text(f"--server {site.address}")
    page.get_by_label("Red").select_option("greedy")
    page.get_by_role("button", name="Start a race").click()
    page.wait_for_url("**/watch/*")
    expect(page.locator(".side .name")).to_have_text(["greedy", "combined"])
    wait_for_a_step_after(page, 0)
    wait_for_a_step_after(page, step_of(page) + 5)
    red, blue = 0xFF3A30D2, 0xFFD6621F
    assert {red, blue} <= set(colours_on_canvas(page))
    expect(new_page(site.url).locator("#matches")).to_contain_text("greedy v combined")


def test_score_a_waypoint_by_keyboard(new_page, site):
    game = GAMES["simplerace"]

    def is_straight_ahead(seed):
        s = Sensors(*game.batch(game.rules({}), seed, range(1), [None]).sensors[0])
        return abs(s.waypoint_y - s.y) < 10 and s.waypoint_x > s.x + 50

    page = new_page(f"{site.url}/drive?seed={next(filter(is_straight_ahead, range(999)))}")
    page.get_by_label("Against").select_option(label="nobody")
    page.get_by_role("button", name="Start").press("Enter")
    wait_for_a_step_after(page, 3)
    expect(page.locator(".seat-0 b")).to_have_text("0")
    page.keyboard.down("ArrowUp")
    expect(page.locator(".seat-0 b")).not_to_have_text("0")


@pytest.mark.parametrize(
    ("game", "sensor"), [("hockey", "left_vy"), ("circuit", "speed_x"), ("rover", "speed")]
)
@pytest.mark.slow
def test_watch_and_drive_another_game(new_page, site, game, sensor):
    page = new_page(site.url)
    page.get_by_role("link", name=game).click()
    wait_for_a_step_after(page, 5)
    assert 0xFF3A30D2 in colours_on_canvas(page)
    page.get_by_role("link", name="Drive it yourself").click()
    page.get_by_role("button", name="Start").press("Enter")
    page.keyboard.down("ArrowUp")
    wait_for_a_step_after(page, 0)
    while page.evaluate(f"viewer.at(viewer.end).seats[0].{sensor}") < 0.2:
        page.wait_for_timeout(20)


@pytest.mark.parametrize("rival", ["person", "bot"])
@pytest.mark.slow
def test_drive_in_a_room(new_page, site, rival):
    def join():
        page = new_page(f"{site.url}/drive")
        page.get_by_label("Against").select_option(label="a person or a bot, in a room")
        page.get_by_role("textbox", name="Room").fill(rival)
        page.get_by_role("button", name="Start").click()
        return page

    page = join()
    expect(page.locator(".notice")).to_contain_text("Waiting")
    if rival == "person":
        wait_for_a_step_after(join(), 2)
        wait_for_a_step_after(page, 2)
        return
    command = page.locator(".command code").inner_text().replace("mybot", "gp").split()
    with subprocess.Popen([SCRIPTS / command[0], *command[1:]]) as bot:
        try:
            wait_for_a_step_after(page, 2)
        finally:
            bot.terminate()


@pytest.mark.slow
def test_scrub_a_replay_in_one_file_and_link_to_a_moment(new_page, tmp_path):
    simplerace("race", "gp", "sensible", "--trials", 2, "--seed", 1, "--replay", tmp_path / "r")
    simplerace("replay", tmp_path / "r", "--html", tmp_path / "alone.html")
    page = new_page((tmp_path / "alone.html").as_uri(), offline=True)
    screen = page.locator(".screen")
    page.get_by_label("Trial").select_option("1")
    page.get_by_role("slider").fill("1000")
    scores = simplerace("race", "gp", "sensible", "--trial", 1, "--seed", 1, "--csv").stdout
    expect(page.locator(".side b")).to_have_text(scores.splitlines()[1].split(",")[1:3])
    page.get_by_role("slider").fill("1")
    page.keyboard.press("ArrowLeft")
    expect(screen).to_have_attribute("data-step", "0")
    page.get_by_label("Sensors and actions of").select_option("1")
    expect(page.locator("dt:text-is('y') + dd")).to_have_text("220")
    page.get_by_label("One step forward").click()
    page.context.grant_permissions(["clipboard-write"])
    page.get_by_role("button", name="Link to this moment").click()
    assert page.url.endswith("#trial=1&step=1&car=1")
    again = new_page(page.url)
    expect(again.locator(".screen")).to_have_attribute("data-step", "1")
    again.get_by_label("Speed").select_option("8")
    again.get_by_role("button", name="Play").click()
    wait_for_a_step_after(again, 20)


@pytest.mark.slow
def test_an_upload_appears_in_the_standings_and_markup_stays_text(new_page, site, tmp_path):
    needs_sandbox()
    table = new_page(f"{site.url}/league")
    expect(table.locator("main")).to_contain_text("No entries yet")
    page = new_page(f"{site.url}/team")
    page.get_by_label("Token").fill(site.token)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(MARKUP)
    (tmp_path / "mine.py").write_text(f"print({MARKUP!r})" + SENSIBLE)
    page.locator("[type=file]").set_input_files(tmp_path / "mine.py")
    page.get_by_role("button", name="Hand in").click()
    expect(page.locator("#upload .receipt")).to_contain_text("version 1")
    expect(page.locator("pre")).to_have_text(MARKUP)
    expect(table.locator("tbody tr")).to_contain_text(re.compile(r"1\s+<img.*±", re.DOTALL))
    table.get_by_role("link", name=MARKUP).click()
    table.get_by_role("link", name="Best trial").click()
    expect(table.locator(".side .name").first).to_have_text(MARKUP)


def test_the_stage_reveals_the_finals_a_pairing_at_a_time(new_page, closed):
    token = simplerace("league", "stage", closed.folder).stdout.strip()
    with server_process("--league", closed.folder, "--web-port", 0) as server:
        page = new_page(f"{server.url}/team")
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator(".wins td")).to_have_text(["0"] * 3)
        for revealed in (1, 2, 3):
            for is_trial in (False, True, False, True, False):
                page.keyboard.press("ArrowRight")
                expect(page.locator(".screen" if is_trial else ".slide")).to_be_visible()
                if is_trial:
                    page.wait_for_function("() => viewer.position > 0 && viewer.animation")
                    on_board = page.locator(".side .name").evaluate_all(COLOURS_BY_NAME)
                    assert on_board == page.locator(".running th").evaluate_all(COLOURS_BY_NAME)
            assert sum(map(float, page.locator(".wins td").all_inner_texts())) == revealed
            totals = list(map(int, page.locator(".running td").all_inner_texts()))
            assert totals in [pairing.totals for pairing in standings(closed).pairings]
        page.keyboard.press("ArrowRight")
        expect(page.locator(".slide h1")).to_have_text(standings(closed).champion)
        page.reload()
        expect(page.locator(".wins th")).to_have_text(
            [row.team for row in standings(closed).finals]
        )
        expect(page.locator(".slide h1")).to_have_text(standings(closed).champion)
        level = [{"wins": 1, "difference": 13}, {"wins": 1, "difference": -2}]
        assert "13 to -2" in page.evaluate("rows => tieBreak(...rows)", level)


def test_the_exported_site_works_from_a_folder_on_a_phone(new_page, closed, tmp_path):
    simplerace("league", "export", closed.folder, tmp_path / "site")
    for file in (tmp_path / "site").glob("*.html"):
        for link in re.findall(r'(?:href|src)="(?!data:|#)(.*?)"', file.read_text("utf-8")):
            assert (file.parent / link).is_file() and not link.startswith("/"), link
    page = new_page((tmp_path / "site/index.html").as_uri(), offline=True)
    page.set_viewport_size({"width": 360, "height": 700})
    for link in ("Second", "Finals", "Typical trial"):
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.get_by_role("link", name=link).first.click()
    wait_for_a_step_after(page, 2)

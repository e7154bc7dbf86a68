"""The editor's page. Each page that runs a bot starts Python anew, so the tests are few."""

import re
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.league.harness import SENSIBLE, Season
from tests.support import server_process
from tests.web.browsing import MARKUP, wait_for_a_step_after
from tests.web.harness import bearer, configure, open_site, read

TUTORIAL = Path(__file__).parents[2] / "docs/tutorial.md"
BOT = "from simplerace import Action, run\ndef act(s):\n    {}\n    return Action(1, 0)\nrun(act)\n"


@pytest.fixture(scope="module")
def site(tmp_path_factory, engine):
    keys = {"registration": "open", "sandbox": "none", "steps": 200, "step_ms": 1000}
    with closing(Season(tmp_path_factory.mktemp("editor"), **keys)) as league:
        tokens = {name: league.token(name) for name in ("Aces", "Bolts")}
        league.enter("Aces", f"# the first version\n{SENSIBLE}")
    with server_process("--league", league.folder, "--web-port", 0) as server:
        server.tokens = tokens
        yield server


def code_of(page):
    return page.get_by_label("Your bot's code")


def write(page, code):
    code_of(page).click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.press("Delete")
    page.keyboard.insert_text(code)


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click(timeout=90_000)


def sign_in(page, site, team):
    page.goto(f"{site.url}/team")
    page.locator("[name=token]").fill(site.tokens[team])
    click(page, "Sign in")
    page.get_by_role("link", name="the editor").click()


@pytest.mark.slow
def test_from_the_front_page_to_the_standings(site, new_page):
    page = new_page(site.url)
    page.get_by_role("link", name="Sign up").click()
    page.get_by_label("Your team's name").fill("Newcomers")
    click(page, "Sign up")
    page.get_by_role("link", name="Write your bot").click()
    wait_for_a_step_after(page, 0)  # the starter drives by itself

    click(page, "Score")
    expect(page.locator("#score")).to_contain_text("Practice score")
    first_step = re.search(r"```python\n(.*?)```", TUTORIAL.read_text(), re.S)[1]
    write(page, first_step.replace("def act(s):", f"def act(s):\n    print({MARKUP!r})"))
    click(page, "Run")
    expect(page.locator("#notes li").first).to_contain_text(MARKUP)
    click(page, "Step 7")
    expect(page.locator(".screen")).to_have_attribute("data-step", "7")

    click(page, "Hand in")
    expect(page.locator(".receipt")).to_contain_text(re.compile("version 1", re.I))
    page.get_by_role("link", name="the standings").click()
    row = page.locator("tr[data-row]", has_text="Newcomers")
    expect(row.locator(".rank")).to_contain_text(re.compile(r"\d"), timeout=90_000)


@pytest.mark.slow
def test_an_endless_loop_is_stopped_and_an_error_leads_to_its_line(site, new_page):
    page = new_page(f"{site.url}/editor")
    write(page, BOT.format("while True: pass"))
    click(page, "Run")
    click(page, "Stop")
    expect(page.locator(".notice")).to_have_text("Stopped")

    write(page, "print('no bot yet')")
    click(page, "Run")
    expect(page.locator("#notes samp")).to_have_text(["no bot yet"])
    page.locator(".cm-line").click()
    page.keyboard.type("; plo")
    expect(page.get_by_role("option", name="plot")).to_be_visible()

    write(page, BOT.format("print('last words'); s.sped"))
    click(page, "Run")
    expect(page.locator("#notes [aria-current] samp")).to_have_text(["last words"])
    expect(page.locator("#error")).to_contain_text("sped")
    click(page, "Line 3")
    expect(page.locator(".cm-activeLine")).to_have_text("print('last words'); s.sped")
    page.keyboard.type(" + s.angle_to_n")
    expect(page.get_by_role("option", name="angle_to_next_waypoint")).to_be_visible()


@pytest.mark.slow
def test_a_draft_stays_with_its_team_and_outlasts_a_look_at_an_old_version(site, new_page):
    page = new_page(f"{site.url}/editor")
    write(page, "# begun before signing in")
    page.close()
    page = new_page(f"{site.url}/editor")
    expect(code_of(page)).to_have_text("# begun before signing in")

    sign_in(page, site, "Aces")
    expect(code_of(page)).to_have_text("# begun before signing in")
    page.get_by_label("Open").select_option("1")
    expect(code_of(page)).to_contain_text("# the first version")
    click(page, "Back to your draft")
    expect(code_of(page)).to_have_text("# begun before signing in")
    page.get_by_label("Open").select_option("1")
    click(page, "Make this your draft")
    click(page, "Replace it")
    expect(page.locator("#reading")).to_be_hidden()
    page.reload()
    expect(code_of(page)).to_contain_text("# the first version")

    page.goto(f"{site.url}/team")
    with page.expect_navigation():
        click(page, "Sign out")
    page.get_by_role("link", name="Editor", exact=True).click()
    expect(code_of(page)).to_contain_text("A starter bot")
    sign_in(page, site, "Bolts")
    expect(code_of(page)).to_contain_text("A starter bot")


async def test_only_a_version_of_one_file_opens(season):
    configure(season)
    season.enter("Aces", SENSIBLE)
    season.enter("Aces", {"bot.py": SENSIBLE, "model.txt": "1"})
    season.enter("Aces", {"bot.py": SENSIBLE, ".gitignore": "notes.txt"})
    headers = bearer(season, "Aces")
    async with open_site(season) as (http, _, _):
        one, two, three = [
            await http.get(f"/api/team/scripts/{n}", headers=headers) for n in (1, 2, 3)
        ]
        assert await one.json() == await three.json() == {"text": SENSIBLE}
        assert (await two.json())["code"] == "not_one_file"


async def test_a_practice_server_offers_each_game_and_no_handing_in():
    async with open_site() as (http, _, _):
        page = await read(http, "/editor?game=hockey")
    assert "games/hockey.js" in page and "Hand in" not in page


@pytest.mark.parametrize("path", ["/editor", "/league/handout"])
async def test_a_sensors_meaning_shows_its_code_as_code(season, path):
    configure(season)
    async with open_site(season) as (http, _, _):
        page = await (await http.get(path)).text()
    marked = [each.meaning for each in season.game.sensors.values() if "`" in each.meaning]
    assert marked and all(re.sub("`(.*?)`", r"<code>\1</code>", each) in page for each in marked)


@pytest.mark.slow
def test_a_draft_from_before_signing_in_goes_to_no_other_team(site, new_page):
    stranger = new_page(f"{site.url}/editor")
    write(stranger, "# a stranger's")
    stranger.close()
    page = new_page(f"{site.url}/team")
    offer = page.locator("#open [value=unsigned]")

    def sign_out():
        page.goto(f"{site.url}/team")
        with page.expect_navigation():
            click(page, "Sign out")

    sign_in(page, site, "Aces")
    expect(code_of(page)).to_contain_text("A starter bot")
    expect(offer).to_have_js_property("hidden", True)
    write(page, "# the team's")
    sign_out()
    page.goto(f"{site.url}/editor")
    write(page, "# while signed out")
    sign_in(page, site, "Aces")
    expect(code_of(page)).to_have_text("# the team's")
    page.get_by_label("Open").select_option("unsigned")
    expect(code_of(page)).to_have_text("# while signed out")
    sign_out()
    sign_in(page, site, "Bolts")
    expect(code_of(page)).to_contain_text("A starter bot")
    expect(offer).to_have_js_property("hidden", True)

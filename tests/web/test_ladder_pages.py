"""The ladder's pages in a browser, its API, and challenges, against a real server."""

import asyncio
import json
from contextlib import closing
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect

from tests.league import ops
from tests.league.harness import SENSIBLE, Season
from tests.support import server_process, simplerace
from tests.web.browsing import MARKUP


@pytest.fixture(scope="module")
def site(tmp_path_factory, engine):
    ladder = {"on": True, "trials": 4, "matches": 2, "bots": ["gp"]}
    keys = {"steps": 60, "provisional_trials": 1, "sandbox": "none", "step_ms": 1000}
    with closing(Season(tmp_path_factory.mktemp("ladder"), ladder=ladder, **keys)) as league:
        league.enter("Real Name", "print('private words')" + SENSIBLE)
        league.enter(MARKUP, "greedy")
        league.do(ops.set_alias, "Real Name", "Falcon")
        asyncio.run(league.play())
        token = league.token(MARKUP)
    with server_process("--league", league.folder, "--web-port", 0) as server:
        server.token = token
        yield server


@pytest.mark.slow
def test_from_the_ladder_to_a_match_and_its_replay(new_page, site):
    page = new_page(f"{site.url}/league")
    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_role("link", name="Ladder").click()
    expect(page.locator("tbody tr")).to_have_count(4)
    for link in (MARKUP, "Typical trial"):
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert "Real Name" not in page.content()
        page.get_by_role("link", name=link).first.click()
    expect(page.locator(".scoreboard")).to_contain_text(MARKUP)
    with urlopen(f"{site.url}/api/ladder") as answer:
        rows = json.load(answer)["ladder"]
    assert {row["team"] for row in rows} == {"Falcon", MARKUP, "gp", "sensible"}
    assert rows[0].keys() >= {"rank", "team", "version", "rating", "ci95", "matches"}


@pytest.mark.slow
def test_the_corridor_screen_goes_on_to_another_match_by_itself(new_page, site):
    screen = new_page(f"{site.url}/league/tv").locator(".screen[data-match]")
    expect(screen).not_to_have_attribute("data-match", screen.get_attribute("data-match"))


@pytest.mark.slow
def test_a_challenge_from_the_page_and_from_the_command(new_page, site):
    page = new_page(f"{site.url}/team")
    page.get_by_label("Token").fill(site.token)
    page.keyboard.press("Enter")
    page.get_by_label("Its name on the ladder").fill("falcon")
    page.get_by_role("button", name="Challenge").click()
    said = simplerace("challenge", "gp", "--url", site.url, "--token", site.token).stdout
    assert f"Of 4 trials, {MARKUP} won" in said and f"{site.url}/league/replays/" in said
    expect(page.locator("#challenges").get_by_role("link", name="Typical trial")).to_have_count(2)
    assert "private words" not in page.content()
    page.locator("#challenges").get_by_role("link").last.click()
    expect(page.locator(".scoreboard")).to_contain_text("Falcon")

"""What a team learns from its own page, in a browser. Each case is a team, and all play at once."""

import asyncio
import re

import pytest
from playwright.async_api import expect

from simplerace_cli import submit
from simplerace_cli.submit import LeagueClient
from simplerace_league.contest import schedule
from simplerace_league.people.callers import LEAGUE
from simplerace_protocol.errors import UserError
from simplerace_server.play import lockstep
from tests.league import ops
from tests.league.harness import CHASER, SENSIBLE, needs_sandbox
from tests.support import simplerace
from tests.web.harness import open_site

AT_STEP = """from simplerace import run
class Bot:
    step = -1
    def act(self, s):
        self.step += 1
        if self.step == {}:
            print("my last words")
            {}
        return 1, 0
run(Bot)
"""
HANDLED = "import traceback\ntry: import torch\nexcept ImportError: traceback.print_exc()\n"
STANDS = "Version 2 failed, so version 1 still stands"
WAY_BACK = "To go back, pick version 1 on the team's page"
FAILED, REPLACED = ["2 failed", "1 counts"], ["2 counts", "1"]
# The second version, the words on the page, and the first column of the table of versions.
CASES = {
    "no run": (CHASER, [STANDS, "must call run"], FAILED),
    "stuck": (
        AT_STEP.format(0, "while True: pass"),
        [STANDS, "never answered", "stuck at bot.py, line 8, in act", "my last words"],
        FAILED,
    ),
    "stuck later": (
        AT_STEP.format(300, "while True: pass"),
        ["stopped answering at step 300", "bot.py, line 8, in act", "my last words", WAY_BACK],
        ["2 counts timeout", "1"],
    ),
    "handled": (HANDLED + "1 / 0", [STANDS, "(bot.py, line 4) with ZeroDivisionError"], FAILED),
    "crash": (
        AT_STEP.format(300, "[][0]"),
        ["step 300 of trial", "(bot.py, line 8, in act) with IndexError", WAY_BACK],
        ["2 counts crashed or left", "1"],
    ),
    "chosen": (SENSIBLE, ["The organiser chose version 1"], ["2", "1 counts chosen"]),
    "last second": (SENSIBLE, ["Version 2 counts.", "Version 2, provisional run"], REPLACED),
}


@pytest.fixture
async def site(season):
    async with open_site(season) as (_, _, port):
        yield f"http://127.0.0.1:{port}"


async def sign_in(page, site, token):
    await page.context.request.post(f"{site}/sign-in", form={"token": token})
    await page.goto(f"{site}/team")


async def hand_in(page, code):
    file = {"name": "bot.py", "mimeType": "text/plain", "buffer": code.encode()}
    await page.locator("[type=file]").set_input_files(file)
    await page.get_by_role("button", name="Hand in").click()


async def shows(page, selector, text):
    await expect(page.locator(selector)).to_contain_text(text, timeout=30_000)


async def tags(page):
    return [
        " ".join(re.split(r"\s+", each.strip()))
        for each in await page.locator("th[data-label=Version]").evaluate_all(
            "all => all.map(th => [...th.childNodes].map(node => node.textContent).join(' '))"
        )
    ]


async def play_provisional_runs(season, names):
    async def play(run):
        for block in schedule.blocks_left(season.game, run):
            ops.store_job(season, LEAGUE, run, await season.play_job(run, block))

    teams = [season.team(name).id for name in names]
    runs = (run for run in season.due() if run.entries[0].team in teams)
    await asyncio.gather(*(play(run) for run in runs if run.kind == "provisional"))


@pytest.mark.parametrize("trials", [4, 50], ids=["few-trials", "default-trials"])
@pytest.mark.slow
async def test_a_team_learns_what_went_wrong_and_what_counts(
    season, site, browser, monkeypatch, trials
):
    needs_sandbox()
    season.game.compile()
    monkeypatch.setattr(lockstep, "SILENCE_SECONDS", 0.5)
    season.configure(
        steps=400, provisional_trials=trials, step_ms=1, reserve_ms=5 if trials > 4 else 50
    )
    tokens = {name: season.token(name) for name in CASES}
    for name in CASES:
        season.enter(name, "sensible")
    await season.play()
    season.do(ops.choose_version, "chosen", 1)
    page = await browser.new_page()
    for name, (code, _, _) in CASES.items():
        await sign_in(page, site, tokens[name])
        await hand_in(page, code)
        await shows(
            page, "#upload .receipt", "chose version 1" if name == "chosen" else "version 2"
        )
    await page.reload()
    assert await tags(page) == ["2 in the queue", "1"]
    await shows(page, "#summary", "If it does not, version 1 counts.")
    await play_provisional_runs(season, list(CASES)[:-1])

    async def check(name):
        _, sentences, rows = CASES[name]
        await sign_in(page, site, tokens[name])
        text = await page.locator("main").inner_text()
        assert [each for each in sentences if each not in text] == [], text
        assert not re.search("None|flush|step_ms|imports torch|/sdk/", text)
        assert await tags(page) == rows
        await shows(page, "tr:last-child:has(th[data-label=Version])", "±")
        links = await page.locator("a.button").evaluate_all("all => all.map(each => each.href)")
        assert len(links) == (0 if WAY_BACK in sentences else 2)
        for link in links:
            assert (await browser.request.get(link)).ok

    for name in list(CASES)[:-1]:
        await check(name)
    season.do(ops.close)
    await play_provisional_runs(season, ["last second"])
    await check("last second")


@pytest.mark.slow
async def test_an_open_page_follows_an_extension(season, site, browser):
    page, token = await browser.new_page(), season.token("a")
    season.enter("a", "sensible")
    season.do(ops.close)
    season.time += 60
    await sign_in(page, site, token)
    await shows(page, "#fields", "the league closed at")
    season.do(ops.extend, "a", season.time + 3600)
    await shows(page, "#limits", "Your extension")
    until = await page.locator("dt:text('Your extension') + dd").inner_text()
    await hand_in(page, SENSIBLE)
    await shows(page, "#upload .receipt", "version 2")
    season.time += 3601
    await shows(page, "#fields", "the extension for a ended at")
    assert until in (await page.locator("#fields").inner_text())
    await shows(page, "#upload .receipt", "version 2")


@pytest.mark.slow
async def test_a_tab_hands_in_only_for_the_team_that_it_shows(season, site, browser):
    old, new = await browser.new_page(), await browser.new_page()
    await sign_in(old, site, season.token("a"))
    await sign_in(new, site, season.token("b"))
    await hand_in(old, SENSIBLE)
    await shows(old, "#fields", "signed in as another team")
    await expect(old.get_by_text("no longer signed in as a")).to_be_visible(timeout=30_000)
    assert season.entries() == []


async def test_public_pages_call_a_score_provisional_until_it_is_final(season, site, browser):
    page, team = await browser.new_page(), season.enter("a", "sensible").team
    await season.play()
    for label in ("Provisional score", "Final score"):
        for path, selector in (("league", "thead"), (f"league/teams/{team}", ".figures")):
            await page.goto(f"{site}/{path}")
            await shows(page, selector, label)
        if label == "Provisional score":
            await season.finals()
            season.do(ops.publish)
            season.time += 10


async def test_submit_and_report_say_what_the_page_says(season, site, capsys):
    token = season.token("a")
    for bot in ("sensible", AT_STEP.format(100, "[][0]")):
        season.enter("a", bot)
        await season.play()
    with pytest.raises(UserError, match=f"(?s)line 8, in act.*{WAY_BACK}"):
        await asyncio.to_thread(submit._print_when_played, LeagueClient(site, token))
    assert "my last words" in capsys.readouterr().err
    assert WAY_BACK in " ".join(simplerace("league", "report", season.folder, "a").stdout.split())
    season.do(ops.choose_version, "a", 1)
    await asyncio.to_thread(submit._print_when_played, LeagueClient(site, token))
    assert "The organiser chose version 1" in capsys.readouterr().out

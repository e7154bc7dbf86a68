"""Late work is the team's choice, on its page and with the commands."""

import time
from contextlib import closing

import pytest
from playwright.async_api import expect

from tests.league import ops
from tests.league.harness import DAY, NOON, SENSIBLE, Course, milestone
from tests.support import server_process, simplerace
from tests.web.browsing import attach, press, sees
from tests.web.harness import ROSTER, ask, open_site, read

COST = "It is 1 day late, so it spends 1 day of grace."


@pytest.fixture
def league(tmp_path):
    """One was due half a day ago, by the real clock too. Only Aces has a version on time."""
    today = int(time.time() - NOON) / DAY
    one = milestone("One", today - 0.5, "{score = 5, points = 5}")
    with closing(Course(tmp_path / "league", one, steps=5, late={"grace_days": 2})) as made:
        made.roster(ROSTER)
        made.hand_in(today - 1, "Aces", 1)
        made.go_to(today)
        (tmp_path / "bot.py").write_text(SENSIBLE)
        yield made


def late_and_spent(league, team):
    view = league.own(team)
    return view.milestones[0].late_version, view.grace_days_used


async def hand_in(page, version):
    await attach(page, "A .py file", "bot.py", f"# {version}\n{SENSIBLE}")
    await press(page, "Hand in")
    await expect(page.locator("#upload .receipt")).to_contain_text(f"version {version},")


@pytest.mark.slow
async def test_a_team_asks_with_the_box_or_afterwards_and_takes_it_back(league, browser):
    async with open_site(league) as (_, _, port):
        page = await browser.new_page()
        await page.goto(f"http://127.0.0.1:{port}/team#token={league.token('Aces')}")
        box, form = page.get_by_label("Count it late for One"), page.locator("#course form")
        await expect(box).not_to_be_checked()
        await sees(page, f"{COST} You can take that back")
        await hand_in(page, 2)
        await sees(page, "It does not count for One, and costs nothing.")
        assert late_and_spent(league, "Aces") == (None, 0)
        await box.check()
        await hand_in(page, 3)
        await expect(page.locator("#upload .receipt")).to_contain_text(COST)
        assert late_and_spent(league, "Aces") == (3, 1)
        await sees(page, "Count it late for One, in place of version 3")
        await press(page, "Take the late version back")
        await sees(page, "used 0 of 2")
        assert late_and_spent(league, "Aces") == (None, 0)
        await press(page, "Count a version late that you have handed in")
        await form.get_by_label("The version's number").fill("2")
        await press(page, "Count it late")
        await sees(page, "used 1 of 2")
        assert late_and_spent(league, "Aces") == (2, 1)


@pytest.mark.slow
async def test_the_box_is_ticked_for_a_team_with_nothing_on_time(league, browser):
    async with open_site(league) as (_, _, port):
        page = await browser.new_page()
        await page.goto(f"http://127.0.0.1:{port}/team#token={league.token('Bolts')}")
        await expect(box := page.get_by_label("Count it late for One")).to_be_checked()
        await box.uncheck()
        await hand_in(page, 1)
        assert late_and_spent(league, "Bolts") == (None, 0)
        await box.check()
        await hand_in(page, 2)
        assert late_and_spent(league, "Bolts") == (2, 1)


@pytest.mark.slow
async def test_the_editor_has_the_same_box(league, browser):
    async with open_site(league) as (_, _, port):
        page = await browser.new_page()
        await page.goto(f"http://127.0.0.1:{port}/team#token={league.token('Aces')}")
        await page.get_by_role("link", name="the editor").click()
        await page.get_by_label("Count it late for One").check()
        await page.get_by_role("button", name="Hand in").click()
        await expect(page.locator(".receipt")).to_contain_text(COST)
        assert late_and_spent(league, "Aces") == (2, 1)


async def test_a_wrong_request_for_late_work_is_refused_with_its_cause(league):
    token, boss = league.token("Aces"), league.do(ops.add_staff, "Teacher", role="organiser").token
    async with open_site(league) as (http, _, _):
        for body, code, fields in (
            ({"milestone": "Two", "version": 1}, "no_such_milestone", ["milestone"]),
            ({"milestone": "One", "version": 1}, "not_late", ["version"]),
            ({"milestone": "One", "version": 9}, "no_such_version", ["version"]),
            ({"milestone": "One"}, "not_late", []),
        ):
            for status, answer in (
                await ask(http, "/api/team/late", token, **body),
                await ask(http, "/api/staff/late", boss, team="Aces", **body),
            ):
                assert (status, answer["code"], list(answer["fields"])) == (400, code, fields)
    assert late_and_spent(league, "Aces") == (None, 0)


@pytest.mark.slow
def test_submit_counts_late_only_as_asked(league, tmp_path):
    tokens = {team: league.token(team) for team in ("Aces", "Bolts")}
    with server_process("--league", league.folder, "--web-port", 0) as server:

        def submit(team, *flags):
            where = "--url", server.url, "--token", tokens[team]
            return simplerace("submit", tmp_path / "bot.py", *where, *flags, check=False)

        for team, flags, said, expected in (
            ("Aces", [], "It does not count for One", (None, 0)),
            ("Aces", ["--late-for", "one"], COST, (3, 1)),
            ("Bolts", ["--not-late"], "It does not count for One", (None, 0)),
            ("Bolts", [], "take that back on its page", (2, 1)),
        ):
            assert said in " ".join(submit(team, *flags).stdout.split())
            assert late_and_spent(league, team) == expected
        assert "not both" in submit("Aces", "--late-for", "One", "--not-late").stderr
        assert "One" in submit("Aces", "--late-for", "Two").stderr
    assert league.do(ops.list_teams).teams[0].versions == 3


def test_staff_count_a_version_late_with_the_commands(league, tmp_path):
    bot = tmp_path / "bot.py"
    for (verb, *words), said, expected in (
        (["add", "Aces", bot], "It does not count for One", (None, 0)),
        (["add", "Aces", bot, "--late-for", "One"], COST, (3, 1)),
        (["late", "Aces", "One", 2], "Version 2 counts late for One", (2, 1)),
        (["late", "Aces", "One"], "no grace days are spent", (None, 0)),
    ):
        assert said in " ".join(simplerace("league", verb, league.folder, *words).stdout.split())
        assert late_and_spent(league, "Aces") == expected


async def test_the_note_on_secret_rules_is_a_sentence_of_its_own(tmp_path):
    one = milestone("One", 1, "{score = 5, points = 5}", "rules = {steps = 7}")
    with closing(Course(tmp_path / "league", one, steps=5, late={"grace_days": 2})) as league:
        league.roster(ROSTER)
        league.go_to(1.5)
        async with open_site(league) as (http, _, _):
            page = await read(http, "/team", league.token("Aces"))
    assert "when it is released. It changes some rules" in " ".join(page.split())


@pytest.mark.slow
def test_staff_learn_that_a_released_mark_waits_for_the_late_days_to_end(league, tmp_path):
    simplerace("league", "add", league.folder, "Bolts", tmp_path / "bot.py")
    simplerace("league", "run", league.folder)
    simplerace("league", "release", league.folder, "One", "--yes")
    said = " ".join(simplerace("league", "marks", league.folder).stderr.split())
    assert "a late version waits until its team can hand in no more" in said

"""The staff's pages find and tell apart students, stay up to date, and lose nothing unasked."""

from contextlib import closing

import pytest
from playwright.async_api import expect

from simplerace_league.store.folder import League
from simplerace_web.league_pages import handout_page
from simplerace_web.staff.searching import matches
from tests.league import ops
from tests.league.harness import Course, on_day
from tests.support import simplerace
from tests.web.harness import ONE, ask, headers_of, open_site, read

CLASS = """team,id,name,email
Aces,1001,"Lovelace, Ada",
Aces,1002,Zoë Müller,
Bolts,1003,Wei Li,
Bolts,1004,Wei Li,
Cogs,,Wei Li,wei@example.edu
"""
expect.set_options(timeout=60_000)


@pytest.fixture
def league(tmp_path):
    with closing(Course(tmp_path / "league", ONE, steps=5)) as made:
        made.roster(CLASS)
        yield made


@pytest.fixture
def boss(league):
    return league.do(ops.add_staff, "Teacher", role="organiser").token


@pytest.fixture
async def http(league):
    async with open_site(league) as (session, _, _):
        yield session


async def staff_tab(browser, http, token, path):
    page = await browser.new_page()
    await page.goto(f"{(await http.get('/team')).url}#token={token}")
    await page.wait_for_url("**/staff")
    await page.goto(page.url + path)
    return page


@pytest.mark.parametrize(
    ("search", "text", "is_found"),
    [
        ("Ada Lovelace", "Lovelace, Ada", True),
        ("lovelace, a", "Ada Lovelace", True),
        ("Zoe Muller", "Zoë Müller", True),
        ("Zoë", "ZOE", True),
        ("lukasz sorensen", "Sørensen, Łukasz", True),
        ("O'Neil", "O\u2019Neil", True),
        ("1001", "s1001", True),
        ("小明", "王小明", True),
        ("Ada Park", "Ada Lovelace\nBo Park", False),
        ("Team 1", "Team 21", False),
        (".*", "Ada", False),
    ],
)
def test_what_a_search_finds(search, text, is_found):
    assert matches(search, text) == is_found


@pytest.mark.parametrize("path", ["/staff/teams", "/staff/marks"])
async def test_the_lists_find_a_name_however_it_is_stored(http, boss, path):
    for search in ("Ada Lovelace", "Zoe Muller"):
        page = await read(http, f"{path}?q={search}", boss)
        assert ">Aces<" in page and ">Bolts<" not in page


async def test_namesakes_differ_in_lists_and_sentences(league, http, boss):
    teams = await read(http, "/staff/teams", boss)
    assert "Wei Li (1003); Wei Li (1004)" in teams and "Wei Li (wei@example.edu)" in teams
    assert "wei@example.edu" in await read(http, "/staff/marks", boss)
    assert "wei@example.edu" in simplerace("league", "marks", league.folder).stdout
    page = await read(http, f"/staff/teams/{league.team('Bolts').id}", boss)
    assert '<option value="1004">Wei Li (1004)</option>' in page
    league.go_to(2)
    league.do(ops.release_marks, "One")
    said = league.do(ops.override_mark, "1004", "One", 2, reason="appeal").message
    assert "The mark of Wei Li (1004)" in said and "Wei Li (1004): from 0 to 2." in said
    assert "Wei Li (1003) is taken off" in league.do(ops.drop_student, "1003").message


@pytest.mark.parametrize(
    ("verb", "body", "question", "words"),
    [
        (
            "token",
            {"team": "Dots", "new_team": True},
            "Dots exists already",
            "token Dots --new-team",
        ),
        (
            "add-staff",
            {"name": "Al", "role": "organiser"},
            "Al is an organiser already.",
            "staff Al --role organiser",
        ),
        ("stage", {}, "has a token already", "stage"),
    ],
)
async def test_only_replacing_a_token_asks_first(league, http, boss, verb, body, question, words):
    status, first = await ask(http, f"/api/staff/{verb}", boss, **body)
    assert status == 200
    status, asked = await ask(http, f"/api/staff/{verb}", boss, **body)
    assert status == 409 and question in asked["will"][0]
    assert league.people.caller_with_token(first["token"])
    _, second = await ask(http, f"/api/staff/{verb}", boss, **body, confirm=True)
    assert not league.people.caller_with_token(first["token"])
    command, *rest = words.split()
    simplerace("league", command, league.folder, *rest)  # a script is not asked
    assert not league.people.caller_with_token(second["token"])


async def test_demoting_an_organiser_asks_first(league, http, boss):
    token = league.do(ops.add_staff, "Al", role="organiser").token
    _, asked = await ask(http, "/api/staff/add-staff", boss, name="al", role="assistant")
    assert asked["will"][0] == "Al is an organiser already, and becomes an assistant."
    assert league.people.caller_with_token(token).role == "organiser"


async def test_ending_sign_in_links_with_a_token_asks_first(league, http, boss):
    league.do(ops.issue_links, url="http://localhost")
    status, asked = await ask(http, "/api/staff/revoke-token", boss, team="Bolts")
    assert status == 409 and "Wei Li (1003); Wei Li (1004)" in asked["will"][0]


async def test_replacing_a_benchmark_asks_first(league, http, boss):
    path = "/api/staff/add?team=Staff&benchmark=true&bot="
    bots = ("greedy", "sensible", "sensible&confirm=true")
    statuses = [(await http.post(path + bot, headers=headers_of(boss))).status for bot in bots]
    assert statuses == [201, 409, 201] and len(league.team("Staff").versions) == 2


@pytest.mark.slow
async def test_marks_and_results_update_themselves(league, http, boss, browser):
    league.hand_in(0.5, "Aces", 7)
    marks = await staff_tab(browser, http, boss, "/marks")
    await expect(marks.locator("#milestones")).to_contain_text("not due yet")
    league.go_to(2)
    await marks.get_by_role("button", name="Release the marks").click()
    await marks.get_by_text("are now on the pages").wait_for()
    league.do(ops.override_mark, "Aces", "One", 3.25, reason="appeal")
    await expect(marks.locator("#marks")).to_contain_text("3.25")
    await expect(marks.get_by_text("are now on the pages")).to_be_visible()

    results = await staff_tab(browser, http, boss, "/results")
    await results.get_by_text("Play the runs of all teams again").click()
    await results.locator("#rejudge [name=reason]").fill("half typed")
    league.do(ops.rename_team, "Aces", "Kings")
    league.do(ops.close)
    await expect(results.locator("#scores")).to_contain_text("Kings")
    await expect(results.locator("#state")).to_contain_text("The league is closed")
    await expect(results.locator("#rejudge [name=reason]")).to_have_value("half typed")
    await results.get_by_text("Reopen the league").click()
    await results.locator("#reopen [name=reason]").fill("too soon")
    league.do(ops.reopen, reason="by a colleague")
    await expect(results.locator("#state")).to_contain_text("The league is open")
    await expect(results.locator("#reopen [name=reason]")).to_have_value("too soon")


@pytest.mark.slow
async def test_leaving_the_settings_asks_only_if_something_is_unsaved(http, boss, browser):
    page = await staff_tab(browser, http, boss, "/settings")

    def asks():
        return page.evaluate("!dispatchEvent(new Event('beforeunload', {cancelable: true}))")

    assert not await asks()
    await page.get_by_label("Name", exact=True).fill("Mine")
    assert await asks()
    await page.get_by_role("button", name="Save the settings").click()
    await page.get_by_text("The settings are saved").wait_for()
    assert not await asks()
    await page.get_by_role("button", name="Remove the milestone").click()
    async with page.expect_event("dialog") as shown:
        await page.close(run_before_unload=True)
    assert (await shown.value).type == "beforeunload"
    await (await shown.value).accept()


def test_the_task_describes_the_ladder_if_there_is_one(league):
    assert "ladder" not in handout_page(league, None).partition("<main")[2]
    league.configure(ladder={"on": True, "challenges": 3, "freeze": on_day(9)})
    page = handout_page(league, "https://example.edu", home="file")
    for text in ("https://example.edu/league/ladder", "3 challenges", "shows no change"):
        assert text in page


@pytest.mark.slow
async def test_the_league_that_the_demo_leaves_shows_its_scores(tmp_path):
    simplerace("league", "demo", tmp_path / "demo", "--trials", 2)
    with closing(League(tmp_path / "demo")) as kept:
        async with open_site(kept) as (http, _, _):
            table = await (await http.get("/api/standings")).json()
            assert {row["verdict"] for row in table["qualifying"]} == {"ok"}
            for path in ("/league", "/league/teams/1", "/league/finals"):
                assert "pending" not in await read(http, path)

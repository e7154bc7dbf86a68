"""Signing up, approval, and what a team decides for itself."""

import asyncio
import io
import re
import zipfile
from contextlib import closing

import pytest
from playwright.sync_api import expect

from simplerace_league.people.callers import Caller
from tests.league import ops
from tests.league.harness import SENSIBLE, Season, at
from tests.support import refused, server_process
from tests.web.browsing import MARKUP
from tests.web.harness import ask, configure, headers_of, open_site, read, staff

ROSTER = b"team,alias,id,name,email\nSecret Name,Falcon,1001,Ann Lee,ann@example.edu\n"


@pytest.fixture
async def http(season):
    season.do(ops.import_roster, ROSTER)
    async with open_site(season) as (session, _, _):
        yield session


async def test_who_may_sign_up_and_until_when(http, season):
    async def status(name, **body):
        return (await ask(http, "/api/teams", name=name, **body))[0]

    async def links():
        return {"/sign-up" in await read(http, path) for path in ("/", "/team", "/league/handout")}

    assert (await status("Red"), await links()) == (403, {False})
    keys = {"registration": "code", "registration_code": "sésame", "entries_close": at(600)}
    configure(season, max_teams=3, **keys)
    assert await links() == {True}
    assert [await status("Falcon", code=code) for code in (None, "", "sesame")] == [403] * 3
    code, answer = await ask(http, "/api/teams", name="falcon", code="sésame")
    assert code == 409 and not {"Secret", "Falcon"} & {*answer["error"].split()}
    for bad in (["a"] * 11, ["a" * 201], [7], [{"age": "7"}], ["\x1b[2J"], "Bo"):
        assert await status("Red", code="sésame", members=bad) == 400
    assert [await status(name, code="sésame") for name in ("", "a" * 65, "\ud800")] == [400] * 3
    rivals = (status(name, code="sésame") for name in ("Red", "RED", "red", "rEd"))
    assert sorted(await asyncio.gather(*rivals)) == [201, 409, 409, 409]
    assert [await status(name, code="sésame") for name in ("Blue", "Green")] == [201, 403]
    configure(season, **keys)
    season.time += 600
    assert await status("Green", code="sésame") == 201
    season.time += 60
    assert (await status("Late", code="sésame"), await links()) == (403, {False})


async def test_guessing_the_code_is_limited_even_if_the_guess_is_right(http, season):
    configure(season, registration="code", registration_code="right")
    guesses = (ask(http, "/api/teams", name="Red", code=str(n)) for n in range(40))
    assert sorted(code for code, _ in await asyncio.gather(*guesses)) == [403] * 30 + [429] * 10
    assert (await ask(http, "/api/teams", name="Red", code="right"))[0] == 429


async def test_members_stay_private_and_no_student_is_taken_or_given_away(http, season):
    configure(season, registration="open")
    ann = ["lee, ann", {"student_id": "01001"}, {"name": "X", "email": "ANN@example.edu"}]
    bo = {"name": "Bo Berg", "email": "bo@example.edu", "student_id": "7"}
    code, made = await ask(http, "/api/teams", name="bo-berg's bots", members=[*ann, bo, "Cy"])
    assert code == 201 and made.keys() == {
        "team",
        "alias",
        "token",
        "awaits_approval",
        "message",
        "warnings",
    }
    listed = [(each.team, each.name) for each in season.people.students()]
    assert listed == [(1, "Ann Lee"), (2, "Bo Berg"), (2, "Cy")]
    assert "berg" not in (await read(http, "/league/teams/2")).lower()
    assert "bo-berg" in await read(http, "/api/team", made["token"])


async def test_a_team_takes_no_part_until_it_is_approved(http, season):
    configure(season, registration="approval", entry="both", ladder={"on": True})
    boss = season.do(ops.add_staff, "Boss", role="organiser").token
    season.do(ops.announce, "news")
    red, blue = [
        (await ask(http, "/api/teams", name=name, members=[MARKUP]))[1]["token"]
        for name in (f"Red {MARKUP}", "Blue")
    ]

    async def what_red_can_do():
        upload = await http.post("/api/entries", data=SENSIBLE, headers=headers_of(red))
        on_ladder = ops.ladder(season, ops.PUBLIC).team(2)  # its page is cached
        pages = [(await http.get("/league/teams/2")).status, on_ladder is not None]
        own = await (await http.get("/api/team", headers=headers_of(red))).json()
        return upload.status, pages, own["announcement"] and own["announcement"]["text"]

    assert await what_red_can_do() == (403, [404, False], None)
    page = await read(http, "/staff/sign-ups", boss)
    assert "Red &lt;img" in page and MARKUP not in page
    assert len(season.do(ops.sign_ups).teams) == 2
    assert (await ask(http, "/api/team/alias", red, alias="Rude"))[1]["code"] == "not_approved"
    assert (await ask(http, "/api/staff/approve", boss, team=f"Red {MARKUP} (2)"))[0] == 200
    assert await what_red_can_do() == (201, [200, True], "news")
    assert (await ask(http, "/api/staff/reject", boss, team="Falcon", confirm=True))[0] == 400
    assert (await ask(http, "/api/staff/reject", boss, team="Blue", confirm=True))[0] == 200
    assert (await http.get("/api/team", headers=headers_of(blue))).status == 401
    assert (await ask(http, "/api/teams", name="Blue"))[0] == 201


def test_a_pick_holds_from_its_time_until_a_later_version_starts(season):
    configure(season, updates_close=at(600))
    for bot in ("sensible", "greedy"):
        season.enter("Red", bot)

    red, other = Caller("team", "team", 1), Caller("team", "team", 2)

    def pick(version):
        season.time += 1
        return ops.pick(season, red, version)

    def summary():
        return ops.own_status(season, red).summary

    def counts():
        team = season.team_named("Red")
        assert team.version_at(season.time) == team.counting_version()
        return team.counting_version().version

    before = season.time
    assert pick(1).counts == counts() == 1
    team = season.team_named("Red")
    # Neither a milestone that was due nor a frozen ladder sees it.
    assert team.version_at(before).version == team.counting_version(before).version == 2
    season.enter("Red", "raise SystemExit")
    assert "If it does not, version 1 counts" in summary()
    asyncio.run(season.play())
    assert counts() == 1 and "the team picked it" in summary()
    season.enter("Red", "greedy")
    assert counts() == 4
    pick(1)
    season.do(ops.choose_version, "Red", 2)
    with refused("version_chosen"):
        pick(1)
    season.do(ops.choose_version, "Red", None)
    assert counts() == 4
    with refused("not_allowed"):
        ops.choose_version(season, red, "Red", 1, milestone="one", reason="why")
    with refused("not_allowed"):
        ops.choose_version(season, other, "Red", 1)
    season.time += 700
    with refused("too_late"):
        pick(1)


async def test_a_team_sets_its_alias_picks_and_downloads(http, season):
    token = season.token("Falcon")
    season.enter("Falcon", SENSIBLE)
    season.enter("Falcon", "greedy")
    season.enter("Other", "greedy")

    async def alias(text, token=token):
        return (await ask(http, "/api/team/alias", token, alias=text))[0]

    assert (await ask(http, "/api/team/choose", token, version=1))[1]["counts"] == 1
    archive = await http.get("/api/team/versions/1", headers=headers_of(token))
    assert zipfile.ZipFile(io.BytesIO(await archive.read())).read("bot.py").decode() == SENSIBLE
    tried = ["OTHER", "Go Ann Lee!", "a", "b", "c", "d"]
    assert [await alias(each) for each in tried] == [409, 400, 200, 200, 200, 403]
    season.time += 24 * 3600
    assert await alias("d") == 200
    season.do(ops.set_alias, "d", "Polite")
    assert await alias("Rude") == 403
    season.do(ops.close)
    season.time += 1
    assert await alias("New", season.token("Other")) == 403


@pytest.fixture
def site(tmp_path):
    keys = {"registration": "code", "registration_code": "welcome", "sandbox": "none"}
    ladder = {"on": True, "trials": 2, "matches": 1}
    with closing(Season(tmp_path / "league", steps=20, step_ms=1000, ladder=ladder, **keys)):
        pass
    with server_process("--league", tmp_path / "league", "--web-port", 0) as server:
        yield server


@pytest.mark.slow
def test_a_stranger_reaches_the_ladder_by_keyboard_alone(site, new_page):
    page = new_page(site.url)

    def tab_to(target):
        expect(target).to_be_visible()
        for _ in range(40):
            if target.evaluate("each => each === document.activeElement"):
                return
            page.keyboard.press("Tab")
        pytest.fail(f"the keyboard never reaches {target}")

    def follow(name, role="link"):
        tab_to(page.get_by_role(role, name=name, exact=True))
        with page.expect_navigation():
            page.keyboard.press("Enter")

    follow("Sign up")
    for label, text in (("Your team's name", MARKUP), ("The code", "welcome")):
        tab_to(page.get_by_label(label))
        page.keyboard.type(text)
    follow("Sign up", "button")
    token = page.locator(".command code").inner_text()
    follow("Go to your team's page")
    assert token.startswith("sr_") and token not in page.content()
    with page.expect_file_chooser() as chooser:
        tab_to(page.get_by_label("A .py file"))
        page.keyboard.press("Space")
    chooser.value.set_files({"name": "bot.py", "mimeType": "", "buffer": SENSIBLE.encode()})
    tab_to(page.get_by_role("button", name="Hand in"))
    page.keyboard.press("Enter")
    expect(page.locator("#upload .receipt")).to_contain_text("version 1")
    follow("Ladder")
    row = page.get_by_role("row").filter(has_text=MARKUP)
    expect(row.locator(".rank")).to_have_text(re.compile(r"\d"))


async def test_the_members_of_a_waiting_team_get_no_marks(http, season):
    season.configure(sandbox="none", registration="approval")
    await http.post("/api/teams", json={"name": "Waiting", "members": [{"name": "Di Ray"}]})

    def is_listed():
        gradebook = season.do(ops.gradebook).read().decode()
        marked = [each.name for each in season.do(ops.marks).marks]
        return marked.count("Di Ray"), gradebook.count("Di Ray")

    assert is_listed() == (0, 0)

    async def nothing_in():
        return (await (await http.get("/api/staff/overview", headers=boss)).json())["nothing_in"]

    boss = staff(season, "Teacher")
    page = await http.get(f"/staff/teams/{season.teams()[-1].id}", headers=boss)
    assert "<b>Di Ray</b>" in await page.text()
    assert "gets no marks until then" in await page.text()
    assert await nothing_in() == 1  # the class list's; this one cannot hand in
    season.do(ops.approve_team, "Waiting")
    assert is_listed() == (1, 1)
    assert await nothing_in() == 2

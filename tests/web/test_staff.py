"""Staff, their tokens and their actions, over real HTTP."""

import re

import pytest

from simplerace_league.people.callers import LEAGUE, ORGANISER
from tests.league import ops
from tests.support import refused
from tests.web.harness import cookie_of, open_site, staff


@pytest.fixture
async def http(season):
    async with open_site(season) as (session, _, _):
        yield session


async def test_the_setup_link_creates_one_organiser(season, http):
    stale = ops.issue_setup_key(season, LEAGUE)
    key = ops.issue_setup_key(season, LEAGUE)
    for wrong in (stale, ""):
        assert (await http.post("/staff/setup", data={"key": wrong, "name": "A"})).status == 403
    unnamed = await http.post("/staff/setup", data={"key": key, "name": " "})
    assert unnamed.status == 400 and f'name="key" value="{key}"' in await unnamed.text()
    made = await http.post("/staff/setup", data={"key": key, "name": "Teacher"})
    token = re.search(r"sr_\w{32}", await made.text())[0]
    assert ops.caller_with_token(season, token) == ("organiser", "Teacher", None, 1)
    [cookie] = made.cookies.values()
    assert ops.caller_with_session(season, cookie.value).name == "Teacher"
    assert (await http.post("/staff/setup", data={"key": key, "name": "B"})).status == 403
    assert ops.issue_setup_key(season, LEAGUE) is None


@pytest.mark.parametrize(
    ("path", "reached"),
    [("/staff/teams/1", "/staff/teams/1"), ("//example.org", "/staff"), ("/staff/../a", "/staff")],
)
async def test_signing_in_leads_to_the_staff_page_that_was_asked_for(season, http, path, reached):
    token = ops.add_staff(season, ORGANISER, "Teacher", role="organiser").token
    assert 'name="path" value="/staff/teams/1"' in await (await http.get("/staff/teams/1")).text()
    wrong = await http.post("/sign-in", data={"token": "sr_x", "to": "staff", "path": path})
    assert f'name="path" value="{reached}"' in await wrong.text()
    answer = await http.post("/sign-in", data={"token": token, "path": path}, allow_redirects=False)
    assert answer.headers["Location"] == reached


async def test_signing_in_at_the_stage_leads_an_organiser_to_the_stage(season, http):
    token = ops.add_staff(season, ORGANISER, "Teacher", role="organiser").token
    assert 'name="to" value="stage"' in await (await http.get("/league/stage")).text()
    form = {"token": token, "to": "stage"}
    answer = await http.post("/sign-in", data=form, allow_redirects=False)
    assert answer.headers["Location"] == "/league/stage"


async def test_the_history_names_who_acted_and_revoking_ends_a_sign_in(season, http):
    season.team("Red")
    cookie = await cookie_of(http, season.do(ops.add_staff, "Helper", role="assistant").token)
    body = {"team": "red", "until": "2027-03-10", "reason": "was ill"}
    assert (await http.post("/api/staff/extend", json=body, headers=cookie)).status == 200
    last = season.do(ops.history_of)[-1]
    assert (last.who, last.team, last.what[-7:]) == ("Helper", "Red", "was ill")
    new = await http.post("/api/staff/token", json={"team": "Blue"}, headers=cookie)
    assert new.status == 403 and len(season.teams()) == 1
    season.do(ops.revoke_staff, "helper")
    assert (await http.get("/staff/teams", headers=cookie)).status == 401


async def test_what_cannot_be_undone_first_says_what_it_will_do(season, http):
    season.team("Red")
    boss = staff(season, "Teacher")
    asked = await http.post("/api/staff/remove", json={"team": "Red"}, headers=boss)
    assert asked.status == 409 and "taken off every list" in (await asked.json())["will"][0]
    assert len(season.teams()) == 1
    await http.post("/api/staff/remove", json={"team": "Red", "confirm": True}, headers=boss)
    assert season.teams() == []


@pytest.mark.parametrize(
    ("body", "status", "code", "fields", "cause"),
    [
        (b"{", 400, "bad_request", [], "not JSON"),
        (b"[]", 400, "bad_request", [], "should be a map"),
        (b'{"team": "Red"}', 400, "missing_key", ["until"], ""),
        (b'{"teem": "Red"}', 400, "unknown_key", ["teem", "team", "until"], "did you mean team"),
        (b'{"team": "Red", "until": "Friday"}', 400, "bad_time", ["until"], ""),
        (b'{"team": "\\ud800", "until": "2027-01-01"}', 400, "bad_name", [], ""),
        (b" " * 70_000, 413, "request_entity_too_large", [], ""),
    ],
    ids=range(7),
)
@pytest.mark.slow
async def test_a_wrong_request_is_refused_with_its_cause(
    season, http, body, status, code, fields, cause
):
    answer = await http.post("/api/staff/extend", data=body, headers=staff(season, "Teacher"))
    refusal = await answer.json()
    assert (answer.status, refusal["code"], list(refusal["fields"])) == (status, code, fields)
    assert cause in refusal["error"]


def test_organisers_cannot_lock_themselves_out(season):
    me = ops.caller_with_token(season, season.do(ops.add_staff, "Teacher", role="organiser").token)
    with refused("own_role"):
        ops.revoke_staff(season, me, "teacher")
    with refused("own_role"):
        ops.add_staff(season, me, "TEACHER", role="assistant")


async def test_a_long_list_comes_in_pages_and_can_be_searched(season, http):
    roster = "team,id,name\n" + "".join(f"T{n},{n},Student {n}\n" for n in range(1, 251))
    season.do(ops.import_roster, roster.encode())
    boss = staff(season, "Teacher")

    async def teams(search):
        page = await (await http.get(f"/staff/teams?{search}", headers=boss)).text()
        return re.findall(r">T(\d+)</a>", page)

    assert len(await teams("")) == 100 and (await teams("page=99"))[0] == "201"
    assert await teams("q=student+250") == ["250"] and await teams("show=broken") == []
    assert len((await (await http.get("/api/staff/teams", headers=boss)).json())["teams"]) == 250


async def test_only_staff_learn_why_a_bot_failed_in_a_milestone(season, http):
    season.configure(sandbox="none", steps=5)
    with (season.folder / "league.toml").open("a") as file:
        file.write('[[milestones]]\nname = "One"\ndue = 2024-01-01\nrules = {steps = 20}\n')
        file.write("goals = [{score = 0, points = 1}]\n")
    season.reload_settings()
    crashes_late = (
        "from simplerace import Action, run\n"
        "class Bot:\n"
        "    steps = 0\n"
        "    def act(self, s):\n"
        "        self.steps += 1\n"
        "        1 / (10 - self.steps)\n"
        "        return Action(motor=1, steer=0)\n"
        "run(Bot)\n"
    )
    season.enter("Red", crashes_late)
    season.time += 100 * 86400
    await season.play()
    season.do(ops.release_marks, "One")
    assistant = staff(season, "Assistant", "assistant")
    page = await (await http.get(f"/staff/teams/{season.team('Red').id}", headers=assistant)).text()
    assert "Version 1 failed in One" in page and "ZeroDivisionError" in page
    own = await http.get("/team", headers={"Authorization": f"Bearer {season.token('Red')}"})
    assert "It crashed or exited in" in await own.text()
    assert "ZeroDivisionError" not in await own.text()

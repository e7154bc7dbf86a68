"""The class list and the sign-in links, on the staff pages."""

import csv
import io

import pytest

from simplerace_league.people import importing
from simplerace_league.people.class_list import MAX_BYTES
from tests.league import ops
from tests.support import refused
from tests.web.browsing import saved_by
from tests.web.harness import open_site, staff

LIST = b"id,name,email,group\n1001,=Ann,ann@example.edu,Red\n1002,Bo,,Red\n1003,Cy,,Blue\n"


def enrol(season, data=LIST):
    season.do(ops.import_roster, data)


def links(season, **keys):
    made = season.do(ops.issue_links, url="https://example.edu/race", **keys)
    return {row["student_id"]: row for row in csv.DictReader(io.StringIO(made.csv))}


def team_of(season, row):
    team = ops.caller_with_token(season, row["token"]).team
    return team and season.team_with_id(team).name


def test_a_link_follows_its_student_until_it_is_ended(season):
    enrol(season)
    ann, bo, cy = links(season).values()
    assert ann["name"] == "'=Ann"
    assert ann["link"] == f"https://example.edu/race/team#token={ann['token']}"
    for file in season.folder.glob("league.sqlite*"):
        assert ann["token"].encode() not in file.read_bytes()
    with refused("nothing_to_do"):
        links(season)
    enrol(season, b"id,group\n1002,Blue\n1004,Red\n")
    (di,) = links(season).values()
    assert [team_of(season, each) for each in (ann, bo, cy, di)] == ["Red", "Blue", "Blue", "Red"]
    season.do(ops.drop_student, "1001")
    season.do(ops.revoke_token, "Blue")
    assert [team_of(season, each) for each in (ann, bo, cy, di)] == [None, None, None, "Red"]
    again = links(season, renew=True)["1004"]
    assert (team_of(season, di), team_of(season, again)) == (None, "Red")
    season.do(ops.erase, "1004", confirm=True)
    assert team_of(season, again) is None


def test_a_list_is_planned_again_if_the_teams_changed_meanwhile(season, monkeypatch):
    plan = importing.enrol

    def plan_while_a_team_is_added(*arguments, **options):
        season.team("Red")
        return plan(*arguments, **options)

    monkeypatch.setattr(importing, "enrol", plan_while_a_team_is_added)
    made = season.do(ops.import_roster, LIST)
    assert [row["team"] for row in csv.DictReader(io.StringIO(made.csv))] == ["Blue"]


async def test_a_script_previews_and_imports_a_list(season):
    headers, data = staff(season, "Teacher"), b"name,Lab group 7\nAnn,=Red\nBo,=Red\n"
    async with open_site(season) as (http, _, _):

        async def send(data=data, **params):
            answer = await http.post("/api/staff/roster", data=data, params=params, headers=headers)
            return answer.status, await answer.json()

        status, refusal = await send()
        assert (status, refusal["operation"]) == (400, "roster.column")
        assert (await send(team="Lab group 7", dryrun="true"))[0] == 400
        assert (await send(io.BytesIO(bytes(MAX_BYTES + 1))))[0] == 413
        _, preview = await send(team="Lab group 7", dry_run="true")
        assert (preview["new_teams"], preview["csv"], season.teams()) == (["=Red"], None, [])
        assert (await send(team="Lab group 7"))[1]["csv"].startswith("team,token\n'=Red,sr_")
        assert (await send(team="Lab group 7"))[1]["csv"] is None
        renew = await http.post("/api/staff/links", json={"renew": True}, headers=headers)
        assert renew.status == 409 and season.do(ops.count_links) == (0, 2)


@pytest.mark.slow
async def test_a_teacher_imports_a_list_and_a_student_follows_a_link_in_a_mail(season, browser):
    token = season.do(ops.add_staff, "Teacher", role="organiser").token
    async with open_site(season) as (http, _, _):
        page = await browser.new_page()
        await page.goto(f"{(await http.get('/team')).url}#token={token}")
        await page.wait_for_url("**/staff")
        await page.goto(f"{page.url}/roster")
        file = {"name": "class.csv", "mimeType": "text/csv", "buffer": LIST}
        await page.get_by_label("The file").set_input_files(file)
        await page.get_by_role("button", name="Preview").press("Enter")
        await page.get_by_text("New team: Blue").wait_for()
        assert not season.teams()
        files = []
        for button in ("Import this list", "Make and download the links"):
            text = await saved_by(page, page.get_by_role("button", name=button).press("Enter"))
            files.append(list(csv.DictReader(io.StringIO(text))))
        assert [team_of(season, row) for row in files[0]] == ["Red", "Blue"]
        asked = []
        page.on("request", lambda request: asked.append(request.url.partition("#")[0]))
        for row in files[1][1:]:
            await page.goto(f"data:text/html,<a href='{row['link'].replace('#', '%23')}'>Go</a>")
            await page.get_by_text("Go").click()
            await page.get_by_role("heading", name=row["team"]).wait_for()
        assert not any("sr_" in url for url in [page.url, *asked] if url.startswith("http"))
        headers = {"Authorization": f"Bearer {row['token']}"}
        assert (await (await http.get("/api/team", headers=headers)).json())["team"] == "Blue"

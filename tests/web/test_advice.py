"""A page advises a page, where a command would advise a command."""

from tests.league import ops
from tests.web.harness import open_site, staff


async def test_warnings_and_refusals_name_pages(season):
    with (season.folder / "league.toml").open("a") as file:
        file.write('[[milestones]]\nname = "A"\ndue = 2030-01-01\n')
        file.write('goals = [{above = "Staff", points = 1}]\n')
    season.reload_settings()
    season.do(ops.import_roster, b"id,team\n1001,Red\n")
    async with open_site(season) as (http, _, _):
        http.headers.update(staff(season, "Teacher"))
        for path in ("/staff", "/staff/marks"):
            page = await (await http.get(path)).text()
            assert 'as a benchmark. See <a href="/staff/teams">Teams</a>.' in page
        refusal = await http.post("/api/staff/token", json={"team": "Purple"})
        found = await refusal.json()
    assert (found["code"], found["operation"]) == ("no_such_team", "token.new_team")
    assert found["page"] == {"title": "Teams", "href": "/staff/teams"}

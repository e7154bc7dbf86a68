"""A page advises a page, where a command would advise a command."""

import ast

from simplerace_web.advice import FOR_PAGES

from tests.league import ops
from tests.support import ROOT
from tests.web.test_routes import open_site
from tests.web.test_staff import staff


def test_each_advice_is_still_in_a_message():
    trees = (ast.parse(path.read_bytes()) for path in (ROOT / "league").rglob("*.py"))
    nodes = (node for tree in trees for node in ast.walk(tree))
    texts = "\n".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
    assert [each for each in FOR_PAGES if each not in texts] == []


async def test_warnings_and_refusals_name_pages(season):
    with (season.folder / "league.toml").open("a") as file:
        file.write('[[milestones]]\nname = "A"\ndue = 2030-01-01\n')
        file.write('goals = [{above = "Staff", points = 1}]\n')
    season.reload_settings()
    season.do(ops.import_roster, b"id,team\n1001,Red\n", deliver=lambda _: None)
    async with open_site(season) as (http, _, _):
        http.headers.update(staff(season, "Teacher"))
        for path in ("/staff", "/staff/marks"):
            assert "add a benchmark on the page Teams" in await (await http.get(path)).text()
        refusal = await http.post("/api/staff/token", json={"team": "Purple"})
        assert "the page Teams lists the teams, or add the team first" in await refusal.text()

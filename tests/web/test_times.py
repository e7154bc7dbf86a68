from tests.league import ops
from tests.league.harness import SENSIBLE
from tests.web.harness import bearer, open_site


async def test_pages_name_the_leagues_zone_and_the_api_gives_its_offset(season):
    season.configure(sandbox="none", timezone="Asia/Tokyo", updates_close="2023-12-01")
    team = bearer(season, "Red")
    async with open_site(season) as (http, _, _):
        answer = await (await http.post("/api/entries", data=SENSIBLE, headers=team)).json()
        assert answer["received"] == "2023-11-15T07:13:20+09:00"
        for path in ("/league", "/team"):
            page = await (await http.get(path, headers=team)).text()
            assert "1 Dec 2023, 23:59:59 (Asia/Tokyo)" in page


async def test_the_explanation_of_a_mark_has_an_iso_time_only_in_its_receipt(season):
    season.configure(timezone="Asia/Tokyo", steps=20)
    with (season.folder / "league.toml").open("a") as file:
        file.write('[[milestones]]\nname = "One"\ndue = 2023-11-16\n')
        file.write("goals = [{score = 0, points = 1}]\n")
    season.reload_settings()
    season.enter("Red", "gp")
    season.time += 3 * 24 * 3600
    await season.play()
    season.do(ops.release_marks, "One")
    async with open_site(season) as (http, _, _):
        page = await (await http.get("/team", headers=bearer(season, "Red"))).text()
    assert "Receipt: Red, version 1, 2023-11-15T07:13:21+09:00 (Asia/Tokyo)" in page
    assert page.count("2023-11") == 1

from tests.league.harness import SENSIBLE
from tests.web.test_routes import bearer, open_site


async def test_pages_name_the_leagues_zone_and_the_api_gives_its_offset(season):
    season.configure(sandbox="none", timezone="Asia/Tokyo", updates_close="2023-12-01")
    team = bearer(season, "Red")
    async with open_site(season) as (http, _, _):
        answer = await (await http.post("/api/entries", data=SENSIBLE, headers=team)).json()
        assert answer["received"] == "2023-11-15T07:13:20+09:00"
        for path in ("/league", "/team"):
            page = await (await http.get(path, headers=team)).text()
            assert "1 Dec 2023, 23:59:59 (Asia/Tokyo)" in page

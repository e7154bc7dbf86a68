"""A team's page says where its provisional run lost waypoints."""

import asyncio
import re

from tests.web.harness import bearer, open_site


async def test_a_teams_page_names_its_faults_with_links_that_work(season):
    season.configure(sandbox="none", steps=600)
    season.enter("Red", "greedy")
    await season.play()
    headers = bearer(season, "Red")
    async with open_site(season) as (http, _, _), asyncio.timeout(60):
        while "Where the points are lost" not in (
            page := await (await http.get("/team", headers=headers)).text()
        ):
            await asyncio.sleep(0.05)
        assert re.search(r"(Overshooting|Circling a waypoint) costs [\d.]+ waypoint", page)
        link = re.search(r'href="(/league/replays/\d+/\d+)#step=\d+', page)[1]
        assert (await http.get(link, headers=headers)).status == 200

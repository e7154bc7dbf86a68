"""The staff's first page."""

import asyncio
from contextlib import asynccontextmanager
from datetime import UTC, datetime

from simplerace_bots import builtin
from simplerace_league.play import coordinator
from simplerace_league.play.jobs import play_job
from simplerace_league.sandbox.hosted_bot import HostFault
from simplerace_league.service import running
from simplerace_server.clock import Clock
from tests.league import ops
from tests.league.harness import NOON
from tests.web.harness import open_site, staff


@asynccontextmanager
async def playing(season):
    async with running(season, builtin.command) as service:
        task = asyncio.create_task(service.play_until_cancelled())

        async def until(holds):
            async with asyncio.timeout(20):
                while not holds(found := service.activity()):
                    await asyncio.sleep(0.01)
            return found

        try:
            yield until
        finally:
            task.cancel()
            await asyncio.wait([task])


async def test_the_overview_goes_from_first_steps_to_what_needs_attention(season):
    boss = staff(season, "Teacher")
    async with open_site(season) as (http, _, _):
        assert "First steps" in await (await http.get("/staff", headers=boss)).text()
        with (season.folder / "league.toml").open("a") as file:
            for name, after in (("One", 100), ("Three", 900), ("Two", 500)):
                due = datetime.fromtimestamp(NOON + after, UTC).isoformat()
                file.write(f'[[milestones]]\nname = "{name}"\ndue = {due}\n')
                file.write('goals = [{above = "nobody", points = 1}]\n')
        season.reload_settings()
        season.team("Idle")
        season.enter("Broken", "raise SystemExit")
        await season.play()
        season.time += 200
        ops.advance(season, ops.LEAGUE)
        found = await (await http.get("/api/staff/overview", headers=boss)).json()
        page = await (await http.get("/staff", headers=boss)).text()
    assert (found["teams"], found["nothing_in"], found["broken"]) == (2, 1, 1)
    assert found["unreleased"] == ["One"] and found["next_deadline"]["what"] == "Two is due"
    assert "A goal names nobody" in found["warnings"][0]
    assert "First steps" not in page and "Two is due in about 5 minutes" in page
    assert "?show=nothing" in page and "?show=broken" in page and "sandbox is off" in page


async def test_a_wrong_settings_file_is_a_trouble_until_it_is_corrected(season):
    file = season.folder / "league.toml"
    good = file.read_text()
    async with playing(season) as until:
        file.write_text("trails = 4\n" + good)
        assert "trails" in (await until(lambda now: now.troubles)).troubles[0]
        file.write_text(good)
        await until(lambda now: not now.troubles)


async def test_the_queue_has_a_pace_and_tells_of_a_job_that_keeps_failing(season, monkeypatch):
    async def play(_, job):
        if "gp" in repr(job.sources):
            raise HostFault("no room")
        return await play_job(job, {}, Clock())

    monkeypatch.setattr(coordinator, "play", play)
    monkeypatch.setattr(coordinator, "TRIES", 1)
    season.enter("Red", "sensible")
    season.enter("Blue", "gp")
    of_one = season.due()[0].left
    async with playing(season) as until:
        found = await until(lambda now: now.troubles and now.trials_left == of_one)
    assert "a job of Blue keeps failing" in found.troubles[0] and found.seconds_left > 0

"""Leagues on one scheduler: busy ones, broken ones and idle ones."""

import asyncio
import multiprocessing
import sqlite3
from contextlib import AsyncExitStack, asynccontextmanager, closing

import pytest

from simplerace_bots import builtin
from simplerace_league.department import playing
from simplerace_league.play import coordinator, scheduler
from simplerace_league.play.pool import GameFault
from simplerace_league.play.sharing import Queue
from simplerace_league.records import JobResult, SideResult, TrialScore
from simplerace_league.service import running
from simplerace_server.launch.workers import Workers
from tests.league.harness import DAY, NOON, Course, milestone

ONE = milestone("One", 1, "{score = 1, points = 1}")


@pytest.fixture
def leagues(tmp_path, monkeypatch):
    monkeypatch.setattr(coordinator, "POLL_SECONDS", 0.002)
    monkeypatch.setattr(coordinator, "IDLE_SECONDS", 0.005)
    with (
        closing(Course(tmp_path / "a", ONE, workers=2)) as a,
        closing(Course(tmp_path / "b", ONE, workers=2)) as b,
    ):
        for league in (a, b):
            league.go_to(0)  # which plays its preview
        yield a, b


@pytest.fixture
def held(monkeypatch):
    """The jobs that are being played, as (league, future). Each ends when its future does."""
    jobs = []

    async def play(workers, job):
        jobs.append(each := (job.host.league_folder.name, asyncio.Future()))
        try:
            await each[1]
        finally:
            jobs.remove(each)
        return JobResult([SideResult([TrialScore(n, 1, 0, "ok") for n in job.block.trials])], None)

    monkeypatch.setattr(coordinator, "play", play)
    return jobs


@asynccontextmanager
async def serving(*leagues):
    shared = scheduler.Scheduler()
    async with asyncio.timeout(30), AsyncExitStack() as stack:
        services = []
        for league in leagues:
            service = running(league, builtin.command, scheduler=shared)
            services.append(await stack.enter_async_context(service))
            await stack.enter_async_context(playing("", services[-1]))
        yield services


async def until(holds):
    while not holds():
        await asyncio.sleep(0.002)


async def finish(held, name):
    """End the jobs of this league that are being played."""
    for league, future in [*held]:
        if league == name:
            future.set_result(None)
    await asyncio.sleep(0.01)


def is_scored(league):
    return bool(league.runs()) and not any(run.left for run in league.runs())


async def test_an_upload_gets_the_next_worker_from_another_leagues_milestone(leagues, held):
    a, b = leagues
    for number in range(6):
        a.hand_in(0, f"team {number}", number + 1)
    a.go_to(0.5)
    a.time = NOON + 2 * DAY
    async with serving(a, b) as (_, of_b):
        await until(lambda: len(held) == 2)
        b.enter("Red", "gp")
        await until(lambda: of_b._coordinator._claim)
        assert [name for name, _ in held] == ["a", "a"]
        held[0][1].set_result(None)
        await until(lambda: [name for name, _ in held] == ["a", "b"])


async def test_leagues_get_equal_time_though_their_jobs_differ(monkeypatch):
    now, had, length = 0, {"slow": 0, "quick": 0}, {"slow": 20, "quick": 5}
    monkeypatch.setattr(scheduler, "time", type("Time", (), {"monotonic": lambda: now}))
    shared = scheduler.SharedWorkers(Workers(1))
    claims = [shared.claim(Queue(name, True)) for name in had for _ in range(100)]
    await shared.count(None)
    while now < 400:
        (claim,) = (each for each in claims if each.granted.done())
        claims.remove(claim)
        now += length[claim.queue.owner]
        had[claim.queue.owner] += length[claim.queue.owner]
        shared.release(claim)
    assert abs(had["slow"] - had["quick"]) <= 20


async def test_a_worker_that_is_not_used_goes_to_another_league(monkeypatch):
    monkeypatch.setattr(scheduler, "CLAIM_SECONDS", 0.01)
    shared = scheduler.SharedWorkers(Workers(1))
    await shared.count(None)
    stalled, other = shared.claim(Queue("a", True)), shared.claim(Queue("b", True))
    assert not other.granted.done()
    await asyncio.wait_for(other.granted, 10)
    assert await shared.use(stalled) is not stalled


@pytest.mark.parametrize("fault", ["locked", "damaged", "settings", "game"])
async def test_a_broken_league_leaves_the_other_playing(leagues, held, caplog, fault):
    a, b = leagues
    for number in range(6):
        a.enter(f"team {number}", "gp")
    with closing(sqlite3.connect(a.db.path, isolation_level=None)) as other:
        async with serving(a, b):
            await until(lambda: len(held) == 2)
            if fault == "locked":
                other.execute("BEGIN IMMEDIATE")
            elif fault == "damaged":
                other.execute("DROP TABLE metadata")
            elif fault == "settings":
                (a.folder / "league.toml").write_text("trails = 5")
            else:  # each job after these hangs for good
                for _, future in held:
                    future.set_exception(GameFault("broken_game", "it hangs"))
            b.enter("Red", "gp")
            while not is_scored(b):
                if fault != "game":
                    await finish(held, "a")
                await finish(held, "b")
    assert len(caplog.records) <= 2
    assert all(each.message.startswith("a: ") for each in caplog.records)


async def test_an_idle_league_plans_only_after_a_change_or_a_deadline(leagues, held, monkeypatch):
    league, plans, looks = leagues[0], [], []
    due, version = coordinator.what_is_due, league.db.data_version
    monkeypatch.setattr(coordinator, "what_is_due", lambda *args: plans.append(1) or due(*args))
    monkeypatch.setattr(league.db, "data_version", lambda: looks.append(1) or version())

    async def plans_until_idle():
        before = len(plans)
        while True:
            planned, looked = len(plans), len(looks)
            await until(lambda looked=looked: len(looks) > looked + 10)
            if len(plans) == planned:
                return planned - before

    async with serving(league):
        await until(lambda: plans)
        await plans_until_idle()
        league.time += DAY / 2
        assert await plans_until_idle() == 0
        league.time += DAY
        await until(lambda: league.status().milestones[0].seed)
        await plans_until_idle()
        plans.clear()
        league.rewrite(ONE, trials=8)
        await until(lambda: plans)
        league.enter("Red", "gp")
        await until(lambda: held)


async def test_idle_workers_end(season, monkeypatch):
    monkeypatch.setattr(scheduler, "IDLE_WORKER_SECONDS", 0.2)
    before = {*multiprocessing.active_children()}
    season.configure(sandbox="none", workers=1)
    season.enter("Red", "gp")
    async with serving(season):
        await until(lambda: is_scored(season))
        await until(lambda: {*multiprocessing.active_children()} <= before)

"""How teams share the workers."""

import asyncio
import time
from types import SimpleNamespace

import pytest

from simplerace_league.play import coordinator
from simplerace_league.play.sharing import FairShare, Queue
from simplerace_league.records import JobResult, SideResult, TrialScore
from tests.league.harness import coordinate

A, B, C = (Queue(name, is_awaited=True) for name in "abc")
MARKS = Queue("a", is_awaited=False)


def turns(share, queues, count, seconds):
    share.set_active(queues)
    order = []
    for _ in range(count):
        order.append(share.begin(queues))
        share.end(order[-1], seconds)
    return order


def test_a_second_worker_goes_to_a_team_that_has_none():
    share = FairShare()
    share.set_active([A, B])
    share.end(share.begin([B]), 100)
    assert [share.begin([A, B]) for _ in range(3)] == [A, B, A]


def test_a_team_that_was_idle_neither_waits_for_busy_ones_nor_holds_them_up():
    share = FairShare()
    share.set_active([A, B])
    share.end(share.begin([A]), 100)
    share.end(share.begin([B]), 130)
    order = turns(share, [A, B, C], 4, 20)
    assert {*order[:2]} == {*order[2:]} == {A, C}


def test_awaited_work_goes_first_and_leaves_a_fifth_for_the_rest():
    order = turns(FairShare(), [MARKS, B], 1000, 5)
    assert order[:6] == [B] * 6
    assert 190 <= order.count(MARKS) <= 200


@pytest.mark.parametrize("upload_at", [0, 10, 100])
async def test_behind_ten_slow_bots_an_upload_is_scored_within_45_s(season, monkeypatch, upload_at):
    """A slow bot takes 8 s a trial, and each bot takes 1 s to start."""
    sleepers = {}

    async def play(workers, job):
        pace = 0.01 if job.sources[0].house == "gp" else 8
        trials = job.block.trials[: max(1, int(job.seconds / pace))]
        sleepers[woken := asyncio.Event()] = season.time + 1 + pace * len(trials)
        await woken.wait()
        return JobResult([SideResult([TrialScore(each, 1, 0, "ok") for each in trials])], None)

    async def finish_a_job():
        while len(sleepers) < 2:
            await asyncio.sleep(0.001)
        first = min(sleepers, key=sleepers.get)
        season.time = max(season.time, sleepers.pop(first))
        first.set()

    clock = SimpleNamespace(monotonic=season.now, thread_time=time.thread_time)
    monkeypatch.setattr(coordinator, "time", clock)
    monkeypatch.setattr(coordinator, "play", play)
    monkeypatch.setattr(coordinator, "POLL_SECONDS", 0.001)
    season.configure(workers=2, provisional_trials=50, trials=50)
    for number in range(10):
        season.enter(f"slow {number}", "greedy")
    began, playing = season.time, asyncio.create_task(coordinate(season))
    try:
        async with asyncio.timeout(30):
            while season.time < began + upload_at:
                await finish_a_job()
            entry = season.enter("honest", "gp")
            season.due()
            while season.read.team(entry.team).runs[0].left:
                await finish_a_job()
    finally:
        playing.cancel()
        await asyncio.wait([playing])
    assert season.time - entry.received <= 45
    for run in season.runs():
        trials = [trial for each in run.stored for trial in each]
        assert len(trials) == len({*trials})

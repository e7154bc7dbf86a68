"""A trial's fate is what it would be alone, however lanes, jobs and time budgets cut the trials."""

import asyncio
from dataclasses import replace

import pytest

from simplerace_league.contest import schedule
from simplerace_league.people.callers import LEAGUE
from simplerace_league.play import jobs
from simplerace_league.sandbox.hosted_bot import HostedBot
from simplerace_server.launch.playing import Opening
from simplerace_server.play.replay import Replay, recompute
from tests.league import ops
from tests.league.harness import CHASER, job_for, verdicts, work

LINES = """
import sys
sys.stdin.readline()
for line in sys.stdin:
    trial, step, angle = line.split()
    if int(trial) % 50 == 17 and step == "30":
        sys.exit(3)
    print(1, 1 if float(angle) > 0 else -1, flush=True)
"""


def python_bot(body, lanes=500):
    return f"""{CHASER}
import time
class Bot:
    def start(self, trial):
        self.trial, self.step = trial.number, -1
    def act(self, s):
        self.step += 1
        {body}
        return chase(s)
run(Bot, lanes={lanes})
"""


def python_crasher(lanes):
    return python_bot("assert (self.trial % 50, self.step) != (17, 30)", lanes)


def lines_crasher(lanes):
    manifest = 'run = "python bot.py"\nprotocol = "lines"\nsensors = ["angle_to_waypoint"]\n'
    return {"bot.toml": f"{manifest}lanes = {lanes}", "bot.py": LINES}


async def played(job):
    return await asyncio.to_thread(work, job)


def cut(job, trials):
    opening = Opening(0) if trials.start else None
    return replace(job, block=job.block._replace(trials=trials), opening=opening)


def failing(side):
    return [each.trial for each in side.trials if each.verdict != "ok"]


@pytest.fixture
def starts(monkeypatch):
    seat, seated = HostedBot.seat, []
    monkeypatch.setattr(HostedBot, "seat", lambda *args: seated.append(1) or seat(*args))
    return seated


@pytest.mark.slow
@pytest.mark.parametrize("crasher", [python_crasher, lines_crasher])
async def test_lanes_and_jobs_do_not_change_the_trials_of_a_bot_that_crashes(tmp_path, crasher):
    job = job_for(tmp_path, crasher(500), trials=100, steps=120)
    (whole,) = (await played(job)).sides
    assert failing(whole) == [17, 67]
    assert sum(each.score for each in whole.trials) > 0
    assert "at step 30 of trial 17" in whole.problem
    (alone,) = (await played(job_for(tmp_path, crasher(1), trials=100, steps=120))).sides
    parts = [await played(cut(job, trials)) for trials in (range(18), range(18, 100))]
    assert whole.trials == alone.trials == [each for part in parts for each in part.sides[0].trials]


async def test_both_sides_keep_their_other_trials_and_the_replay_confirms_them(tmp_path):
    bots = (python_bot(f"assert (self.trial, self.step) != ({trial}, 5)") for trial in (1, 3))
    result = await played(job_for(tmp_path, *bots, trials=5, steps=150))
    assert [failing(side) for side in result.sides] == [[1], [3]]
    replayed = [scores for _, scores in recompute(Replay.from_bytes(result.replay))]
    stored = zip(*([each.score for each in side.trials] for side in result.sides), strict=True)
    assert replayed == [list(scores) for scores in stored]


@pytest.mark.slow
async def test_a_bot_that_fails_its_first_ten_trials_is_given_up_in_every_job(tmp_path, starts):
    job = job_for(tmp_path, python_bot("assert self.trial >= 10"), trials=500)
    (whole,) = (await played(job)).sides
    assert (len(failing(whole)), len(starts)) == (500, 11)
    (later,) = (await played(cut(job, range(5, 500)))).sides
    assert later.trials == whole.trials[5:]
    starts.clear()
    known = replace(cut(job, range(250, 500)), opening=Opening(0, [["closed"] * 10]))
    assert (await played(known)).sides[0].trials == whole.trials[250:]
    assert not starts


async def test_a_later_job_is_told_how_its_condition_began(season, monkeypatch):
    monkeypatch.setattr(schedule, "JOB_TRIALS", 1)
    season.enter("a", "sensible")
    (run,) = season.due()
    first, second, *_ = schedule.blocks_left(season.game, run)
    ops.store_job(season, LEAGUE, run, await season.play_job(run, first))
    assert jobs.job_of(season, run, second, None).opening == Opening(0, [["ok"]])


async def test_a_bot_that_never_starts_is_tried_once(tmp_path, starts):
    (side,) = (await played(job_for(tmp_path, "1 / 0", trials=500))).sides
    assert (len(side.trials), verdicts(side), len(starts)) == (500, {"start_failed"}, 1)


async def test_memory_that_only_many_lanes_exceed_costs_nothing(tmp_path):
    bot = python_bot("self.table = self.step and self.table or bytearray(30 << 20)")
    (side,) = (await played(job_for(tmp_path, bot, trials=8, memory_mb=150))).sides
    assert (verdicts(side), side.problem) == ({"ok"}, None)


async def test_a_trial_that_is_late_makes_no_other_late(tmp_path):
    bot = python_bot("if (self.trial, self.step) == (1, 19): burn(0.3)")
    burn = (
        "def burn(s):\n  end = time.process_time() + s\n  while time.process_time() < end: pass\n"
    )
    bot = burn + bot
    (side,) = (await played(job_for(tmp_path, bot, trials=3, step_ms=10, reserve_ms=10))).sides
    assert [each.late_steps for each in side.trials] == [0, 1, 0]


async def test_a_budget_gives_the_first_trials_of_a_sleeper_and_all_of_a_fast_bot(tmp_path, starts):
    sleeper = job_for(tmp_path, python_bot("time.sleep(0.008)"), trials=50, steps=100)
    (side,) = (await played(replace(sleeper, seconds=0.5))).sides
    assert [(each.trial, each.verdict) for each in side.trials] == [(0, "ok")]
    starts.clear()
    fast = job_for(tmp_path, python_bot("pass"), trials=50, steps=100)
    (side,) = (await played(replace(fast, seconds=60))).sides
    assert (len(side.trials), len(starts)) == (50, 1)

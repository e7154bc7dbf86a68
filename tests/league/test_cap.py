"""The cap counts CPU time, so these bots burn a set amount while the cores are loaded."""

import asyncio
import subprocess
import sys

import pytest

from simplerace_protocol.machine import cores
from simplerace_server.play import budget
from tests.league.harness import CHASER, play_hosted, verdicts

BURN = (
    CHASER
    + """
import multiprocessing, os, signal, threading, time
from concurrent.futures import ThreadPoolExecutor

def burn(ms):
    until = time.thread_time() + ms / 1000
    while time.thread_time() < until:
        pass

def in_a_fork(ms, done):
    if os.fork() == 0:
        burn(ms)
        os.write(done[1], b"!")
        os._exit(0)
    os.read(done[0], 1)
"""
)
# For 15 steps of each trial, so that it is late at too few steps to fail.
PROMPT_AT_FIRST = """
import simplerace
def run(slow):
    class Bot:
        steps = 0
        def act(self, s):
            self.steps += 1
            return chase(s) if self.steps <= 15 else slow(s)
    simplerace.run(Bot)
"""
CAP = {"trials": 4, "steps": 100, "step_ms": 1, "reserve_ms": 20}


@pytest.fixture(autouse=True)
def loaded_cores():
    spin = "import time\nuntil = time.monotonic() + 60\nwhile time.monotonic() < until: pass"
    spinners = [
        subprocess.Popen([sys.executable, "-S", "-c", spin]) for _ in range(min(2, cores()))
    ]
    yield
    for spinner in spinners:
        spinner.kill()
        spinner.wait()


@pytest.fixture(scope="module")
def prompt(tmp_path_factory):
    (side,) = asyncio.run(play_hosted(tmp_path_factory.mktemp("cap"), BURN + "run(chase)", **CAP))
    return side


def total(side, field):
    return sum(getattr(trial, field) for trial in side.trials)


@pytest.mark.parametrize("lanes", [1, 4])
async def test_a_third_of_the_cap_is_never_late(tmp_path, lanes):
    bot = BURN + f"run(lambda s: burn(1 / 3) or chase(s), lanes={lanes})"
    (side,) = await play_hosted(tmp_path, bot, **CAP)
    assert (verdicts(side), total(side, "late_steps")) == ({"ok"}, 0)
    assert 1 / 3 < side.ms_a_step < 1


@pytest.mark.parametrize(
    "ending",
    [
        pytest.param("run(lambda s: burn(3) or chase(s))", id="plainly"),
        pytest.param(
            "pool = ThreadPoolExecutor(1)\n"
            "run(lambda s: pool.submit(burn, 3).result() or chase(s))",
            id="in-a-thread",
        ),
        pytest.param(
            "pool = multiprocessing.Pool(1)\nrun(lambda s: pool.apply(burn, [3]) or chase(s))",
            id="in-a-child",
        ),
        pytest.param(
            "done = os.pipe()\nrun(lambda s: in_a_fork(3, done) or os.wait() and chase(s))",
            id="in-a-new-child-each-step",
        ),
    ],
)
@pytest.mark.slow
async def test_three_times_the_cap_is_late_and_scores_lower(tmp_path, prompt, ending):
    (slow,) = await play_hosted(tmp_path, BURN + PROMPT_AT_FIRST + ending, **CAP)
    assert verdicts(slow) == {"ok"}
    assert all(trial.late_steps > 50 for trial in slow.trials)
    assert total(slow, "score") < total(prompt, "score")


async def test_work_in_the_background_is_charged_to_its_owner_and_not_its_rival(tmp_path):
    hog = BURN + "if os.fork() == 0: burn(60_000)\nrun(chase)"
    dozing = BURN + "run(lambda s: time.sleep(0.004) or chase(s))"
    owner, rival = await play_hosted(tmp_path, hog, dozing, **CAP | {"steps": 60})
    assert total(owner, "late_steps") > 0
    assert total(rival, "late_steps") == 0


async def test_a_sleeping_bot_meets_the_wall_limit(tmp_path):
    bot = BURN + "run(lambda s: time.sleep(1) or chase(s))"
    (side,) = await play_hosted(tmp_path, bot, trials=1, steps=20, step_ms=1, reserve_ms=0)
    assert total(side, "late_steps") > 10
    assert (verdicts(side), total(side, "score")) == ({"too_slow"}, 0)
    assert "the cap is 1 ms of CPU time and 10 ms of wall time" in side.problem


async def test_a_sleeping_bot_is_given_up_and_one_that_uses_its_reserve_is_not(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(budget, "GIVE_UP_SECONDS", 0.3)
    sleeping = BURN + "run(lambda s: time.sleep(0.25) or chase(s))"
    working = BURN + "run(lambda s: burn(15) or chase(s))"
    cap = {"trials": 2, "steps": 12, "step_ms": 1, "reserve_ms": 1000}
    sleeper, worker = await play_hosted(tmp_path, sleeping, working, **cap)
    assert (verdicts(sleeper), verdicts(worker)) == ({"too_slow"}, {"ok"})
    assert "mostly asleep" in sleeper.problem

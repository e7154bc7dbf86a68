"""A league's verdicts on stuck and slow bots, on a clock that is moved by hand."""

import asyncio
from dataclasses import replace

import pytest

from simplerace_games import GAMES
from simplerace_server.play.budget import Cap
from simplerace_server.play.lockstep import LockstepBot
from simplerace_server.play.match import Block, Match, play
from simplerace_server.play.metered import MeteredBot
from simplerace_server.play.practice import welcome
from simplerace_server.play.replay import Recorder
from tests.server.harness import settle

GAME = GAMES["simplerace"]


def match_of(trials=1, steps=20, step_ms=500, reserve_ms=0):
    cap = Cap(step_ms, reserve_ms, fails_slow_bots=True)
    return Match(GAME, GAME.rules({"steps": steps}), 1, [Block(range(trials), (0,))], cap)


class Meter:
    def __init__(self, clock, share_of_a_core, idle):
        self.cpu_seconds = lambda: share_of_a_core * clock.now()
        self.is_idle = lambda: idle


async def race(arena, client, bot, think, pass_time=None):
    """`think` gives the seconds that the bot takes over its nth frame. Returns the verdicts."""
    bot.connection.send_model(welcome(GAME))
    recorder = Recorder()
    playing = asyncio.create_task(play(bot.match, [bot], arena.clock, [recorder]))
    frames = ended = 0
    while ended < len(bot.match.blocks[0].trials):
        message = await client.skip_to("frame", "frames", "end", "error")
        if message["type"] == "error":
            break
        if message["type"] == "end":
            ended += len(message["trials"])
            continue
        await (pass_time or arena.clock.advance)(think(frames))
        frames += 1
        await client.answer(message)
    (results,) = await playing
    for recorded, result in zip(recorder.trials, results, strict=False):
        assert (recorded.seats[0].verdict, recorded.seats[0].score) == (
            result.verdict,
            result.score,
        )
    return [each.verdict for each in results]


@pytest.mark.parametrize(("trials", "steps"), [(2, 5), (50, 1000)])
@pytest.mark.parametrize(
    ("answers", "sentence"), [(0, "never answered"), (3, "stopped answering at step 3 of trial 0")]
)
async def test_a_stuck_bot_fails_however_short_the_job(arena, trials, steps, answers, sentence):
    client = await arena.held()
    bot = LockstepBot(client.far_end, match_of(trials, steps))
    verdicts = await race(arena, client, bot, lambda frame: 0 if frame < answers else 11)
    assert verdicts == ["timeout"] * trials
    assert sentence in client.log[-1]["message"]


@pytest.mark.parametrize(("prompt", "verdict"), [(1, "too_slow"), (2, "ok")])
async def test_late_at_nine_steps_in_ten_is_too_slow(arena, prompt, verdict):
    client = await arena.held()
    bot = LockstepBot(client.far_end, match_of(steps=10))
    assert await race(arena, client, bot, lambda frame: 0.7 * (frame >= prompt)) == [verdict]


async def test_a_bot_that_is_always_late_is_given_up_after_ten_seconds(arena):
    client = await arena.held()
    bot = LockstepBot(client.far_end, match_of(steps=1000))
    assert await race(arena, client, bot, lambda _: 0.7) == ["too_slow"]
    assert arena.clock.now() == pytest.approx(10.5)
    assert client.log[-1]["code"] == "timeout"
    assert "it took 700.00 ms a step and the cap is 500 ms" in client.log[-1]["message"]


async def test_one_long_pause_in_the_first_trial_is_forgiven(arena):
    client = await arena.held()
    bot = LockstepBot(client.far_end, match_of(trials=2, steps=5))
    assert await race(arena, client, bot, lambda frame: 10.3 * (frame == 0)) == ["ok", "ok"]
    assert [each["late_steps"] for each in client.trials] == [5, 0]


async def test_free_time_between_trials_runs_out(arena):
    client = await arena.held()
    bot = LockstepBot(client.far_end, match_of(trials=4, steps=2))
    await race(arena, client, bot, lambda frame: 6 * (frame in (1, 3, 5)))
    assert [each["late_steps"] for each in client.trials] == [1, 1, 1, 2]


async def test_each_match_of_a_connection_is_judged_alone(arena):
    client = await arena.held()
    bot = LockstepBot(client.far_end, match_of(steps=5))
    assert await race(arena, client, bot, lambda _: 0) == ["ok"]
    bot.match = replace(bot.match)
    assert await race(arena, client, bot, lambda _: 0.7) == ["too_slow"]


@pytest.mark.parametrize(
    ("think", "share_of_a_core", "idle", "verdict"),
    [
        pytest.param(lambda _: 2.51, 0, True, "too_slow", id="sleeps-past-the-wall-time"),
        pytest.param(lambda _: 2.49, 0, True, "ok", id="sleeps-within-it"),
        pytest.param(lambda frame: 6 * (frame != 2), 0, True, "ok", id="never-thrice-in-a-row"),
        pytest.param(lambda _: 3, 1, False, "ok", id="computes-on-its-reserve"),
        pytest.param(lambda _: 3, 0.01, False, "ok", id="waits-for-a-core"),
    ],
)
async def test_only_an_idle_bot_is_given_up_for_its_wall_time(
    arena, think, share_of_a_core, idle, verdict
):
    client, match = await arena.held(lanes=50), match_of(50, steps=5, step_ms=5, reserve_ms=1000)
    bot = MeteredBot(client.far_end, match, Meter(arena.clock, share_of_a_core, idle))
    assert set(await race(arena, client, bot, think)) == {verdict}


async def test_stalls_of_the_host_fail_nobody(arena):
    async def stall(seconds):
        await settle()
        arena.clock.stall(seconds)
        await arena.clock.advance(0)

    client = await arena.held()
    bot = MeteredBot(client.far_end, match_of(step_ms=5), Meter(arena.clock, 0, idle=True))
    assert await race(arena, client, bot, lambda _: 60, stall) == ["ok"]

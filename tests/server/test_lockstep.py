import asyncio
from dataclasses import replace

import pytest

from simplerace_games import GAMES
from simplerace_server.play.budget import Budget, Cap
from simplerace_server.play.lockstep import LockstepBot, MeteredBot
from simplerace_server.play.match import Block, Match, play
from simplerace_server.play.practice import welcome
from simplerace_server.play.replay import Recorder
from tests.server.harness import settle


async def first_frame(arena, **play):
    bot = await arena.join(**{"step_ms": 100, "reserve_ms": 0, "steps": 20, **play})
    return bot, await bot.skip_to("frame", "frames")


def speed(frame):
    return frame["first_person"]["speed"]


@pytest.mark.parametrize(
    ("play", "deadline"),
    [
        pytest.param({}, 0.1, id="step"),
        pytest.param({"reserve_ms": 500}, 0.6, id="step-and-reserve"),
        pytest.param({"reserve_ms": 500, "lanes": 4, "trials": 4}, 2.4, id="times-the-lanes"),
        pytest.param({"reserve_ms": 500, "lanes": 9, "trials": 2}, 1.2, id="lanes-in-use"),
        pytest.param({"step_ms": 1000, "reserve_ms": 60_000}, 30, id="reserve-stops-at-30-s"),
        pytest.param({"step_ms": 20_000, "lanes": 2, "trials": 2}, 30, id="lanes-stop-at-30-s"),
        pytest.param({"step_ms": 40_000, "reserve_ms": 9000}, 40, id="step-alone-passes-30-s"),
    ],
)
@pytest.mark.parametrize(("offset", "late"), [(-0.001, 0), (0.003, 1)], ids=["before", "after"])
async def test_the_deadline(arena, play, deadline, offset, late):
    bot, frame = await first_frame(arena, steps=2, **play)
    await arena.clock.advance(deadline + offset)
    await bot.answer(frame)
    await bot.drive()
    assert {(each["late_steps"], each["verdict"]) for each in bot.trials} == {(late, "ok")}


def test_network_time_is_added_once_a_frame():
    assert Budget(Cap(step_ms=1, network_ms=50), lanes=100).step == pytest.approx(0.15)


async def test_overruns_use_the_reserve_up_and_each_trial_has_its_own(arena):
    bot = await arena.join(step_ms=100, reserve_ms=500, steps=4, trials=2)
    for thinking in (0, 0.3, 0.3, 0.25, 0.55, 0.09, 0.09, 0.09):  # saved time is not banked
        frame = await bot.skip_to("frame")
        await arena.clock.advance(thinking)
        await bot.act(frame)
    await bot.drive()
    assert [each["late_steps"] for each in bot.trials] == [1, 0]


async def test_a_pause_of_five_steps_costs_five_and_builds_no_backlog(arena):
    bot, frame = await first_frame(arena)
    await arena.clock.advance(0.55)
    await bot.act(frame, motor=1)
    current = await bot.expect("frame")
    assert (current["tick"], current["step"], speed(current)) == (2, 5, 0)
    await arena.clock.advance(0.099)  # its deadline is fresh
    await bot.act(current, motor=-1)
    after = await bot.expect("frame")
    assert (after["step"], speed(after)) == (6, pytest.approx(-0.2))
    await bot.act(after)
    assert (await bot.drive())["late_steps"] == 5


async def test_a_late_step_is_neutral_and_its_reply_is_dropped_unread(arena):
    bot, frame = await first_frame(arena)
    await bot.act(frame, motor=1)
    frame = await bot.expect("frame")
    await arena.clock.advance(0.11)
    await bot.act(frame, motor="nonsense")
    assert speed(await bot.expect("frame")) == pytest.approx(0.4 * 0.98)


async def test_a_reply_is_still_owed_after_a_start(arena):
    bot, frame = await first_frame(arena, steps=2, trials=3, lanes=2)
    await arena.clock.advance(0.45)
    await bot.expect("end")
    assert (await bot.expect("start"))["lanes"] == 1
    await bot.answer(frame)  # acts, though this batch wants act
    current = await bot.expect("frame")
    assert (current["tick"], current["step"]) == (2, 0)
    await bot.act(current)
    await bot.drive()
    assert [each["late_steps"] for each in bot.trials] == [2, 2, 0]


async def test_repeated_replies_shift_nothing(arena):
    bot, first = await first_frame(arena)
    await bot.act(first, motor=1)
    second = await bot.expect("frame")
    await bot.act(first, motor=-1)
    await bot.send({"type": "acts", "tick": first["tick"], "rows": "nonsense"})
    await bot.act(second, motor=1)
    third = await bot.expect("frame")
    assert (third["step"], speed(third)) == (2, pytest.approx(0.4 * 0.98 + 0.4))


@pytest.mark.parametrize("steps", [100, 3], ids=["in-one-trial", "across-trials"])
async def test_ten_seconds_past_the_deadline_is_a_timeout(arena, steps):
    bot, _ = await first_frame(arena, step_ms=1000, steps=steps, trials=9)
    await arena.clock.advance(10.9)
    assert not bot.far_end.ended.done()
    await arena.clock.advance(0.3)
    assert (await bot.error())["code"] == "timeout"
    assert len(bot.all("frame")) == 1


async def test_a_cold_start_comes_out_of_the_default_reserve(arena):
    bot = await arena.join(steps=2)
    frame = await bot.skip_to("frame")
    await arena.clock.advance(1)
    await bot.act(frame, motor=1)
    frame = await bot.expect("frame")
    assert (frame["step"], speed(frame)) == (1, pytest.approx(0.4))


async def test_stalls_of_the_host_cost_no_step(arena):
    bot = await arena.join(step_ms=50, reserve_ms=0, steps=5)
    for _ in range(5):
        frame = await bot.skip_to("frame")
        arena.clock.stall(60)
        await arena.clock.advance(0.02)
        await bot.act(frame)
    assert (await bot.drive())["late_steps"] == 0


async def test_timers_that_fire_early_take_no_time_from_the_bot(arena):
    arena.clock.timer_error = -0.0009
    bot, frame = await first_frame(arena, step_ms=10, steps=1)
    await arena.clock.advance(0.0099)
    await bot.act(frame)
    assert (await bot.drive())["late_steps"] == 0


async def test_waiting_for_a_slow_opponent_costs_nothing(arena):
    play = {"room": "r", "steps": 3, "step_ms": 100, "reserve_ms": 0}
    quick, slow = await arena.join("quick", **play), await arena.join("slow", **play)
    for _ in range(3):
        await quick.answer(await quick.skip_to("frame"))
        await arena.clock.advance(0.103)
    assert [(await bot.skip_to("done"))["late_steps"] for bot in (quick, slow)] == [0, 3]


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

import asyncio
import itertools

import pytest

from simplerace_games.simplerace import GAME
from simplerace_protocol.messages import Play
from simplerace_server.play import practice
from simplerace_server.play.scoring import estimate
from tests.server.harness import chase, eventually, open_arena

EASY = {"room": "r", "seed": 3, "steps": 30, "rules": {"waypoint_radius": 120}}


async def race(arena, first, second):
    bots = [await arena.join(**{"room": "r", **play}) for play in (first, second)]
    await asyncio.gather(*(bot.drive() for bot in bots))
    return bots


def seats(bot):
    return [start["seat"] for start in bot.all("start") for _ in range(start["lanes"])]


def column(bot, key):
    return [trial[key] for trial in bot.trials]


@pytest.mark.parametrize("names", ["ab", "ba", "aa"])
@pytest.mark.parametrize(("trials", "in_seat_0"), [(1, 1), (4, 2), (5, 3)])
async def test_half_in_each_seat_and_the_odd_one_to_the_first(arena, names, trials, in_seat_0):
    first, second = await race(arena, *({"name": n, "trials": trials, "steps": 1} for n in names))
    assert seats(first).count(0) == in_seat_0
    assert seats(second) == [1 - seat for seat in seats(first)]
    assert column(first, "trial") == column(second, "trial") == list(range(trials))


async def test_settings_add_up_and_the_lesser_lanes_hold(arena):
    one = {"lanes": 9, "trials": 8, "steps": 2, "step_ms": 70}
    other = {"lanes": 3, "step_ms": 70.0, "reserve_ms": 5, "rules": {"mass": 20, "steps": None}}
    for bot in await race(arena, one, other):
        assert [start["lanes"] for start in bot.all("start")] == [3, 1, 3, 1]
        start = bot.all("start")[0]
        assert (start["steps"], start["step_ms"], start["reserve_ms"]) == (2, 70, 5)
        assert start["rules"]["mass"] == 20


@pytest.mark.parametrize(
    ("clash", "word"),
    [
        ({"trials": 1}, "trials"),
        ({"clock": "realtime"}, "clock"),
        ({"steps": 3}, "steps"),
        ({"seed": 1}, "seed"),
    ],
    ids=["trials", "clock", "rule", "seed"],
)
async def test_a_conflict_is_the_newcomers_error_and_the_first_waits_on(arena, clash, word):
    first = await arena.join(room="r", trials=2, clock="lockstep", steps=2, seed=987654)
    error = await (await arena.join(room="r", **clash)).error()
    assert (error["code"], word in error["message"]) == ("bad_message", True)
    assert "987654" not in error["message"]
    second = await arena.join(room="r")
    assert [done["trials"] for done in await asyncio.gather(first.drive(), second.drive())] == [
        2,
        2,
    ]


@pytest.mark.parametrize(
    ("seeds", "used"), [((255, "0xff"), True), ((255, None), False), ((None, 255), False)]
)
async def test_a_seed_counts_only_if_both_give_it(arena, seeds, used):
    bots = await race(arena, *({"seed": seed, "steps": 1} for seed in seeds))
    assert [bot.log[-1]["seed"] == "0xff" for bot in bots] == [used, used]


async def test_waiting_is_said_at_once_and_again_and_is_bounded(arena):
    bot = await arena.join(room="attic")
    assert "attic" in (await bot.skip_to("waiting"))["reason"]
    await arena.clock.advance(3)
    await bot.expect("waiting")
    await arena.clock.advance(596)
    assert not bot.far_end.ended.done()
    await arena.clock.advance(2)
    assert (await bot.error())["code"] == "timeout"


async def test_the_name_is_free_once_a_pair_has_met_or_the_waiter_has_left(arena):
    for _ in range(2):
        await arena.join(room="r")
    leaver = await arena.join(room="r", steps=9)
    await leaver.skip_to("waiting")
    leaver.close()
    await eventually(leaver.far_end.ended.done)
    for bot in await race(arena, {"steps": 2}, {}):
        assert column(bot, "opponent_verdict") == ["ok"]


async def test_join_order_changes_nothing(arena):
    policies = {"a": chase, "b": lambda speed, angle: (-1, chase(speed, angle)[1])}
    results = []
    for names in ("ab", "ba"):
        bots = {name: await arena.join(name, lanes=5, trials=10, **EASY) for name in names}
        await asyncio.gather(*(bots[name].drive(policies[name]) for name in names))
        assert column(bots["a"], "score") == column(bots["b"], "opponent_score")
        results.append({name: bot.trials for name, bot in bots.items()})
    assert results[0] == results[1]
    assert column(bots["a"], "score") != column(bots["b"], "score")


async def test_identical_bots_tie_within_the_interval(arena):
    play = {"lanes": 100, "trials": 200, **EASY}
    bot, _ = await race(arena, play, play)
    lead = estimate([each["score"] - each["opponent_score"] for each in bot.trials])
    assert abs(lead.mean) < lead.ci95


async def fail(arena, bot, frame, verdict):
    if verdict == "closed":
        bot.close()
    elif verdict == "bad_action":
        await bot.act(frame, motor=9)
    elif verdict == "too_large":
        await bot.write(b"\xff" * 4)
    else:
        await arena.clock.advance(12.5)
    await eventually(bot.far_end.ended.done)


VERDICTS = ["closed", "bad_action", "too_large", "timeout"]


@pytest.mark.parametrize("verdict", VERDICTS)
async def test_the_opponent_of_a_failed_bot_finishes_while_that_car_coasts(arena, verdict):
    play = {"trials": 3, "step_ms": 1000, "reserve_ms": 0, **EASY}
    good, bad = await arena.join("a", **play), await arena.join("b", **play)
    for _ in range(30 + 5):
        for bot in (good, bad):
            await bot.answer(await bot.skip_to("frame"))
    await good.answer(await good.skip_to("frame"))
    frame = await bad.skip_to("frame")
    if verdict == "timeout":
        for _ in range(10):
            await arena.clock.advance(1.005)
            await good.answer(await good.expect("frame"))
        await arena.clock.advance(1.1)
    else:
        await fail(arena, bad, frame, verdict)
    assert (await good.drive())["late_steps"] == 0
    assert column(good, "opponent_verdict") == ["ok", verdict, verdict]
    assert [score > 0 for score in column(good, "opponent_score")] == [True, False, False]
    assert all(column(good, "score"))
    before, after = (frame["third_person"] for frame in good.all("frame")[35:37])
    assert 0 < abs(after["opponent_vx"]) < abs(before["opponent_vx"])


@pytest.mark.parametrize("verdicts", [*itertools.product(VERDICTS[:3], repeat=2)], ids="-".join)
async def test_two_failures_score_the_same_in_either_seat(arena, verdicts):
    outcomes = await held_pair_fails(arena, verdicts)
    for outcome, own, other in zip(outcomes, verdicts, verdicts[::-1], strict=True):
        assert {
            (each.score, each.opponent_score, each.verdict, each.opponent_verdict)
            for each in outcome.trials
        } == {(0, 0, own, other)}


async def test_two_silent_bots_score_the_same(arena):
    outcomes = await held_pair_fails(arena, ["timeout", "timeout"])
    assert outcomes[0] == outcomes[1]
    assert {(each.score, each.verdict) for each in outcomes[0].trials} == {(0, "timeout")}


async def held_pair_fails(arena, verdicts):
    """Both fail ten steps into a match whose results the server's side keeps."""
    bots = [await arena.held() for _ in verdicts]
    request = Play(trials=2, seed=3, step_ms=1000, rules={"waypoint_radius": 200})
    planned = practice.plan(GAME, request, ["a", "b"])
    running = asyncio.create_task(practice.run(planned, [bot.far_end for bot in bots]))
    for _ in range(10):
        for bot in bots:
            await bot.answer(await bot.skip_to("frame"))
    for bot, verdict in zip(bots, verdicts, strict=True):
        await fail(arena, bot, await bot.skip_to("frame"), verdict)
    return await running


async def test_a_match_that_breaks_tells_both_bots(monkeypatch, caplog):
    monkeypatch.setattr(practice, "summarise", None)
    async with open_arena() as arena:
        bots = [await arena.join(room="r", steps=1) for _ in range(2)]
        for bot in bots:
            await bot.answer(await bot.skip_to("frame"))
        assert all(bot.far_end.ended.done() for bot in bots)
        assert [(await bot.error())["code"] for bot in bots] == ["shutdown"] * 2
    assert caplog.messages == ["a match failed"]

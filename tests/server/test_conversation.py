import asyncio
import gc
import ssl
from statistics import fmean

import pytest
import trustme

from simplerace_server.connection import Connection
from tests.server.harness import eventually, hello, open_arena, packed


@pytest.mark.parametrize("encoding", ["msgpack", "json"])
async def test_the_messages_and_their_keys(arena, encoding):
    bot = await arena.join(encoding=encoding, steps=2, trials=2, seed=255)
    done = await bot.drive()
    assert await bot.receive() is None
    kinds = [message.pop("type") for message in bot.log]
    assert kinds == ["welcome", *["start", "frame", "frame", "end"] * 2, "done"]
    welcome, start, frame, _, end = bot.log[:5]
    assert set(welcome) == {"protocol", "server", "game", "sensors", "actions"}
    assert welcome["actions"] == ["motor", "steer"]
    assert welcome["sensors"] == [*frame["first_person"], *frame["third_person"]]
    assert frame["first_person"]["opponent_present"] is False
    assert start.pop("rules")["steps"] == 2
    assert start == {
        "trial": 0,
        "lanes": 1,
        "seat": 0,
        "steps": 2,
        "clock": "lockstep",
        "step_ms": 50,
        "reserve_ms": 1000,
    }
    counters = [(each["tick"], each["step"]) for each in bot.log if "tick" in each]
    assert counters == [(1, 0), (2, 1), (3, 0), (4, 1)]
    assert end["trials"] == [
        {
            "trial": 0,
            "score": 0,
            "opponent_score": None,
            "late_steps": 0,
            "verdict": "ok",
            "opponent_verdict": None,
        }
    ]
    assert done == {
        "trials": 2,
        "mean": 0,
        "ci95": 0,
        "opponent_mean": None,
        "late_steps": 0,
        "rules_version": 1,
        "standard": False,
        "seed": "0xff",
    }


async def test_no_play_is_one_standard_solo_trial_and_hello_may_come_bytewise(arena):
    bot = await arena.connect()
    for byte in packed(hello()):
        await bot.write(bytes([byte]))
    done = await bot.drive()
    assert (done["trials"], done["ci95"], done["standard"]) == (1, None, True)
    assert len(bot.all("frame")) == 1000


async def test_an_act_may_hold_whole_floats_and_other_keys(arena):
    bot = await arena.join()
    await bot.skip_to("frame")
    await bot.send({"type": "act", "tick": 1.0, "motor": 1.0, "steer": -0.0, "note": "hi"})
    assert (await bot.expect("frame"))["third_person"]["x"] == pytest.approx(200.4)


async def test_json_has_one_lane(arena):
    bot = await arena.join(encoding="json", lanes=5, trials=5)
    assert (await bot.skip_to("start"))["lanes"] == 1


async def test_a_score_numbers_its_trials_through_the_conditions(arena):
    rules = {"steps": 20, "waypoint_radius": 150}
    bot = await arena.join(mode="score", lanes=2, trials=3, seed=1, rules=rules)
    done = await bot.drive()
    batches = [(start["trial"], start["lanes"], start["seat"]) for start in bot.all("start")]
    assert batches == [(0, 2, 0), (2, 1, 0), (3, 2, 0), (5, 1, 0), (6, 2, 0), (8, 1, 0)]
    assert [each["opponent_verdict"] for each in bot.trials] == [None] * 3 + ["ok"] * 6
    scores = [each["score"] for each in bot.trials]
    assert {name: each["mean"] for name, each in done["conditions"].items()} == pytest.approx(
        {"solo": fmean(scores[:3]), "sensible": fmean(scores[3:6]), "combined": fmean(scores[6:])}
    )
    assert done["competition_score"] == done["mean"] == pytest.approx(fmean(scores))
    waypoints = [
        row[23:25]
        for each in bot.log
        if each.get("step") == 0 and "tick" in each
        for row in bot.rows(each)
    ]
    assert len(set(waypoints)) == 9

    alone = await arena.join(mode="score", trials=3, trial=7, seed=1, rules=rules)
    assert "competition_score" not in await alone.drive()
    assert alone.trials == bot.trials[7:8]


async def test_a_drawn_seed_is_told_only_at_the_end_and_repeats_the_run(arena):
    first, other = await arena.join(steps=3), await arena.join(steps=3)
    seed = (await first.drive())["seed"]
    assert seed != (await other.drive())["seed"]
    assert 2**90 < int(seed, 16) < 2**128
    before_done = repr(first.log[:-1])
    assert seed[2:] not in before_done
    assert str(int(seed, 16)) not in before_done
    again = await arena.join(steps=3, seed=seed)
    await again.drive()
    assert again.log == first.log


async def test_seed_zero_is_a_seed(arena):
    assert (await (await arena.join(steps=1, seed=0)).drive())["seed"] == "0x0"


async def test_many_matches_take_turns(arena):
    bots = [await arena.join(steps=20, lanes=lanes, trials=lanes) for lanes in [1, 1, 1, 20] * 10]
    drives = [asyncio.create_task(bot.drive()) for bot in bots]
    await asyncio.wait(drives, return_when=asyncio.FIRST_COMPLETED)
    assert min(len(bot.log) for bot in bots) > 10
    assert [done["late_steps"] for done in await asyncio.gather(*drives)] == [0] * 40


async def test_a_long_forfeit_does_not_starve_another_match(arena):
    quitter = await arena.join(trials=3000)
    bot = await arena.join(steps=3)
    quitter.close()
    await eventually(quitter.far_end.closed.done)
    await bot.drive()
    assert quitter.far_end in arena.connections


async def test_tasks_timers_and_connections_do_not_pile_up(arena):
    def census():
        gc.collect()
        kept = sum(type(each).__base__ is Connection for each in gc.get_objects())
        return len(asyncio.all_tasks()), arena.clock.pending, kept

    async def visits(count):
        for number in range(count):
            await (await arena.join(steps=2)).drive()
            await arena.join(room=f"room {number}")
            await arena.join(opponent="nobody")
            await arena.join(clock="realtime")
        while arena.clients:
            arena.clients.pop().close()
        await eventually(lambda: all(each.closed.done() for each in arena.connections))
        await arena.clock.advance(1)

    await visits(1)
    before = census()
    await visits(10)
    assert census() == before
    assert not arena.connections


async def test_tls(caplog):
    authority = trustme.CA()
    serving = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(serving)
    trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.configure_trust(trusting)
    async with open_arena(serving) as arena:
        with pytest.raises(ssl.SSLCertVerificationError):
            await arena.connect(ssl=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        bot = await arena.connect(ssl=trusting)
        await bot.send(hello(lanes=3, play={"trials": 3, "rules": {"steps": 5}}))
        assert (await bot.drive())["trials"] == 3
        await arena.clock.advance(5)
        assert await bot.receive() is None
    assert not caplog.records

"""A server open to a campus."""

import asyncio
import gc
from pathlib import Path

import pytest

from simplerace_games.simplerace.batch import RaceBatch
from simplerace_server.connection import Connection
from simplerace_server.net import server as server_module
from simplerace_server.net.server import ServerLimits
from tests.server.harness import Client, eventually, hello, open_arena, packed


async def code_of(client):
    return (await client.error())["code"]


@pytest.mark.parametrize("limits", [ServerLimits(connections=2), ServerLimits(per_address=2)])
async def test_past_the_connections_practice_is_busy_until_one_leaves(limits):
    async with open_arena(limits=limits) as arena:
        playing, _waiting = await arena.join(steps=1), await arena.join(room="r")
        refused = await arena.join()
        assert await code_of(refused) == "busy"
        await playing.drive()
        for client in (playing, refused):
            client.close()
        await eventually(lambda: len(arena.connections) == 1)
        await (await arena.join()).expect("welcome")


async def test_one_address_does_not_use_up_anothers_share():
    async with open_arena(limits=ServerLimits(per_address=1)) as arena:
        await arena.join()
        other = await arena.connect(local_addr=("127.0.0.2", 0))
        await other.send(hello())
        await other.expect("welcome")


async def test_far_past_the_limit_a_connection_is_dropped_unheard(monkeypatch):
    monkeypatch.setattr(server_module, "HEADROOM", 1)
    async with open_arena(limits=ServerLimits(connections=1)) as arena:
        await arena.connect(), await arena.connect()
        dropped = await Client.connect(arena.port)
        assert await dropped.receive() is None
        assert len(arena.connections) == 2
        dropped.close()


async def test_too_many_trials_are_refused_also_by_default():
    async with open_arena(limits=ServerLimits(trials=5)) as arena:
        for play in ({"trials": 6}, {"mode": "score"}, {"trial": list(range(6))}):
            assert await code_of(await arena.join(**play)) == "busy"
        await (await arena.join(mode="score", trials=5)).expect("welcome")
        await (await arena.join(mode="score", trial=[3, 700])).expect("welcome")


async def test_practice_can_require_a_token():
    async with open_arena(limits=ServerLimits(require_token=True)) as arena:
        assert await code_of(await arena.join()) == "unauthorized"


async def test_past_the_lanes_bots_wait_in_order_while_real_time_and_one_lane_go_on():
    async with open_arena(limits=ServerLimits(lanes=4)) as arena:
        first, leaver, second, third = [
            await arena.join(lanes=9, trials=4, steps=2) for _ in range(4)
        ]
        await first.skip_to("start")
        for waiting in (leaver, second, third):
            await waiting.expect("welcome")
            await waiting.expect("waiting")
        await (await arena.join(clock="realtime", lanes=9, trials=4)).skip_to("frame")
        await (await arena.join(trials=4, steps=1)).drive()
        leaver.close()
        await first.drive()
        await second.skip_to("start")
        await arena.clock.advance(0.001)
        assert arena.lanes_in_use == 4
        assert (await second.drive())["late_steps"] == (await third.drive())["late_steps"] == 0
        await eventually(lambda: arena.lanes_in_use == 0)


async def test_a_bot_gets_no_more_lanes_than_there_are_and_does_not_wait_for_ever():
    async with open_arena(limits=ServerLimits(lanes=2)) as arena:
        hog = await arena.join(lanes=9, trials=9, step_ms=600_000)
        assert (await hog.skip_to("start"))["lanes"] == 2
        waiting = await arena.join(lanes=2, trials=2)
        arena.clock.stall(601)
        await arena.clock.advance(0)
        assert await code_of(waiting) == "busy"


async def test_a_real_time_step_goes_before_a_crowd_of_practice_steps(monkeypatch):
    order, step = [], RaceBatch.step
    monkeypatch.setattr(
        RaceBatch, "step", lambda self: order.append(len(self._trials)) or step(self)
    )
    async with open_arena() as arena:
        crowd = [await arena.join(lanes=2, trials=2, step_ms=9000) for _ in range(20)]
        frames = [await bot.skip_to("frames") for bot in crowd]
        driver = await arena.join(clock="realtime")
        await driver.answer(await driver.skip_to("frame"))
        for bot, frame in zip(crowd, frames, strict=True):
            bot.writer.write(packed({"type": "acts", "tick": frame["tick"], "rows": bytes(32)}))
        await eventually(lambda: order)
        await arena.clock.advance(0.05)
        await eventually(lambda: len(order) == 21)
    assert order.index(1) < 10


async def test_short_connections_leave_no_task_timer_object_or_descriptor():
    def census():
        gc.collect()
        connections = sum(issubclass(type(each), Connection) for each in gc.get_objects())
        descriptors = len(list(Path("/dev/fd").iterdir()))
        return len(asyncio.all_tasks()), arena.clock.pending, connections, descriptors

    async def visit(count):
        misbehaviours = [
            b"",
            b"\xff" * 4,
            b"GET /",
            packed(hello())[:9],
            packed(hello(play={"room": "r"})),
        ]
        for number in range(count):
            client = await Client.connect(arena.port)
            if number % 2:
                await client.send(hello(lanes=2, play={"trials": 2, "rules": {"steps": 1}}))
                await client.drive()
            else:
                await client.write(misbehaviours[number % 5])
            client.close()
        await eventually(lambda: not arena.connections)
        await arena.clock.advance(20)

    async with open_arena() as arena:
        await visit(10)
        before = census()
        await visit(200)
        assert census() == before

"""A server that compiles a game when it first plays it."""

import asyncio
import gc
import threading
from dataclasses import replace

import pytest

from simplerace_games import GAMES, jit
from simplerace_games.simplerace.batch import step_lanes
from simplerace_server.play import compiler
from simplerace_server.play.match import PLAIN_LANES
from tests.server.harness import hello, open_arena


async def test_few_lanes_play_at_once_and_many_wait_for_the_compiler(monkeypatch):
    allowed, fill_cache = asyncio.Event(), compiler._fill_cache

    async def held_back(game):
        await allowed.wait()
        await fill_cache(game)

    monkeypatch.setattr(compiler, "_fill_cache", held_back)
    monkeypatch.setattr(jit, "_ready", {})
    monkeypatch.setattr(gc, "freeze", lambda: None)
    async with compiler.Compiler.running(), open_arena() as arena:
        clients = []
        for lanes in (PLAIN_LANES, PLAIN_LANES + 1, PLAIN_LANES + 1):
            play = {"trials": lanes, "seed": 1, "rules": {"steps": 100}}
            clients.append(await arena.connect())
            await clients[-1].send(hello(lanes=lanes, play=play))
        few, many, leaving = clients
        await few.drive()
        assert not few.all("waiting")
        for client in (many, leaving):
            assert "compiling" in (await client.skip_to("waiting", "start"))["reason"]
        leaving.close()
        assert jit.fastest(step_lanes) is step_lanes
        allowed.set()
        await compiler.start(GAMES["simplerace"])
        await many.drive()
        assert jit.fastest(step_lanes) is not step_lanes
        assert many.trials[:PLAIN_LANES] == few.trials
        assert gc.isenabled()


@pytest.mark.parametrize("name", [name for name, game in GAMES.items() if game.kernels])
def test_a_match_is_never_given_a_kernel_that_has_yet_to_compile(name, monkeypatch):
    monkeypatch.setattr(jit, "_ready", {})
    game, given = GAMES[name], []

    def batch_while_another_thread_asks(*arguments):
        other = threading.Thread(target=lambda: given.extend(map(jit.fastest, game.kernels)))
        other.start()
        other.join()
        return game.batch(*arguments)

    replace(game, batch=batch_while_another_thread_asks).compile()
    assert given == list(game.kernels)
    signatures = [list(jit.fastest(kernel).entries) for kernel in game.kernels]
    game.batch(game.rules({"steps": 5}), 1, range(3), game.sample_bots).step()
    assert all(signatures)
    assert [list(jit.fastest(kernel).entries) for kernel in game.kernels] == signatures

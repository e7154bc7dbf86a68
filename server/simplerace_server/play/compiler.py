"""Compiles a game when a server first plays it, without holding up the event loop."""

import asyncio
import gc
import logging
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from simplerace_games.game import Game
from simplerace_games.jit import can_compile

log = logging.getLogger(__name__)
# Importing and compiling leave little garbage, and the process is short-lived.
FILL_CACHE = (
    "import gc, sys; gc.disable(); from simplerace_games import GAMES; GAMES[sys.argv[1]].compile()"
)


class Compiler:
    """A process has at most one, since what it compiles serves the whole process."""

    current: "Compiler | None" = None

    def __init__(self) -> None:
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._loading = asyncio.Lock()

    @classmethod
    @asynccontextmanager
    async def running(cls) -> AsyncIterator[None]:
        cls.current = compiler = cls()
        try:
            yield
        finally:
            cls.current = None
            for task in compiler._tasks.values():
                task.cancel()
            await asyncio.gather(*compiler._tasks.values(), return_exceptions=True)

    async def _compile(self, game: Game) -> None:
        try:
            await _fill_cache(game)
            async with self._loading:
                await _load(game)
        except Exception:
            log.exception("%s could not be compiled, so it plays slowly", game.name)


def start(game: Game) -> "asyncio.Task[None] | None":
    """Begin to compile the game if a `Compiler` runs. Returns the work, unless none is left."""
    compiler = Compiler.current
    if compiler is None or not game.kernels:
        return None
    if game.name not in compiler._tasks and can_compile():
        compiler._tasks[game.name] = asyncio.create_task(compiler._compile(game))
    task = compiler._tasks.get(game.name)
    return None if task is None or task.done() else task


async def _fill_cache(game: Game) -> None:
    """Compile in another process, as a thread would hold up the event loop for many seconds."""
    quiet = subprocess.DEVNULL  # whatever fails there fails again in `_load`, and is logged
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-c", FILL_CACHE, game.name, stdin=quiet, stdout=quiet, stderr=quiet
    )
    try:
        await process.wait()
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def _load(game: Game) -> None:
    """Load the compiled rules, or compile them here if no cache folder is writable.

    A collection that walked numba's objects would hold up real time, so none ever does.
    """
    gc.disable()
    try:
        await asyncio.to_thread(game.compile)
    finally:
        gc.freeze()
        gc.enable()

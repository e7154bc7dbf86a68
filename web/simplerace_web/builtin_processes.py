"""Built-in bots that are not house bots. Each plays a page's race as a process of its own."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from simplerace_bots import builtin
from simplerace_server.clock import Clock
from simplerace_server.connection import Connection
from simplerace_server.launch import starting
from simplerace_web.middleware import Refusal

MAX_PROCESSES = 8  # each takes about 170 MB
START_SECONDS = 60  # its first start compiles it


class BuiltinProcesses:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._slots = asyncio.Semaphore(MAX_PROCESSES)

    @asynccontextmanager
    async def connected(self, game: str, name: str) -> AsyncIterator[Connection]:
        program = starting.Program(name, builtin.command(game, name))
        if self._slots.locked():
            raise Refusal(429, f"{MAX_PROCESSES} such bots are playing already; choose a house bot")
        async with self._slots, starting.start(program) as bot:
            try:
                hello = bot.hello(self._clock)
                connection = await starting.before_exit(bot.process, hello, START_SECONDS)
            except starting.LaunchFailed:
                raise Refusal(503, f"{name} did not start; try `simplerace check {name}`") from None
            yield connection

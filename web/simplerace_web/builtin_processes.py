"""Built-in bots that are not house bots. Each plays a page's race as a process of its own."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from simplerace_bots import builtin
from simplerace_server.connection import Connection
from simplerace_server.launch import launch
from simplerace_server.server import Server
from simplerace_web.middleware import Refusal

MAX_PROCESSES = 8  # each takes about 170 MB
START_SECONDS = 60  # its first start compiles it


class BuiltinProcesses:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._places = asyncio.Semaphore(MAX_PROCESSES)
        self._port: int | None = None

    @asynccontextmanager
    async def connected(self, game: str, name: str) -> AsyncIterator[Connection]:
        command = builtin.command(game, name)
        if self._places.locked():
            raise Refusal(429, f"{MAX_PROCESSES} such bots are playing already; choose a house bot")
        async with self._places:
            self._port = self._port or await self._server.listen()  # the public one may need TLS
            token, arrival = self._server.invite()
            variables = {"SIMPLERACE_SERVER": f"127.0.0.1:{self._port}", "SIMPLERACE_TOKEN": token}
            try:
                async with launch(command, None, variables) as process:
                    either: list[asyncio.Future[Any]] = [arrival, process.exit]
                    await asyncio.wait(either, timeout=START_SECONDS, return_when="FIRST_COMPLETED")
                    if not arrival.done():
                        raise Refusal(503, f"{name} did not start; try `simplerace check {name}`")
                    yield arrival.result()
            finally:
                arrival.cancel()

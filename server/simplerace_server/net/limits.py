"""What one server takes on at a time."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from simplerace_protocol import Fault
from simplerace_protocol.messages import MAX_TRIALS
from simplerace_server.connection import Connection

WAIT_MINUTES = 10


@dataclass(frozen=True)
class Limits:
    connections: int = 2000
    per_address: int = 600  # a class shares one
    lanes: int = 10_000  # of practice, in flight
    trials: int = MAX_TRIALS  # in a request
    require_token: bool = False


class LanePool:
    """Practice matches of many lanes begin in the order in which they came, as lanes are free."""

    def __init__(self, size: int) -> None:
        self._free = size
        self._queue: dict[asyncio.Future[None], int] = {}  # to its lanes

    @asynccontextmanager
    async def holding(self, lanes: int, connections: Sequence[Connection]) -> AsyncIterator[None]:
        turn = asyncio.get_running_loop().create_future()
        self._queue[turn] = lanes
        try:
            self._admit()
            if not turn.done():
                await self._wait(turn, connections)
            yield
        finally:
            if self._queue.pop(turn, None) is None:
                self._free += lanes
            self._admit()

    async def _wait(self, turn: "asyncio.Future[None]", connections: Sequence[Connection]) -> None:
        reason = f"the server is busy; {len(self._queue) - 1} others were waiting before this bot"
        waits = [each.wait_for(turn, reason, 60 * WAIT_MINUTES) for each in connections]
        await asyncio.gather(*waits, return_exceptions=True)  # a bot that left waits no more
        if not turn.done():
            raise Fault(
                "busy",
                f"the server stayed busy for {WAIT_MINUTES} minutes",
                "try again later, or use one lane, which never has to wait",
            )

    def _admit(self) -> None:
        for turn, lanes in list(self._queue.items()):
            if lanes > self._free:
                return
            self._free -= self._queue.pop(turn)
            turn.set_result(None)

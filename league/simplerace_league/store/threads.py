"""Working on a league from an event loop, which must never wait for the disk."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from simplerace_league.store.database import StorageError
from simplerace_league.store.folder import League

READERS = 2  # each busy thread takes turns from the event loop
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Threads:
    """Changes take turns on one thread. Reads have their own, so a locked database delays none."""

    def __init__(self, league: League) -> None:
        self.league = league
        self._readers = ThreadPoolExecutor(READERS, "league-reader")
        self._writer = ThreadPoolExecutor(1, "league-writer")
        self._is_stopped = False

    async def read(
        self,
        query: Callable[Concatenate[League, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        work = partial(query, self.league, *args, **kwargs)
        return await self._run(self._readers, partial(copy_context().run, work))

    async def change(
        self,
        command: Callable[Concatenate[League, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        work = partial(command, self.league, *args, **kwargs)
        return await self._run(self._writer, work)

    async def _run(self, threads: ThreadPoolExecutor, work: Callable[[], Result]) -> Result:
        def in_its_turn() -> Result:
            self._refuse_if_stopped()
            return work()

        self._refuse_if_stopped()
        return await asyncio.wrap_future(threads.submit(in_its_turn))

    def _refuse_if_stopped(self) -> None:
        if self._is_stopped:
            raise StorageError("storage", "this league is no longer served", "ask the organiser")

    async def stop(self) -> None:
        """Refuse more work, and wait for what has begun without holding up other leagues."""
        self._is_stopped = True
        await asyncio.to_thread(self.close)

    def close(self) -> None:
        self._is_stopped = True
        self.league.db.stop_waiting()
        for threads in (self._readers, self._writer):
            threads.shutdown()

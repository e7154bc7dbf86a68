"""Working on a league from an event loop, which must never wait for the disk."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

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

    async def read(
        self,
        query: Callable[Concatenate[League, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        work = partial(query, self.league, *args, **kwargs)
        return await asyncio.wrap_future(self._readers.submit(copy_context().run, work))

    async def change(
        self,
        command: Callable[Concatenate[League, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        work = partial(command, self.league, *args, **kwargs)
        return await asyncio.wrap_future(self._writer.submit(work))

    def close(self) -> None:
        self.league.db.stop_waiting()
        for threads in (self._readers, self._writer):
            threads.shutdown(cancel_futures=True)

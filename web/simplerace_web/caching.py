"""A result that many visitors ask for every few seconds is made once for all of them."""

import asyncio
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from simplerace_league import access
from simplerace_league.service import Service
from simplerace_league.store.folder import League

FRESH_SECONDS = 2
LONGEST_SECONDS = 10
SHARE_OF_TIME = 0.1  # what is slow to make is kept longer
Value = TypeVar("Value")


class Cached(Generic[Value]):
    def __init__(
        self, service: Service, make: Callable[[League], Value], *, reads_host: bool = False
    ) -> None:
        """With `reads_host`, the result can change while the league does not."""
        self._reads_host = reads_host
        self._service, self._make = service, make
        self._lock = asyncio.Lock()
        self._revision: object = None
        self._made_at = self._seconds = 0.0
        self._value: Value

    async def get(self) -> Value:
        async with self._lock:
            now = self._service.league.now
            if abs(now() - self._made_at) >= self._seconds:
                revision = await self._service.read(access.revision)
                if revision != self._revision or self._reads_host:
                    began = time.monotonic()
                    self._value = await self._service.read(self._make)
                    fair = (time.monotonic() - began) / SHARE_OF_TIME
                    self._seconds = min(max(FRESH_SECONDS, fair), LONGEST_SECONDS)
                    self._revision, self._made_at = revision, now()
        return self._value

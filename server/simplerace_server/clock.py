"""Time, behind an interface so that tests can move it by hand."""

import asyncio
import sys
import time
from collections.abc import Callable, Coroutine
from typing import Any, Protocol, TypeVar

Result = TypeVar("Result")


class Timer(Protocol):
    def cancel(self) -> None: ...


class Clock:
    def __init__(self) -> None:
        self._sleepers: dict[int, list[asyncio.Future[None]]] = {}  # by the millisecond

    now = staticmethod(time.perf_counter)  # not the loop's time: uvloop counts whole milliseconds

    def call_later(self, seconds: float, callback: Callable[[], object]) -> Timer:
        """Schedule a call. The call may come a little early, or very late."""
        return asyncio.get_running_loop().call_later(seconds, callback)

    def at(self, moment: float) -> "asyncio.Future[None]":
        """Make a future that is done at that time. Real-time matches share these timers."""
        key = round(1000 * moment)
        if key not in self._sleepers:
            self._sleepers[key] = []
            self.call_later(max(0, moment - self.now()), lambda: self._wake(key))
        self._sleepers[key].append(woken := asyncio.get_running_loop().create_future())
        return woken

    def _wake(self, key: int) -> None:
        for woken in self._sleepers.pop(key):
            if not woken.done():
                woken.set_result(None)

    async def wait(self, seconds: float, until: "asyncio.Future[Any] | None" = None) -> None:
        """Wait for the time to pass or the future to finish, whichever is first."""
        woken = asyncio.get_running_loop().create_future()

        def wake(_: object = None) -> None:
            if not woken.done():
                woken.set_result(None)

        timer = self.call_later(seconds, wake)
        if until:
            until.add_done_callback(wake)
        try:
            await woken
        finally:
            timer.cancel()
            if until:
                until.remove_done_callback(wake)


def run_loop(main: Coroutine[Any, Any, Result]) -> Result:
    """`asyncio.run`, on uvloop where that exists."""
    if sys.platform == "win32":
        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)

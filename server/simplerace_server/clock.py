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
    def now(self) -> float:
        # Not the loop's time: uvloop counts whole milliseconds.
        return time.perf_counter()

    def call_later(self, seconds: float, callback: Callable[[], object]) -> Timer:
        """The call may come a little early, or very late."""
        return asyncio.get_running_loop().call_later(seconds, callback)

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

"""Work in a process of its own, which ends its bots and itself when the command ends.

A `ProcessPoolExecutor`, as a league uses, does not fit. It cannot ask a running job to end its
bots, and its thread would make it unsafe to fork more workers once the rules are compiled.
"""

import asyncio
import multiprocessing
import signal
import sys
from collections.abc import Callable, Coroutine
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Generic, TypeVar

from simplerace_protocol.errors import UserError
from simplerace_server.clock import run_loop

Result = TypeVar("Result")
Advance = Callable[[int], None]  # told how many more steps were played
Work = Callable[[Advance], Coroutine[Any, Any, Result]]

# A fork begins with our imports and compiled rules. Only Linux's libraries allow one.
FORKS = sys.platform == "linux"
POLL_SECONDS = 0.02


class Worker(Generic[Result]):
    def __init__(self, work: Work[Result]) -> None:
        context: Any = multiprocessing.get_context("fork" if FORKS else "spawn")
        self._pipe, theirs = context.Pipe()
        self._steps = context.RawValue("q")
        self._counted = 0
        self._process = context.Process(target=_run, args=(work, self._steps, theirs, self._pipe))
        with theirs:
            self._process.start()

    def new_steps(self) -> int:
        """How many steps it has played since the last call."""
        before, self._counted = self._counted, int(self._steps.value)
        return self._counted - before

    async def result(self, meanwhile: Callable[[], object] = lambda: None) -> Result:
        """What the work returned. A UserError or OSError in the work is raised here."""
        while not self._pipe.poll():
            meanwhile()
            await asyncio.sleep(POLL_SECONDS)
        try:
            result: Result = self._pipe.recv()
        except (EOFError, OSError):  # the second if it ended in the middle of its result
            raise UserError(
                "worker_ended",
                "one of the processes that share the trials ended before it was done",
                "if memory is short, use fewer --jobs",
            ) from None
        if isinstance(result, Exception):
            raise result
        return result

    def stop(self) -> None:
        """Ask it to stop.

        Stop all before joining any: a later fork holds the pipes of the earlier ones open.
        """
        with self._pipe, suppress(OSError):
            self._pipe.send(None)

    def join(self) -> None:
        self._process.join()


def _run(work: Work[Any], steps: Any, pipe: Connection, other_end: Connection) -> None:
    other_end.close()  # so that the pipe ends if the command is killed
    for number in signal.Signals:
        if number.name in ("SIGINT", "SIGTERM", "SIGHUP"):
            signal.signal(number, lambda *_: None)  # the command acts on these, and stops us

    def advance(more: int) -> None:
        steps.value += more

    async def until_stopped() -> Any:
        task = asyncio.create_task(work(advance))
        with suppress(OSError):  # on Windows, a pipe that has ended cannot be polled
            while not (task.done() or pipe.poll()):
                await asyncio.wait([task], timeout=POLL_SECONDS)
        task.cancel()
        try:
            return await task
        except (UserError, OSError) as error:
            return error

    with suppress(asyncio.CancelledError, ConnectionError):
        pipe.send(run_loop(until_stopped()))

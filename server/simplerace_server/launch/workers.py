"""Running a function in another process, which ends its bots and itself with its parent.

A `ProcessPoolExecutor` does not fit. It cannot ask a function to end its bots, and one dead
process loses the work of all the others.
"""

import asyncio
import faulthandler
import multiprocessing
import os
import re
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Coroutine, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

from simplerace_protocol.errors import UserError
from simplerace_server.clock import run_loop

Item = TypeVar("Item")
Result = TypeVar("Result")
Advance = Callable[[int], None]  # told how many more steps were played
Work = Callable[[Advance], Coroutine[Any, Any, Result]]

# A fork begins with our imports and compiled rules. Only Linux's libraries allow one.
FORKS = sys.platform == "linux"
PROCESSES = multiprocessing.get_context("spawn")
POLL_SECONDS = 0.02
STOP_SECONDS = 2  # for a worker to end its bots, before it is killed
_FRAME = re.compile(r'  File "(.*)", line (\d+) in ')


class Place(NamedTuple):
    file: str
    line: int


class WorkerEnded(UserError):
    """A worker's process was killed, or crashed."""


class Stuck(Exception):
    """The work held its event loop for too long, so its process has ended."""

    def __init__(self, stack: list[Place]) -> None:
        super().__init__(stack)
        self.stack = stack  # innermost first


def _ignore(steps: int) -> None:
    pass


class Workers:
    """Up to `count` processes, which are started when needed and used again."""

    def __init__(self, count: int, *, niceness: int = 0, fork: bool = False) -> None:
        """A process with threads must not fork, as that copies their locks."""
        self._count, self._niceness, self._forks = count, niceness, fork and FORKS
        self._threads = ThreadPoolExecutor(count, "worker")  # each waits for one process
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self._is_closed = False

    async def count(self) -> int:
        return self._count

    def run(
        self, work: Work[Result], advance: Advance = _ignore, stuck_seconds: float | None = None
    ) -> "asyncio.Task[Result]":
        """Start the work, and give the task that returns or raises what it does.

        Cancelling the task ends the work and its process. `advance` is called on a thread. A fork
        happens in this call, and no thread starts before the event loop's next turn.
        """
        call = _Call(work, stuck_seconds)
        forked = self._begin(call) if self._forks else None

        async def wait() -> Result:
            cancelled = threading.Event()
            future = self._threads.submit(self._finish, call, forked, advance, cancelled)
            waiting = asyncio.wrap_future(future)
            try:
                result: Result = await asyncio.shield(waiting)
                return result
            except asyncio.CancelledError:
                cancelled.set()
                future.cancel()
                await asyncio.gather(waiting, return_exceptions=True)
                raise

        return asyncio.create_task(wait())

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Apply a plain function to each item, for a caller that has no event loop."""

        def apply(item: Item) -> Any:
            call = _Call(partial(_apply, function, item), None)
            return self._finish(call, None, _ignore, threading.Event())

        return self._threads.map(apply, items)

    def end_idle(self) -> None:
        """End the processes that have no work. Later work starts new ones."""
        with self._lock:
            idle, self._idle = self._idle, []
        for worker in idle:
            worker.end(0)

    def close(self) -> None:
        """End all work and all processes."""
        self._is_closed = True
        self._threads.shutdown(cancel_futures=True)
        self.end_idle()
        while self._busy:
            self._busy.pop().end(STOP_SECONDS)

    def _begin(self, call: "_Call") -> "_Worker":
        with self._lock:
            worker = self._idle.pop() if self._idle else None
        if worker and not worker.accepts(call):  # it died while it was idle
            worker.end(0)
            worker = None
        context = multiprocessing.get_context("fork") if self._forks else PROCESSES
        worker = worker or _Worker(context, self._niceness, call)
        self._busy.add(worker)
        return worker

    def _finish(
        self, call: "_Call", forked: "_Worker | None", advance: Advance, cancelled: threading.Event
    ) -> Any:
        worker = forked or self._begin(call)
        self._busy.remove(worker)
        try:
            result = worker.result(advance, lambda: self._is_closed or cancelled.is_set())
        except BaseException:
            worker.end(STOP_SECONDS)
            raise
        with self._lock:
            self._idle.append(worker)
        if isinstance(result, Exception):
            raise result
        return result


class _Call(NamedTuple):
    work: Work[Any]
    stuck_seconds: float | None


class _Worker:
    def __init__(self, context: Any, niceness: int, first: _Call) -> None:
        self._pipe, theirs = context.Pipe()
        self._steps = context.RawValue("q")
        self._counted = 0
        self._stack_file = Path(tempfile.gettempdir(), f"simplerace-{os.urandom(16).hex()}")
        arguments = first, self._steps, theirs, self._pipe, niceness, self._stack_file
        self._process = context.Process(target=_serve, args=arguments)
        with theirs:
            self._process.start()

    def accepts(self, call: _Call) -> bool:
        try:
            self._pipe.send(call)
        except OSError:
            return False
        return True

    def result(self, advance: Advance, is_cancelled: Callable[[], bool]) -> Any:
        """Wait for what the work returned, or for the exception that it raised."""
        with suppress(EOFError, OSError):  # the second if it ended in the middle of its result
            while not is_cancelled():
                is_done = self._pipe.poll(POLL_SECONDS)
                before, self._counted = self._counted, int(self._steps.value)
                advance(self._counted - before)
                if is_done:
                    return self._pipe.recv()
        with suppress(FileNotFoundError):
            if frames := _FRAME.findall(self._stack_file.read_text()):
                raise Stuck([Place(file, int(line)) for file, line in frames])
        raise WorkerEnded(
            "worker_ended",
            "a worker's process ended before it was done",
            "if memory is short, use fewer workers",
        )

    def end(self, seconds: float) -> None:
        with self._pipe, suppress(OSError):
            self._pipe.send(None)  # later forks hold the pipe open, so closing it says nothing
        self._process.join(seconds)
        self._process.kill()
        self._process.join()
        self._stack_file.unlink(missing_ok=True)


async def _apply(function: Callable[[Item], Result], item: Item, advance: Advance) -> Result:
    return function(item)


async def watched(
    work: Coroutine[Any, Any, Result], stuck_seconds: float | None, stack_file: IO[str]
) -> Result:
    """Await the work. If it holds the loop for that long, write the stack and end the process."""
    if stuck_seconds is None:
        return await work
    task = asyncio.create_task(work)
    try:
        while not task.done():
            faulthandler.dump_traceback_later(stuck_seconds, exit=True, file=stack_file)
            await asyncio.wait([task], timeout=stuck_seconds / 20)
    finally:
        faulthandler.cancel_dump_traceback_later()
        task.cancel()
        await asyncio.wait([task])
    return task.result()


def _serve(
    call: _Call | None,
    steps: Any,
    pipe: Connection,
    other_end: Connection,
    niceness: int,
    stack_path: Path,
) -> None:
    other_end.close()  # so that the pipe ends if the parent is killed
    if sys.platform != "win32":
        os.nice(niceness)
    for number in signal.Signals:
        if number.name in ("SIGINT", "SIGTERM", "SIGHUP"):
            signal.signal(number, lambda *_: None)  # the parent acts on these, and stops us
    threading.Thread(target=_end_after_parent, daemon=True).start()

    def advance(more: int) -> None:
        steps.value += more

    async def until_stopped(call: _Call) -> Any:
        with ExitStack() as stack:
            stack_file: IO[str] = sys.stderr
            if call.stuck_seconds:
                stack.callback(stack_path.unlink)
                stack_file = stack.enter_context(stack_path.open("x"))
            task = asyncio.create_task(watched(call.work(advance), call.stuck_seconds, stack_file))
            await asyncio.sleep(0)  # cancelled before it begins, it would never await the work
            with suppress(OSError):  # on Windows, a pipe that has ended cannot be polled
                while not (task.done() or pipe.poll()):
                    await asyncio.wait([task], timeout=POLL_SECONDS)
            task.cancel()
            try:
                return await task
            except Exception as error:
                if not isinstance(error, UserError | OSError):
                    error.add_note(traceback.format_exc())  # which pickling would drop
                return error

    with suppress(asyncio.CancelledError, ConnectionError, EOFError):
        while call:
            pipe.send(run_loop(until_stopped(call)))
            call = pipe.recv()


def _end_after_parent() -> None:
    """End a worker that is too busy to notice that its pipe has ended."""
    if parent := multiprocessing.parent_process():
        parent.join()
        time.sleep(STOP_SECONDS)
        os._exit(1)

"""One source, two speeds: functions run as plain Python, or through numba where it is installed.

A kernel takes numbers, buffers and tuples of them, and returns numbers. It cannot make an array.
In such functions write `x * x` and `sqrt`: `**` and `hypot` round differently when compiled.
"""

import os
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from queue import SimpleQueue
from struct import Struct
from threading import Thread
from typing import Any, TypeVar, cast

from simplerace_protocol.machine import cores

Function = TypeVar("Function", bound=Callable[..., Any])
Row = TypeVar("Row", bound=tuple[float, ...])

is_inlined: dict[Callable[..., Any], bool] = {}  # of every jitable function
_compiled: dict[Callable[..., Any], Any] = {}
_ready: dict[Callable[..., Any], Any] = {}  # those that have run, and so are machine code by now
_is_preparing = ContextVar("is_preparing", default=False)


def jitable(function: Function) -> Function:
    """Let compiled code call this function. It stays an ordinary function for Python."""
    is_inlined[function] = True
    return function


def jitable_not_inlined(function: Function) -> Function:
    """Mark a large function with several callers, whose copies would be slow to compile."""
    is_inlined[function] = False
    return function


def is_jitable(function: Callable[..., Any]) -> bool:
    return function in is_inlined


def load(like: Row, rows: Any, lane: int) -> Row:
    """One lane's row of a flat buffer of floats, as a NamedTuple of the same type as `like`."""
    width = len(like)
    return tuple.__new__(type(like), rows[lane * width : (lane + 1) * width])


def store(rows: Any, lane: int, row: tuple[float, ...]) -> None:
    layout = _layout(len(row), rows.itemsize)
    layout.pack_into(rows, lane * layout.size, *row)


@cache
def _layout(width: int, item_bytes: int) -> Struct:
    return Struct(f"{width}{'d' if item_bytes == 8 else 'f'}")


def compiled(kernel: Function) -> Function:
    """The compiled form of `kernel`, or `kernel` itself without numba. Its first call is slow."""
    if kernel not in _compiled:
        _compiled[kernel] = _native(kernel) if can_compile() else kernel
    return cast(Function, _compiled[kernel])


def _native(kernel: Callable[..., Any]) -> Callable[..., Any]:
    from simplerace_games.native.kernel import Kernel  # late, as it loads LLVM

    return Kernel(kernel)


def fastest(kernel: Function) -> Function:
    """The compiled form once `prepare` is done. Nothing waits for the compiler by surprise."""
    ready: Function | None = _ready.get(kernel)
    return ready or (compiled(kernel) if _is_preparing.get() else kernel)


def prepare(kernels: Iterable[Callable[..., Any]], call_each: Callable[[], object]) -> None:
    """Compile the kernels by calling each. Other threads get the plain forms until then."""
    before = _is_preparing.set(True)
    try:
        call_each()
    finally:
        _is_preparing.reset(before)
    _ready.update({kernel: compiled(kernel) for kernel in kernels})


def can_compile() -> bool:
    return find_spec("numba") is not None and os.environ.get("NUMBA_DISABLE_JIT") != "1"


LANES_A_THREAD = 1000  # fewer do not repay waking it, so a server's matches never use one
HEAD_START = 200  # lanes that the caller plays while the other threads wake
MOST_THREADS = 4


def in_parts(
    kernel: Callable[..., Any], lanes: int, *arguments: Any, lanes_a_thread: int = LANES_A_THREAD
) -> list[Any]:
    """Call `kernel(first_lane, stop_lane, *arguments)` for each thread's share of the lanes."""
    run = fastest(kernel)
    if lanes < 2 * lanes_a_thread or run is kernel:
        return [run(0, lanes, *arguments)]
    count = min(lanes // lanes_a_thread, MOST_THREADS, cores())
    share = (lanes - HEAD_START) // count
    results: SimpleQueue[Any] = SimpleQueue()
    for part in range(count - 1):
        task = run, (part * share, (part + 1) * share, *arguments), results
        _tasks(os.getpid(), part).put(task)
    own = run((count - 1) * share, lanes, *arguments)
    others = [results.get() for _ in range(count - 1)]
    for each in others:
        if isinstance(each, Exception):
            raise each
    return [*others, own]


@cache
def _tasks(process: int, part: int) -> SimpleQueue[Any]:
    """Start a thread, once for each process, since a fork has none. A pool is slower to wake."""
    tasks = SimpleQueue[Any]()
    Thread(target=_work, args=(tasks,), daemon=True).start()
    return tasks


def _work(tasks: SimpleQueue[Any]) -> None:
    while True:
        run, arguments, results = tasks.get()
        try:
            results.put(run(*arguments))
        except Exception as error:
            results.put(error)
        del arguments  # or a batch's buffers would outlive it

"""One source, two speeds: functions run as plain Python, or through numba where it is installed.

numba is imported only when something is compiled, so that a bot starts quickly.
In such functions write `x * x` and `sqrt`: `**` and `hypot` round differently when compiled.
"""

import hashlib
import inspect
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from struct import Struct
from typing import TYPE_CHECKING, Any, TypeVar, cast

from simplerace_protocol.machine import cores

if TYPE_CHECKING:
    from concurrent.futures import Executor


Function = TypeVar("Function", bound=Callable[..., Any])
Row = TypeVar("Row", bound=tuple[float, ...])

_OPTIONS = {
    "error_model": "numpy",  # no test before every division
    "no_cfunc_wrapper": True,  # a second copy of each function, for C to call, is slow to compile
}
_jitable: set[Callable[..., Any]] = set()
_unregistered: dict[Callable[..., Any], bool] = {}  # and whether to inline it
_compiled: dict[Callable[..., Any], Any] = {}
_ready: dict[Callable[..., Any], Any] = {}  # those that have run, and so are machine code by now
_is_preparing = ContextVar("is_preparing", default=False)


def jitable(function: Function) -> Function:
    """Let compiled code call this function. It stays an ordinary function for Python."""
    _jitable.add(function)
    _unregistered[function] = True
    return function


def jitable_not_inlined(function: Function) -> Function:
    """Mark a large function with several callers, whose copies would be slow to compile."""
    _unregistered[jitable(function)] = False
    return function


def is_jitable(function: Callable[..., Any]) -> bool:
    return function in _jitable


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
        _compiled[kernel] = _compile(kernel)
    return cast(Function, _compiled[kernel])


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


def _compile(kernel: Callable[..., Any]) -> Any:
    if not can_compile():
        return kernel
    import numba
    from numba.extending import register_jitable

    _skip_blas()
    _compile_load_and_store()
    while _unregistered:
        function, inline = _unregistered.popitem()
        register_jitable(forceinline=inline, **_OPTIONS)(function)
    # numba names its cache file after the function, and misses changes in the helpers' files.
    kernel.__qualname__ += "_" + _hash_of_sources(kernel.__module__.partition(".")[0])
    with suppress(RuntimeError):  # raised when no cache folder is writable
        return numba.njit(cache=True, nogil=True, **_OPTIONS)(kernel)
    return numba.njit(nogil=True, **_OPTIONS)(kernel)


@cache
def _skip_blas() -> None:
    """Keep numba from importing scipy.linalg, which is slow, just to speed up `numpy.convolve`."""
    blas = "scipy.linalg.cython_blas"
    if blas not in sys.modules:
        sys.modules[blas] = None  # type: ignore[assignment]  # so importing it fails
        try:
            import_module("numba.np.arraymath")
        finally:
            del sys.modules[blas]


@cache
def _hash_of_sources(package: str) -> str:
    folders = {Path(__file__).parent, Path(inspect.getfile(sys.modules[package])).parent}
    files = sorted({file for folder in folders for file in folder.rglob("*.py")})
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


@cache
def _compile_load_and_store() -> None:
    """Give numba `load` and `store` as machine instructions, as it is slow with tuples."""
    from numba import types
    from numba.extending import lower_builtin, type_callable

    def addresses(context: Any, builder: Any, call: Any, values: Any, at: int, row: Any) -> Any:
        """Find a row's cells. The buffer is argument number `at`, and the lane the next."""
        data = context.make_array(call.args[at])(context, builder, values[at]).data
        lane = context.cast(builder, values[at + 1], call.args[at + 1], types.intp)
        first = builder.gep(data, [builder.mul(lane, lane.type(len(row)))])
        return [builder.gep(first, [lane.type(column)]) for column in range(len(row))]

    def emit_load(context: Any, builder: Any, call: Any, values: Any) -> Any:
        cells = addresses(context, builder, call, values, 1, call.return_type)
        return context.make_tuple(builder, call.return_type, [*map(builder.load, cells)])

    def emit_store(context: Any, builder: Any, call: Any, values: Any) -> None:
        for at, cell in enumerate(addresses(context, builder, call, values, 0, call.args[2])):
            value = builder.extract_value(values[2], at)
            builder.store(context.cast(builder, value, call.args[2][at], call.args[0].dtype), cell)

    def holds_floats(rows: Any, *others: Any) -> bool:
        return bool(rows.dtype in (types.float64, *others) and rows.layout == "C")

    type_callable(load)(lambda _: lambda like, rows, lane: like if holds_floats(rows) else None)
    type_callable(store)(
        lambda _: lambda rows, lane, row: types.none if holds_floats(rows, types.float32) else None
    )
    lower_builtin(load, types.BaseTuple, types.Buffer, types.Integer)(emit_load)
    lower_builtin(store, types.Buffer, types.Integer, types.BaseTuple)(emit_store)


LANES_A_THREAD = 1000  # fewer do not repay waking it, so a server's matches never use one
MOST_THREADS = 4


def in_parts(kernel: Callable[..., Any], lanes: int, *arguments: Any) -> list[Any]:
    """Call `kernel(first_lane, stop_lane, *arguments)` for each thread's share of the lanes."""
    run = fastest(kernel)
    if lanes < 2 * LANES_A_THREAD or run is kernel:
        return [run(0, lanes, *arguments)]
    count = min(lanes // LANES_A_THREAD, MOST_THREADS, cores())
    shares = [(lanes * part // count, lanes * (part + 1) // count) for part in range(count)]
    others = [_pool(os.getpid()).submit(run, *share, *arguments) for share in shares[1:]]
    return [run(*shares[0], *arguments), *(each.result() for each in others)]


@cache
def _pool(process: int) -> "Executor":
    """Make the threads, once for each process, since a fork has none."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(MOST_THREADS - 1)

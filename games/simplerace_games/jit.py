"""One source, two speeds: functions run as plain Python, or through numba where it is installed.

numba is imported only when something is compiled, so that a bot starts quickly.
In such functions write `x * x` and `sqrt`: `**` and `hypot` round differently when compiled.
"""

import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from struct import Struct
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
Row = TypeVar("Row", bound=tuple[float, ...])

_OPTIONS = {"forceinline": True, "error_model": "numpy"}  # no test before every division
_unregistered: list[Callable[..., Any]] = []
_compiled: dict[Callable[..., Any], Any] = {}


def jitable(function: Function) -> Function:
    """Let compiled code call this function. It stays an ordinary function for Python."""
    _unregistered.append(function)
    return function


def load(like: Row, rows: Any, lane: int) -> Row:
    """One lane's row of a flat buffer of floats, as a NamedTuple of the same type as `like`."""
    width = len(like)
    return tuple.__new__(type(like), rows[lane * width : (lane + 1) * width])


def store(rows: Any, lane: int, row: tuple[float, ...]) -> None:
    layout = _layout(len(row))
    layout.pack_into(rows, lane * layout.size, *row)


@cache
def _layout(width: int) -> Struct:
    return Struct(f"{width}d")


def compiled(kernel: Function) -> Function:
    """The compiled form of `kernel`, or `kernel` itself without numba."""
    if kernel not in _compiled:
        _compiled[kernel] = _compile(kernel)
    return fastest(kernel)


def fastest(kernel: Function) -> Function:
    """The compiled form if it has been asked for. Nothing waits for the compiler by surprise."""
    return cast(Function, _compiled.get(kernel, kernel))


def _compile(kernel: Callable[..., Any]) -> Any:
    if find_spec("numba") is None:
        return kernel
    import numba
    from numba.extending import register_jitable

    _compile_load_and_store()
    while _unregistered:
        register_jitable(**_OPTIONS)(_unregistered.pop())
    # numba names its cache file after the function, and misses changes in the helpers' files.
    kernel.__qualname__ += "_" + _hash_of_sources(kernel.__module__.partition(".")[0])
    with suppress(RuntimeError):  # raised when no cache folder is writable
        return numba.njit(cache=True, **_OPTIONS)(kernel)
    return numba.njit(**_OPTIONS)(kernel)


@cache
def _hash_of_sources(package: str) -> str:
    folders = {Path(__file__).parent, Path(inspect.getfile(sys.modules[package])).parent}
    files = sorted({file for folder in folders for file in folder.rglob("*.py")})
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


@cache
def _compile_load_and_store() -> None:
    """Cell by cell: numba cannot build a tuple in a loop, and is slow to read one."""
    from numba import uint64
    from numba.extending import overload

    def spelled_out(arguments: str, statement: str, row_type: Any) -> Any:
        width = len(row_type)
        # Unsigned, so that no index is tested for being negative.
        cells = "".join(f"rows[uint64(lane * {width} + {column})], " for column in range(width))
        names = {"uint64": uint64, "Row": getattr(row_type, "instance_class", None)}
        exec(f"def body({arguments}): {statement.format(cells)}", names)
        return names["body"]

    def compiled_load(like: Any, rows: Any, lane: Any) -> Any:
        return spelled_out("like, rows, lane", "return Row({})", like)

    def compiled_store(rows: Any, lane: Any, row: Any) -> Any:
        return spelled_out("rows, lane, row", "{} = row", row)

    overload(load, strict=False, jit_options=_OPTIONS)(compiled_load)
    overload(store, strict=False, jit_options=_OPTIONS)(compiled_store)

"""Has numba turn a kernel into object code that needs only Python and the C library."""

import re
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from numba import njit, types
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import lower_builtin, register_jitable, type_callable

from simplerace_games.jit import is_inlined, load, store
from simplerace_games.native.entry import Entry, numba_type
from simplerace_games.native.kinds import Kind

_OPTIONS = {
    "error_model": "numpy",  # no test before every division
    "no_cfunc_wrapper": True,  # a second copy of each function, for C to call, is slow to compile
    "_nrt": False,  # numba's runtime, which allocates arrays, is not there when the code is loaded
}
_NUMBAS_OWN = re.compile(r"^(?:declare .*@|@(?=.* = external ))((?:numba|NRT)_\w+)", re.MULTILINE)


def object_code(function: Callable[..., Any], kind: Kind, name: str) -> list[bytes]:
    """Make the object files of the kernel and of its entry, which gets that name."""
    _skip_blas()
    _compile_load_and_store()
    for each in list(is_inlined):
        _register(each)
    signature = tuple(map(numba_type, kind.items))
    kernel = njit(signature, no_cpython_wrapper=True, **_OPTIONS)(function).overloads[signature]

    context = kernel.target_context
    entry = context.codegen().create_library(name)
    entry.enable_object_caching()
    module = entry.create_ir_module(name)
    Entry(context, module, name).write(kind, kernel)
    with global_compiler_lock:
        entry.add_ir_module(module)
        entry.finalize()

    libraries = kernel.library, entry
    # Loading these without numba would end the process.
    if helpers := _NUMBAS_OWN.findall("".join(each.get_llvm_str() for each in libraries)):
        raise TypeError(f"{function.__qualname__} needs numba's own {', '.join(helpers)}")
    return [each._get_compiled_object() for each in libraries]


@cache
def _register(function: Callable[..., Any]) -> None:
    register_jitable(forceinline=is_inlined[function], **_OPTIONS)(function)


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
def _compile_load_and_store() -> None:
    """Give numba `load` and `store` as machine instructions, as it is slow with tuples."""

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

"""A shortcut for a bot that only reads its sensors by name, as in `s.speed`.

Making a named tuple for each lane is a third of a simple bot's time. Such a bot cannot tell the
tuple from a view of its lane's row in the frame, which is made once for all steps.
"""

import dis
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from types import CodeType, FunctionType, MethodType
from typing import Any

_SEE_ALL_VARIABLES = {"breakpoint", "set_trace", "eval", "exec", "locals", "vars", "f_locals"}


def only_reads_fields(act: Callable[[Any], Any], fields: tuple[str, ...]) -> bool:
    """Say whether it is certain that `act` does nothing with its argument but read these fields."""
    function, position = (act.__func__, 1) if isinstance(act, MethodType) else (act, 0)
    return type(function) is FunctionType and _only_reads(function.__code__, position, fields)


@lru_cache
def _only_reads(code: CodeType, position: int, fields: tuple[str, ...]) -> bool:
    if code.co_argcount <= position or _SEE_ALL_VARIABLES.intersection(code.co_names):
        return False
    name = code.co_varnames[position]
    if name in code.co_cellvars:  # an inner function uses it
        return False
    for instruction, following in pairwise(dis.get_instructions(code)):
        if instruction.opcode not in dis.haslocal:
            continue
        used = instruction.argval  # from Python 3.13 on, perhaps two variables
        *earlier, last = used if isinstance(used, tuple) else [used]
        reads_field = following.opname == "LOAD_ATTR" and following.argval in fields
        if name in earlier or (name == last and not ("LOAD" in instruction.opname and reads_field)):
            return False
    return True


class LaneViews:
    """A view for each lane, which always shows the latest frame."""

    def __init__(self, sensor_type: Any, lanes: int) -> None:
        import ctypes  # not at the top, as only these bots need it

        class View(ctypes.LittleEndianStructure):
            _fields_ = [(name, ctypes.c_double) for name in sensor_type._fields]

            def __repr__(self) -> str:  # for a debugger
                return repr(sensor_type._make(getattr(self, name) for name in sensor_type._fields))

        self._rows = memoryview(bytearray(ctypes.sizeof(View) * lanes))
        self._views = list((View * lanes).from_buffer(self._rows))

    def of(self, rows: bytes) -> list[Any]:
        """Move the views on to this frame's rows, and return them."""
        self._rows[:] = rows
        return self._views

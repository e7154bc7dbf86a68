"""Loads a kernel's object code and calls it."""

import ctypes
import math
import sys
from collections.abc import Callable
from functools import cache
from threading import Lock
from typing import Any

from llvmlite import binding as llvm

from simplerace_games.native import object_cache
from simplerace_games.native.kinds import Kind, kind_of

# An entry takes the arguments and its own `Kind`, which it returns if they are of another.
_ENTRY = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.py_object)
_loading = Lock()
_engines = []  # each owns the memory of its code


class Kernel:
    """A function in machine code, with an entry for each kind of arguments that it has had."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.entries: dict[Kind, Callable[..., Any]] = {}

    def __call__(self, *arguments: Any) -> Any:
        for kind, entry in self.entries.items():
            if (result := entry(arguments, kind)) is not kind:
                return result
        kind = kind_of(arguments)
        with _loading:
            if kind not in self.entries:
                # A new dictionary, as other threads may be walking the old one.
                self.entries = self.entries | {kind: _load(self._function, kind)}
        if (result := self.entries[kind](arguments, kind)) is kind:
            raise TypeError(f"{self._function.__qualname__} cannot take {kind}")
        return result


def _load(function: Callable[..., Any], kind: Kind) -> Callable[..., Any]:
    name = object_cache.name_of(function, kind)
    objects = object_cache.read(name)
    if objects is None:
        from simplerace_games.native.compiling import object_code

        objects = object_code(function, kind, name)
        object_cache.write(name, objects)
    machine = _target().create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    _engines.append(engine)
    for each in objects:
        engine.add_object_file(llvm.ObjectFileRef.from_data(each))
    engine.finalize_object()
    return _ENTRY(engine.get_function_address(name))


@cache
def _target() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    if sys.platform == "win32":  # where a process has several C libraries, which round differently
        pythons_own = ctypes.CDLL("ucrtbase")
        for name in dir(math):
            if not name.startswith("_") and (function := getattr(pythons_own, name, None)):
                llvm.add_symbol(name, ctypes.cast(function, ctypes.c_void_p).value)
    return llvm.Target.from_triple(llvm.get_process_triple())

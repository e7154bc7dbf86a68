"""The files that keep object code from one process to the next."""

import marshal
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType
from typing import Any, cast

import llvmlite
from llvmlite import binding as llvm

from simplerace_games.native.kinds import Kind
from simplerace_protocol.machine import cache_folder

_CHECKSUM_BYTES = sha256().digest_size


def name_of(function: Callable[..., Any], kind: Kind) -> str:
    """Make a name that changes with all that the object code depends on."""
    key = _platform(), _hash_of_sources("simplerace_games"), _identity(function), kind
    return "kernel_" + sha256(repr(key).encode()).hexdigest()[:32]


def read(name: str) -> list[bytes] | None:
    """Find the object files. A damaged copy, which could crash the process, counts as none."""
    for folder in _folders():
        with suppress(OSError):
            data = (folder / name).read_bytes()
            checksum, body = data[:_CHECKSUM_BYTES], data[_CHECKSUM_BYTES:]
            if checksum == _checksum(name, body):
                return cast(list[bytes], marshal.loads(body))
    return None


def write(name: str, objects: list[bytes]) -> None:
    """Keep the object files in the first folder that is writable, if any is."""
    from simplerace_protocol.files import write_atomically

    body = marshal.dumps(objects)
    for folder in _folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            write_atomically(folder / name, _checksum(name, body) + body)
            return


def _checksum(name: str, body: bytes) -> bytes:
    return sha256(name.encode() + body).digest()


def _folders() -> list[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen)]
    return [Path(__file__).with_name("__pycache__"), cache_folder() / "kernels"]


@cache
def _platform() -> tuple[str, ...]:
    spec = find_spec("numba")
    assert spec and spec.origin
    numba_version = Path(spec.origin).with_name("_version.py").read_text()
    features = ""
    with suppress(RuntimeError):  # LLVM cannot tell those of every processor
        features = ",".join(sorted(llvm.get_host_cpu_features().flatten().split(",")))
    processor = llvm.get_process_triple(), llvm.get_host_cpu_name(), features
    return sys.version, numba_version, llvmlite.__version__, *processor


def _identity(value: Any) -> object:
    """Tell apart the kernels that one function makes, by the values that they close over."""
    if not isinstance(value, FunctionType):
        return pickle.dumps(value)
    cells = [_identity(cell.cell_contents) for cell in value.__closure__ or ()]
    sources = _hash_of_sources(value.__module__.partition(".")[0])
    return sources, value.__module__, value.__qualname__, value.__code__.co_firstlineno, cells


@cache
def _hash_of_sources(name: str) -> str:
    module = sys.modules[name]
    folders = getattr(module, "__path__", [])
    files = sorted(str(file) for folder in folders for file in Path(folder).rglob("*.py"))
    sources = (Path(file).read_bytes() for file in files or [str(module.__file__)])
    return sha256(b"".join(sources)).hexdigest()

"""What builds made, kept on each machine that plays jobs, and outside any league's folder.

A kept build is one file: a tar, the build's log, and the log's length. Only the launcher writes and
reads the tar, inside a sandbox, so no name or link in it means anything to the host.
"""

import os
import shutil
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from simplerace_protocol.errors import UserError
from simplerace_protocol.extras import require_extra
from simplerace_protocol.files import replacing
from simplerace_protocol.machine import cache_folder

MAX_BYTES = 2 << 30
CONNECT_SECONDS = 10
_LENGTH = struct.Struct("<I")


class Build(NamedTuple):
    file: BinaryIO
    log: bytes


def folder() -> Path:
    return cache_folder() / "builds"


def can_keep() -> bool:
    with suppress(OSError):
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    return os.access(folder(), os.W_OK)


@contextmanager
def find(key: str) -> Iterator[Build | None]:
    """Open a kept build, and mark it as used."""
    try:
        file = (folder() / key).open("rb", buffering=0)
    except OSError:
        yield None
        return
    with file:
        with suppress(OSError):
            os.utime(file.fileno())
        end = file.seek(-_LENGTH.size, os.SEEK_END)
        (length,) = _LENGTH.unpack(file.read())
        file.seek(end - length)
        log = file.read(length)
        file.seek(0)
        yield Build(file, log)


class Draft:
    """A build in the making. Its file has a name from the start, so that `forget` ends it too."""

    def __init__(self, key: str, file: BinaryIO) -> None:
        self._key, self.file = key, file

    def keep(self, log: bytes) -> None:
        """Keep it, unless the launcher left it empty, the disk is full or it was forgotten."""
        with suppress(OSError):
            if self.file.seek(0, os.SEEK_END):
                self.file.write(log + _LENGTH.pack(len(log)))
                self.file.flush()
                with replacing(folder() / self._key) as path:
                    Path(self.file.name).replace(path)
                _make_room()


@contextmanager
def draft(key: str) -> Iterator[Draft]:
    path = folder() / f"draft-{os.urandom(8).hex()}"
    file = path.open("xb")
    try:
        yield Draft(key, file)
    finally:
        path.unlink(missing_ok=True)
        with suppress(OSError):  # the disk is full
            file.close()


def _make_room() -> None:
    """Remove the builds that were used least recently, until the rest fit."""
    found = {}
    for path in folder().iterdir():
        with suppress(FileNotFoundError):  # other workers are at it too
            found[path] = path.stat()
    total = 0
    for path in sorted(found, key=lambda each: found[each].st_mtime_ns, reverse=True):
        total += found[path].st_size
        if total > MAX_BYTES:
            with suppress(OSError):
                path.unlink()


def forget() -> None:
    """Remove all of this machine's builds, since a log or a file in any may name a person."""
    shutil.rmtree(folder(), ignore_errors=True)


def forget_on_cluster(address: str) -> None:
    require_extra("cluster", "the league cannot erase the builds on its cluster")
    from distributed import Client

    try:
        with Client(address, timeout=CONNECT_SECONDS, set_as_default=False) as client:
            client.run(forget)
    except (OSError, RuntimeError, ValueError) as error:
        raise UserError(
            "cluster_unreachable",
            f"the builds on the cluster at {address} could not be erased ({error!s:.100})",
            "start the cluster or take it out of the settings, and erase again",
            operation="settings",
        ) from None

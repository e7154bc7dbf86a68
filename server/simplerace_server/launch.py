"""Running a user's bot as a process on this machine, with no sandbox."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

LOG_BYTES = 64 * 1024


class Program(NamedTuple):
    name: str
    run: str | Sequence[str]  # a shell's command line, or arguments
    build: str | None = None
    folder: Path | None = None
    awaits: str | None = None  # whom it waits for, without a limit, before it says hello


def printable(text: object) -> str:
    """Without control characters, which could take over a terminal."""
    return "".join(each if each.isprintable() or each in "\n\t" else "\ufffd" for each in str(text))


class CappedLog:
    """The start and the end of an output of any length."""

    def __init__(self) -> None:
        self.size = 0
        self._head = self._tail = b""

    def add(self, data: bytes) -> None:
        self.size += len(data)
        room = LOG_BYTES // 2 - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-LOG_BYTES // 2 :]

    def text(self) -> str:
        left_out = self.size - len(self._head) - len(self._tail)
        gap = f"\n[{left_out:,} bytes left out]\n".encode() if left_out else b""
        text = (self._head + gap + self._tail).decode(errors="replace").replace("\r\n", "\n")
        return printable(text)


class Process(asyncio.SubprocessProtocol):
    """Its output is always read, so a full pipe never holds it up."""

    def __init__(self) -> None:
        loop = asyncio.get_running_loop()
        self.log = CappedLog()
        self.exit: asyncio.Future[int] = loop.create_future()
        self.output_ended: asyncio.Future[None] = loop.create_future()
        self.transport: asyncio.SubprocessTransport

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = transport  # type: ignore[assignment]

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.log.add(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.output_ended.set_result(None)

    def process_exited(self) -> None:
        self.exit.set_result(self.transport.get_returncode() or 0)


@asynccontextmanager
async def launch(
    command: str | Sequence[str],
    folder: Path | None,
    variables: Mapping[str, str],
    *,
    interactive: bool = False,
    python: str = sys.executable,
) -> AsyncIterator[Process]:
    """Run a command, and on leaving end it with its children."""
    path = os.pathsep.join([str(Path(python).parent), os.environ.get("PATH", "")])
    options = {
        "cwd": folder,
        # On Windows, Python would write to a pipe in a code page that lacks most characters.
        "env": {"PYTHONIOENCODING": "utf-8", **os.environ, "PATH": path, **variables},
        "stdin": None if interactive else subprocess.DEVNULL,
        "stdout": 2 if interactive else subprocess.PIPE,  # our stdout is for results
        "stderr": None if interactive else subprocess.STDOUT,
        "start_new_session": True,
    }
    loop = asyncio.get_running_loop()
    if isinstance(command, str):
        if command.startswith("python "):
            command = f'"{python}"{command.removeprefix("python")}'
        transport, process = await loop.subprocess_shell(Process, command, **options)  # type: ignore[arg-type]
    else:
        transport, process = await loop.subprocess_exec(Process, *command, **options)  # type: ignore[arg-type]
    try:
        yield process
    finally:
        _kill_with_children(transport.get_pid(), has_exited=process.exit.done())
        await asyncio.wait([process.output_ended], timeout=1)
        transport.close()


def _kill_with_children(pid: int, *, has_exited: bool) -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
    elif not has_exited:
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)

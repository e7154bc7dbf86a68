"""Running a command, keeping its output, and ending it with its children."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from simplerace_protocol import Fault
from simplerace_protocol.text import printable
from simplerace_server.launch import legacy
from simplerace_server.launch.process_tree import ProcessTree

LOG_BYTES = 64 * 1024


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

    def to_bytes(self) -> bytes:
        left_out = self.size - len(self._head) - len(self._tail)
        gap = f"\n[{left_out:,} bytes left out]\n".encode() if left_out else b""
        return self._head + gap + self._tail

    def text(self) -> str:
        return printable(self.to_bytes().decode(errors="replace").replace("\r\n", "\n"))


class Process(asyncio.SubprocessProtocol):
    """Its output is always read, so a full pipe never holds it up."""

    def __init__(self) -> None:
        loop = asyncio.get_running_loop()
        self.log = CappedLog()
        self.exit: asyncio.Future[int] = loop.create_future()
        self.output_ended: asyncio.Future[None] = loop.create_future()
        self.transport: asyncio.SubprocessTransport
        self.gateway: Process | None = None  # through which it plays
        self.tree: ProcessTree | None = None  # if its time to build and to start is CPU time

    async def wait_for_output(self, seconds: float) -> None:
        """Wait for its output to end. A crashing bot closes its socket before it prints why."""
        both = [each.output_ended for each in (self, self.gateway) if each]
        await asyncio.wait(both, timeout=seconds)

    @property
    def gateway_fault(self) -> Fault | None:
        gateway = self.gateway
        code = gateway.exit.result() if gateway and gateway.exit.done() else None
        if gateway and code == legacy.CLIENT_BROKE_THE_PROTOCOL:
            return Fault("bad_message", gateway.log.text().strip().rpartition("\n")[2])
        return None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = transport  # type: ignore[assignment]

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.log.add(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.output_ended.set_result(None)

    def process_exited(self) -> None:
        self.exit.set_result(self.transport.get_returncode() or 0)


@asynccontextmanager
async def run_command(
    command: str | Sequence[str],
    folder: Path | None,
    variables: Mapping[str, str],
    *,
    interactive: bool = False,
    python: str = sys.executable,
    stdin: int | None = None,
    stdout: int | None = None,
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
    if stdin is not None:
        options["stdin"] = stdin
    if stdout is not None:
        options |= {"stdout": stdout, "stderr": None if interactive else subprocess.PIPE}
    loop = asyncio.get_running_loop()
    if isinstance(command, str):
        command = for_shell(command, python, sys.platform)
        transport, process = await loop.subprocess_shell(Process, command, **options)  # type: ignore[arg-type]
    else:
        transport, process = await loop.subprocess_exec(Process, *command, **options)  # type: ignore[arg-type]
    try:
        yield process
    finally:
        _kill_with_children(transport.get_pid(), has_exited=process.exit.done())
        await asyncio.wait([process.output_ended], timeout=1)
        transport.close()


def for_shell(command: str, python: str, platform: str) -> str:
    """Write the program at the start of a command so that this platform's shell finds it."""
    program, space, arguments = command.partition(" ")
    if program == "python" and arguments:
        program = f'"{python}"'
    elif platform == "win32" and program.startswith("./"):
        program = program.replace("/", "\\")  # cmd takes /bot for a flag, and adds .exe itself
    return program + space + arguments


def _kill_with_children(pid: int, *, has_exited: bool) -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
    elif not has_exited:
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)

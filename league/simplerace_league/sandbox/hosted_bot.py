"""A hosted entry as a player: built, started, watched against its limits, and ended."""

import asyncio
import io
import os
import secrets
import socket
import subprocess
import tempfile
import zipfile
from collections.abc import Coroutine
from contextlib import AsyncExitStack, ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from simplerace_league.sandbox import bubblewrap, process_tree, seccomp, verdicts
from simplerace_league.sandbox.bubblewrap import Descriptors, Host
from simplerace_league.sandbox.interpreter import describe
from simplerace_league.sandbox.process_tree import ProcessTree
from simplerace_league.sandbox.verdicts import Failure
from simplerace_protocol import Fault
from simplerace_protocol.messages import Done
from simplerace_server import bundle
from simplerace_server.clock import Clock
from simplerace_server.connection import Connection
from simplerace_server.launch import CappedLog, Process, launch
from simplerace_server.lockstep import LockstepBot
from simplerace_server.match import Match, Player
from simplerace_server.metered import MeteredBot
from simplerace_server.practice import welcome
from simplerace_server.realtime import RealtimeBot

WATCH_SECONDS = 0.05
SANDBOX_SECONDS = 60
KILLED = (-9, 128 + 9)

Result = TypeVar("Result")


class HostFault(Exception):
    """The league's machine failed, not the team. The job is played again."""


class Source(NamedTuple):
    """Where a player comes from. With none of these, it is connected."""

    house: str | None = None
    command: list[str] | None = None  # a built-in bot, which needs no sandbox
    archive: bytes | None = None


class _Sandboxed(Process):
    def __init__(self, build_log: CappedLog) -> None:
        super().__init__()
        self._build_log = build_log

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        (self._build_log if fd == 1 else self.log).add(data)


class HostedBot:
    def __init__(self, source: Source, host: Host, stack: AsyncExitStack) -> None:
        """Closing the stack ends every process of the bot."""
        self._source, self._host, self._stack = source, host, stack
        self._token = secrets.token_hex(16)
        self._clock = Clock()
        self._process: Process
        self._tree: ProcessTree | None = None
        self._disk: int | None = None
        self._failure: Failure | None = None
        self.connection: Connection | None = None
        self.build_log = CappedLog()

    @property
    def run_log(self) -> CappedLog:
        return CappedLog() if self._process.log is self.build_log else self._process.log

    @property
    def was_killed(self) -> bool:
        """By something other than us, such as a host that is short of memory."""
        ours = self._failure and self._failure.verdict in verdicts.ENDED_BY_THE_LEAGUE
        return self._process.exit.done() and self._process.exit.result() in KILLED and not ours

    async def seat(self, match: Match) -> Player:
        """A bot that does not start is a player with a verdict already."""
        confined = self._source.archive and self._host.sandboxed
        try:
            listener = await (self._start_in_sandbox() if confined else self._start_unconfined())
            connection = await self._before_exit(
                self._accept(listener), self._host.limits.start_seconds, "start"
            )
        except Failure as failure:
            self._failure = self._failure or failure
            absent = Player("")
            absent.verdict = failure.verdict
            return absent
        except OSError as error:
            raise HostFault(f"a bot could not be launched: {error}") from None
        self.connection = connection
        connection.tell(welcome(match.game))
        if match.realtime:
            return RealtimeBot(connection, match)
        if self._tree:
            return MeteredBot(connection, match, self._tree)
        return LockstepBot(connection, match)

    async def dismiss(self, done: Done) -> None:
        """The bot gets a moment to end by itself, so that what it printed reaches its log."""
        if self.connection:
            self.connection.tell(done)
            self.connection.finish()
            await asyncio.wait([self._process.output_ended], timeout=1)

    async def diagnose(self) -> Failure:
        """Why the bot failed, once it has had a moment to say so itself."""
        await asyncio.wait([self._process.output_ended], timeout=1)
        self._check_limits()
        fault = self.connection.ended.result() if self.connection else None
        failure = self._failure or verdicts.of_fault(fault, self._process)
        logs = self.build_log.text() + self.run_log.text()
        return verdicts.explained(failure, logs, self._host)

    async def _start_unconfined(self) -> socket.socket:
        python, folder = describe(self._host.python).executable, None
        command: str | list[str] = self._source.command or []
        if self._source.archive:
            scratch = tempfile.TemporaryDirectory(prefix="simplerace-", ignore_cleanup_errors=True)
            folder = Path(self._stack.enter_context(scratch))
            bundle.write_files(bundle.read_zip(io.BytesIO(self._source.archive)), folder)
            manifest = _manifest(self._source.archive)
            command = manifest.run
            if manifest.build:
                async with launch(manifest.build, folder, {}, python=python) as self._process:
                    self.build_log = self._process.log
                    seconds = self._host.limits.build_seconds
                    await self._before_exit(_succeeds(self._process), seconds, "build")
        listener = self._stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        variables = {
            **bubblewrap.ONE_THREAD,
            "SIMPLERACE_SERVER": f"127.0.0.1:{listener.getsockname()[1]}",
            "SIMPLERACE_TOKEN": self._token,
        }
        self._process = await self._stack.enter_async_context(
            launch(command, folder, variables, python=python)
        )
        if process_tree.AVAILABLE:
            self._tree = ProcessTree(self._process.transport.get_pid())
        return listener

    async def _start_in_sandbox(self) -> socket.socket:
        assert self._source.archive
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._stack.enter_context(ours)
        with ExitStack() as handed_over:
            handed_over.enter_context(theirs)
            files = [
                _in_memory(data, handed_over) for data in (self._source.archive, seccomp.program())
            ]
            descriptors = Descriptors(theirs.fileno(), *files)
            transport, self._process = await asyncio.get_running_loop().subprocess_exec(
                lambda: _Sandboxed(self.build_log),
                *bubblewrap.command(self._host, _manifest(self._source.archive), descriptors),
                env=bubblewrap.environment(self._host, self._token),
                stdin=subprocess.DEVNULL,
                pass_fds=descriptors,
                start_new_session=True,
            )
        self._stack.push_async_callback(self._end_sandbox)
        try:
            socket_fd, self._disk = await self._before_exit(
                _receive(ours), SANDBOX_SECONDS, "start"
            )
        except Failure:
            await asyncio.wait([self._process.output_ended], timeout=1)
            reason = self.run_log.text().strip()[-300:] or "it gave no reason"
            raise HostFault(f"the sandbox did not start: {reason}") from None
        listener = self._stack.enter_context(socket.socket(fileno=socket_fd))
        self._tree = ProcessTree(transport.get_pid())
        self._stack.callback(asyncio.create_task(self._watch()).cancel)
        await self._before_exit(_receive(ours), self._host.limits.build_seconds, "build")
        return listener

    async def _end_sandbox(self) -> None:
        self._kill()
        await asyncio.wait([self._process.output_ended], timeout=5)
        self._process.transport.close()
        if self._disk is not None:
            os.close(self._disk)

    def _kill(self) -> None:
        """The sandbox's first process dies with bwrap, and the kernel then ends the rest."""
        if not self._process.exit.done():
            with suppress(ProcessLookupError):
                self._process.transport.kill()

    async def _watch(self) -> None:
        while not self._process.exit.done():
            self._check_limits()
            await asyncio.sleep(WATCH_SECONDS)

    def _check_limits(self) -> None:
        if self._tree is None or self._disk is None:
            return
        self._tree.scan()
        limits = self._host.limits
        exceeded = {
            "process_limit": self._tree.threads - bubblewrap.OWN_PROCESSES > limits.processes,
            "memory_limit": self._tree.megabytes > limits.memory_mb,
            "disk_limit": _is_full(os.fstatvfs(self._disk)),
        }
        if verdict := next((name for name, over in exceeded.items() if over), None):
            self._failure = self._failure or verdicts.of_limit(verdict, limits)
            self._kill()

    async def _accept(self, listener: socket.socket) -> Connection:
        loop = asyncio.get_running_loop()
        listener.setblocking(False)
        with listener:  # a bot gets one connection
            accepted, _ = await loop.sock_accept(listener)
        accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        _, connection = await loop.connect_accepted_socket(
            lambda: Connection(self._clock, lambda _: None), accepted
        )
        self._stack.callback(connection.abort)
        try:
            if (await connection.greet()).token != self._token:
                raise Fault("unauthorized", "send SIMPLERACE_TOKEN's value as the token in hello")
        except Fault as fault:
            connection.finish(fault)
            raise Failure("start_failed", f"its hello failed: {fault}") from None
        return connection

    async def _before_exit(
        self, work: Coroutine[Any, Any, Result], seconds: float, phase: verdicts.Phase
    ) -> Result:
        task = asyncio.create_task(work)
        either: list[asyncio.Future[Any]] = [task, self._process.exit]
        try:
            # Counted in short waits, so that a stall of the host uses up just one of them.
            for _ in range(round(seconds / WATCH_SECONDS) + 1):
                await asyncio.wait(either, timeout=WATCH_SECONDS, return_when="FIRST_COMPLETED")
                if self._process.exit.done():
                    await asyncio.wait([task], timeout=WATCH_SECONDS)
                if task.done() or self._process.exit.done():
                    break
            if task.done():
                with suppress(EOFError):
                    return task.result()
                await asyncio.wait([self._process.exit], timeout=seconds)
        finally:
            task.cancel()
            await asyncio.wait([task])  # it lets go of its socket before that is closed
        raise verdicts.of_phase(phase, self._process, seconds)


def _manifest(archive: bytes) -> bundle.Manifest:
    with zipfile.ZipFile(io.BytesIO(archive)) as files:
        return bundle.parse_manifest(files.read(bundle.MANIFEST))


def _in_memory(data: bytes, stack: ExitStack) -> int:
    """Unlike a temporary file, this leaves nothing behind after kill -9."""
    file = stack.enter_context(os.fdopen(os.memfd_create("simplerace"), "w+b"))
    file.write(data)
    file.seek(0)
    return file.fileno()


def _is_full(disk: os.statvfs_result) -> bool:
    return disk.f_bfree == 0 or disk.f_files - disk.f_ffree > bubblewrap.MAX_FILES


async def _succeeds(process: Process) -> None:
    if await asyncio.shield(process.exit):
        raise EOFError


async def _receive(control: socket.socket) -> list[int]:
    """The descriptors in the launcher's next message."""
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    descriptor = control.fileno()
    loop.add_reader(descriptor, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(descriptor)
    message, descriptors, _, _ = socket.recv_fds(control, 16, 2)
    if not message:
        raise EOFError
    for each in descriptors:
        os.set_inheritable(each, False)
    return descriptors

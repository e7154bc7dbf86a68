"""A hosted entry as a player: built, started, watched against its limits, and ended."""

import asyncio
import io
import os
import signal
import socket
import struct
import subprocess
import tempfile
from contextlib import AsyncExitStack, ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from simplerace_league.sandbox import bubblewrap, builds, kernels, verdicts
from simplerace_league.sandbox.bubblewrap import Descriptors, Host, describe
from simplerace_league.settings import Limits
from simplerace_protocol import Fault
from simplerace_protocol.messages import Done
from simplerace_server.clock import Clock
from simplerace_server.connection import Connection
from simplerace_server.launch import bundle, legacy, process_tree, starting
from simplerace_server.launch.pipes import Pipes
from simplerace_server.launch.process_tree import ProcessTree
from simplerace_server.launch.processes import CappedLog, Process
from simplerace_server.launch.starting import Launched, LaunchFailed, Program, before_exit
from simplerace_server.launch.verdicts import (
    STUCK,
    Failure,
    Moment,
    of_fault,
    of_launch,
    split_stack,
    stuck_at,
)
from simplerace_server.play.budget import verdict_of
from simplerace_server.play.lockstep import LockstepBot, MeteredBot
from simplerace_server.play.match import Match, Player
from simplerace_server.play.practice import welcome
from simplerace_server.play.remote import RealtimeBot

WATCH_SECONDS = 0.05
SANDBOX_SECONDS = 60
COMPILE_SECONDS = 120  # for our own code to start, which an entrant cannot make quicker
KILLED = (-9, 128 + 9)


class HostFault(Exception):
    """The league's machine failed, not the team. The job is played again."""


class Source(NamedTuple):
    """Where a player comes from. With none of these, it is connected."""

    house: str | None = None
    command: list[str] | None = None  # a built-in bot, which needs no sandbox
    archive: bytes | None = None
    erased: bool = False
    any_bot: bool = False  # whether the archive's sandbox has `simplerace_bots`


class _Sandboxed(Process):
    def __init__(self, build_log: CappedLog) -> None:
        super().__init__()
        self._build_log = build_log

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        (self._build_log if fd == 1 else self.log).add(data)


class HostedBot:
    def __init__(self, source: Source, host: Host, stack: AsyncExitStack) -> None:
        """Prepare a bot whose processes all end when the stack is closed."""
        self._source, self._host, self._stack = source, host, stack
        self._process: Process
        self._tree: ProcessTree | None = None
        self._disk: int | None = None
        self._failure: Failure | None = None
        self._folder = bubblewrap.HOME
        self.connection: Connection | None = None
        self.build_log = CappedLog()

    @property
    def run_log(self) -> CappedLog:
        return CappedLog() if self._process.log is self.build_log else self._process.log

    def logs(self) -> tuple[str, str]:
        """The logs of the build and the run. A stuck bot's stack keeps only the team's frames."""
        log, places = split_stack(self.run_log.text(), self._folder)
        if places:
            log += "\nThe league ended the bot at " + "\n  called from ".join(places) + "\n"
        return self.build_log.text(), log

    @property
    def was_killed(self) -> bool:
        """Whether something else killed it, such as a host that is short of memory."""
        ours = self._failure and self._failure.verdict in verdicts.ENDED_BY_THE_LEAGUE
        return self._process.exit.done() and self._process.exit.result() in KILLED and not ours

    async def seat(self, match: Match) -> Player:
        """Build and start the bot. A bot that does not start is a player with a verdict already."""
        confined = self._source.archive and self._host.sandboxed
        program = Program("", self._source.command or [])
        if self._source.archive:
            manifest = bundle.stored_manifest(self._source.archive)
            program = Program.of("", manifest, match.game.name)
        seconds = self._host.limits.start_seconds
        if self._source.command or program.run == bundle.RUN_WEIGHTS:
            seconds = max(seconds, COMPILE_SECONDS)
        try:
            bot = await (self._start_in_sandbox if confined else self._start_unconfined)(program)
            hello = bot.hello(Clock(), may_retry=False)
            connection = await before_exit(bot.process, hello, seconds)
        except LaunchFailed as failed:
            self._process = failed.process
            if failed.phase == "build" and not confined:
                self.build_log = failed.process.log
            return self._absent(of_launch(failed, program))
        except Fault as fault:
            return self._absent(
                Failure("start_failed", f"its hello failed: {fault.cause}", fault.remedy)
            )
        except (OSError, legacy.PortTaken) as error:
            raise HostFault(f"a bot could not be launched: {error}") from None
        self.connection = connection
        connection.send_model(welcome(match.game))
        if match.realtime:
            return RealtimeBot(connection, match)
        if self._tree:
            return MeteredBot(connection, match, self._tree)
        return LockstepBot(connection, match)

    async def finish(self, done: Done) -> None:
        """Send `done`.

        The bot gets a moment to end by itself, so that what it printed reaches its log.
        """
        if self.connection:
            self.connection.send_model(done)
            self.connection.finish()
            await asyncio.wait([self._process.output_ended], timeout=1)

    async def diagnose(self, moment: Moment | None = None) -> Failure:
        """Why the bot failed, once it has had a moment to say so itself."""
        if not self._is_stuck():
            await self._process.wait_for_output(1)
        if self._tree:
            self._tree.scan()
        self._check_limits()
        fault = self.connection.ended.result() if self.connection else None
        failure = self._failure or of_fault(fault, self._process, moment)
        exit_code = self._process.exit.result() if self._process.exit.done() else None
        if exit_code is None and self._tree:
            self._tree.ask_for_stacks()
            await asyncio.wait([self._process.output_ended], timeout=1)
        log = (self.build_log if failure.verdict == "build_failed" else self.run_log).text()
        _, places = split_stack(log, self._folder)
        if places and failure.verdict in STUCK:
            return stuck_at(failure, places[0])
        return verdicts.explained(failure, log, exit_code, self._folder, self._host, moment)

    def _is_stuck(self) -> bool:
        """Say whether it timed out.

        Such a bot has had its time already, and would only burn more of it.
        """
        ended = self.connection.ended if self.connection else None
        fault = ended.result() if ended and ended.done() else None
        return fault is not None and verdict_of(fault) in STUCK

    def _absent(self, failure: Failure) -> Player:
        self._failure = self._failure or failure
        absent = Player("")
        absent.verdict = failure.verdict
        return absent

    async def _start_unconfined(self, program: Program) -> Launched:
        python = describe(self._host.python).executable
        if self._source.archive:
            scratch = tempfile.TemporaryDirectory(prefix="simplerace-", ignore_cleanup_errors=True)
            folder = self._folder = Path(self._stack.enter_context(scratch)).resolve()
            bundle.write_files(bundle.read_zip(io.BytesIO(self._source.archive)), folder)
            program = program._replace(folder=folder)
        seconds = self._host.limits.build_seconds
        self.build_log = await starting.build(program, seconds, python, metered=True)
        bot = await self._stack.enter_async_context(
            starting.start(program, bubblewrap.HOSTED_VARIABLES, python=python)
        )
        self._process = bot.process
        if process_tree.AVAILABLE:
            self._tree = bot.process.tree = ProcessTree(bot.process.transport.get_pid())
        return bot

    async def _start_in_sandbox(self, program: Program) -> Launched:
        assert self._source.archive and program.manifest
        pipes = None
        if program.protocol == "lines":
            pipes = Pipes(self._stack.enter_context(ExitStack()))
        lines = (pipes.stdin, pipes.stdout) if pipes else ()
        older_protocol = legacy.protocol_of(program.game) if program.protocol == "legacy" else None
        token = starting.new_token()
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._stack.enter_context(ours)
        ended = _unnamed_file(bytes(8), self._stack)
        with ExitStack() as handed_over:
            handed_over.enter_context(theirs)
            archive, built, draft = self._source.archive, None, None
            if program.build and builds.can_keep():
                key = bubblewrap.build_key(archive, self._host, any_bot=self._source.any_bot)
                if built := handed_over.enter_context(builds.find(key)):
                    self.build_log.add(built.log)
                else:
                    draft = self._stack.enter_context(builds.draft(key))
            compiled = await self._kernels(handed_over) if kernels.are_wanted_by(archive) else None
            descriptors = Descriptors(
                control=theirs.fileno(),
                ended=ended,
                entry=None if built else _unnamed_file(archive, handed_over),
                built=built.file.fileno() if built else None,
                draft=draft.file.fileno() if draft else None,
                kernels=compiled.file.fileno() if compiled else None,
            )
            launch = asyncio.get_running_loop().subprocess_exec(
                lambda: _Sandboxed(self.build_log),
                *bubblewrap.command(
                    self._host,
                    program.manifest,
                    descriptors,
                    lines,
                    older_protocol,
                    any_bot=self._source.any_bot,
                ),
                env=bubblewrap.environment(self._host, token),
                stdin=subprocess.DEVNULL,
                pass_fds=(*filter(None, descriptors), *lines),
                start_new_session=True,
            )
            launching = asyncio.create_task(launch)
            try:
                await asyncio.wait([launching])
            finally:  # cancelling the launch itself would kill only bwrap, and not its child
                transport, self._process = await launching
                self._stack.push_async_callback(self._end_sandbox)
        try:
            socket_fd, self._disk = await before_exit(
                self._process, _receive(ours), SANDBOX_SECONDS
            )
        except LaunchFailed:
            await asyncio.wait([self._process.output_ended], timeout=1)
            reason = self.run_log.text().strip()[-300:] or "it gave no reason"
            raise HostFault(f"the sandbox did not start: {reason}") from None
        listener = self._stack.enter_context(socket.socket(fileno=socket_fd))
        self._tree = self._process.tree = ProcessTree(
            transport.get_pid(), partial(_seconds_in, ended)
        )
        self._stack.callback(asyncio.create_task(self._watch()).cancel)
        await before_exit(self._process, _receive(ours), self._host.limits.build_seconds, "build")
        if draft:
            await asyncio.to_thread(draft.keep, self.build_log.to_bytes())
        if older_protocol:
            with_gateway = starting.with_gateway(self._process, listener, program)
            return await self._stack.enter_async_context(with_gateway)
        if pipes:
            listener.close()
            return self._stack.enter_context(
                closing(starting.OnPipes(self._process, pipes, program))
            )
        return self._stack.enter_context(closing(starting.OnSocket(self._process, listener, token)))

    async def _kernels(self, files: ExitStack) -> builds.Build | None:
        """Open the build that holds our compiled kernels, and make it first if need be."""
        archive, host = kernels.archive(), self._host._replace(limits=Limits())
        key = bubblewrap.build_key(archive, host, any_bot=False)
        if builds.can_keep() and not (builds.folder() / key).exists():
            program = Program.of("", bundle.stored_manifest(archive), host.game)
            async with AsyncExitStack() as stack:
                with suppress(LaunchFailed):  # the bot can compile them itself
                    await HostedBot(Source(archive=archive), host, stack)._start_in_sandbox(program)
        return files.enter_context(builds.find(key))

    async def _end_sandbox(self) -> None:
        self._kill()
        await asyncio.wait([self._process.output_ended], timeout=5)
        self._process.transport.close()
        if self._disk is not None:
            os.close(self._disk)

    def _kill(self) -> None:
        """Kill bwrap's process group.

        The sandbox's first process is in that group until it is set up, and from then on dies with
        bwrap. The kernel ends the rest.
        """
        if not self._process.exit.done():
            with suppress(ProcessLookupError):
                os.killpg(self._process.transport.get_pid(), signal.SIGKILL)

    async def _watch(self) -> None:
        while self._tree and not self._process.exit.done():
            self._tree.scan_if_due()
            self._check_limits()
            await asyncio.sleep(WATCH_SECONDS)

    def _check_limits(self) -> None:
        if self._tree is None or self._disk is None:
            return
        limits = self._host.limits
        exceeded = {
            "process_limit": self._tree.threads - bubblewrap.OWN_PROCESSES > limits.processes,
            "memory_limit": self._tree.megabytes > limits.memory_mb,
            "disk_limit": _is_full(os.fstatvfs(self._disk)),
        }
        if verdict := next((name for name, over in exceeded.items() if over), None):
            self._failure = self._failure or verdicts.of_limit(verdict, limits)
            self._kill()


def _unnamed_file(data: bytes, stack: ExitStack | AsyncExitStack) -> int:
    """Put data in a file that has no name, and so leaves nothing behind after kill -9."""
    file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    file.write(data)
    file.seek(0)
    return file.fileno()


def _seconds_in(report: int) -> float:
    return float(struct.unpack("d", os.pread(report, 8, 0))[0])


def _is_full(disk: os.statvfs_result) -> bool:
    return disk.f_bfree == 0 or disk.f_files - disk.f_ffree > bubblewrap.MAX_FILES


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

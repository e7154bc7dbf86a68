"""Launching a bot: build it, start it with a listener and a token of its own, and wait for it."""

import asyncio
import math
import re
import secrets
import socket
import sys
from collections.abc import AsyncIterator, Coroutine, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from simplerace_games import find_game
from simplerace_protocol import Fault
from simplerace_server.clock import Clock
from simplerace_server.connection import Connection
from simplerace_server.launch import legacy, process_tree
from simplerace_server.launch.bundle import Manifest
from simplerace_server.launch.pipes import Pipes, until_it_reads, watch
from simplerace_server.launch.process_tree import ProcessTree
from simplerace_server.launch.processes import CappedLog, Process, run_command
from simplerace_server.launch.translator import Translator
from simplerace_server.play.lockstep import WALL_FACTOR

Result = TypeVar("Result")
Phase = Literal["build", "start"]

POLL_SECONDS = 0.05
SLEEP_FACTOR = 2  # a bot that waits for nothing holds a worker all that time


class Program(NamedTuple):
    name: str
    run: str | Sequence[str]  # a shell's command line, or arguments
    build: str | None = None
    folder: Path | None = None
    waits_for: str | None = None  # whom it waits for, without a limit, before it says hello
    manifest: Manifest | None = None
    game: str = ""  # needed with a manifest that names a protocol
    is_builtin: bool = False
    original: Path | None = None  # the author's own folder, if `folder` is a copy of it

    @classmethod
    def of(cls, name: str, manifest: Manifest, game: str, folder: Path | None = None) -> "Program":
        return cls(name, manifest.run, manifest.build, folder, manifest=manifest, game=game)

    @property
    def working_folder(self) -> Path | None:
        if self.folder and self.manifest and self.manifest.folder:
            return self.folder / self.manifest.folder
        return self.folder

    @property
    def protocol(self) -> str | None:
        return self.manifest.protocol if self.manifest else None

    @property
    def needs_usual_port(self) -> bool:
        """Whether it knows only its protocol's usual port.

        Outside a sandbox, only one such program can run at a time.
        """
        return self.protocol == "legacy" and legacy.PORT_VARIABLE not in self.run


def how_to_connect(run: str | Sequence[str]) -> str:
    """Advice for a bot that was started with this command, and never connected."""
    if not isinstance(run, str) or re.search(r"\bpython|\.py\b", run):
        advice = (
            "a Python bot must call run(...), with its function or class, at the end of its file"
        )
    else:
        advice = "it must connect to SIMPLERACE_SERVER and send SIMPLERACE_TOKEN as its token"
    return f'{advice}. A bot that reads and prints lines needs protocol = "lines" in bot.toml'


class LaunchFailed(Exception):
    """The process ended, or else its time ran out and `exit_code` is None."""

    def __init__(self, phase: Phase, process: Process, seconds: float) -> None:
        super().__init__(phase)
        self.phase, self.process, self.seconds = phase, process, seconds
        self.exit_code = process.exit.result() if process.exit.done() else None


class HostTooBusy(TimeoutError):
    """A process waited so long for a core that we cannot tell whether it is too slow."""


class Allowance:
    """The time to build or to start: CPU time if the process is metered, and otherwise wall time.

    Wall time is counted in short waits, so that a stall of the host uses up just one of them.
    """

    def __init__(self, seconds: float, phase: Phase, tree: ProcessTree | None) -> None:
        self._seconds, self._phase, self._tree = seconds, phase, tree
        self._wall = self._asleep = self._cpu_before = 0.0
        if tree:
            tree.scan()
            self._cpu_before = tree.cpu_seconds()

    def count_wait(self) -> float | None:
        """Count one more wait. Returns the limit that the process has passed, if it has."""
        self._wall += POLL_SECONDS
        used = self._tree.cpu_seconds() - self._cpu_before if self._tree else self._wall
        if used > self._seconds:
            return self._seconds
        if self._tree and not self._tree.is_runnable():
            self._asleep += POLL_SECONDS
        if self._asleep > SLEEP_FACTOR * self._seconds:
            return SLEEP_FACTOR * self._seconds
        if self._wall > WALL_FACTOR * self._seconds:
            raise HostTooBusy(
                f"the host is too busy, and gave it only {used:.1f} s of CPU time "
                f"in {self._wall:.0f} s to {self._phase}"
            )
        return None


def explain_failed_start(program: Program, failed: LaunchFailed) -> str:
    """Why a bot of lines or of an older protocol did not start. The text follows its name."""
    expected = "read its standard input"
    if program.protocol == "legacy":
        older = legacy.protocol_of(program.game)
        port = older.port if program.needs_usual_port else f"${legacy.PORT_VARIABLE}"
        expected = f"connect to port {port} of 127.0.0.1 as a client of {older.name}"
    if failed.exit_code is None:
        return f"did not {expected} in {failed.seconds:g} s"
    return f"exited with code {failed.exit_code}, and did not {expected}"


class Launched:
    """A running bot, and the way to reach it. A sandbox makes its own of each."""

    def __init__(self, process: Process, token: str) -> None:
        self.process, self.token = process, token
        self.lacked_token = False
        self._connection: Connection | None = None

    async def streams(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        """Its next connection, for a caller that reads the hello itself."""
        reader = asyncio.StreamReader()
        transport = await self._connect(protocol := asyncio.StreamReaderProtocol(reader))
        return reader, asyncio.StreamWriter(transport, protocol, reader, asyncio.get_running_loop())

    async def hello(self, clock: Clock, *, may_retry: bool = True) -> Connection:
        """Its connection, once it has said hello. The bot is told what is wrong with a hello."""
        while True:
            await self._connect(connection := Connection(clock, lambda _: None))
            self._connection = connection
            try:
                if (await connection.greet()).token == self.token:
                    self._stop_listening()
                    return connection
                self.lacked_token = not connection.hello.token
                raise Fault("unauthorized", "send SIMPLERACE_TOKEN's value as the token in hello")
            except Fault as fault:
                connection.finish(fault)
                if not may_retry and fault.code != "closed":  # that one only tried the port
                    raise

    def close(self) -> None:
        self._stop_listening()
        if self._connection:
            self._connection.abort()

    async def _connect(self, protocol: asyncio.Protocol) -> asyncio.Transport:
        raise NotImplementedError

    def _stop_listening(self) -> None:
        pass


class OnSocket(Launched):
    def __init__(self, process: Process, listener: socket.socket, token: str) -> None:
        super().__init__(process, token)
        self._listener = listener
        listener.setblocking(False)

    async def _connect(self, protocol: asyncio.Protocol) -> asyncio.Transport:
        loop = asyncio.get_running_loop()
        accepted, _ = await loop.sock_accept(self._listener)
        accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        transport, _ = await loop.connect_accepted_socket(lambda: protocol, accepted)
        return transport

    def _stop_listening(self) -> None:
        self._listener.close()


class OnPipes(Launched):
    """A bot that reads and prints lines."""

    def __init__(
        self, process: Process, pipes: Pipes, program: Program, *, may_sleep: bool = False
    ) -> None:
        super().__init__(process, new_token())
        assert program.manifest
        self._pipes, self._name, self._may_sleep = pipes, program.name or "bot", may_sleep
        self._clock = Clock()
        self._translator = Translator(
            find_game(program.game), program.manifest, self._clock, process.log.add
        )
        self._watch: asyncio.Task[None] | None = None

    async def _connect(self, protocol: asyncio.Protocol) -> asyncio.Transport:
        translator, process, clock = self._translator, self.process, self._clock
        translator.begin(await self._pipes.connect(translator))
        await until_it_reads(translator, self._pipes, clock)
        pid = process.transport.get_pid()
        self._watch = asyncio.create_task(
            watch(translator, pid, process.exit, clock, may_sleep=self._may_sleep)
        )
        translator.introduce(protocol, self._name, self.token)
        return translator

    def close(self) -> None:
        super().close()
        if self._watch:
            self._watch.cancel()


def new_token() -> str:
    return secrets.token_hex(16)


async def build(
    program: Program,
    seconds: float = math.inf,
    python: str = sys.executable,
    *,
    metered: bool = False,
) -> CappedLog:
    """Run the program's build, if it has one, and return its output."""
    if not program.build:
        return CappedLog()
    async with run_command(program.build, program.working_folder, {}, python=python) as process:
        if metered and process_tree.AVAILABLE:
            process.tree = ProcessTree(process.transport.get_pid())
        if await before_exit(process, _exit_code(process), seconds, "build"):
            raise LaunchFailed("build", process, seconds)
    return process.log


async def _exit_code(process: Process) -> int:
    return await asyncio.shield(process.exit)


@asynccontextmanager
async def start(
    program: Program,
    variables: Mapping[str, str] | None = None,
    *,
    interactive: bool = False,
    python: str = sys.executable,
    stdin: int | None = None,
) -> AsyncIterator[Launched]:
    """Run a bot with no sandbox. Leaving ends its processes and its connection."""
    running = partial(
        run_command, program.run, program.working_folder, interactive=interactive, python=python
    )
    with ExitStack() as ends:
        if program.protocol == "lines":
            pipes = Pipes(ends)
            async with running(variables or {}, stdin=pipes.stdin, stdout=pipes.stdout) as process:
                bot = OnPipes(process, pipes, program, may_sleep=interactive)
                yield ends.enter_context(closing(bot))
            return
        if program.protocol == "legacy":
            port = ends.enter_context(
                legacy.open_port(program.game, usual=program.needs_usual_port)
            )
            variables = {**(variables or {}), legacy.PORT_VARIABLE: str(port.getsockname()[1])}
            async with (
                running(variables) as process,
                with_gateway(process, port, program) as launched,
            ):
                yield launched
            return
        listener = ends.enter_context(socket.create_server(("127.0.0.1", 0)))
        address, token = f"127.0.0.1:{listener.getsockname()[1]}", new_token()
        variables = {**(variables or {}), "SIMPLERACE_SERVER": address, "SIMPLERACE_TOKEN": token}
        async with running(variables, stdin=stdin) as process:
            yield ends.enter_context(closing(OnSocket(process, listener, token)))


@asynccontextmanager
async def with_gateway(
    client: Process, port: socket.socket, program: Program
) -> AsyncIterator[Launched]:
    """Run a gateway for a client of an older protocol.

    The gateway is no child of the client, so no meter of the client's CPU time sees it.
    """
    gateway = Program("", legacy.gateway_command(program.game, program.name or "bot"))
    async with start(gateway, stdin=port.fileno()) as launched:
        port.close()
        own = client.gateway = launched.process
        launched.process = client

        def pass_on_traceback(_: object) -> None:
            if "Traceback" in own.log.text():
                client.log.add(own.log.text().encode())

        own.output_ended.add_done_callback(pass_on_traceback)
        if legacy.protocol_of(program.game).is_udp:  # no socket would tell the gateway
            client.exit.add_done_callback(lambda _: Clock().call_later(1, launched.close))
        yield launched


async def before_exit(
    process: Process, work: Coroutine[Any, Any, Result], seconds: float, phase: Phase = "start"
) -> Result:
    """What `work` returns, or LaunchFailed. It may raise EOFError if the process is ending."""
    allowance, passed = Allowance(seconds, phase, process.tree), None
    task = asyncio.create_task(work)
    either: list[asyncio.Future[Any]] = [task, process.exit]
    try:
        while passed is None:
            done, _ = await asyncio.wait(
                either, timeout=POLL_SECONDS, return_when="FIRST_COMPLETED"
            )
            if done:
                break
            passed = allowance.count_wait()
        if not task.done():  # its last bytes may be unread
            await asyncio.wait([task], timeout=POLL_SECONDS)
        if task.done():
            with suppress(EOFError):
                return task.result()
            await asyncio.wait([process.exit], timeout=seconds)
    finally:
        task.cancel()
        await asyncio.wait([task])  # it lets go of its socket before that is closed
    raise LaunchFailed(phase, process, passed or seconds)

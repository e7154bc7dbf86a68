"""A league at work. The commands and queries run on threads here, so the event loop never waits."""

import asyncio
import tempfile
import time
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, Concatenate

from simplerace_league.background import in_background
from simplerace_league.contest import verify as verifier
from simplerace_league.contest.disk import DiskFull, note_refusal
from simplerace_league.contest.handing_in import Bot, Receipt
from simplerace_league.contest.reports import check_upload
from simplerace_league.contest.verify import Confirmation, Track
from simplerace_league.course.platform import PlatformCourse, PlatformMember
from simplerace_league.operations import Operation
from simplerace_league.people.callers import Caller
from simplerace_league.play.connected_teams import ConnectedTeams
from simplerace_league.play.coordinator import (
    Activity,
    Coordinator,
    Errand,
    TrialsLeft,
)
from simplerace_league.play.jobs import BuiltinCommand
from simplerace_league.play.runner import JobRunner
from simplerace_league.play.scheduler import Scheduler
from simplerace_league.sandbox.bubblewrap import Host
from simplerace_league.sandbox.hosted_bot import HostFault
from simplerace_league.store.folder import ENTRIES, League
from simplerace_league.store.locks import Lock
from simplerace_league.store.threads import Arguments, Result, Threads
from simplerace_protocol.errors import UserError
from simplerace_protocol.machine import cores
from simplerace_server.clock import Clock
from simplerace_server.launch import bundle
from simplerace_server.launch.bundle.ignored import secrets_in
from simplerace_server.launch.workers import Advance, Work, Workers

UPLOAD_BYTES_IN_MEMORY = 256 * 1024  # of each; the rest waits on disk
PROBE_SECONDS = 30  # between tries of a sandbox that does not work, for the staff's page
LANGUAGES_SECONDS = 10  # between looks at whether the host's languages must be tried

FetchMembers = Callable[[PlatformCourse], Awaitable[list[PlatformMember]]]


class NoSandbox(UserError):
    """Code that is handed in cannot be run safely on this host."""


class Service(Threads):
    """`read` runs a query, and `change` a command."""

    def __init__(
        self,
        league: League,
        builtin: BuiltinCommand,
        clock: Clock,
        check_weights: bundle.CheckWeights | None = None,
        scheduler: Scheduler | None = None,
    ) -> None:
        """Without `check_weights`, an upload cannot be a weights file.

        Without a `scheduler`, the league shares nothing with others.
        """
        super().__init__(league)
        self._check_weights = check_weights
        self.builtin = builtin
        self.platform_members: FetchMembers | None = None  # set by a server that has LTI
        runner = JobRunner(self, builtin)
        self.scheduler = scheduler or Scheduler()
        self.connected_teams = ConnectedTeams(runner, clock, self.scheduler.sparring_slots)
        self._coordinator = Coordinator(runner, self.connected_teams, self.scheduler)
        self._handing_in = asyncio.Lock()
        self._slow_change = asyncio.Lock()
        self._sandbox_problem: str | None = None
        self._next_probe = 0.0

    async def change(
        self,
        command: Callable[Concatenate[League, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        result = await super().change(command, *args, **kwargs)
        self._coordinator.wake()
        return result

    async def play_what_is_due(self, report: Callable[[TrialsLeft], None] = lambda _: None) -> None:
        await self._coordinator.play_what_is_due(report)

    async def play_until_cancelled(self) -> None:
        async with in_background(self._refresh_languages()):
            await self._coordinator.serve()

    async def _refresh_languages(self) -> None:
        """Once in each run, and when the settings change. The pages only read what was found."""
        tried = None
        while True:
            await asyncio.sleep(LANGUAGES_SECONDS)
            host = Host.of(self.league.settings, self.league.folder)
            if self.league.settings.entry != "connected" and host != tried:
                tried = host
                with suppress(UserError, HostFault, OSError):  # `doctor` says what is wrong
                    await self.require_sandbox()
                    await self.scheduler.host_checks.find_languages(host)

    async def require_sandbox(self) -> None:
        host = Host.of(self.league.settings, self.league.folder)
        if problem := await self.scheduler.host_checks.sandbox_problem(host):
            raise NoSandbox("no_sandbox", problem)

    def activity(self) -> Activity:
        return self._coordinator.activity()

    async def sandbox_problem(self) -> str | None:
        """It may be asked often, so its answer can be a little old."""
        if self.league.settings.entry == "connected":
            return None
        if time.monotonic() >= self._next_probe:
            self._next_probe = time.monotonic() + PROBE_SECONDS
            try:
                await self.require_sandbox()
                self._sandbox_problem = None
            except UserError as problem:
                self._sandbox_problem = str(problem)
        return self._sandbox_problem

    async def play_errands(self, errands: Iterable[tuple[str, Errand]]) -> None:
        runner = JobRunner(self, self.builtin)
        await Coordinator(runner, self.connected_teams, self.scheduler).play_errands(errands)

    async def run(self, operation: Operation, caller: Caller, values: Mapping[str, object]) -> Any:
        """Run an operation on the loop, on the writer's thread or on a reader's."""
        if operation.needs_service:
            return await operation.function(self, caller, **values)
        if operation.kind == "slow change":
            async with self._slow_change:  # so that a thread stays free for the pages
                return await self.read(operation.function, caller, **values)
        run = self.change if operation.kind == "change" else self.read
        return await run(operation.function, caller, **values)

    def in_a_worker(self, work: Callable[..., Awaitable[None]], *args: Any) -> Work[None]:
        """Wrap `work(service, *args)` for a worker, which opens this league for itself."""
        bots = [*self.league.builtin_bots()]
        return partial(_open_and_run, self.league.folder, bots, self.builtin, work, args)

    def builtin_bot(self, name: str) -> Bot:
        if name not in (known := self.league.builtin_bots()):
            raise UserError(
                "no_such_bot", f"{name!r:.40} is no built-in bot", f"those are {', '.join(known)}"
            )
        self.builtin(self.league.game.name, name)  # refuses one that cannot play here
        return Bot("builtin", name)

    async def upload(
        self,
        body: AsyncIterable[bytes],
        admit: Callable[[], Awaitable[Caller]],
        hand_in: Callable[[Caller, Bot, float], Awaitable[Receipt]],
    ) -> Receipt:
        """Take a bot from the caller that `admit` returns, and give it to `hand_in`.

        The body is read from the start, while all else may have to wait for the disk. So an upload
        is on time if its last byte was.
        """
        began = self.league.now()
        folder = self.league.folder
        with (
            tempfile.SpooledTemporaryFile(
                UPLOAD_BYTES_IN_MEMORY, dir=str(folder / ENTRIES)
            ) as file,
            closing(Lock(folder, "uploads")) as uploads_lock,
        ):
            receiving = asyncio.create_task(self._receive(body, file))
            try:
                caller = await admit()
                async with self._noting_refusal(caller):
                    if await self.read(check_upload, caller, began):
                        await asyncio.to_thread(uploads_lock.share)
                received = await receiving
            finally:
                receiving.cancel()
                await asyncio.gather(receiving, return_exceptions=True)
            async with self._noting_refusal(caller), self._handing_in:
                await self.require_sandbox()
                async with self.scheduler.unpacking:
                    bot = await asyncio.to_thread(_unpack, file, self._check_weights)
                return await hand_in(caller, bot, received)

    @asynccontextmanager
    async def _noting_refusal(self, caller: Caller) -> AsyncIterator[None]:
        """The note needs a transaction of its own, since the upload's is rolled back."""
        try:
            yield
        except DiskFull:
            await self.change(note_refusal, caller)
            raise

    async def finish_uploads(self) -> None:
        """Wait for those that have arrived whole."""
        async with self._handing_in:
            pass

    async def _receive(self, body: AsyncIterable[bytes], file: IO[bytes]) -> float:
        """Returns the time of the last byte."""
        unwritten = bytearray()
        async for chunk in body:
            if len(unwritten) >= UPLOAD_BYTES_IN_MEMORY:
                await asyncio.to_thread(file.write, unwritten)
                unwritten = bytearray()
            unwritten += chunk
        received = self.league.now()
        await asyncio.to_thread(file.write, unwritten)
        return received


def _unpack(file: IO[bytes], check_weights: bundle.CheckWeights | None) -> Bot:
    file.seek(0)
    found = bundle.find_bot(file.read(), check_weights)
    files = found.files()
    left_out = [name for name in secrets_in(found.listing) if name in files]
    for name in left_out:
        del files[name]
    return Bot.of_files(files)._replace(left_out=tuple(left_out))


@asynccontextmanager
async def running(
    league: League,
    builtin: BuiltinCommand,
    clock: Clock | None = None,
    check_weights: bundle.CheckWeights | None = None,
    scheduler: Scheduler | None = None,
) -> AsyncIterator[Service]:
    with closing(Service(league, builtin, clock or Clock(), check_weights, scheduler)) as service:
        try:
            yield service
        finally:
            await service.connected_teams.close()
            await service.stop()


async def _open_and_run(
    folder: Path,
    builtin_bots: list[str],
    builtin: BuiltinCommand,
    work: Callable[..., Awaitable[None]],
    args: tuple[Any, ...],
    advance: Advance,
) -> None:
    with closing(League(folder, builtin_bots=lambda _: builtin_bots)) as league:
        async with running(league, builtin) as service:
            await work(service, *args)


def verify(export: Path, announced_hash: str | None, track: Track) -> Confirmation:
    """Check an export, on all cores."""
    with closing(Workers(cores())) as workers:
        return verifier.verify(export, workers, announced_hash, track)

"""The workers that play jobs, on this machine or on a cluster."""

import asyncio
import logging
import sys
import time
import traceback
from functools import partial
from pathlib import Path
from typing import Any

from simplerace_games.registry import entry_points
from simplerace_league.play import jobs
from simplerace_league.play.jobs import Job
from simplerace_league.records import JobResult
from simplerace_league.sandbox.hosted_bot import HostFault
from simplerace_league.settings import Settings
from simplerace_protocol.errors import UserError
from simplerace_protocol.extras import require_extra
from simplerace_protocol.machine import cores
from simplerace_server.clock import run_loop
from simplerace_server.launch.workers import Advance, Place, Result, Stuck, Work, Workers, watched
from simplerace_server.play.practice import VERSION

log = logging.getLogger(__name__)
CONNECT_SECONDS = 10
RECOUNT_SECONDS = 2
STUCK_SECONDS = 20  # that a plug-in game may take over one step


class GameFault(UserError):
    """A plug-in game hangs or raises, which is no fault of a team."""


async def play(workers: "Workers | Cluster", job: Job) -> JobResult:
    """Have a worker play the job."""
    is_plug_in = job.origin and job.origin.package  # our own games hold the loop to compile
    try:
        return await workers.run(
            partial(_work, VERSION, job), stuck_seconds=STUCK_SECONDS if is_plug_in else None
        )
    except Stuck as stuck:
        what = f"took over {STUCK_SECONDS:g} s in one call"
        fault = _game_fault(job.game, what, stuck.stack)
        raise fault or HostFault(f"a worker {what}, so this host may be too busy") from None


async def _work(version: str, job: Job, advance: Advance) -> JobResult:
    if version != VERSION:
        raise HostFault(f"a worker has simplerace {VERSION}, and the league {version}")
    try:
        return await jobs.prepare_and_play(job)
    except HostFault:
        raise
    except Exception as error:
        if not (job.origin and job.origin.package):
            raise
        # The game's own exception may have been wrapped in one of ours.
        for each in filter(None, [error, error.__cause__ or error.__context__]):
            frames = reversed(traceback.extract_tb(each.__traceback__))
            stack = [Place(frame.filename, frame.lineno or 0) for frame in frames]
            if fault := _game_fault(job.game, f"raised {each!r:.300}", stack):
                raise fault from None
        raise


def _game_fault(game: str, what: str, stack: list[Place]) -> GameFault | None:
    """Name the innermost place in the game's own package, if the stack has one."""
    package = sys.modules[entry_points()[game][0].module.partition(".")[0]]
    roots = getattr(package, "__path__", [package.__file__])
    for place in stack:
        if any(Path(place.file).is_relative_to(root) for root in roots):
            cause = f"the game {game} {what}, at {place.file}, line {place.line}"
            return GameFault("broken_game", cause, "correct the game, and start the league again")
    return None


def _on_cluster(work: Work[Result], stuck_seconds: float | None) -> Result:
    """Run the work on a Dask worker. If it is stuck, the worker logs where, and ends."""
    return run_loop(watched(work(lambda _: None), stuck_seconds, sys.stderr))


class Cluster:
    """`Workers` on a Dask cluster. A job carries all that it needs, so they share no disk.

    Dask's blocking calls go through threads, since matches share our event loop.
    """

    def __init__(self, address: str) -> None:
        require_extra("cluster", "the league cannot play on a cluster")
        from distributed import Client

        self._connect = partial(Client, address, timeout=CONNECT_SECONDS, set_as_default=False)
        self._address = address
        self._client: Any = None
        self._threads: list[int] | None = None  # of each worker
        self._counted_at = 0.0

    async def count(self) -> int:
        if time.monotonic() - self._counted_at > RECOUNT_SECONDS:
            try:
                threads = await asyncio.to_thread(self._count_threads)
            except (OSError, RuntimeError, ValueError) as error:
                self.close()
                raise UserError(
                    "cluster_unreachable",
                    f"no Dask scheduler answers at {self._address} ({error!s:.100})",
                    "start it, or take cluster out of the settings",
                    operation="settings",
                ) from None
            if not threads and self._threads != []:
                log.warning("The cluster at %s has no workers; jobs wait for one.", self._address)
            if max(threads, default=1) > 1 >= max(self._threads or [1]):
                log.warning(
                    "A worker of the cluster at %s has %d threads, but bots cannot be started from "
                    "two threads at once. Start the workers with --nthreads 1 --nworkers=-1.",
                    self._address,
                    max(threads),
                )
            self._threads, self._counted_at = threads, time.monotonic()
        return len(self._threads or [])

    def _count_threads(self) -> list[int]:
        if self._client and self._client.status != "running":
            self.close()
        self._client = self._client or self._connect()
        return list(self._client.nthreads().values())

    async def run(self, work: Work[Result], *, stuck_seconds: float | None = None) -> Result:
        # Not pure, or a retry would get the cached failure. A partial keeps the job whole.
        executor = self._client.get_executor(pure=False)
        result = asyncio.wrap_future(executor.submit(partial(_on_cluster, work, stuck_seconds)))
        try:
            await asyncio.wait([result])
            if result.cancelled():
                raise HostFault("the cluster dropped the job")
            return result.result()  # type: ignore[no-any-return]
        finally:
            result.cancel()

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close(timeout=2)


def workers_for(settings: Settings, niceness: int) -> Workers | Cluster:
    if settings.cluster:
        return Cluster(settings.cluster)
    return Workers(settings.workers or cores(), niceness=niceness)  # threads forbid a fork

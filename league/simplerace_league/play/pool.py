"""The workers that play jobs, on this machine or on a cluster, and how teams share them."""

import asyncio
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Collection
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import partial
from typing import Any

from simplerace_league.play import jobs
from simplerace_league.play.jobs import Job
from simplerace_league.records import JobResult
from simplerace_league.sandbox.hosted_bot import HostFault
from simplerace_league.settings import Settings
from simplerace_protocol.errors import UserError
from simplerace_protocol.extras import require_extra
from simplerace_protocol.machine import cores
from simplerace_server.play.practice import VERSION

log = logging.getLogger(__name__)
CONNECT_SECONDS = 10
RECOUNT_SECONDS = 2
PROCESSES = multiprocessing.get_context("spawn")  # a fork would copy threads' locks and a database


class Pool(ProcessPoolExecutor):
    def __init__(self, workers: int, niceness: int = 0) -> None:
        super().__init__(workers, PROCESSES, _start_worker, (niceness,))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """End the workers. Without `wait`, jobs under way are lost, and can be played again."""
        if not wait:
            for worker in list((self._processes or {}).values()):
                worker.kill()
        super().shutdown(cancel_futures=cancel_futures)


class LocalWorkers:
    def __init__(self, count: int, niceness: int = 0) -> None:
        self._count = count
        self._niceness = niceness
        self._pool: Pool | None = None

    async def count(self) -> int:
        return self._count

    async def play(self, job: jobs.Job) -> JobResult:
        pool = self._pool = self._pool or Pool(self._count, self._niceness)
        try:
            # On a thread, because it may have to start a worker.
            return await asyncio.wrap_future(await asyncio.to_thread(pool.submit, jobs.work, job))
        except BrokenExecutor:  # one dead worker breaks the whole pool
            if pool is self._pool:
                self.close()
            raise

    def close(self) -> None:
        pool, self._pool = self._pool, None
        if pool:
            pool.shutdown(wait=False, cancel_futures=True)


def _work(version: str, job: Job) -> JobResult:
    if version != VERSION:
        raise HostFault(f"a worker has simplerace {VERSION}, and the league {version}")
    return jobs.work(job)


class Cluster:
    """Workers on a Dask cluster. A job carries all that it needs, so they share no disk.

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

    async def play(self, job: Job) -> JobResult:
        # Not pure, or a retry would get the cached failure. A partial keeps the job whole.
        executor = self._client.get_executor(pure=False)
        result = asyncio.wrap_future(executor.submit(partial(_work, VERSION, job)))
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


def workers_for(settings: Settings, niceness: int) -> LocalWorkers | Cluster:
    if settings.cluster:
        return Cluster(settings.cluster)
    return LocalWorkers(settings.workers or cores(), niceness)


def _start_worker(niceness: int) -> None:
    """Lower a worker's priority, and make it end with its parent."""
    if sys.platform != "win32":
        os.nice(niceness)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class FairShare:
    """Gives the next free worker to the team that has had the least wall time."""

    def __init__(self) -> None:
        self._seconds: dict[int, float] = {}  # by team
        self._running: Counter[int] = Counter()
        self._active: set[int] = set()

    def set_active(self, teams: Collection[int]) -> None:
        """Note which teams have jobs to play. One that was idle has saved up no time by that."""
        least = min((self._seconds[team] for team in self._active & {*teams}), default=None)
        if least is None:
            self._seconds.clear()
        for team in {*teams} - self._active:
            self._seconds[team] = max(self._seconds.get(team, 0), least or 0)
        self._active = {*teams}

    def begin(self, waiting: Collection[int]) -> int:
        """Choose a team. One gets a second worker only when all who wait have one."""
        team = min(waiting, key=lambda each: (self._running[each], self._seconds[each]))
        self._running[team] += 1
        return team

    def end(self, team: int, seconds: float) -> None:
        self._running[team] -= 1
        self._seconds[team] = self._seconds.get(team, 0) + seconds

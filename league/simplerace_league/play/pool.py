"""Worker processes on this machine."""

import asyncio
import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

from simplerace_league.play import jobs
from simplerace_league.play.cluster import Cluster
from simplerace_league.records import JobResult
from simplerace_league.settings import Settings
from simplerace_protocol.machine import cores

PROCESSES = multiprocessing.get_context("spawn")  # a fork would copy threads' locks and a database


class Pool(ProcessPoolExecutor):
    def __init__(self, workers: int, niceness: int = 0) -> None:
        super().__init__(workers, PROCESSES, _start_worker, (niceness,))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Without `wait`, jobs under way are lost. They are pure, so they can be played again."""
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


def workers_for(settings: Settings, niceness: int) -> LocalWorkers | Cluster:
    if settings.cluster:
        return Cluster(settings.cluster)
    return LocalWorkers(settings.workers or cores(), niceness)


def _start_worker(niceness: int) -> None:
    """It dies with its parent."""
    if sys.platform != "win32":
        os.nice(niceness)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

"""Workers on a Dask cluster. A job carries all that it needs, so they share no disk."""

import asyncio
import logging
import time
from functools import partial
from typing import Any

from simplerace_league.play import jobs
from simplerace_league.play.jobs import Job
from simplerace_league.records import JobResult
from simplerace_league.sandbox.hosted_bot import HostFault
from simplerace_protocol.errors import UserError
from simplerace_protocol.extras import require_extra
from simplerace_server.play.practice import VERSION

log = logging.getLogger(__name__)
CONNECT_SECONDS = 10
RECOUNT_SECONDS = 2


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

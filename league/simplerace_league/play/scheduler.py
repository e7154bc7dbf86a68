"""What the leagues of one process share: the workers, and whatever else is the host's."""

import asyncio
import time
from collections.abc import Hashable

from simplerace_league.play.pool import Cluster, workers_for
from simplerace_league.play.sharing import FairShare, Queue
from simplerace_league.sandbox.host_checks import HostChecks
from simplerace_league.settings import Settings
from simplerace_protocol.machine import cores
from simplerace_server.launch.workers import Workers

CLAIM_SECONDS = 2  # for a league to read its job, before the worker goes to another
IDLE_WORKER_SECONDS = 30  # without any job, after which the workers' processes end


class Claim:
    """A league's request for one worker, and then its hold on that worker."""

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self.granted: asyncio.Future[float] = asyncio.get_running_loop().create_future()  # when
        self.is_in_use = False


class SharedWorkers:
    """Gives each free worker to a league, which then chooses the job."""

    def __init__(self, workers: Workers | Cluster) -> None:
        self.workers = workers
        self.leagues: set[Hashable] = set()
        self._count = 0
        self._counting = asyncio.Lock()
        self._share = FairShare()
        self._waiting: list[Claim] = []
        self._granted: list[Claim] = []
        self._idle_timer: asyncio.TimerHandle | None = None

    async def count(self, limit: int | None) -> int:
        """Count the workers that may be used. A cluster's come and go."""
        async with self._counting:
            count = await self.workers.count()
        self._count = min(count, limit or count)
        self._grant()
        return self._count

    def claim(self, queue: Queue) -> Claim:
        self._waiting.append(claim := Claim(queue))
        self._grant()
        return claim

    async def use(self, claim: Claim) -> Claim:
        """Hold a worker until it is released. A claim that has ended is replaced by a new one."""
        while claim not in self._granted:
            claim = self.claim(claim.queue)
            try:
                await asyncio.shield(claim.granted)
            except asyncio.CancelledError:
                self.release(claim)
                raise
        claim.is_in_use = True
        return claim

    def release(self, claim: Claim) -> None:
        """End the claim, unless it has ended."""
        if claim in self._waiting:
            self._waiting.remove(claim)
        elif claim in self._granted:
            self._granted.remove(claim)
            self._share.end(claim.queue, time.monotonic() - claim.granted.result())
            self._grant()
            if self._idle_timer:
                self._idle_timer.cancel()
            loop = claim.granted.get_loop()
            self._idle_timer = loop.call_later(IDLE_WORKER_SECONDS, self._end_idle_workers)

    def _grant(self) -> None:
        self._share.set_active([each.queue for each in (*self._granted, *self._waiting)])
        while self._waiting and len(self._granted) < self._count:
            queue = self._share.begin([each.queue for each in self._waiting])
            claim = next(each for each in self._waiting if each.queue == queue)
            self._waiting.remove(claim)
            self._granted.append(claim)
            claim.granted.set_result(time.monotonic())
            claim.granted.get_loop().call_later(CLAIM_SECONDS, self._release_if_unused, claim)

    def _release_if_unused(self, claim: Claim) -> None:
        if not claim.is_in_use:
            self.release(claim)

    def _end_idle_workers(self) -> None:
        if isinstance(self.workers, Workers):
            self.workers.end_idle()


class Scheduler:
    """A server has one for all its leagues, and a command has its own."""

    def __init__(self) -> None:
        self.unpacking = asyncio.Lock()  # as unpacking one upload can take 200 MB
        self.sparring_slots = asyncio.Semaphore(cores())
        self.task_slots = asyncio.Semaphore(cores())  # each of the staff's tasks is a process
        self.host_checks = HostChecks()
        self.served: set[Hashable] = set()  # the leagues of a server, also the idle ones
        self._shared: dict[tuple[str | None, int | None], SharedWorkers] = {}

    def join(self, league: Hashable, settings: Settings, niceness: int) -> SharedWorkers:
        """Give the workers of all leagues with the same `cluster` and `workers`."""
        key = (
            settings.cluster,
            settings.workers if settings.cluster else settings.workers or cores(),
        )
        if key not in self._shared:
            self._shared[key] = SharedWorkers(workers_for(settings, niceness))
        self._shared[key].leagues.add(league)
        return self._shared[key]

    def leave(self, league: Hashable) -> None:
        """The workers end when their last league has left."""
        for key, shared in [*self._shared.items()]:
            shared.leagues.discard(league)
            if not shared.leagues:
                del self._shared[key]
                shared.workers.close()

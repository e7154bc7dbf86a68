"""Asks what is due, and hands those jobs to the workers."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import closing, contextmanager
from typing import NamedTuple

from simplerace_league.contest.schedule import blocks_left
from simplerace_league.copies import marked
from simplerace_league.ladder.matches import add_matches
from simplerace_league.people.callers import LEAGUE
from simplerace_league.people.leaving import finish_erasing
from simplerace_league.play.connected_teams import ConnectedTeams
from simplerace_league.play.pool import Cluster, FairShare, LocalWorkers, workers_for
from simplerace_league.play.runner import JobRunner, job_key
from simplerace_league.play.runs import Due, advance
from simplerace_league.play.runs import due as what_is_due
from simplerace_league.records import MATCHES, Run
from simplerace_league.sandbox.hosted_bot import HostFault
from simplerace_league.store.database import StorageError
from simplerace_league.store.folder import League
from simplerace_league.store.locks import Lock
from simplerace_protocol.errors import Advice, UserError
from simplerace_protocol.machine import cores
from simplerace_server.play.match import Block

log = logging.getLogger(__name__)
POLL_SECONDS = 0.2
TRIES = 5
RETRY_SECONDS = 60  # of a server, after a job has failed that often
SERVERS_NICENESS = 5  # of its workers, so that real-time matches and pages go first
PLANNING_SHARE = 0.05  # of the time, so that many teams cost no more each than a few
TIMED_JOBS = 200  # the latest, from which the time left is estimated


class TrialsLeft(NamedTuple):
    trials_left: int
    waiting_for: list[str]  # connected teams


class _Job(NamedTuple):
    run: Run
    block: Block


class _Trouble(NamedTuple):
    advice: str
    shown_until: float


class Activity(NamedTuple):
    trials_left: int  # of the runs that exist; a ladder adds matches as it goes
    seconds_left: float | None  # None until a job has been timed
    workers: int | None  # None until a cluster has been asked
    busy_workers: int
    plays_elsewhere: bool  # another process is in charge
    waiting_for: list[str]
    troubles: list[str]


class _Running(NamedTuple):
    run: Run
    block: Block
    team_name: str
    began: float


class RepeatedHostFault(UserError):
    """A job keeps failing for a reason that is not its team's."""


class Coordinator:
    """Any number may work on one folder. One of them plays the jobs, and the rest wait."""

    def __init__(self, runner: JobRunner, connected: ConnectedTeams) -> None:
        self._runner = runner
        self._threads = runner.threads
        self._connected = connected
        self._lock = Lock(runner.threads.league.folder, "jobs")
        self._workers: LocalWorkers | Cluster = LocalWorkers(0)
        self._workers_settings: object = None
        self.niceness = 0
        self._share = FairShare()
        self._due: Due
        self._waiting: dict[int, deque[_Job]] = {}  # by team
        self._running: dict[asyncio.Future[None], _Running] = {}
        self._retry_at: dict[tuple[int, int], float] = {}
        self._next_log_at: dict[str, float] = {}
        self._trials_left = 0
        self._is_anything_due = False  # only a plan says when nothing is
        self._next_plan = 0.0
        self._worker_count: int | None = None
        self._plays_elsewhere = False
        self._timed_jobs: deque[tuple[int, float]] = deque(maxlen=TIMED_JOBS)  # trials, seconds
        self._troubles: dict[str, _Trouble] = {}

    async def play_what_is_due(self, report: Callable[[TrialsLeft], None]) -> None:
        with closing(self):
            await self._threads.change(finish_erasing, LEAGUE)
            while await self._turn():
                report(TrialsLeft(self._trials_left, self._connected.waiting_for))

    async def serve(self) -> None:
        """Go on until cancelled, whatever goes wrong."""
        self.niceness = SERVERS_NICENESS
        with closing(self):
            with self._logged("An erase could not be finished"):
                await self._threads.change(finish_erasing, LEAGUE)
            while True:
                with self._logged("The earlier settings stay"):
                    await self._threads.read(League.reload_settings)
                # A job that keeps failing does so only after each wait.
                with self._logged("The league is held up", lasts=2 * RETRY_SECONDS):
                    if await self._turn():
                        continue
                await asyncio.sleep(POLL_SECONDS)

    def activity(self) -> Activity:
        settings = self._threads.league.settings
        workers = self._worker_count if settings.cluster else settings.workers or cores()
        seconds_left = None
        if self._timed_jobs and workers:
            trials, seconds = map(sum, zip(*self._timed_jobs, strict=True))
            jobs = len(self._running) + sum(map(len, self._waiting.values()))
            seconds_left = self._trials_left * seconds / trials / max(1, min(workers, jobs))
        return Activity(
            trials_left=self._trials_left,
            seconds_left=seconds_left,
            workers=workers,
            busy_workers=len(self._running),
            plays_elsewhere=self._plays_elsewhere and bool(self._waiting),
            waiting_for=self._connected.waiting_for,
            troubles=[each.advice for each in self._troubles.values()],
        )

    def close(self) -> None:
        self._drop_workers()
        self._lock.close()

    @contextmanager
    def _logged(self, what: str, lasts: float = 0) -> Iterator[None]:
        """A trouble that lasts is logged once in a while, not at every turn.

        Staff see it until the work has gone well for `lasts` seconds.
        """
        try:
            yield
        except Exception as error:
            cause = "the server has a bug, which its log shows" if _is_a_bug(error) else str(error)
            advice = Advice(
                f"{what}: {cause}.", error.operation if isinstance(error, UserError) else ""
            )
            self._troubles[what] = _Trouble(advice, time.monotonic() + lasts)
            if time.monotonic() >= self._next_log_at.get(what, 0):
                self._next_log_at[what] = time.monotonic() + RETRY_SECONDS
                log.error("%s: %s", what, error, exc_info=_is_a_bug(error))
        else:
            if what in self._troubles and self._troubles[what].shown_until <= time.monotonic():
                del self._troubles[what]

    async def _turn(self) -> bool:
        """Returns whether anything was due."""
        if time.monotonic() >= self._next_plan:
            await self._plan()
        if not (self._is_anything_due or self._running or self._due.awaits_uploads):
            return False
        if self._waiting and await self._holds_jobs_lock():
            await self._hand_out()
        if not self._running:
            await asyncio.sleep(POLL_SECONDS)
            return True
        finished, _ = await asyncio.wait(
            self._running, timeout=POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED
        )
        for future in finished:
            self._collect(future)
        return True

    async def _holds_jobs_lock(self) -> bool:
        is_held = self._lock.is_held or await asyncio.to_thread(self._lock.acquire)
        self._plays_elsewhere = not is_held
        return is_held

    async def _plan(self) -> None:
        under_way = {job_key(each.run, each.block) for each in self._running.values()}
        postponed = {key for key, until in self._retry_at.items() if until > time.monotonic()}
        due, waiting, seconds = await self._threads.read(_jobs_due, under_way | postponed)
        if due.must_advance:
            await self._threads.change(advance, LEAGUE)
            due, waiting, seconds = await self._threads.read(_jobs_due, under_way | postponed)
        if due.new_matches and await self._holds_jobs_lock():
            await self._threads.change(add_matches, LEAGUE, due.new_matches)
            due, waiting, _ = await self._threads.read(_jobs_due, under_way | postponed)
        if due.searches and await self._holds_jobs_lock():
            found = [await self._threads.read(marked.compare, each) for each in due.searches]
            await self._threads.change(marked.store_comparisons, LEAGUE, found)
        self._due, self._waiting = due, waiting
        # A connected team's provisional run is played as it asks, or not at all.
        runs = [run for run in due.runs if not (run.is_connected and run.kind == "provisional")]
        self._trials_left = sum(run.left for run in runs)
        self._is_anything_due = any(
            [self._trials_left, due.must_advance, due.new_matches, due.searches]
        )
        self._share.set_active([*waiting, *(_team_of(each.run) for each in self._running.values())])
        await self._connected.start_ready_runs(due)
        self._next_plan = time.monotonic() + max(POLL_SECONDS, seconds / PLANNING_SHARE)

    async def _hand_out(self) -> None:
        settings = self._threads.league.settings
        wanted = settings.cluster, settings.workers
        if wanted != self._workers_settings:
            self._drop_workers()
            self._workers = workers_for(settings, self.niceness)
            self._workers_settings = wanted
        count = await self._workers.count()
        self._worker_count = min(count, settings.workers or count)
        while self._waiting and len(self._running) < self._worker_count:
            team = self._share.begin(self._next_teams())
            run, block = self._waiting[team].popleft()
            if not self._waiting[team]:
                del self._waiting[team]
            job = asyncio.ensure_future(self._runner.run(run, block, self._workers.play))
            self._running[job] = _Running(run, block, self._due.teams[team].name, time.monotonic())

    def _next_teams(self) -> list[int]:
        """Scores and finals go first, then a match that someone is waiting for, then the rest."""
        runs = {team: jobs[0].run for team, jobs in self._waiting.items()}
        scores = [team for team, run in runs.items() if run.kind not in MATCHES]
        awaited = [team for team, run in runs.items() if run.id in self._due.awaited]
        return scores or awaited[:1] or list(runs)

    def _collect(self, future: "asyncio.Future[None]") -> None:
        run, block, team, began = self._running.pop(future)
        self._share.end(_team_of(run), time.monotonic() - began)
        if not self._waiting and (not self._running or run.kind in MATCHES):
            self._next_plan = 0
        if (error := future.exception()) is None:
            self._trials_left = max(0, self._trials_left - len(block.trials))
            self._timed_jobs.append((len(block.trials), time.monotonic() - began))
            return
        if isinstance(error, StorageError):
            raise error
        if self._runner.failures[job_key(run, block)] >= TRIES:
            self._retry_at[job_key(run, block)] = time.monotonic() + RETRY_SECONDS
            raise RepeatedHostFault(
                "host_fault",
                f"a job of {team} keeps failing, through no fault of the team: {error}",
                "check this host",
                operation="doctor",
            )
        trace = error if _is_a_bug(error) else None
        log.warning("A job of %s will be played again: %s", team, error, exc_info=trace)

    def _drop_workers(self) -> None:
        for future, each in self._running.items():
            future.cancel()
            self._share.end(_team_of(each.run), 0)
        self._running.clear()
        self._workers.close()


def _jobs_due(
    league: League, left_out: set[tuple[int, int]]
) -> tuple[Due, dict[int, deque[_Job]], float]:
    """What is due, the workers' jobs by team, and the CPU time that it took to find them."""
    began = time.thread_time()
    due = what_is_due(league, LEAGUE)
    waiting: dict[int, deque[_Job]] = {}
    for run in due.runs:
        for block in [] if run.is_connected else blocks_left(league.game, run):
            if job_key(run, block) not in left_out:
                waiting.setdefault(_team_of(run), deque()).append(_Job(run, block))
    return due, waiting, min(time.thread_time() - began, 0.25)  # the first plan fills the caches


def _team_of(run: Run) -> int:
    return run.entries[0].team


def _is_a_bug(error: BaseException) -> bool:
    return not isinstance(error, UserError | OSError | HostFault | BrokenExecutor)

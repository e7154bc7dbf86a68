"""Asks what is due, and hands those jobs to the workers."""

import asyncio
import logging
import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any, NamedTuple

from simplerace_league.contest.schedule import blocks_left
from simplerace_league.copies import marked
from simplerace_league.ladder.matches import add_matches
from simplerace_league.people.callers import LEAGUE
from simplerace_league.people.leaving import finish_erasing
from simplerace_league.play.connected_teams import ConnectedTeams
from simplerace_league.play.jobs import Job
from simplerace_league.play.pool import GameFault, play
from simplerace_league.play.runner import Executor, JobRunner, job_key
from simplerace_league.play.runs import Due, advance
from simplerace_league.play.runs import due as what_is_due
from simplerace_league.play.scheduler import Claim, Scheduler, SharedWorkers
from simplerace_league.play.sharing import FairShare, Queue
from simplerace_league.records import MATCHES, JobResult, Run
from simplerace_league.sandbox.hosted_bot import HostFault
from simplerace_league.settings import Settings
from simplerace_league.store.database import StorageError
from simplerace_league.store.folder import League
from simplerace_league.store.locks import Lock
from simplerace_protocol.errors import Advice, UserError
from simplerace_protocol.machine import cores
from simplerace_server.play.match import Block

log = logging.getLogger(__name__)
POLL_SECONDS = 0.2
IDLE_SECONDS = 1  # between an idle league's looks at the clock and at other processes' changes
JOB_SECONDS = 5  # after which a job gives its worker back, with the trials that it has played
TRIES = 5
RETRY_SECONDS = 60  # of a server, after a job has failed that often
GAME_RETRY_SECONDS = 600  # of a server, after a plug-in game has failed
FAULT_SECONDS = 600  # for which staff see that a job was played again
SERVERS_NICENESS = 5  # of its workers, so that real-time matches and pages go first
PLANNING_SHARE = 0.05  # of the time, so that many teams cost no more each than a few
TIMED_JOBS = 200  # the latest, from which the time left is estimated


class TrialsLeft(NamedTuple):
    trials_left: int
    waiting_for: list[str]  # connected teams


# It takes the way to play a job, and how often that has failed before.
Errand = Callable[[Executor, int], Awaitable[None]]


class _Part(NamedTuple):
    run: Run
    block: Block


class _Job(NamedTuple):
    queue: Queue
    name: str  # of its team or bot
    work: _Part | Errand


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
    job: _Job
    began: float


class _Stamp(NamedTuple):
    """What a plan was made from, apart from the time."""

    data_version: int
    settings: Settings
    postponed: set[int]


class RepeatedHostFault(UserError):
    """A job keeps failing for a reason that is not its team's."""


class Coordinator:
    """Any number may work on one folder. One of them plays the jobs, and the rest wait."""

    def __init__(self, runner: JobRunner, connected: ConnectedTeams, scheduler: Scheduler) -> None:
        self._runner = runner
        self._threads = runner.threads
        self._connected = connected
        self._lock = Lock(runner.threads.league.folder, "jobs")
        self._scheduler = scheduler
        self._shared: SharedWorkers
        self._claim: Claim | None = None  # for the next job
        self._is_failing = False  # its latest job failed, through no fault of a team
        self._planned_from: _Stamp | None = None
        self._woken = asyncio.Event()
        self._workers_settings: object = None
        self._niceness = 0
        self._share = FairShare()
        self._due: Due
        self._waiting: dict[Queue, deque[_Job]] = {}
        self._running: dict[asyncio.Future[Block | None], _Running] = {}
        self._retry_at: dict[int, float] = {}  # by run
        self._errand_failures: Counter[str] = Counter()
        self._game_fault: GameFault | None = None
        self._game_retry_seconds = inf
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
                if self._game_fault and not (self._waiting or self._running):
                    raise self._game_fault

    async def play_errands(self, errands: Iterable[tuple[str, Errand]]) -> None:
        """Play only these named jobs, which belong to no run and are not stored."""
        queue = Queue(None, is_awaited=False)
        self._share.set_active([queue])
        for name, errand in errands:
            self._waiting.setdefault(queue, deque()).append(_Job(queue, name, errand))
        with closing(self):
            while self._waiting or self._running:
                await self._hand_out()
                await self._collect_finished()
                if self._game_fault:
                    raise self._game_fault

    async def serve(self) -> None:
        """Go on until cancelled, whatever goes wrong."""
        self._scheduler.served.add(self)
        self._niceness = SERVERS_NICENESS
        self._game_retry_seconds = GAME_RETRY_SECONDS
        with closing(self):
            with self._logged("An erase could not be finished"):
                await self._threads.change(finish_erasing, LEAGUE)
            while True:
                self._woken.clear()
                with self._logged("The earlier settings stay"):
                    await self._threads.read(League.reload_settings)
                # A job that keeps failing does so only after each wait.
                with self._logged("The league is held up", lasts=2 * RETRY_SECONDS):
                    if not await self._is_idle():
                        if not await self._turn():
                            await asyncio.sleep(POLL_SECONDS)
                        continue
                with suppress(TimeoutError):
                    async with asyncio.timeout(IDLE_SECONDS):
                        await self._woken.wait()

    def wake(self) -> None:
        """Say that this process has changed the league, so that it looks at once."""
        self._woken.set()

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
            troubles=[
                each.advice
                for each in self._troubles.values()
                if each.shown_until >= time.monotonic()
            ],
        )

    def close(self) -> None:
        self._drop_workers()
        self._scheduler.served.discard(self)
        self._lock.close()

    @contextmanager
    def _logged(self, what: str, lasts: float = 0) -> Iterator[None]:
        """A trouble that lasts is logged once in a while, not at every turn.

        Staff see it until the work has gone well, or for `lasts` seconds if that is given.
        """
        try:
            yield
        except Exception as error:
            self._show(what, error, lasts or inf)
            self._log(logging.ERROR, what, error)
        else:
            if not lasts:
                self._troubles.pop(what, None)

    def _log(self, level: int, what: str, error: BaseException, job: _Job | None = None) -> None:
        """Log each kind of trouble at most once in `RETRY_SECONDS`."""
        if time.monotonic() >= self._next_log_at.get(what, 0):
            self._next_log_at[what] = time.monotonic() + RETRY_SECONDS
            what = f"A job of {job.name} {what}" if job else what
            folder, trace = self._threads.league.folder, error if _is_a_bug(error) else None
            log.log(level, "%s: %s: %s", folder.name, what, error, exc_info=trace)

    def _show(self, what: str, error: BaseException, seconds: float) -> None:
        cause = "the server has a bug, which its log shows" if _is_a_bug(error) else str(error)
        advice = Advice(
            f"{what}: {cause}.", error.operation if isinstance(error, UserError) else ""
        )
        self._troubles[what] = _Trouble(advice, time.monotonic() + seconds)

    async def _is_idle(self) -> bool:
        """Whether the last plan left nothing to do, and a new one would be the same."""
        if self._waiting or self._running or not (self._planned_from and self._connected.is_idle):
            return False
        due = self._due
        if due.must_advance or due.awaits_uploads or due.new_matches or due.searches:
            return False
        is_before_deadline = self._threads.league.now() < due.next_deadline
        return is_before_deadline and await self._stamp() == self._planned_from

    async def _stamp(self) -> _Stamp:
        version = await self._threads.read(lambda league: league.db.data_version())
        postponed = {run for run, until in self._retry_at.items() if until > time.monotonic()}
        return _Stamp(version, self._threads.league.settings, postponed)

    async def _turn(self) -> bool:
        """Returns whether anything was due."""
        if time.monotonic() >= self._next_plan:
            await self._plan()
        if not (self._is_anything_due or self._running or self._due.awaits_uploads):
            return False
        if self._waiting and await self._holds_jobs_lock():
            await self._hand_out()
        await self._collect_finished()
        return True

    async def _collect_finished(self) -> None:
        awaited: list[asyncio.Future[Any]] = [*self._running]
        if self._claim and not self._claim.granted.done():
            awaited.append(self._claim.granted)
        if not awaited:
            await asyncio.sleep(POLL_SECONDS)
            return
        await asyncio.wait(awaited, timeout=POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        for future in [each for each in self._running if each.done()]:
            self._collect(future)

    async def _holds_jobs_lock(self) -> bool:
        is_held = self._lock.is_held or await asyncio.to_thread(self._lock.acquire)
        self._plays_elsewhere = not is_held
        return is_held

    async def _plan(self) -> None:
        under_way = {
            job_key(*job.work) for job, _ in self._running.values() if isinstance(job.work, _Part)
        }
        self._planned_from = None
        stamp = await self._stamp()
        postponed = stamp.postponed
        due, waiting, seconds = await self._threads.read(_jobs_due, under_way, postponed)
        if due.must_advance:
            await self._threads.change(advance, LEAGUE)
            due, waiting, seconds = await self._threads.read(_jobs_due, under_way, postponed)
        if due.new_matches and await self._holds_jobs_lock():
            await self._threads.change(add_matches, LEAGUE, due.new_matches)
            due, waiting, _ = await self._threads.read(_jobs_due, under_way, postponed)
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
        self._share.set_active([*waiting, *(each.job.queue for each in self._running.values())])
        await self._connected.start_ready_runs(due)
        self._planned_from = stamp
        if not waiting:
            self._release_claim()
        self._next_plan = time.monotonic() + max(POLL_SECONDS, seconds / PLANNING_SHARE)

    async def _hand_out(self) -> None:
        settings = self._threads.league.settings
        wanted = settings.cluster, settings.workers
        if wanted != self._workers_settings:
            self._drop_workers()
            self._shared = self._scheduler.join(self, settings, self._niceness)
            self._workers_settings = wanted
        limit = self._worker_count = await self._shared.count(settings.workers)
        if self._is_failing and len(self._scheduler.served) > 1:
            limit = min(limit, 1)  # or a game that hangs could hold them all
        while self._waiting and len(self._running) < limit:
            claim = self._claim_a_worker()
            if not claim.granted.done():
                return
            self._claim = None
            self._start_next_job(claim)
        self._release_claim()

    def _claim_a_worker(self) -> Claim:
        is_awaited = any(each.is_awaited for each in self._waiting) and not self._is_failing
        queue = Queue(self._threads.league.folder, is_awaited)
        if self._claim and self._claim.queue != queue:
            self._release_claim()
        self._claim = self._claim or self._shared.claim(queue)
        return self._claim

    def _release_claim(self) -> None:
        if self._claim:
            self._shared.release(self._claim)
        self._claim = None

    def _start_next_job(self, claim: Claim) -> None:
        queue = self._share.begin(self._next_queues())
        job = self._waiting[queue].popleft()
        if not self._waiting[queue]:
            del self._waiting[queue]
        shared = self._shared
        task = asyncio.create_task(self._run(job, partial(_play, shared, claim)))
        task.add_done_callback(lambda _: shared.release(claim))
        self._running[task] = _Running(job, time.monotonic())

    def _next_queues(self) -> list[Queue]:
        """List the queues that may go next. A match that someone waits for goes before others."""
        matches = {
            queue: work.run.id
            for queue, jobs in self._waiting.items()
            if isinstance(work := jobs[0].work, _Part) and work.run.kind in MATCHES
        }
        awaited = [queue for queue, run in matches.items() if run in self._due.awaited]
        return [queue for queue in self._waiting if queue not in matches] + (
            awaited[:1] or [*matches]
        )

    async def _run(self, job: _Job, executor: Executor) -> Block | None:
        """Play the job, and return what is left of its block."""
        if isinstance(job.work, _Part):
            return await self._runner.run(job.work.run, job.work.block, executor)
        try:
            await job.work(executor, self._errand_failures[job.name])
        except Exception:
            self._errand_failures[job.name] += 1
            raise
        return None

    def _collect(self, future: "asyncio.Future[Block | None]") -> None:
        job, began = self._running.pop(future)
        seconds = time.monotonic() - began
        self._share.end(job.queue, seconds)
        self._planned_from = None
        self._is_failing = future.exception() is not None
        if error := future.exception():
            self._note_failure(job, error)
        elif isinstance(job.work, _Part):
            run, block = job.work
            played = len(block.trials)
            if rest := future.result():
                played -= len(rest.trials)
                self._put_back(job._replace(work=_Part(run, rest)))
            self._trials_left = max(0, self._trials_left - played)
            self._timed_jobs.append((played, seconds))
            if not self._waiting and (not self._running or run.kind in MATCHES):
                self._next_plan = 0

    def _note_failure(self, job: _Job, error: BaseException) -> None:
        if isinstance(error, StorageError):
            raise error
        if isinstance(error, GameFault):
            self._game_fault = error
            self._postpone(job, self._game_retry_seconds)
            self._show("The game is broken", error, 2 * GAME_RETRY_SECONDS)
            self._log(logging.ERROR, "was ended", error, job)
            return
        failures = self._errand_failures[job.name]
        if isinstance(job.work, _Part):
            failures = self._runner.failures[job_key(*job.work)]
        if failures >= TRIES:
            self._postpone(job, RETRY_SECONDS)
            raise RepeatedHostFault(
                "host_fault",
                f"a job of {job.name} keeps failing, through no fault of the team: {error}",
                "check this host",
                operation="doctor",
            )
        self._put_back(job)
        self._show("A job is played again, through no fault of its team", error, FAULT_SECONDS)
        self._log(logging.WARNING, "will be played again", error, job)

    def _put_back(self, job: _Job) -> None:
        self._waiting.setdefault(job.queue, deque()).appendleft(job)

    def _postpone(self, job: _Job, seconds: float) -> None:
        if isinstance(job.work, _Part):
            self._retry_at[job.work.run.id] = time.monotonic() + seconds
            self._next_plan = 0

    def _drop_workers(self) -> None:
        for future, each in self._running.items():
            future.cancel()
            self._share.end(each.job.queue, 0)
        self._running.clear()
        self._release_claim()
        self._scheduler.leave(self)
        self._workers_settings = None


async def _play(shared: SharedWorkers, claim: Claim, job: Job) -> JobResult:
    """Play the job, and free its worker before the result is stored."""
    claim = await shared.use(claim)
    try:
        # Answers to a recording are compared whole.
        seconds = None if job.recording else JOB_SECONDS
        return await play(shared.workers, replace(job, seconds=seconds))
    finally:
        shared.release(claim)


def _jobs_due(
    league: League, under_way: set[tuple[int, int]], postponed: set[int]
) -> tuple[Due, dict[Queue, deque[_Job]], float]:
    """What is due, the workers' jobs by queue, and the CPU time that it took to find them."""
    began = time.thread_time()
    due = what_is_due(league, LEAGUE)
    waiting: dict[Queue, deque[_Job]] = {}
    for run in due.runs:
        if run.is_connected or run.id in postponed:
            continue
        team = due.teams[run.entries[0].team]
        is_awaited = not (run.is_for_marks or run.kind in MATCHES or team.is_builtin)
        queue = Queue(team.id, is_awaited)
        for block in blocks_left(league.game, run):
            if job_key(run, block) not in under_way:
                waiting.setdefault(queue, deque()).append(_Job(queue, team.name, _Part(run, block)))
    return due, waiting, min(time.thread_time() - began, 0.25)  # the first plan fills the caches


def _is_a_bug(error: BaseException) -> bool:
    return not isinstance(error, UserError | OSError | HostFault)

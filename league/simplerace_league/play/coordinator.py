"""Hands the jobs that are due to the workers, a team at a time, and stores what comes back."""

import asyncio
import logging
import sqlite3
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from simplerace_errors import UserError
from simplerace_league import results, schedule
from simplerace_league.league import League, Lock
from simplerace_league.play import jobs
from simplerace_league.play.cluster import Cluster
from simplerace_league.play.connected_teams import Desk
from simplerace_league.play.jobs import BuiltinCommand
from simplerace_league.play.pool import LocalWorkers, cores
from simplerace_league.records import Run
from simplerace_league.results import JobResult
from simplerace_server.match import Leg

log = logging.getLogger(__name__)
POLL_SECONDS = 0.2
ATTEMPTS = 5
REST_SECONDS = 60  # of a server, after a job has failed that often
PLANNING_SHARE = 0.02  # of the time, so that many teams cost no more each than a few


class Progress(NamedTuple):
    trials_left: int
    waiting_for: list[str]  # connected teams


class Piece(NamedTuple):
    run: Run
    leg: Leg

    @property
    def key(self) -> tuple[int, int]:
        return self.run.id, self.leg.trials.start


class HostTrouble(UserError):
    """A job keeps failing for a reason that is not its team's."""


class Coordinator:
    """Any number may work on one folder. One of them plays the jobs, and the rest wait."""

    def __init__(self, league: League, builtin: BuiltinCommand, desk: Desk) -> None:
        self._league, self._builtin, self._desk = league, builtin, desk
        self._workers: LocalWorkers | Cluster = LocalWorkers(0)
        self._workers_settings: object = None
        self._turns: dict[int, deque[Piece]] = {}  # by team, the next to be served first
        self._running: dict[asyncio.Future[JobResult], Piece] = {}
        self._attempts: Counter[tuple[int, int]] = Counter()
        self._rest_until: dict[tuple[int, int], float] = {}
        self._quiet_until: dict[str, float] = {}
        self._due: list[Run] = []
        self._trials_left = 0
        self._next_plan = 0.0

    async def play_what_is_due(self, report: Callable[[Progress], None]) -> None:
        with closing(Lock(self._league, "jobs")) as lock:
            try:
                while await self._turn(lock):
                    report(Progress(self._trials_left, self._desk.waiting_for))
            finally:
                self._drop_workers()

    async def serve(self) -> None:
        """Go on until cancelled, whatever goes wrong."""
        with closing(Lock(self._league, "jobs")) as lock:
            try:
                while True:
                    with self._logged("The earlier settings stay"):
                        self._league.reload_settings()
                    with self._logged("The league is held up"):
                        if await self._turn(lock):
                            continue
                    await asyncio.sleep(POLL_SECONDS)
            finally:
                self._drop_workers()

    @contextmanager
    def _logged(self, what: str) -> Iterator[None]:
        """A trouble that lasts is logged once in a while, not at every turn."""
        try:
            yield
        except (UserError, OSError, sqlite3.OperationalError) as error:
            if time.monotonic() >= self._quiet_until.get(what, 0):
                self._quiet_until[what] = time.monotonic() + REST_SECONDS
                log.error("%s: %s", what, error)

    async def _turn(self, lock: Lock) -> bool:
        """Returns whether anything was due."""
        if time.monotonic() >= self._next_plan:
            self._plan()
        if not self._due and not self._running:
            return False
        if lock.acquire():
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

    def _plan(self) -> None:
        began = time.monotonic()
        runs = schedule.due(self._league)
        self._desk.attend(runs)
        # A connected team's provisional run is played as it asks, or not at all.
        self._due = [run for run in runs if not (run.is_live and run.kind == "provisional")]
        self._trials_left = sum(run.left for run in self._due)
        under_way = {piece.key for piece in self._running.values()}
        pieces: dict[int, deque[Piece]] = {team: deque() for team in self._turns}
        for run in self._due:
            for leg in [] if run.is_live else jobs.legs_left(self._league.game, run):
                piece = Piece(run, leg)
                if piece.key not in under_way and self._rest_until.get(piece.key, 0) < began:
                    pieces.setdefault(run.entries[0].team, deque()).append(piece)
        self._turns = {team: waiting for team, waiting in pieces.items() if waiting}
        self._next_plan = began + max(POLL_SECONDS, (time.monotonic() - began) / PLANNING_SHARE)

    async def _hand_out(self) -> None:
        cluster, most = wanted = self._league.settings.cluster, self._league.settings.workers
        if wanted != self._workers_settings:
            self._drop_workers()
            self._workers = Cluster(cluster) if cluster else LocalWorkers(most or cores())
            self._workers_settings = wanted
        count = await self._workers.count()
        while self._turns and len(self._running) < min(count, most or count):
            team = next(iter(self._turns))
            waiting = self._turns.pop(team)
            piece = waiting.popleft()
            if waiting:
                self._turns[team] = waiting
            self._running[asyncio.ensure_future(self._play(piece))] = piece

    async def _play(self, piece: Piece) -> JobResult:
        job = jobs.job_of(self._league, *piece, self._builtin, self._attempts[piece.key])
        return await self._workers.play(job)

    def _collect(self, future: "asyncio.Future[JobResult]") -> None:
        piece = self._running.pop(future)
        if not self._running and not self._turns:
            self._next_plan = 0
        if (error := future.exception()) is None:
            results.store(self._league, piece.run, future.result())
            self._trials_left = max(0, self._trials_left - len(piece.leg.trials))
            self._attempts.pop(piece.key, None)
            return
        self._attempts[piece.key] += 1
        team = self._league.records().teams[piece.run.entries[0].team].name
        if self._attempts[piece.key] >= ATTEMPTS:
            self._rest_until[piece.key] = time.monotonic() + REST_SECONDS
            raise HostTrouble(
                f"a job of {team} keeps failing, through no fault of the team: {error}. "
                "`simplerace league doctor` checks this host"
            )
        log.warning("A job of %s will be played again: %s", team, error)

    def _drop_workers(self) -> None:
        for future in self._running:
            future.cancel()
        self._running.clear()
        self._workers.close()

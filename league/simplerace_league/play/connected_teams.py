"""Where connected teams meet the league: `qualify`, `standby`, and waiting for the absent."""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from simplerace_league.contest import schedule
from simplerace_league.contest.entries import why_excluded
from simplerace_league.contest.handing_in import begin_qualifying
from simplerace_league.contest.ranking import ABSENT
from simplerace_league.contest.schedule import attempt_seed
from simplerace_league.people.callers import LEAGUE, Caller
from simplerace_league.people.sessions import caller_with_session, caller_with_token
from simplerace_league.play import jobs, sparring
from simplerace_league.play.jobs import Job, play_job
from simplerace_league.play.runner import JobRunner
from simplerace_league.play.runs import Due, begin_attempt, note_interruption
from simplerace_league.records import (
    JobResult,
    Run,
    RunSettings,
    Team,
    TrialScore,
    finals_kind,
    plan_of,
)
from simplerace_league.sandbox.hosted_bot import HostFault
from simplerace_league.store import locks
from simplerace_league.store.database import StorageError
from simplerace_league.store.folder import League
from simplerace_protocol import Fault
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import Waiting
from simplerace_protocol.records import TrialResult
from simplerace_server.clock import Clock
from simplerace_server.connection import WAITING_SECONDS, Connection
from simplerace_server.play.lockstep import LockstepBot
from simplerace_server.play.match import Match, Player
from simplerace_server.play.practice import welcome
from simplerace_server.play.replay import Replay

log = logging.getLogger(__name__)
RETRY_SECONDS = 5
MAX_RECONNECTIONS = 3  # in a pairing; more would let a bot drop out whenever it is behind


class _Player(LockstepBot):
    """A bot that remembers its trials over all the jobs of a connection, for its `done`."""

    def __init__(self, connection: Connection, match: Match) -> None:
        super().__init__(connection, match)
        self.trials: list[TrialResult] = []

    def end(self, results: list[TrialResult]) -> None:
        self.trials += results
        super().end(results)


class ConnectedBot:
    """A connected team's bot."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.player: _Player | None = None

    def seat(self, settings: RunSettings, match: Match) -> Player:
        match = replace(match, cap=replace(match.cap, network_ms=settings.network_ms))
        self.player = self.player or _Player(self.connection, match)
        self.player.match = match
        return self.player


def _absent(match: Match) -> Player:
    player = Player("")
    player.verdict = ABSENT
    return player


class Attempt:
    """An executor for the jobs of one run. `bots` has None for a side that did not turn up."""

    def __init__(self, run: Run, bots: Mapping[int, ConnectedBot | None], clock: Clock) -> None:
        self._run, self._bots, self._clock = run, bots, clock
        self.interrupted_at: int | None = None  # a trial

    async def play(self, job: Job) -> JobResult:
        """Play a job. After an interruption the result has only the trials before it."""
        run = self._run
        seats = {
            side: partial(bot.seat, run.settings) if bot else _absent
            for side, bot in self._bots.items()
        }
        job = replace(job, seed=attempt_seed(run.seed, run.attempts))
        result = await play_job(job, seats, self._clock)
        present = {side: bot for side, bot in self._bots.items() if bot}
        for side, bot in present.items():
            if bot.connection.ended.done() and (fault := bot.connection.ended.result()):
                result.sides[side] = result.sides[side]._replace(problem=fault.message)
        may_reconnect = run.is_final and run.attempts < MAX_RECONNECTIONS
        interrupted = [
            at
            for side in present
            for at, trial in enumerate(result.sides[side].trials)
            if trial.verdict == "shutdown" or (trial.verdict != "ok" and may_reconnect)
        ]
        if not interrupted:
            return result
        finished = min(interrupted)
        self.interrupted_at = job.block.trials[finished]
        for player in (bot.player for bot in present.values() if bot.player):
            del player.trials[len(player.trials) - len(job.block.trials) + finished :]
        return _first_trials(result, finished)


async def play_connected(
    runner: JobRunner, run_id: int, bots: Mapping[int, ConnectedBot | None], clock: Clock
) -> None:
    threads = runner.threads
    run = await threads.change(begin_attempt, LEAGUE, run_id)
    if run is None:
        return
    attempt = Attempt(run, bots, clock)
    for block in schedule.blocks_left(threads.league.game, run):
        await runner.run(run, block, attempt.play)
        if attempt.interrupted_at is not None:
            await threads.change(note_interruption, LEAGUE, run, attempt.interrupted_at)
            return


def _first_trials(result: JobResult, count: int) -> JobResult:
    sides = [side._replace(trials=side.trials[:count]) for side in result.sides]
    if not count:
        return JobResult(sides, None)
    replay = Replay.from_bytes(result.replay or b"")
    del replay.trials[count:]
    return JobResult(sides, replay.to_bytes())


class ConnectedTeams:
    """Serves the teams that connect their own bots, and starts their runs.

    Until it is opened it only records who stays away, and only while no server runs.
    """

    def __init__(self, runner: JobRunner, clock: Clock, sparring_slots: asyncio.Semaphore) -> None:
        self._runner = runner
        self._threads = runner.threads
        self._league = runner.threads.league
        self._clock = clock
        self._lock = locks.Lock(self._league.folder, "server")
        self._standing_by: dict[int, ConnectedBot] = {}  # these three by team
        self._playing: set[int] = set()
        self._absent_since: dict[tuple[int, str], float] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._sparring_slots = sparring_slots
        self.waiting_for: list[str] = []

    @property
    def is_idle(self) -> bool:
        return not (self._standing_by or self._playing or self.waiting_for)

    async def open(self) -> None:
        # A command may be looking at the lock this instant.
        if not await asyncio.to_thread(self._lock.acquire, 0.5):
            raise UserError(
                "league_in_use", f"another server has {self._league.folder}", "stop it first"
            )

    async def close(self) -> None:
        """End the runs. Call it once the bots are told, so that finished trials are stored."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=1)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._lock.close()

    async def knows(self, token: str) -> bool:
        """Whether this is a team's token. One that waits for approval is refused as such."""
        caller = await self._threads.read(caller_with_token, token)
        if caller.team is None:  # a person at the keyboard shows their session
            caller = await self._threads.read(caller_with_session, token)
        if caller.team and (team := await self._threads.read(_team, caller.team)).awaits_approval:
            raise Fault("unauthorized", str(why_excluded(team)))
        return caller.role == "team"

    async def serve(self, connection: Connection) -> bool:
        """Serve a bot, or return False if its connection is no business of the league's."""
        hello, league = connection.hello, self._league
        if hello.play.mode not in ("qualify", "standby"):
            places = self._sparring_slots
            return await sparring.spar(self._threads, connection, self._runner.builtin, places)
        caller = await self._threads.read(caller_with_token, hello.token or "")
        if caller.team is None:
            raise Fault("unauthorized", f"{hello.play.mode} needs your team's token in hello")
        team = await self._threads.read(_team, caller.team)
        if reason := why_excluded(team):
            raise Fault("unauthorized", str(reason))
        if league.settings.entry == "hosted":
            raise Fault(
                "unauthorized", "this league takes no connected bots", "hand in your bot's folder"
            )
        if "game" in hello.model_fields_set and hello.game != league.game.name:
            raise Fault("bad_message", f"this league plays {league.game.name}", "ask for that game")
        if hello.play.mode == "standby":
            await self._stand_by(team, ConnectedBot(connection))
            return True
        if team.id in self._playing:
            raise Fault("busy", f"a bot of {team.name} is playing already", "let it finish")
        self._playing.add(team.id)
        try:
            await self._qualify(caller, ConnectedBot(connection))
        finally:
            self._playing.discard(team.id)
        return True

    async def _qualify(self, caller: Caller, bot: ConnectedBot) -> None:
        connection, game = bot.connection, self._league.game
        name, now = connection.hello.name, self._league.now()
        try:
            run = await self._threads.change(begin_qualifying, caller, name, now)
        except StorageError:
            raise
        except UserError as error:
            raise Fault("closed", str(error)) from None
        before = await self._threads.read(_trials, run)  # of an attempt that was interrupted
        connection.send_model(welcome(game))
        await play_connected(self._runner, run.id, {0: bot}, self._clock)
        if (player := bot.player) and not connection.ended.done():
            trials = [
                replace(player.trials[0], opponent_score=None, **each._asdict()) for each in before
            ]
            match = replace(
                player.match, blocks=plan_of(game, run.kind, run.settings.trials).blocks
            )
            standard = run.settings.are_standard(game)
            done = jobs.done_without_seed(match, trials + player.trials, standard=standard)
            if run.kind == "provisional":
                done.seed = hex(run.seed)
            connection.send_model(done)
        connection.finish()

    async def _stand_by(self, team: Team, bot: ConnectedBot) -> None:
        connection = bot.connection
        if earlier := self._standing_by.get(team.id):  # perhaps a link that died unnoticed
            earlier.connection.finish(
                Fault("closed", "another bot has connected with this token, and replaces this one")
            )
        self._standing_by[team.id] = bot
        self._absent_since.pop((team.id, finals_kind(self._league.game)), None)
        connection.send_model(welcome(self._league.game))
        while not connection.ended.done():
            if team.id not in self._playing:
                connection.send_model(Waiting(reason=f"standing by for the finals of {team.name}"))
            await self._clock.wait(WAITING_SECONDS, until=connection.ended)
        if self._standing_by.get(team.id) is bot:
            del self._standing_by[team.id]

    async def start_ready_runs(self, due: Due) -> None:
        """Begin each run whose connected teams are here, or have stayed away too long."""
        runs = [run for run in due.runs if run.is_connected and run.kind != "provisional"]
        is_responsible = self._lock.is_held
        if runs and not is_responsible:
            is_responsible = not await asyncio.to_thread(
                locks.is_taken, self._league.folder, "server"
            )
        self.waiting_for = []
        wanted = {(entry.team, run.kind) for run in runs for entry in run.entries if is_responsible}
        self._absent_since = {key: at for key, at in self._absent_since.items() if key in wanted}
        for run in runs:
            self._start_if_ready(run, due)
        for team, bot in list(self._standing_by.items()):
            await self._disconnect_if_done(team, bot, due)

    def _start_if_ready(self, run: Run, due: Due) -> None:
        sides = ((side, entry) for side, entry in enumerate(run.entries) if not entry.erased)
        connected = {side: entry.team for side, entry in sides if entry.kind == "connected"}
        if not self._playing.isdisjoint(connected.values()):
            return
        settings, now = self._league.settings, self._league.now()
        wait_seconds = settings.grace_seconds if run.is_final else settings.closing_seconds
        bots: dict[int, ConnectedBot | None] = {}
        for side, team in connected.items():
            bot = self._standing_by.get(team) if run.is_final else None
            if bot and not bot.connection.ended.done():
                bots[side] = bot
            elif now - self._absent_since.setdefault((team, run.kind), now) > wait_seconds:
                bots[side] = None
            elif due.teams[team].name not in self.waiting_for:
                self.waiting_for.append(due.teams[team].name)
        if len(bots) == len(connected):
            self._playing.update(connected.values())
            task = asyncio.create_task(self._play(run, bots, set(connected.values())))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _play(self, run: Run, bots: dict[int, ConnectedBot | None], teams: set[int]) -> None:
        try:
            await play_connected(self._runner, run.id, bots, self._clock)
        except Exception as error:
            is_a_bug = not isinstance(error, HostFault | UserError)
            log.warning("A run will be played again: %s", error, exc_info=is_a_bug)
            await self._clock.wait(RETRY_SECONDS)
        finally:
            self._playing -= teams

    async def _disconnect_if_done(self, team: int, bot: ConnectedBot, due: Due) -> None:
        connection, player = bot.connection, bot.player
        if not await self.knows(connection.hello.token or ""):
            connection.finish(Fault("unauthorized", "the organiser has revoked this token"))
            return
        is_settled = due.status.closed and not (due.must_advance or due.awaits_uploads)
        may_play = any(
            run.kind == "closing" or (run.is_final and team in (each.team for each in run.entries))
            for run in due.runs
        )
        if not is_settled or may_play or team in self._playing:
            return
        if player and player.trials:
            connection.send_model(
                jobs.done_without_seed(player.match, player.trials, standard=False)
            )
            connection.finish()
        else:
            connection.finish(Fault("closed", "your team has no finals left to play"))


def _team(league: League, team_id: int) -> Team:
    with league.db.reading():
        return league.team_with_id(team_id)


def _trials(league: League, run: Run) -> list[TrialScore]:
    return league.read.trials(run)

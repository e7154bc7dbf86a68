"""Where connected teams meet the league: `qualify`, `standby`, and waiting for the absent."""

import asyncio
import logging
from dataclasses import replace

from simplerace_league import commands, queries
from simplerace_league.contest.entries import why_excluded
from simplerace_league.people.callers import Caller
from simplerace_league.play import jobs, sparring
from simplerace_league.play.connected_runs import ConnectedBot, play_connected
from simplerace_league.play.due import Due
from simplerace_league.play.runner import JobRunner
from simplerace_league.records import Run, Team, TrialScore, blocks_of, finals_kind
from simplerace_league.sandbox.hosted_bot import HostFault
from simplerace_league.store import locks
from simplerace_league.store.database import StorageError
from simplerace_league.store.folder import League
from simplerace_protocol import Fault
from simplerace_protocol.errors import UserError
from simplerace_protocol.machine import cores
from simplerace_protocol.messages import Waiting
from simplerace_server.clock import Clock
from simplerace_server.connection import WAITING_SECONDS, Connection
from simplerace_server.play.practice import welcome

log = logging.getLogger(__name__)
RETRY_SECONDS = 5


class ConnectedTeams:
    """Until it is opened it only records who stays away, and only while no server runs."""

    def __init__(self, runner: JobRunner, clock: Clock) -> None:
        self._runner = runner
        self._threads = runner.threads
        self._league = runner.threads.league
        self._clock = clock
        self._lock = locks.Lock(self._league.folder, "server")
        self._standing_by: dict[int, ConnectedBot] = {}  # these three by team
        self._playing: set[int] = set()
        self._absent_since: dict[tuple[int, str], float] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._sparring_slots = asyncio.Semaphore(cores())
        self.waiting_for: list[str] = []

    async def open(self) -> None:
        # A command may be looking at the lock this instant.
        if not await asyncio.to_thread(self._lock.acquire, 0.5):
            raise UserError(
                "tbd", f"another simplerace-server has {self._league.folder}", "stop it first"
            )

    async def close(self) -> None:
        """Call it once the server has told its bots, so that their finished trials are stored."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=1)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._lock.close()

    async def knows(self, token: str) -> bool:
        """The token of a team that waits for approval is refused, with that reason."""
        caller = await self._threads.read(queries.caller_with_token, token)
        if caller.team is None:  # a person at the keyboard shows their session
            caller = await self._threads.read(queries.caller_with_session, token)
        if caller.team and (team := await self._threads.read(_team, caller.team)).awaits_approval:
            raise Fault("unauthorized", str(why_excluded(team)))
        return caller.role == "team"

    async def serve(self, connection: Connection) -> bool:
        """Returns False if the connection is no business of the league's."""
        hello, league = connection.hello, self._league
        if hello.play.mode not in ("qualify", "standby"):
            places = self._sparring_slots
            return await sparring.spar(self._threads, connection, self._runner.builtin, places)
        caller = await self._threads.read(queries.caller_with_token, hello.token or "")
        if caller.team is None:
            raise Fault("unauthorized", f"{hello.play.mode} needs your team's token in hello")
        team = await self._threads.read(_team, caller.team)
        if reason := why_excluded(team):
            raise Fault("unauthorized", reason)
        if league.settings.entry == "hosted":
            raise Fault(
                "unauthorized", "this league takes no connected bots; hand in your bot's folder"
            )
        if "game" in hello.model_fields_set and hello.game != league.game.name:
            raise Fault("bad_message", f"this league plays {league.game.name}; ask for that game")
        if hello.play.mode == "standby":
            await self._stand_by(team, ConnectedBot(connection))
            return True
        if team.id in self._playing:
            raise Fault("busy", f"a bot of {team.name} is playing already; let it finish")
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
            run = await self._threads.change(commands.begin_qualifying, caller, name, now)
        except StorageError:
            raise
        except UserError as error:
            raise Fault("closed", str(error)) from None
        before = await self._threads.read(_trials, run)  # of an attempt that was interrupted
        connection.send_model(welcome(game))
        await play_connected(self._runner, run.id, {0: bot}, self._clock)
        if (player := bot.player) and not connection.ended.done():
            trials = [
                player.trials[0].model_copy(update={**each._asdict(), "opponent_score": None})
                for each in before
            ]
            match = replace(player.match, blocks=blocks_of(game, run.kind, run.settings.trials)[0])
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

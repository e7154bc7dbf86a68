"""Where connected teams meet the league: `qualify`, `standby`, and waiting for the absent."""

import asyncio
import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from simplerace_errors import UserError
from simplerace_league import entries, schedule, teams
from simplerace_league.league import League, Lock
from simplerace_league.play import jobs, sparring
from simplerace_league.play.connected_runs import Visitor, play_live
from simplerace_league.play.jobs import BuiltinCommand
from simplerace_league.play.pool import cores
from simplerace_league.ranking import ABSENT
from simplerace_league.records import Run, RunKind, Team, finals_kind, legs_of
from simplerace_league.results import trials_of
from simplerace_league.sandbox.hosted_bot import HostFault
from simplerace_protocol import Fault
from simplerace_protocol.messages import Waiting
from simplerace_server.clock import Clock
from simplerace_server.connection import WAITING_SECONDS, Connection
from simplerace_server.practice import welcome

log = logging.getLogger(__name__)
RETRY_SECONDS = 5


class Desk:
    def __init__(
        self, league: League, builtin: BuiltinCommand, clock: Clock, *, takes_connections: bool
    ) -> None:
        """A desk that takes none only records who stays away, and only while no server runs."""
        self._league, self._builtin, self._clock = league, builtin, clock
        self._lock = Lock(league, "server") if takes_connections else None
        self._standing_by: dict[int, Visitor] = {}  # these three by team
        self._playing: set[int] = set()
        self._missed_since: dict[tuple[int, str], float] = {}
        self._attempts: Counter[int] = Counter()  # by run
        self._tasks: set[asyncio.Task[None]] = set()
        self._sparring_places = asyncio.Semaphore(cores())
        self.waiting_for: list[str] = []

    async def open(self) -> None:
        for _ in range(10):  # a command may be looking at the lock this instant
            if self._lock and self._lock.acquire():
                return
            await asyncio.sleep(0.05)
        raise UserError(f"another simplerace-server has {self._league.folder}; stop it first")

    async def close(self) -> None:
        """Call it once the server has told its bots, so that their finished trials are stored."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=1)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._lock:
            self._lock.close()

    def knows(self, token: str) -> bool:
        return teams.team_with_token(self._league, token) is not None

    async def serve(self, connection: Connection) -> bool:
        """Returns False if the connection is no business of the league's."""
        hello, league = connection.hello, self._league
        if hello.play.mode not in ("qualify", "standby"):
            return await sparring.spar(league, connection, self._builtin, self._sparring_places)
        team = teams.team_with_token(league, hello.token or "")
        if team is None:
            raise Fault("unauthorized", f"{hello.play.mode} needs your team's token in hello")
        if team.disqualified is not None:
            raise Fault("unauthorized", f"{team.name} is disqualified")
        if league.settings.entry == "hosted":
            raise Fault("unauthorized", "this league takes no connected bots; hand yours in")
        if "game" in hello.model_fields_set and hello.game != league.game.name:
            raise Fault("bad_message", f"this league plays {league.game.name}; ask for that game")
        serve = self._qualify if hello.play.mode == "qualify" else self._stand_by
        await serve(team, Visitor(connection))
        return True

    async def _qualify(self, team: Team, visitor: Visitor) -> None:
        league, connection = self._league, visitor.connection
        if team.id in self._playing:
            raise Fault("busy", f"a bot of {team.name} is playing already; let it finish")
        try:
            run = self._qualifying_run(team, connection.hello.name)
        except UserError as error:
            raise Fault("closed", str(error)) from None
        connection.tell(welcome(league.game))
        self._playing.add(team.id)
        try:
            await play_live(league, run, {0: visitor}, self._builtin, self._clock)
        finally:
            self._playing.discard(team.id)
        if visitor.bot and not connection.ended.done():
            legs = legs_of(league.game, run.kind, run.terms.trials)[0]
            before = trials_of(league, run)[: run.size - run.left]  # of an interrupted sitting
            trials = [
                visitor.bot.trials[0].model_copy(update={**each._asdict(), "opponent_score": None})
                for each in before
            ]
            match = replace(visitor.bot.match, legs=legs)
            done = jobs.done_without_seed(
                match, trials + visitor.bot.trials, standard=run.terms.are_standard(league.game)
            )
            if run.kind == "provisional":
                done.seed = hex(run.seed)
            connection.tell(done)
        connection.finish()

    def _qualifying_run(self, team: Team, bot_name: str) -> Run:
        league, now = self._league, self._league.now()
        due = schedule.due(league)
        records = league.records()
        if not records.closed:
            return self._run_of_new_version(team, "provisional", bot_name, now)
        for run in due:
            if run.kind == "closing" and run.is_live and run.entries[0].team == team.id:
                return run
        for entry in records.versions[team.id]:
            had = records.run_of("closing", entry) if entry.kind == "connected" else None
            if had and any(each.verdict != ABSENT for each in trials_of(league, had)):
                raise UserError(f"{team.name} has had its closing run; standby plays the finals")
        # A team that skipped the provisional runs may still begin while the others do.
        in_time = now <= records.closed + league.settings.closing_seconds and not records.published
        first_entry = in_time and not records.versions[team.id]
        received = records.closed if first_entry else now
        return self._run_of_new_version(team, "closing", bot_name, received)

    def _run_of_new_version(self, team: Team, kind: RunKind, bot_name: str, received: float) -> Run:
        entry = entries.add_version(self._league, team, "connected", bot_name, 0, received)
        for run in schedule.due(self._league):
            if run.kind == kind and run.entries == (entry,):
                return run
        raise UserError(f"the organiser has chosen another of {team.name}'s versions")

    async def _stand_by(self, team: Team, visitor: Visitor) -> None:
        connection = visitor.connection
        if earlier := self._standing_by.get(team.id):  # perhaps a link that died unnoticed
            earlier.connection.finish(Fault("closed", "another bot stands by with this token now"))
        self._standing_by[team.id] = visitor
        self._missed_since.pop((team.id, finals_kind(self._league.game)), None)
        connection.tell(welcome(self._league.game))
        while not connection.ended.done():
            if team.id not in self._playing:
                connection.tell(Waiting(reason=f"standing by for the finals of {team.name}"))
            await self._clock.wait(WAITING_SECONDS, until=connection.ended)
        if self._standing_by.get(team.id) is visitor:
            del self._standing_by[team.id]

    def attend(self, due: Sequence[Run]) -> None:
        """Begin each run whose connected teams are here, or have stayed away too long."""
        live = [run for run in due if run.is_live and run.kind != "provisional"]
        self.waiting_for = []
        for run in live:
            connected = {
                side: entry.team
                for side, entry in enumerate(run.entries)
                if entry.kind == "connected"
            }
            if self._playing.isdisjoint(connected.values()):
                self._attend_to(run, connected)
        wanted = {(entry.team, run.kind) for run in live for entry in run.entries}
        self._missed_since = {key: at for key, at in self._missed_since.items() if key in wanted}
        self._dismiss(due)

    def _attend_to(self, run: Run, connected: dict[int, int]) -> None:
        settings, now = self._league.settings, self._league.now()
        patience = settings.grace_seconds if run.is_final else settings.closing_seconds
        visitors: dict[int, Visitor | None] = {}
        for side, team in connected.items():
            visitor = self._standing_by.get(team) if run.is_final else None
            if visitor and not visitor.connection.ended.done():
                visitors[side] = visitor
            elif now - self._missed_since.setdefault((team, run.kind), now) > patience:
                visitors[side] = None
            elif (name := self._league.records().teams[team].name) not in self.waiting_for:
                self.waiting_for.append(name)
        if len(visitors) == len(connected) and self._is_in_charge():
            self._playing.update(connected.values())
            task = asyncio.create_task(self._play(run, visitors, set(connected.values())))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    def _is_in_charge(self) -> bool:
        if self._lock:
            return True
        with closing(Lock(self._league, "server")) as no_server:
            if no_server.acquire():
                return True
        self._missed_since.clear()
        return False

    async def _play(self, run: Run, visitors: dict[int, Visitor | None], teams: set[int]) -> None:
        try:
            attempt = self._attempts[run.id]
            await play_live(self._league, run, visitors, self._builtin, self._clock, attempt)
        except Exception as error:
            self._attempts[run.id] += 1
            log.warning(
                "A run will be played again: %s", error, exc_info=type(error) is not HostFault
            )
            await self._clock.wait(RETRY_SECONDS)
        finally:
            self._playing -= teams

    def _dismiss(self, due: Sequence[Run]) -> None:
        """Send home the bots that stand by for nothing."""
        records = self._league.records()
        finalists_known = records.closed and all(run.kind != "closing" for run in due)
        needed = {entry.team for run in due if run.is_final for entry in run.entries}
        for team, visitor in self._standing_by.items():
            connection, bot = visitor.connection, visitor.bot
            if not self.knows(connection.hello.token or ""):
                connection.finish(Fault("unauthorized", "the organiser has revoked this token"))
            elif not finalists_known or team in needed | self._playing:
                continue
            elif bot and bot.trials:
                connection.tell(jobs.done_without_seed(bot.match, bot.trials, standard=False))
                connection.finish()
            else:
                connection.finish(Fault("closed", "your team has no finals left to play"))

"""Playing a run in which a team is connected. This happens in the server, not in a worker."""

from collections.abc import Mapping
from dataclasses import replace

from simplerace_league import results
from simplerace_league.league import League
from simplerace_league.play import jobs
from simplerace_league.play.jobs import BuiltinCommand
from simplerace_league.ranking import ABSENT
from simplerace_league.records import Run, Terms, sitting_seed
from simplerace_league.results import JobResult
from simplerace_protocol.messages import TrialResult
from simplerace_server.clock import Clock
from simplerace_server.connection import Connection
from simplerace_server.lockstep import LockstepBot
from simplerace_server.match import Match, Player
from simplerace_server.replay import Replay

COMEBACKS = 3  # in a pairing; more would let a bot drop out whenever it is behind


class _Bot(LockstepBot):
    """Remembers its trials over all the jobs of a connection, for its `done`."""

    def __init__(self, connection: Connection, match: Match) -> None:
        super().__init__(connection, match)
        self.trials: list[TrialResult] = []

    def end(self, results: list[TrialResult]) -> None:
        self.trials += results
        super().end(results)


class Visitor:
    """A connected team's bot."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.bot: _Bot | None = None

    def seat(self, terms: Terms, match: Match) -> Player:
        match = replace(match, cap=replace(match.cap, network_ms=terms.network_ms))
        self.bot = self.bot or _Bot(self.connection, match)
        self.bot.match = match
        return self.bot


def _absent(match: Match) -> Player:
    player = Player("")
    player.verdict = ABSENT
    return player


async def play_live(
    league: League,
    run: Run,
    visitors: Mapping[int, Visitor | None],
    builtin: BuiltinCommand,
    clock: Clock,
    attempt: int = 0,
) -> None:
    """`visitors` has each connected side, with None for one that did not turn up."""
    league.db.execute("UPDATE runs SET sittings = sittings + 1 WHERE id = ?", [run.id])
    seats = {
        side: (lambda match, each=visitor: each.seat(run.terms, match)) if visitor else _absent
        for side, visitor in visitors.items()
    }
    may_come_back = run.is_final and run.sittings < COMEBACKS
    for leg in jobs.legs_left(league.game, run):
        job = jobs.job_of(league, run, leg, builtin, attempt)
        job = replace(job, seed=sitting_seed(run.seed, run.sittings))
        result = await jobs.play_job(job, seats, clock)
        interrupted = [
            at
            for side, visitor in visitors.items()
            for at, trial in enumerate(result.sides[side].trials)
            if visitor
            and (trial.verdict == "shutdown" or (trial.verdict != "ok" and may_come_back))
        ]
        for side, visitor in visitors.items():
            ended = visitor and visitor.connection.ended
            if ended and ended.done() and (fault := ended.result()):
                result.sides[side] = result.sides[side]._replace(problem=fault.message)
        if not interrupted:
            results.store(league, run, result)
            continue
        if finished := min(interrupted):
            results.store(league, run, _first_trials(result, finished))
        for visitor in filter(None, visitors.values()):
            if visitor.bot:  # the rest will be played again
                del visitor.bot.trials[len(visitor.bot.trials) - len(leg.trials) + finished :]
        league.log_event(f"run {run.id} was interrupted at trial {leg.trials[finished]}")
        return


def _first_trials(result: JobResult, count: int) -> JobResult:
    replay = Replay.from_bytes(result.replay or b"")
    del replay.trials[count:]
    sides = [side._replace(trials=side.trials[:count]) for side in result.sides]
    return JobResult(sides, replay.to_bytes())

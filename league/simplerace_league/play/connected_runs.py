"""Playing a run in which a team is connected. This happens in the server, not in a worker."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from simplerace_league import commands
from simplerace_league.contest import schedule
from simplerace_league.contest.ranking import ABSENT
from simplerace_league.contest.seeds import attempt_seed
from simplerace_league.people.callers import LEAGUE
from simplerace_league.play.jobs import Job, play_job
from simplerace_league.play.runner import JobRunner
from simplerace_league.records import JobResult, Run, RunSettings
from simplerace_protocol.messages import TrialResult
from simplerace_server.clock import Clock
from simplerace_server.connection import Connection
from simplerace_server.play.lockstep import LockstepBot
from simplerace_server.play.match import Match, Player
from simplerace_server.play.replay import Replay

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
    run = await threads.change(commands.begin_attempt, LEAGUE, run_id)
    if run is None:
        return
    attempt = Attempt(run, bots, clock)
    for block in schedule.blocks_left(threads.league.game, run):
        await runner.run(run, block, attempt.play)
        if attempt.interrupted_at is not None:
            await threads.change(commands.note_interruption, LEAGUE, run, attempt.interrupted_at)
            return


def _first_trials(result: JobResult, count: int) -> JobResult:
    sides = [side._replace(trials=side.trials[:count]) for side in result.sides]
    if not count:
        return JobResult(sides, None)
    replay = Replay.from_bytes(result.replay or b"")
    del replay.trials[count:]
    return JobResult(sides, replay.to_bytes())

"""Trial results going into the database, each once, and coming out again."""

from collections.abc import Iterator
from typing import NamedTuple

from simplerace_league.league import League
from simplerace_league.records import Run
from simplerace_server.replay import Replay


class Trial(NamedTuple):
    trial: int
    score: float
    late_steps: int
    verdict: str


class SideResult(NamedTuple):
    trials: list[Trial]
    started: bool = True
    ms_a_step: float | None = None
    problem: str | None = None
    build_log: str = ""
    run_log: str = ""


class JobResult(NamedTuple):
    sides: list[SideResult]
    replay: bytes | None


def store(league: League, run: Run, result: JobResult) -> None:
    """Does nothing if the job's trials are stored already."""
    db, trials = league.db, result.sides[0].trials
    first = trials[0].trial
    with league.transaction():
        job = [run.id, first, len(trials), result.replay]
        if not db.execute("INSERT OR IGNORE INTO jobs VALUES (?, ?, ?, ?)", job).rowcount:
            return
        for number, (entry, side) in enumerate(zip(run.entries, result.sides, strict=True)):
            rows = [(run.id, number, *trial) for trial in side.trials]
            db.executemany("INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?)", rows)
            db.execute(
                "INSERT INTO logs VALUES (?, ?, ?, ?, ?, ?, ?)",
                [run.id, number, first, side.ms_a_step, side.problem, side.build_log, side.run_log],
            )
            if entry.kind != "connected":
                db.execute(
                    "UPDATE entries SET started = ?, problem = ? WHERE id = ? AND started IS NOT 1",
                    [side.started, None if side.started else side.problem, entry.id],
                )


def trials_of(league: League, run: Run, side: int = 0) -> list[Trial]:
    query = "SELECT trial, score, late_steps, verdict FROM trials WHERE run = ? AND side = ?"
    return [Trial(*row) for row in league.db.execute(f"{query} ORDER BY trial", [run.id, side])]


def replays_of(league: League, run: Run, trial: int | None = None) -> Iterator[Replay]:
    """A run's replays, one a job, or just that of one trial. Teams have their public names."""
    teams = league.records().teams
    names = {side_name(n): teams[entry.team].alias for n, entry in enumerate(run.entries)}
    for trials in run.stored:
        if trial is not None and trial not in trials:
            continue
        query = "SELECT replay FROM jobs WHERE run = ? AND first = ?"
        if data := league.db.execute(query, [run.id, trials.start]).fetchone()[0]:
            replay = Replay.from_bytes(data)
            kept = [each for each in replay.trials if trial in (None, each.trial)]
            for each in kept:
                each.seats[:] = [
                    seat.model_copy(update={"name": names.get(seat.name, seat.name)})
                    for seat in each.seats
                ]
            if kept:
                yield replay.model_copy(update={"trials": kept})


def side_name(side: int) -> str:
    """Stored replays hold no team's name, since an alias can change."""
    return f"side {side}"

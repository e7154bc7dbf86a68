"""What one team is told about its entry."""

from dataclasses import dataclass
from statistics import fmean

from simplerace_league import standings
from simplerace_league.entries import update_problem
from simplerace_league.league import League
from simplerace_league.ranking import Score, score_of
from simplerace_league.records import Entry, Run, Team
from simplerace_league.results import Trial, trials_of


@dataclass
class RunReport:
    run: int
    kind: str
    version: int
    score: Score
    ms_a_step: float | None  # CPU time if hosted, wall time if connected
    cap_ms: float
    problem: str | None
    build_log: str
    run_log: str
    best: Trial
    worst: Trial


@dataclass
class Report:
    versions: list[Entry]
    counts: int | None  # the version
    update_problem: str | None
    latest: RunReport | None  # of the version that counts
    failed: RunReport | None  # of a later version that did not start
    set_aside: list[tuple[int, str, float | None, str]]  # version, kind, score and reason


def report_of(league: League, team: Team, *, public: bool = False) -> Report:
    """With `public`, it holds nothing of the close until that is published."""
    with league.transaction("DEFERRED"):
        records = league.records()
        final = bool(records.published if public else records.closed)
        versions, entry = records.versions[team.id], records.standing(team)

        def newest(entry: Entry) -> RunReport | None:
            closing = records.run_of("closing", entry) if final or entry.failed else None
            for run in (closing, records.run_of("provisional", entry)):
                if run and run.stored and (entry.failed or not run.left):
                    found = _run_report(league, run)
                    if run is closing and not final:
                        found.run_log = ""  # it may have printed its first frame
                    return found
            return None

        failed = (
            versions[-1] if versions and versions[-1].failed and versions[-1] != entry else None
        )
        return Report(
            versions=versions,
            counts=entry.version if entry else None,
            update_problem=update_problem(records, team),
            latest=newest(entry) if entry else None,
            failed=newest(failed) if failed else None,
            set_aside=[
                (
                    run.entries[0].version,
                    run.kind,
                    standings.score_of(league, run).score,
                    run.voided,
                )
                for run in records.runs.values()
                if run.voided is not None and not run.left and run.entries[0].team == team.id
                if run.kind == "provisional" or (run.kind == "closing" and final)
            ],
        )


def _run_report(league: League, run: Run) -> RunReport:
    trials = trials_of(league, run)
    logs = league.db.execute(
        "SELECT ms_a_step, problem, build_log, run_log FROM logs "
        "WHERE run = ? AND side = 0 ORDER BY problem IS NULL, first",
        [run.id],
    ).fetchall()
    speeds = [speed for speed, *_ in logs if speed is not None]
    by_score = sorted(trials, key=lambda each: each.score, reverse=league.game.higher_wins)
    _, problem, build_log, run_log = logs[0]  # of the first job that failed, or else the first
    return RunReport(
        run=run.id,
        kind=run.kind,
        version=run.entries[0].version,
        score=Score(verdict=trials[0].verdict) if run.left else score_of(league.game, trials),
        ms_a_step=fmean(speeds) if speeds else None,
        cap_ms=run.terms.step_ms,
        problem=problem,
        build_log=build_log,
        run_log=run_log,
        best=by_score[0],
        worst=by_score[-1],
    )

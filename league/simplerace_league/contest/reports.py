"""What one team is told: the league's public settings, and what became of its entries."""

from dataclasses import dataclass, replace
from datetime import tzinfo
from statistics import fmean
from typing import Any, NamedTuple

from simplerace_league.access import sees_final_results, shown_rules
from simplerace_league.contest import disk, entries, failures, schedule
from simplerace_league.contest.entries import VersionState, why_refused
from simplerace_league.contest.ranking import BriefScore, Score
from simplerace_league.operations import (
    guarded,
)
from simplerace_league.people.callers import STAFF, Caller
from simplerace_league.records import Entry, Run, Team, TrialScore
from simplerace_league.sandbox.bubblewrap import Host, describe
from simplerace_league.sandbox.languages import known_languages
from simplerace_league.settings import Limits
from simplerace_league.store.folder import League

BEFORE_ANY_FRAME = ("build_failed", "start_failed", "never_connected")
SECRET_FAILURE = (
    "it gave no valid action in its closing run, which is hidden until the results are published"
)
NO_ACTION = "it gave no valid action when it was played for a milestone"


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
    best: TrialScore
    worst: TrialScore
    has_replays: bool  # that the caller may see


@dataclass
class MatchFailure:
    """Only the team that failed and the staff get this, and it holds nothing of the opponent's."""

    run: int
    kind: str  # ladder or challenge
    version: int
    summary: str
    problem: str | None
    build_log: str
    run_log: str


class EarlierScore(NamedTuple):
    version: int
    kind: str
    score: float | None
    reason: str  # why it no longer counts


@dataclass
class Report:
    id: int
    team: str
    alias: str
    disqualified: str | None
    awaits_approval: bool
    extension: float | None
    versions: tuple[Entry, ...]
    receipts: list[str]
    counts: int | None  # the version
    chosen: int | None  # the version that the organiser picked
    picked: int | None  # the version that counts because the team picked it
    states: dict[int, VersionState]  # by version
    scores: dict[int, BriefScore]  # provisional, by version
    problems: dict[int, str]  # why each version that did not start failed
    summary: str
    warning: str | None  # if the version that counts failed halfway
    update_problem: str | None
    latest: RunReport | None  # of the version that counts, or of a later one for marks
    failed: RunReport | None  # of a later version that did not start
    failed_match: MatchFailure | None  # the latest, of the version that counts
    earlier_scores: list[EarlierScore]
    zone: tzinfo


class PublicSettings(NamedTuple):
    entry: str
    entries_close: float | None
    updates_close: float | None
    zone: tzinfo
    step_ms: float
    reserve_ms: float
    limits: Limits
    rules: dict[str, Any]  # those that were changed
    python_version: str
    python_packages: dict[str, str]
    languages: dict[str, str]  # each with its program and version; empty until they are tried


@guarded("read")
def public_settings(league: League, caller: Caller) -> PublicSettings:
    settings, status = league.settings, league.status()
    python = describe(settings.python)
    return PublicSettings(
        entry=settings.entry,
        entries_close=status.entries_close,
        updates_close=status.updates_close,
        zone=status.zone,
        step_ms=settings.step_ms,
        reserve_ms=settings.reserve_ms,
        limits=settings.limits,
        rules=shown_rules(settings.rules),
        python_version=python.version,
        python_packages=python.packages_for_students,
        languages=known_languages(Host.of(settings, league.folder)),
    )


@guarded("read", "team", "organiser")
def check_upload(league: League, caller: Caller, began: float) -> bool:
    """Refuses an upload that began too late. Returns whether the close must wait for it."""
    status = league.status()
    if caller.team and (
        reason := why_refused(league.deadlines(), league.team_with_id(caller.team), began)
    ):
        raise reason
    disk.require_room(league)
    return status.is_open_at(began)


@guarded("read", *STAFF)
def failed_milestone_runs(league: League, caller: Caller, team: int) -> list[tuple[str, RunReport]]:
    """List them with their milestones' names. They are in no `Report`, which the team may get."""
    names = {each.key: each.name for each in league.status().milestones}
    return [
        (names[run.milestone], _run_report(league, run))
        for run in league.team_with_id(team).runs
        if run.kind == "milestone" and run.milestone in names
        if run.voided is None and not run.left and league.read.score(run).verdict != "ok"
    ]


def report_of(league: League, caller: Caller, team: Team) -> Report:
    status = league.status()
    final = sees_final_results(caller, status)

    def newest_run(entry: Entry) -> RunReport | None:
        closing = team.run_of("closing", entry) if final or entry.failed else None
        # Why a version failed stays true under other settings, and a score does not.
        provisional = (
            team.run_of("provisional", entry)
            if entry.failed
            else status.run_of(team, "provisional", entry)
        )
        for run in (closing, provisional) if final else (provisional, closing):
            if run and run.stored and (entry.failed or not run.left):
                found = _run_report(league, run)
                return _without_secrets(found) if run is closing and not final else found
        return None

    def problem_of(entry: Entry) -> str:
        run = newest_run(entry)
        # The cause that is stored with an entry may come from a secret run.
        if not run and any(each.milestone and each.entries[0] == entry for each in team.runs):
            return NO_ACTION
        if not run and status.closed and not final:
            return SECRET_FAILURE
        return (run.problem if run else None) or entry.problem or entries.NO_ANSWER

    counting = team.counting_version()
    last = team.versions[-1] if team.versions else None
    shown = last if last and last.marks_only and not last.failed and not final else counting
    latest = newest_run(shown) if shown else None
    failed = newest_run(last) if last and last.failed and last != counting else None
    problems = {entry.version: problem_of(entry) for entry in team.versions if entry.failed}
    queued = schedule.queued_entry(status, team)
    scores = {
        entry.version: league.read.brief_score(run)
        for entry in team.versions
        if not entry.failed and (run := status.finished_run(team, "provisional", entry))
    }
    warning = None
    is_in_play = counting and not counting.failed and team.disqualified is None
    if is_in_play and latest and latest.score.verdict != "ok":
        warning = entries.crash_warning(
            latest.version,
            {version: each.score for version, each in scores.items()}
            if latest.kind == "provisional"
            else {},
            higher_wins=status.game.higher_wins,
            may_pick=not entries.why_no_pick(status, team, league.now()),
        )
    elif is_in_play and counting and counting.kind == "code" and latest and latest.problem:
        warning = entries.seat_warning(latest.version)
    return Report(
        id=team.id,
        team=team.name,
        alias=team.alias,
        disqualified=team.disqualified,
        awaits_approval=team.awaits_approval,
        extension=team.extension,
        zone=status.zone,
        versions=team.versions,
        receipts=[entries.receipt(team, entry, status.zone) for entry in team.versions],
        counts=counting.version if counting else None,
        chosen=counting.version if counting and counting.id == team.chosen else None,
        picked=team.picked.version if team.picked else None,
        states={each.version: entries.state_of(team, each, queued) for each in team.versions},
        scores=scores,
        problems=problems,
        summary=entries.summary(team, queued),
        warning=warning,
        update_problem=entries.update_problem(team, problems.get(last.version) if last else None),
        latest=latest,
        failed=failed,
        failed_match=_failed_match(league, counting) if counting else None,
        earlier_scores=[
            EarlierScore(
                run.entries[0].version, run.kind, league.read.brief_score(run).score, run.voided
            )
            for run in team.runs
            if run.voided is not None and not run.left
            if run.kind == "provisional" or (run.kind == "closing" and final)
        ],
    )


def _failed_match(league: League, entry: Entry) -> MatchFailure | None:
    found = league.read.failed_match(entry.id)
    if found is None:
        return None
    run, side, log = found
    summary = failures.in_words(league.read.trials(run, side)) or ""
    return MatchFailure(
        run.id, run.kind, entry.version, summary, log.problem, log.build_log, log.run_log
    )


def _without_secrets(run: RunReport) -> RunReport:
    """A bot can put a frame of the closing seed in its output, its exception or its action."""
    problem = run.problem if run.score.verdict in BEFORE_ANY_FRAME else SECRET_FAILURE
    return replace(run, problem=problem, run_log="", ms_a_step=None, has_replays=False)


def _run_report(league: League, run: Run) -> RunReport:
    trials, logs = league.read.trials(run), league.read.logs(run)
    speeds = [log.ms_a_step for log in logs if log.ms_a_step is not None]
    by_score = sorted(trials, key=lambda each: each.score, reverse=league.game.higher_wins)
    return RunReport(
        run=run.id,
        kind=run.kind,
        version=run.entries[0].version,
        score=Score(verdict=trials[0].verdict) if run.left else league.read.score(run),
        ms_a_step=fmean(speeds) if speeds else None,
        cap_ms=run.settings.step_ms,
        problem=logs[0].problem,
        build_log=logs[0].build_log,
        run_log=logs[0].run_log,
        best=by_score[0],
        worst=by_score[-1],
        has_replays=not (run.left or run.pruned),
    )

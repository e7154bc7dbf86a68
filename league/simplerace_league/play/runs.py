"""What the league does by itself. Runs and their results are their own history."""

import secrets
from math import inf
from typing import NamedTuple

import msgpack

from simplerace_league.contest import disk, schedule
from simplerace_league.contest.phases import close
from simplerace_league.contest.ranking import ABSENT
from simplerace_league.copies.marked import Search, searches_due
from simplerace_league.course.marking import Marking
from simplerace_league.course.milestones import Milestone
from simplerace_league.course.releases import settle
from simplerace_league.ladder import freezing
from simplerace_league.operations import (
    guarded,
    record,
)
from simplerace_league.people import names
from simplerace_league.people.callers import STAFF, Caller
from simplerace_league.people.mentions import ERASED
from simplerace_league.records import (
    Entry,
    JobResult,
    Run,
    SideResult,
    Status,
    Teams,
    TrialScore,
    WantedRun,
)
from simplerace_league.store import erasing, locks
from simplerace_league.store.folder import League


@guarded("change", "league")
def advance(league: League, caller: Caller) -> None:
    """Close the league and its milestones when it is time, and create the runs that it wants."""
    status, now = league.status(), league.now()
    freezing.note_settings(league, status)
    is_time = not status.closed and not status.is_open_at(now)
    if is_time and not locks.is_taken(league.folder, "uploads"):
        close(league, caller, confirm=True)
    for milestone in status.milestones:
        if milestone.seed is None and milestone.due < now:
            _start_milestone(league, caller, milestone)
    for milestone in league.renamed_or_moved(status):
        league.update_milestone(milestone)
    for bot in left_to_do(league, league.marking()).builtin_bots:
        league.write.add_builtin_team(bot, now)
    tables = league.tables()
    for kind, entries, run, key in left_to_do(league, Marking(tables, now)).runs:
        if run:
            continue
        owner = tables.team(entries[0].team)
        if outdated := owner.run_of(kind, *entries, milestone=key):
            league.write.void_runs([outdated], "the rules, trials or cap were changed", now)
        seed = schedule.common_seed(tables.status, kind, entries, key)
        seed = schedule.earlier_seed(owner, kind, entries) if seed is None else seed
        seed = secrets.randbits(128) if seed is None else seed
        league.write.add_run(kind, entries, seed, tables.status.settings_of(kind, key), now, key)
    if status.released:
        settle(league)


def _start_milestone(league: League, caller: Caller, milestone: Milestone) -> None:
    """Its seed does not follow from the closing seed, which may be public while versions come."""
    earlier = league.stored_milestones().get(milestone.key, {})
    settings = league.settings.milestone_settings[milestone.name.casefold()]
    seed = earlier.get("seed", hex(secrets.randbits(128)))
    league.update_milestone(
        milestone, {"seed": seed, "settings": settings._asdict(), "time": league.now()}
    )
    record(league, caller, "fell_due", milestone=milestone.name)


@guarded("change", "league")
def store_job(league: League, caller: Caller, run: Run, result: JobResult) -> None:
    if run.kind == "answers":
        result = _as_one_trial(result)
    if result.sides[0].trials:
        sides = [
            _as_erased(side) if erasing.is_erased(league.db, entry.id) else side
            for entry, side in zip(run.entries, result.sides, strict=True)
        ]
        league.write.add_job(league.game, run, result._replace(sides=sides), league.now())
        for entry, side in zip(run.entries, sides, strict=True):
            if side.notes:
                disk.prune_notes(league, entry, run.kind)


def _as_one_trial(result: JobResult) -> JobResult:
    """The answers to a recording are stored where a replay would be."""
    (side,) = result.sides
    verdict = next((each.verdict for each in side.trials if each.verdict != "ok"), "ok")
    trial = TrialScore(0, 0, sum(each.late_steps for each in side.trials), verdict)
    return JobResult([side._replace(trials=[trial], run_log="")], msgpack.packb(result.answers))


def _as_erased(side: SideResult) -> SideResult:
    """A job that was under way during the erase must not bring its logs or notes back."""
    started = side.started and side.trials[0].verdict != ABSENT
    problem = ERASED if any(each.verdict != "ok" for each in side.trials) else None
    return SideResult(side.trials, started, side.ms_a_step, problem)


@guarded("change", "league")
def begin_attempt(league: League, caller: Caller, run_id: int) -> Run | None:
    """The run as it was before this attempt, or None if nothing of it is left to play."""
    run = league.read.run(run_id)
    if run is None or not run.left or run.voided is not None:
        return None
    league.write.count_attempt(run)
    return run


@guarded("change", "league")
def note_interruption(league: League, caller: Caller, run: Run, trial: int) -> None:
    record(league, caller, "interruption", run=run.id, trial=trial)


class Due(NamedTuple):
    status: Status
    teams: Teams
    runs: list[Run]  # those that are wanted and unfinished, the ladder's last
    awaited: set[int]  # the ids of the matches that go before other matches
    must_advance: bool  # a deadline has passed, or a run that is wanted does not exist yet
    awaits_uploads: bool  # some that may be on time are still being received
    new_matches: list[tuple[Entry, Entry]]  # that the ladder wants
    searches: list[Search]  # for copies, whose bots have all answered
    next_deadline: float  # until which time alone makes nothing else due


class Left(NamedTuple):
    runs: list[WantedRun]  # every run that is wanted and unfinished, once
    builtin_bots: list[str]  # that are needed, and have no team yet
    has_updates: bool  # of released marks
    searches: list[Search]


def due(league: League, caller: Caller) -> Due:
    now = league.now()
    # Looked at first: an upload that is no longer being received is then in what we read.
    is_over = not league.status().is_open_at(now)
    return _due(league, caller, now, is_over and locks.is_taken(league.folder, "uploads"))


@guarded("read", "league", *STAFF)
def _due(league: League, caller: Caller, now: float, awaits_uploads: bool) -> Due:
    tables = league.tables()
    marking = Marking(tables, now)
    status, left = tables.status, left_to_do(league, marking)
    deadlines = [
        status.entries_close,
        status.updates_close,
        status.ladder.freeze if status.ladder else None,
        *marking.moments(),
    ]
    wanted = [each.run for each in left.runs]
    must_close = not (status.closed or status.is_open_at(now) or awaits_uploads)
    must_close |= any(each.seed is None and each.due < now for each in status.milestones)
    must_note = freezing.settings_to_note(league, status) or league.renamed_or_moved(status)
    # Teams are waiting for their other runs, and nobody is for a mark.
    runs = sorted(filter(None, wanted), key=lambda run: (run.is_for_marks, run.id))
    ladder = tables.ladder()
    awaited, others = schedule.matches_left(ladder)
    return Due(
        status=status,
        teams={
            **tables.teams,
            **tables.builtin_teams,
            **tables.removed_teams,
            **tables.earlier_teams,
        },
        runs=runs + awaited + others,
        awaited={run.id for run in awaited},
        must_advance=any(
            [must_close, must_note, None in wanted, left.builtin_bots, left.has_updates]
        ),
        awaits_uploads=awaits_uploads,
        new_matches=ladder.next_matches(),
        searches=left.searches,
        next_deadline=min((at for at in deadlines if at and at >= now), default=inf),
    )


def left_to_do(league: League, marking: Marking) -> Left:
    tables = marking.tables
    runs = list(schedule.wanted(tables))
    works = []
    if tables.status.marked_milestones:
        works = league.read.for_each_team("marks", marking.shared_inputs(), marking.work)
    marked = (each for work in works for each in work.marked)
    searches = searches_due(tables, marked, league.read.compared_entries())
    runs += [run for work in works for run in work.runs]
    runs += [run for search in searches for run in search.runs]
    for milestone in tables.status.milestones:
        runs += [run for _, played in marking.preview(milestone) for run in played.runs]
    once = {(run.kind, run.milestone, run.entries): run for run in runs if not run.is_finished}
    bots = [
        *marking.missing_builtin_teams(),
        *(bot for each in searches for bot in each.missing_bots),
    ]
    return Left(
        runs=list(once.values()),
        builtin_bots=list(dict.fromkeys(bots)),
        has_updates=any(work.updates for work in works),
        searches=[each for each in searches if each.is_ready],
    )


@guarded("read", "league")
def sparring_partner(league: League, caller: Caller, alias: str) -> tuple[str, Entry] | None:
    """The hosted team with this public name: its alias as it is spelled, and its entry."""
    found = names.by_name(league.read.team_names()).get(alias.casefold())
    if found is None or found.alias.casefold() != alias.casefold():
        return None
    team = league.team_with_id(found.id)
    entry = team.counting_version()
    if entry is None or entry.kind == "connected" or entry.erased or team.disqualified is not None:
        return None
    return team.alias, entry

"""What the coordinator and sparring read."""

from typing import NamedTuple

from simplerace_league.access import query
from simplerace_league.contest import schedule
from simplerace_league.copies.marked import Search, searches_due
from simplerace_league.course.marking import Marking
from simplerace_league.ladder import freezing
from simplerace_league.people import names
from simplerace_league.people.callers import STAFF, Caller
from simplerace_league.records import Entry, Run, Status, Teams, WantedRun
from simplerace_league.store import locks
from simplerace_league.store.folder import League


class Due(NamedTuple):
    status: Status
    teams: Teams
    runs: list[Run]  # those that are wanted and unfinished, the ladder's last
    awaited: set[int]  # the ids of the matches that go before other matches
    must_advance: bool  # a deadline has passed, or a run that is wanted does not exist yet
    awaits_uploads: bool  # some that may be on time are still being received
    new_matches: list[tuple[Entry, Entry]]  # that the ladder wants
    searches: list[Search]  # for copies, whose bots have all answered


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


@query("league", *STAFF)
def _due(league: League, caller: Caller, now: float, awaits_uploads: bool) -> Due:
    tables = league.tables()
    status, left = tables.status, left_to_do(league, Marking(tables, now))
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
        teams={**tables.teams, **tables.builtin_teams, **tables.removed_teams},
        runs=runs + awaited + others,
        awaited={run.id for run in awaited},
        must_advance=any(
            [must_close, must_note, None in wanted, left.builtin_bots, left.has_updates]
        ),
        awaits_uploads=awaits_uploads,
        new_matches=ladder.next_matches(),
        searches=left.searches,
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


@query("league")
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

"""What the coordinator and sparring read."""

from typing import NamedTuple

from simplerace_league.access import query
from simplerace_league.contest import schedule
from simplerace_league.course.marking import Marking
from simplerace_league.ladder import freezing
from simplerace_league.people import names
from simplerace_league.people.callers import STAFF, Caller
from simplerace_league.records import Entry, Run, Status, Teams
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


def due(league: League, caller: Caller) -> Due:
    now = league.now()
    # Looked at first: an upload that is no longer being received is then in what we read.
    is_over = not league.status().is_open_at(now)
    return _due(league, caller, now, is_over and locks.is_taken(league.folder, "uploads"))


@query("league", *STAFF)
def _due(league: League, caller: Caller, now: float, awaits_uploads: bool) -> Due:
    tables = league.tables()
    marking = Marking(tables, now)
    status, wanted = tables.status, [each.run for each in league.runs_left(marking)]
    must_close = not (status.closed or status.is_open_at(now) or awaits_uploads)
    must_close |= any(each.seed is None and each.due < now for each in status.milestones)
    must_note = freezing.settings_to_note(league, status)
    # Teams are waiting for their other runs, and nobody is for a mark.
    runs = sorted(filter(None, wanted), key=lambda run: (bool(run.milestone), run.id))
    ladder = tables.ladder()
    awaited, others = schedule.matches_left(ladder)
    return Due(
        status=status,
        teams={**tables.teams, **tables.builtin_teams},
        runs=runs + awaited + others,
        awaited={run.id for run in awaited},
        must_advance=bool(
            must_close or must_note or None in wanted or marking.missing_builtin_teams()
        ),
        awaits_uploads=awaits_uploads,
        new_matches=ladder.next_matches(),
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

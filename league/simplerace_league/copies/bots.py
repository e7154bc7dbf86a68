"""The bots that are compared in the search for copies."""

from pathlib import Path
from typing import NamedTuple

from simplerace_league.access import query
from simplerace_league.contest.schedule import derived_seed
from simplerace_league.copies.similarity import Kind
from simplerace_league.course.releases import members_of
from simplerace_league.people.callers import Caller
from simplerace_league.records import Entry, RunSettings
from simplerace_league.store import earlier
from simplerace_league.store.folder import ENTRIES, League


class BotToCompare(NamedTuple):
    name: str
    kind: Kind
    entry: Entry
    archive: Path  # which exists only for code


class Comparison(NamedTuple):
    bots: list[BotToCompare]
    settings: RunSettings
    seed: int  # the same until a reopening, and the closing seed cannot be worked out from it


@query("organiser")
def bots_to_compare(league: League, caller: Caller, against: Path | None) -> Comparison:
    """List the versions that count or were marked, and those of the league in `against`."""
    if against and against.resolve() == league.folder:
        against = None
    marking = league.marking()
    status = marking.tables.status
    entries = [team.counting_version() for team in marking.tables.teams.values()]
    for _, member in members_of(marking):
        for milestone in status.milestones:
            entries += marking.marked_versions(member, milestone)
    bots = [
        BotToCompare(
            marking.tables.team(each.team).name, "team", each, league.archive_path(each.content)
        )
        for each in dict.fromkeys(entries)
        if each and not each.erased
    ]
    if against:
        bots += [
            BotToCompare(
                f"{team.name} ({against.resolve().name})",
                "earlier",
                entry,
                against / ENTRIES / league.archive_path(entry.content).name,
            )
            for team in earlier.teams_in(against, league.game)
            if (entry := team.counting_version()) and not entry.erased
        ]
    bots.sort(key=lambda each: each.name)
    return Comparison(
        bots, status.settings_of("answers"), derived_seed(status.staff_seed, "answers")
    )

"""The bots that are compared in the search for copies."""

from pathlib import Path
from typing import NamedTuple

from simplerace_league.access import query
from simplerace_league.contest.seeds import derived_seed
from simplerace_league.copies.similarity import Kind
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
    """The version that counts of each team, of this league and of the one in `against`."""
    if against and against.resolve() == league.folder:
        against = None
    bots = [
        BotToCompare(team.name, "team", entry, league.archive_path(entry.content))
        for team in league.read.teams().values()
        if (entry := team.counting_version()) and not entry.erased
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
    status = league.status()
    bots.sort(key=lambda each: each.name)
    return Comparison(bots, status.run_settings["provisional"], derived_seed(status.seed, "copies"))

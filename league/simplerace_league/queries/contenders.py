"""The bots that are compared in the search for copies."""

from pathlib import Path
from typing import NamedTuple

from simplerace_league.competition.records import Entry, RunSettings
from simplerace_league.competition.seeds import derived_seed
from simplerace_league.competition.similarity import Kind
from simplerace_league.people.callers import Caller
from simplerace_league.queries.access import query
from simplerace_league.store import earlier
from simplerace_league.store.folder import ENTRIES, League


class Contender(NamedTuple):
    name: str
    kind: Kind
    entry: Entry
    archive: Path  # which exists only for code


class Contenders(NamedTuple):
    bots: list[Contender]
    settings: RunSettings
    seed: int  # the same every time, and the closing seed cannot be worked out from it


@query("organiser")
def contenders(league: League, caller: Caller, against: Path | None) -> Contenders:
    """The version that counts of each team, of this league and of the one in `against`."""
    if against and against.resolve() == league.folder:
        against = None
    bots = [
        Contender(team.name, "team", entry, league.archive_path(entry.content))
        for team in league.read.teams().values()
        if (entry := team.counting_version()) and not entry.erased
    ]
    if against:
        bots += [
            Contender(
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
    return Contenders(bots, status.run_settings["provisional"], derived_seed(status.seed, "copies"))

"""Stored replays as they are handed out, with the teams' public names."""

from collections.abc import Iterator
from typing import NamedTuple

import msgpack

from simplerace_league.records import Run, side_name
from simplerace_league.store.folder import League


class ReplayFile(NamedTuple):
    first_trial: int
    data: bytes


def public_names(league: League, run: Run) -> list[str]:
    teams = (league.read.team(entry.team) for entry in run.entries)
    return [team.alias if team else "a removed team" for team in teams]


def replays_of(league: League, run: Run, trial: int | None = None) -> Iterator[ReplayFile]:
    """A file for each of the run's jobs, or one with just this trial."""
    names = {side_name(side): name for side, name in enumerate(public_names(league, run))}
    for stored in league.read.replays(run, trial):
        replay = msgpack.unpackb(stored)  # our own, so checking it would only cost time
        trials = [each for each in replay["trials"] if trial in (None, each["trial"])]
        for seat in (seat for each in trials for seat in each["seats"]):
            seat["name"] = names.get(seat["name"], seat["name"])
        if trials:
            yield ReplayFile(trials[0]["trial"], msgpack.packb(replay | {"trials": trials}))

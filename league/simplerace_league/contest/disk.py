"""Keeping the disk from filling up: old versions are pruned, and uploads stop in time."""

from collections.abc import Iterable

from simplerace_league.operations import guarded, record
from simplerace_league.people.callers import Caller
from simplerace_league.records import OPEN_RUNS, Entry, RunKind, Team
from simplerace_league.store.folder import League
from simplerace_league.times import show_time
from simplerace_protocol.errors import Advice, UserError

RESERVED_BYTES = 500 * 1024**2  # for results and the history
OLD_VERSION_BYTES = 256 * 1024  # of logs and replays, for each team
MAX_REFUSALS = 20  # in the history, for each team
TEAMS_NAMED = 10


class DiskFull(UserError):
    """The room that is left is needed for what was handed in already."""


def require_room(league: League, size: int = 0) -> None:
    if league.free_bytes() - size < RESERVED_BYTES:
        raise DiskFull(
            "disk_full",
            "the league's disk is nearly full, so this bot was not stored",
            "earlier versions still count; ask the organiser to make room, and hand in again",
        )


@guarded("change")
def note_refusal(league: League, caller: Caller) -> None:
    """Tell the history that the caller's team was refused. Its first and latest refusals stay."""
    if caller.team:
        league.write.keep_first_events("disk_full", caller.team, MAX_REFUSALS - 1)
        record(league, caller, "disk_full", caller.team)


def refusal_warnings(league: League) -> list[str]:
    """Name the teams that were refused, and have handed in nothing since."""
    latest = {event.team or 0: event.time for event in league.read.events("disk_full")}
    refused = [
        f"{team.name} at {show_time(time, league.settings.zone)}"
        for team_id, time in latest.items()
        if (team := league.read.team(team_id))
        if all(entry.received < time for entry in team.versions)
    ]
    if not refused:
        return []
    named = "; ".join(refused[:TEAMS_NAMED])
    if refused[TEAMS_NAMED:]:
        named += f"; and {len(refused) - TEAMS_NAMED} more, whom the history names"
    text = f"Uploads were refused because the disk was nearly full: {named}. Make room, and "
    return [Advice(text + "give an extension to a team that missed a deadline.", "extend")]


def beyond(most_bytes: int, sizes: Iterable[tuple[int, int]]) -> list[int]:
    """The runs that no longer fit, given each one's id and bytes."""
    total, found = 0, []
    for run_id, size in sorted(sizes, reverse=True):
        total += size
        if total > most_bytes:
            found.append(run_id)
    return found


def prune_old_versions(league: League, team: Team) -> None:
    """Prune the oldest provisional runs and forecasts of the versions that no longer count."""
    needed = [team.counting_version(), *team.versions[-1:]]
    sizes = (
        (run.id, run.bytes)
        for run in team.runs
        if run.kind in ("provisional", "head_to_head") and not run.milestone
        if not run.pruned and not run.left and run.entries[0] not in needed
    )
    league.write.prune(beyond(OLD_VERSION_BYTES, sizes))


def prune_notes(league: League, entry: Entry, kind: RunKind) -> None:
    """Delete the oldest notes of the entry's team that no longer fit.

    They have a limit of their own, so that they never push out a replay, least of all a rival's.
    """
    ladder = league.settings.ladder_rules
    freeze = ladder.freeze if ladder and kind == "ladder" else None
    league.write.keep_newest_notes(entry.id, kind, OPEN_RUNS[kind].team_bytes, freeze)

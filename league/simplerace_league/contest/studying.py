"""A team's own runs to study: their list, and their replays with its notes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Annotated, NamedTuple

import msgpack

from simplerace_league import access
from simplerace_league.contest.replays import public_names
from simplerace_league.contest.status import TeamId
from simplerace_league.operations import File, Group, Help, Link, guarded, operation
from simplerace_league.people.callers import STAFF, Caller
from simplerace_league.records import OPEN_RUNS, RECENT_RUNS, Run, side_name
from simplerace_league.store.folder import League
from simplerace_league.times import Moment
from simplerace_protocol.errors import UserError
from simplerace_server.play.match import distinct_names
from simplerace_server.play.replay import Replay

RunId = Annotated[int, Help("The run's number.")]


@dataclass
class OwnRun:
    id: int
    kind: str
    finished: Moment
    version: int
    opponent: str | None
    result: str  # in words
    download: Link | None  # None if the run has no replay, or that holds a secret map


@dataclass
class OwnRuns:
    runs: list[OwnRun]


class Watched(NamedTuple):
    replay: Replay  # of one trial
    download: str | None  # the path of the whole run's file


@operation("own-runs", "read", Group.OWN_TEAM, "team", path="/api/team/runs")
def own_runs(league: League, caller: Caller) -> OwnRuns:
    """List your team's latest provisional runs, ladder matches and challenges, newest first."""
    return OwnRuns(recent_runs(league, caller, league.team_of(caller).id))


@operation(
    "own-replay",
    "read",
    Group.OWN_TEAM,
    "team",
    path="/api/team/runs/{run}",
    limit=("downloads", 60),
)
def own_replay(league: League, caller: Caller, run: RunId) -> File:
    """Get the replay of one of your team's runs, with your bot's notes."""
    return _file(league, caller, league.team_of(caller).id, run)


@operation(
    "replay", "read", Group.TEAMS, *STAFF, command=None, path="/api/staff/teams/{team}/runs/{run}"
)
def team_replay(league: League, caller: Caller, team: TeamId, run: RunId) -> File:
    """Get the replay of one of a team's runs, with that team's notes alone."""
    return _file(league, caller, team, run)


@guarded("read", "team", *STAFF)
def recent_runs(league: League, caller: Caller, team: int) -> list[OwnRun]:
    frozen_at = access.ladder_frozen_at(caller, league.status(), league.now())
    runs: list[Run] = []
    for kind in OPEN_RUNS:
        until = frozen_at if frozen_at and kind == "ladder" else inf
        runs += league.read.finished_runs(team, kind, RECENT_RUNS, until)
    return [
        _listed(league, caller, run, sides[0])
        for run in sorted(runs, key=lambda run: -run.id)
        if (sides := _sides_of(caller, run, team))
    ]


@guarded("read")
def watch(league: League, caller: Caller, run_id: int, trial: int) -> Watched | None:
    """One trial for the replay's page, with the notes that the caller may see."""
    run = league.read.run(run_id)
    if run is None or not access.sees_replay(caller, league.status(), run, league.now()):
        return None
    sides = access.sides_to_study(caller, run)
    if (replay := _with_notes(league, run, sides, trial)) is None:
        return None
    return Watched(replay, _path(league, caller, run, sides[0]) if sides else None)


def _sides_of(caller: Caller, run: Run, team: int) -> list[int]:
    """After a merge, a team can be both sides of a match."""
    return [side for side in access.sides_to_study(caller, run) if run.entries[side].team == team]


def _path(league: League, caller: Caller, run: Run, side: int) -> str | None:
    if not league.read.has_replay(run) or not access.gets_replay_file(caller, league.game, run):
        return None
    if caller.is_staff:
        return f"/api/staff/teams/{run.entries[side].team}/runs/{run.id}"
    return f"/api/team/runs/{run.id}"


def _listed(league: League, caller: Caller, run: Run, side: int) -> OwnRun:
    if run.kind == "provisional":
        opponent, score = None, league.read.brief_score(run).score
        result = "failed" if score is None else f"scored {score:z.2f}"
    else:
        opponent, wins = public_names(league, run)[1 - side], league.read.match_score(run).wins
        won, lost = wins[side], wins[1 - side]
        result = f"{'won' if won > lost else 'lost' if won < lost else 'drew'} {won} to {lost}"
    version, path = run.entries[side].version, _path(league, caller, run, side)
    return OwnRun(run.id, run.kind, run.updated, version, opponent, result, path)


def _file(league: League, caller: Caller, team: int, run_id: int) -> File:
    run = league.read.run(run_id)
    is_seen = run and access.sees_replay(caller, league.status(), run, league.now())
    if not (run and is_seen and (sides := _sides_of(caller, run, team))):
        raise UserError(
            "no_such_run",
            f"{run_id} is no provisional run, ladder match or challenge of the team, or it is "
            "unfinished, hidden by the freeze or replaced by a later run",
            "choose one from the list of its runs",
            field="run",
        )
    if not access.gets_replay_file(caller, league.game, run):
        raise UserError(
            "secret_map",
            "the replay holds the league's map, which bots may not know",
            "watch it in a browser, where you also see your bot's notes",
        )
    if run.pruned:
        raise UserError(
            "replay_pruned",
            f"the replay of run {run_id} was deleted to save room",
            "choose a later run",
        )
    if (replay := _with_notes(league, run, sides)) is None:
        raise UserError(
            "no_replay", f"run {run_id} has no replay, as no trial of it was played to its end"
        )
    return File([], f"{run.kind}-{run.id}.replay", replay.to_bytes())


def _with_notes(
    league: League, run: Run, sides: Sequence[int], trial: int | None = None
) -> Replay | None:
    """Join the run's stored replays, and add the notes of these sides. Nothing else reads notes."""
    parts = [msgpack.unpackb(stored) for stored in league.read.replays(run, trial)]
    # A connected bot that comes back gets another seed, and a replay has only one.
    seeds = Counter(part["seed"] for part in parts for _ in part["trials"])
    parts = [part for part in parts if part["seed"] == seeds.most_common(1)[0][0]]
    trials = [each for part in parts for each in part["trials"] if trial in (None, each["trial"])]
    if not trials:
        return None
    names = {side_name(n): name for n, name in enumerate(distinct_names(public_names(league, run)))}
    notes = {side_name(side): league.read.notes(run, side, trial) for side in sides}
    for each in trials:
        for seat in each["seats"]:
            seat["notes"] = notes.get(seat["name"], {}).get(each["trial"])
            seat["name"] = names.get(seat["name"], seat["name"])
    own = names[side_name(sides[0])] if sides else None
    return Replay.parse(parts[0] | {"own": own, "trials": trials})

"""Ladder matches and challenges. Neither is ever played on the closing seed."""

import secrets
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated

from simplerace_league.access import ladder_frozen_at
from simplerace_league.contest.disk import beyond
from simplerace_league.ladder.rules import Ladder
from simplerace_league.operations import (
    Created,
    Group,
    Help,
    guarded,
    operation,
    record,
)
from simplerace_league.people import names
from simplerace_league.people.callers import PUBLIC, Caller, NotAllowed
from simplerace_league.people.names import TeamName
from simplerace_league.records import MATCHES, RECENT_RUNS, Entry, Run
from simplerace_league.store import erasing
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError

OLD_REPLAY_BYTES = 20 * 1024**2  # with logs; of challenges, and again of old matches
DAY_SECONDS = 24 * 3600


@guarded("change", "league")
def add_matches(league: League, caller: Caller, pairs: Sequence[tuple[Entry, Entry]]) -> None:
    """The pairs are chosen beforehand, since the fit would hold up every other command."""
    ladder = league.tables().ladder()
    for pair in pairs:
        if all(
            entry.id in ladder.players and not erasing.is_erased(league.db, entry.id)
            for entry in pair
        ):
            settings = ladder.status.run_settings["ladder"]
            league.write.add_run("ladder", pair, secrets.randbits(128), settings, league.now())
    _prune(league, league.tables().ladder())


@dataclass
class NewChallenge(Created):
    id: int


@operation(
    "challenge", "change", Group.OWN_TEAM, "team", path="/api/challenges", limit=("challenges", 30)
)
def challenge(
    league: League, caller: Caller, team: Annotated[str, Help("Its name on the ladder.")]
) -> NewChallenge:
    """Race another team or a built-in bot, in a match that changes no rating."""
    said = ["The challenge is made. Its result will appear on your team's page."]
    return NewChallenge(said, _challenge(league, caller, team))


def _challenge(league: League, caller: Caller, opponent: str) -> int:
    ladder, now = league.tables(aliases=True).ladder(), league.now()
    status = ladder.status
    if not status.ladder:
        raise UserError("no_ladder", f"{status.why_no_ladder}, so there are no challenges")
    players = {each.team.id: each for each in ladder.players.values()}
    team = league.team_of(caller)
    if team.id not in players:
        raise NotAllowed(
            "not_on_ladder",
            "your team is not on the ladder now",
            "it gets there when its latest version has a provisional score, so hand in a bot "
            "or wait for that score",
        )
    shown = {number: ladder.name_of(each.team) for number, each in players.items()}
    found = names.by_name(TeamName(number, name, name) for number, name in shown.items())
    other = found.get(names.clean_name(opponent).casefold())
    if other is None or other.id == team.id:
        close = names.closest_name(opponent, (each.name for each in found.values()), cutoff=0.6)
        hint = f"did you mean {close}?" if close and not other else "choose a name from the ladder"
        raise UserError(
            "no_such_team",
            f"{opponent!r:.80} is not the public name of another team on the ladder",
            hint,
            field="team",
        )
    if players[team.id].entry.erased or players[other.id].entry.erased:
        raise UserError(
            "code_erased", "the code of one of the two teams was erased, so they cannot race"
        )
    runs = (run for each in league.with_earlier_teams(team) for run in each.runs)
    today = {run.id for run in runs if run.kind == "challenge" and run.created > now - DAY_SECONDS}
    if len(today) >= status.ladder.challenges:
        raise NotAllowed(
            "too_many",
            f"a team may make {status.ladder.challenges} challenges in 24 hours",
            "try later",
        )
    _prune(league, ladder)
    record(league, caller, "challenge", team.id, name=other.name)
    pair = players[team.id].entry, players[other.id].entry
    return league.write.add_run(
        "challenge", pair, secrets.randbits(128), status.run_settings["ladder"], now
    )


def _prune(league: League, ladder: Ladder) -> None:
    """Prune the oldest matches that nothing needs. Their results stay."""
    counting = {run.id for run in ladder.matches}
    teams = (
        *ladder.teams.values(),
        *ladder.builtin_teams.values(),
        *league.read.removed_teams().values(),
    )
    runs = [run for team in teams for run in team.runs if run.kind in MATCHES and not run.pruned]
    if frozen_at := ladder_frozen_at(PUBLIC, ladder.status, league.now()):
        counting |= {run.id for run in runs if run.kind == "ladder" and run.updated <= frozen_at}
    needed = counting | _recent(runs)
    old = [run for run in runs if run.stored and run.id not in needed]
    for kind in MATCHES:  # so that a busy ladder does not push the challenges out
        sizes = ((run.id, run.bytes) for run in old if run.kind == kind)
        league.write.prune(beyond(OLD_REPLAY_BYTES, sizes))


def _recent(runs: Iterable[Run]) -> set[int]:
    """Find each team's latest matches of each kind, which it may still want to study."""
    seen, found = Counter[tuple[int, str]](), set()
    for run in sorted(runs, key=lambda run: -run.id):
        for entry in run.entries if run.voided is None and not run.left else ():
            seen[entry.team, run.kind] += 1
            if seen[entry.team, run.kind] <= RECENT_RUNS:
                found.add(run.id)
    return found

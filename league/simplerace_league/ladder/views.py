"""The ladder, a team's matches on it, and its challenges."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

from simplerace_league.access import ladder_frozen_at, sees_real_names
from simplerace_league.contest.ranking import BriefScore
from simplerace_league.ladder import freezing
from simplerace_league.ladder.rules import Ladder, LadderRow, rating_of
from simplerace_league.operations import (
    Group,
    Link,
    guarded,
    operation,
)
from simplerace_league.people.callers import Caller
from simplerace_league.records import Run
from simplerace_league.store.folder import League
from simplerace_league.times import Moment
from simplerace_protocol.errors import UserError

MATCHES_LISTED = 100
CHALLENGES_LISTED = 20
RECENT_MATCHES, CLOSE_MATCHES = 60, 20


@dataclass
class MatchReport:
    """The figures of each pair are in the order of `teams`, and are None until it is played."""

    id: int
    teams: tuple[str, str]
    versions: tuple[int | None, int | None]
    trials: int
    wins: tuple[int, int] | None
    means: tuple[float, float] | None
    typical_trial: int | None  # None if there is no replay


class Opponent(NamedTuple):
    name: str
    won: int  # trials
    lost: int
    drawn: int


class TeamOnLadder(NamedTuple):
    name: str
    row: LadderRow | None
    history: list[tuple[str, BriefScore]]  # the rating of each version
    beats: list[Opponent]
    loses_to: list[Opponent]
    draws_with: list[Opponent]
    matches: list[MatchReport]  # newest first


@dataclass
class Ratings:
    anchor: str | None
    frozen_at: Moment | None
    ladder: list[LadderRow]


@dataclass
class Challenge(MatchReport):
    replay: Link | None


@dataclass
class Challenges:
    challenges: list[Challenge]


class LadderView:
    """The ladder at one moment, as one caller may see it. Its methods may read the database."""

    def __init__(self, ladder: Ladder, frozen_at: float | None) -> None:
        self._ladder = ladder
        status = ladder.status
        self.why_absent = None if status.ladder else status.why_no_ladder
        self.anchor = status.ladder.bots[0] if status.ladder else None
        self.frozen_at, self.zone = frozen_at, status.zone
        self.rows = list(ladder.rows.values())
        self._rows_by_team = {ladder.players[n].team.id: row for n, row in ladder.rows.items()}
        self.ids = {
            ladder.rows[entry.id].team: team.id
            for team, entry in ladder.players.values()
            if team.id in ladder.teams
        }

    def row_of(self, team_id: int) -> LadderRow | None:
        return self._rows_by_team.get(team_id)

    def team(self, team_id: int) -> TeamOnLadder | None:
        ladder = self._ladder
        if (team := ladder.teams.get(team_id)) is None or team.awaits_approval:
            return None
        row, history, matches = None, [], []
        won, lost, drawn = Counter[str](), Counter[str](), Counter[str]()
        for entry in team.versions:
            if strength := ladder.strength_of(entry):
                history.append((f"v{entry.version}", BriefScore(*rating_of(strength))))
            row = ladder.rows.get(entry.id, row)
        for entry in {ladder.player_of(each): each for each in team.versions}.values():
            for run in ladder.matches_of(entry):
                matches.append(match := _report(ladder, run, team_id))
                if match.wins and all(each in ladder.players for each in ladder.sides(run)):
                    won[match.teams[1]] += match.wins[0]
                    lost[match.teams[1]] += match.wins[1]
                    drawn[match.teams[1]] += match.trials - sum(match.wins)
        opponents = sorted(
            (Opponent(name, won[name], lost[name], drawn[name]) for name in won),
            key=lambda each: -abs(each.won - each.lost) / max(1, each.won + each.lost),
        )
        return TeamOnLadder(
            name=ladder.name_of(team),
            row=row,
            history=history,
            beats=[each for each in opponents if each.won > each.lost],
            loses_to=[each for each in opponents if each.won < each.lost],
            draws_with=[each for each in opponents if each.won == each.lost],
            matches=sorted(matches, key=lambda each: -each.id)[:MATCHES_LISTED],
        )

    def close_matches(self) -> list[MatchReport]:
        """Of the latest matches, those whose trials were shared most evenly."""
        finished = sorted(
            (run for run in self._ladder.matches if not run.left), key=lambda run: -run.id
        )
        reports = (_report(self._ladder, run) for run in finished[:RECENT_MATCHES])
        watchable = [each for each in reports if each.typical_trial is not None]
        watchable.sort(key=lambda each: abs(each.wins[0] - each.wins[1]) if each.wins else 0)
        return watchable[:CLOSE_MATCHES]


@guarded("read")
def ladder(league: League, caller: Caller) -> LadderView:
    found = league.tables(aliases=not sees_real_names(caller)).ladder()
    found = replace(found, pruned_matches=league.read.pruned_matches)
    frozen_at = ladder_frozen_at(caller, found.status, league.now())
    return LadderView(freezing.as_at(league, found, frozen_at) if frozen_at else found, frozen_at)


@operation("ladder", "read", Group.RESULTS)
def ratings(league: League, caller: Caller) -> Ratings:
    """Show the ratings from the teams' races against each other."""
    view = ladder(league, caller)
    if view.why_absent:
        remedy = "turn it on under [ladder]" if league.game.seats > 1 and caller.is_staff else ""
        raise UserError(
            "no_ladder", view.why_absent, remedy, operation="settings" if remedy else ""
        )
    return Ratings(view.anchor, view.frozen_at, view.rows)


@operation("challenges", "read", Group.OWN_TEAM, "team", path="/api/challenges")
def challenges(league: League, caller: Caller) -> Challenges:
    """List the challenges that your team made or was given, newest first."""
    runs = league.read.challenges_of(caller.team or 0, CHALLENGES_LISTED)
    sides = filter(None, (league.read.team(entry.team) for run in runs for entry in run.entries))
    builtin_teams = league.read.builtin_teams()
    teams = {team.id: team for team in sides if team.id not in builtin_teams}
    ladder = Ladder(league.status(), teams, builtin_teams, league.read.match_score, aliases=True)
    return Challenges([_challenge(_report(ladder, run, caller.team)) for run in runs])


def _challenge(match: MatchReport) -> Challenge:
    trial = match.typical_trial
    replay = None if trial is None else f"/league/replays/{match.id}/{trial}"
    return Challenge(**vars(match), replay=replay)


def _report(ladder: Ladder, run: Run, first_team: int | None = None) -> MatchReport:
    one, other = (1, 0) if run.entries[1].team == first_team else (0, 1)

    def name(side: int) -> str:
        number = run.entries[side].team
        team = ladder.teams.get(number) or ladder.builtin_teams.get(number)
        return ladder.name_of(team) if team else "a removed team"

    def version(side: int) -> int | None:
        return None if run.entries[side].team in ladder.builtin_teams else run.entries[side].version

    score = None if run.left else ladder.score(run)
    return MatchReport(
        id=run.id,
        teams=(name(one), name(other)),
        versions=(version(one), version(other)),
        trials=run.size,
        wins=(score.wins[one], score.wins[other]) if score else None,
        means=(score.means[one], score.means[other]) if score else None,
        typical_trial=score.typical_trial if score and not run.pruned else None,
    )

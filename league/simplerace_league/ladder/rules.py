"""The ladder: who is on it, which matches count, and the ratings that follow from them."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log, sqrt
from typing import NamedTuple

from simplerace_games.game import Game
from simplerace_league.contest.ranking import assign_ranks
from simplerace_league.ladder import ratings
from simplerace_league.ladder.ratings import RatedMatch, Strength
from simplerace_league.records import SAME_AS, Entry, Run, Status, Team, Teams, TrialScore
from simplerace_server.play.scoring import estimate

ANCHOR_RATING = 1000
POINTS = 400 / log(10)  # as in chess: a lead of 400 wins ten trials for each that it loses


class MatchScore(NamedTuple):
    wins: tuple[int, int]  # in trials; the rest were drawn
    means: tuple[float, float]
    trials: int
    typical_trial: int | None  # nearest the mean margin, of those in which a bot scored if any
    ci95: float | None = None  # of the difference between the means

    @property
    def points(self) -> float:
        """The first side's points. A drawn trial gives half a point."""
        return (self.trials + self.wins[0] - self.wins[1]) / 2


class Contender(NamedTuple):
    team: Team
    entry: Entry


@dataclass
class LadderRow:
    rank: int | None  # none for a built-in bot, a benchmark, or before the first match
    team: str
    version: int | None
    rating: float | None
    ci95: float | None
    matches: int
    builtin: bool


def match_score(game: Game, sides: Sequence[Sequence[TrialScore]]) -> MatchScore:
    """Score a match. A bot that fails loses the trial, even to one that scores nothing."""
    trials, sign = list(zip(*sides, strict=True)), 1 if game.higher_wins else -1
    results = [[(each.verdict == "ok", sign * each.score) for each in trial] for trial in trials]
    one, other = (sum(each.score for each in side) / len(trials) for side in sides)
    watchable = [
        (_is_scoreless(a, b), abs(a.score - b.score - (one - other)), a.trial)
        for a, b in trials
        if "ok" in (a.verdict, b.verdict)
    ]
    wins = sum(a > b for a, b in results), sum(b > a for a, b in results)
    *_, typical = min(watchable, default=(True, 0, None))
    width = estimate([a.score - b.score for a, b in trials]).ci95
    return MatchScore(wins, (one, other), len(trials), typical, width)


def _is_scoreless(*sides: TrialScore) -> bool:
    return not any(each.score for each in sides if each.verdict == "ok")


def rating_of(strength: Strength) -> tuple[float, float]:
    """The rating, and half the width of its 95% interval."""
    width = 1.96 * POINTS * sqrt(strength.variance)
    return round(ANCHOR_RATING + POINTS * strength.mean, 1), round(width, 1)


def bot_of(entry: Entry) -> object:
    """A key that is equal for a team's versions that are the same bot."""
    is_unknown = entry.erased and SAME_AS not in entry.content
    return entry.id if is_unknown else (entry.kind, entry.content)


def twins(team: Team, entry: Entry) -> list[Entry]:
    """The team's versions that are the same bot as this one, which is among them."""
    bot = bot_of(entry)
    return [each for each in team.versions if bot_of(each) == bot]


@dataclass(frozen=True)
class Ladder:
    status: Status
    teams: Teams
    builtin_teams: Teams  # the built-in bots, each as a team with one version
    score: Callable[[Run], MatchScore]
    aliases: bool = False
    pruned_matches: Callable[[Collection[int]], Sequence[Run]] = lambda entries: ()

    @cached_property
    def players(self) -> dict[int, Contender]:
        """Who is on the ladder, by the id of the entry. Versions after publishing are not."""
        if not self.status.ladder:
            return {}
        until = self.status.published
        found = [(team, team.counting_version(until)) for team in self.teams.values()]
        bots = self.status.ladder.bots
        found += [(bot, bot.versions[0]) for bot in self.builtin_teams.values() if bot.name in bots]
        return {
            entry.id: Contender(team, entry)
            for team, entry in found
            if entry and entry.kind != "connected" and team.disqualified is None
            if entry.started or (not entry.failed and any(e.started for e in twins(team, entry)))
        }

    @cached_property
    def matches(self) -> list[Run]:
        """The matches between the players, finished or not.

        A pruned one never counts, since `verify` needs its replays.
        """
        return [
            run
            for team, entry in self.players.values()
            for twin in twins(team, entry)
            for run in team.ladder_matches.get(twin.id, ())
            if self.sides(run)[1] in self.players and self._is_valid(run)
        ]

    def player_of(self, entry: Entry) -> int:
        """The id under which it is rated. Versions that are the same bot share one."""
        return self._player_ids.get(entry.id, entry.id)

    def sides(self, run: Run) -> tuple[int, int]:
        one, other, ids = run.entries[0].id, run.entries[1].id, self._player_ids
        return ids.get(one, one), ids.get(other, other)

    @cached_property
    def _player_ids(self) -> dict[int, int]:
        found: dict[int, int] = {}
        for team in self.teams.values():
            ids = {bot_of(each): each.id for each in team.versions}
            ids |= {bot_of(each): each.id for each in team.versions if each.id in self.players}
            found |= {each.id: ids[bot_of(each)] for each in team.versions}
        return found

    def _is_valid(self, run: Run) -> bool:
        one, other = self.sides(run)  # a merge can make them one player
        return one != other and self.status.has_current_settings(run)

    @cached_property
    def strengths(self) -> Mapping[int, Strength]:
        if self._anchor is None:
            return {}
        scores = ((run, self.score(run)) for run in self.matches if not run.left)
        results = (
            RatedMatch(*self.sides(run), score.points, score.trials) for run, score in scores
        )
        return ratings.fit(results, self._anchor)

    def missing_builtin_teams(self) -> list[str]:
        there = {bot.name for bot in self.builtin_teams.values()}
        return (
            [bot for bot in self.status.ladder.bots if bot not in there]
            if self.status.ladder
            else []
        )

    def next_matches(self) -> list[tuple[Entry, Entry]]:
        if not self.status.ladder or self._anchor is None:
            return []
        pairs = ratings.next_matches(
            [number for number, each in self.players.items() if not each.entry.erased],
            self._anchor,
            [self.sides(run) for run in self.matches if not run.left],
            [self.sides(run) for run in self.matches if run.left],
            self.status.ladder.matches,
            lambda: self.strengths,
        )
        return [(self.players[one].entry, self.players[other].entry) for one, other in pairs]

    def is_complete(self) -> bool:
        is_playing = any(run.left for run in self.matches)
        return not (is_playing or self.missing_builtin_teams() or self.next_matches())

    def name_of(self, team: Team) -> str:
        if team.id not in self.builtin_teams:
            return team.alias if self.aliases else team.name
        return f"{team.name} (built-in)" if team.name.casefold() in self._names else team.name

    @cached_property
    def rows(self) -> dict[int, LadderRow]:
        """The table, best first, by the id of the entry. In a tie the earlier entry leads."""
        counts = dict.fromkeys(self.players, 0)
        for player in (
            player for run in self.matches if not run.left for player in self.sides(run)
        ):
            counts[player] += 1
        rows = {}
        for team, entry in sorted(self.players.values(), key=lambda each: each.entry.received):
            strength, is_bot = self.strengths.get(entry.id), team.id in self.builtin_teams
            rating, ci95 = rating_of(strength) if strength else (None, None)
            version = None if is_bot else entry.version
            name = self.name_of(team)
            rows[entry.id] = LadderRow(None, name, version, rating, ci95, counts[entry.id], is_bot)
        order = sorted(rows, key=lambda n: (rows[n].rating is None, -(rows[n].rating or 0)))
        rated = (n for n in order if not rows[n].builtin and rows[n].rating is not None)
        ranked = [rows[n] for n in rated if not self.players[n].team.is_benchmark]
        assign_ranks(ranked, lambda row: -(row.rating or 0))
        return {n: rows[n] for n in order}

    def matches_of(self, entry: Entry) -> list[Run]:
        """All that this bot has finished, also against versions that no longer count."""
        player, team = self.player_of(entry), self.teams.get(entry.team)
        pruned = self.pruned_matches(
            [each.id for each in twins(team, entry)] if team else [entry.id]
        )
        # One may have been pruned since the teams were read.
        found = {run.id: run for run in self._finished_by_player.get(player, [])}
        for run in pruned:
            owner = run.entries[0].team
            is_listed = owner in self.teams or owner in self.builtin_teams
            if is_listed and run.voided is None and not run.left and self._is_valid(run):
                found[run.id] = run
        return sorted(found.values(), key=lambda run: run.id)

    def strength_of(self, entry: Entry, depth: int = 2) -> Strength | None:
        """A version's strength. One that no longer counts is judged by its opponents."""
        player = self.player_of(entry)
        if player in self.players or not depth:
            return self.strengths.get(player)
        results = []
        for run in self.matches_of(entry):
            side, score = self.sides(run).index(player), self.score(run)
            if other := self.strength_of(run.entries[1 - side], depth - 1):
                points = score.trials - score.points if side else score.points
                results.append((other, points, score.trials))
        return ratings.fit_one(results) if results else None

    @cached_property
    def _anchor(self) -> int | None:
        anchor = self.status.ladder.bots[0] if self.status.ladder else None
        bots = (bot for bot in self.builtin_teams.values() if bot.name == anchor)
        return next((bot.versions[0].id for bot in bots), None)

    @cached_property
    def _names(self) -> set[str]:
        return {
            (team.alias if self.aliases else team.name).casefold() for team in self.teams.values()
        }

    @cached_property
    def _finished_by_player(self) -> dict[int, list[Run]]:
        found: dict[int, list[Run]] = {}
        for run in self._all_matches():
            for player in self.sides(run) if not run.left and self._is_valid(run) else ():
                found.setdefault(player, []).append(run)
        return found

    def _all_matches(self) -> Iterator[Run]:
        for team in (*self.teams.values(), *self.builtin_teams.values()):
            for runs in team.ladder_matches.values():
                yield from runs

"""The qualifying table, the finalists, their fixtures and the champion."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Literal, NamedTuple, Protocol

from simplerace_league.contest import ranking
from simplerace_league.contest.ranking import BriefScore, Finalist, Heat, Pairing, Qualifier, Score
from simplerace_league.ladder.rules import Ladder, MatchScore
from simplerace_league.records import (
    Entry,
    Run,
    RunKind,
    Status,
    Team,
    Teams,
    TrialScore,
    finals_kind,
)


class Results(Protocol):
    """The trials that were played: those in the database, or those that `verify` replayed."""

    def trials(self, run: Run, side: int = 0) -> Sequence[TrialScore]: ...

    def score(self, run: Run) -> Score:
        """The score of a qualifying run that is finished."""

    def brief_score(self, run: Run) -> BriefScore:
        """The score of such a run, without its conditions."""

    def match_score(self, run: Run) -> MatchScore:
        """The score of a ladder match or a challenge that is finished."""


@dataclass
class Standings:
    name: str
    game: str
    phase: Literal["open", "closed", "published"]
    provisional: bool
    standard: bool  # comparable with published scores
    seed_hash: str
    seed: str | None
    qualifying: list[Qualifier]
    finals: list[Finalist]
    pairings: list[Pairing]
    heats: list[Heat]  # in place of pairings, in a game with one seat
    champion: str | None  # once the finals are over, and unless first place is shared


class Placing(NamedTuple):
    """A row of the qualifying table, and what it was made from."""

    row: Qualifier
    entry: Entry
    run: Run | None  # None while the score is pending


@dataclass(frozen=True)
class Rankings:
    status: Status
    teams: Teams
    results: Results
    aliases: bool = False  # whether teams appear under their public names
    builtin_teams: Teams = field(default_factory=dict)
    removed_teams: Teams = field(default_factory=dict)
    earlier_teams: Teams = field(default_factory=dict)

    def team(self, team_id: int) -> Team:
        """Find a team of any kind."""
        found = self.teams.get(team_id) or self.builtin_teams.get(team_id)
        return found or self.earlier_teams.get(team_id) or self.removed_teams[team_id]

    def name_of(self, team: Team) -> str:
        return team.alias if self.aliases else team.name

    def ladder(self) -> Ladder:
        score = self.results.match_score
        return Ladder(self.status, self.teams, self.builtin_teams, score, self.aliases)

    @property
    def awaits_ladder(self) -> bool:
        """Whether the ladder chooses the finalists, and has matches left to play."""
        rules = self.status.ladder
        return bool(rules and rules.chooses_finalists and not self.ladder().is_complete())

    def standings(self, *, final: bool) -> Standings:
        """Make the tables: with `final` the closing scores and finals, or else provisional ones."""
        status, game = self.status, self.status.game
        placings = self.qualifying(final=final)
        finalists = self.finalists() if final else []
        pairings, heats = self._finals(finalists)
        places = ranking.rank_finalists(game, [each.row for each in finalists], pairings, heats)
        return Standings(
            name=status.name,
            game=game.name,
            phase=status.phase,
            provisional=not final,
            standard=final and status.run_settings["closing"].are_standard(game),
            seed_hash=seed_hash(status.seed),
            seed=hex(status.seed) if final else None,
            qualifying=[each.row for each in placings],
            finals=places,
            pairings=pairings,
            heats=heats,
            champion=ranking.champion_of(places, pairings, heats),
        )

    def qualifying(self, *, final: bool, until: float | None = None) -> list[Placing]:
        """Every team that has entered, best first. Of equal scores, the earlier entry leads."""
        found = (self.placing(team, final=final, until=until) for team in self.teams.values())
        in_order = sorted(filter(None, found), key=lambda each: each.entry.received)
        by_name = {each.row.team: each for each in in_order}
        rows = ranking.rank_qualifiers(self.status.game, [each.row for each in in_order])
        return [by_name[row.team] for row in rows]

    def placing(self, team: Team, *, final: bool, until: float | None = None) -> Placing | None:
        """One team's row, without its rank."""
        entry = team.counting_version(until)
        if entry is None:
            return None
        kind: RunKind = "closing" if final else "provisional"
        run = self.status.finished_run(team, kind, entry)
        if not run and not final:  # while a new version waits, the one before it is shown
            earlier = (each for each in team.versions[: entry.version - 1][::-1] if not each.failed)
            runs = (self.status.finished_run(team, kind, each) for each in earlier)
            run = next(filter(None, runs), None)
            entry = run.entries[0] if run else entry
        row = Qualifier(
            **vars(self.results.score(run) if run else Score()),
            team=self.name_of(team),
            entry="connected" if entry.kind == "connected" else "hosted",
            version=entry.version,
            fresh_seed=bool(final and run and run.seed != self.status.seed),
            benchmark=team.is_benchmark,
        )
        if team.disqualified is not None:
            row.verdict = "disqualified"
        return Placing(row, entry, run)

    def finalists(self) -> list[Placing]:
        """The teams in the finals, once all closing runs are played.

        Versions that came after publishing have no part.
        """
        status = self.status
        if not status.closed or any(map(self._awaits_closing_run, self.teams.values())):
            return []
        if self.awaits_ladder:
            return []
        placings = self.qualifying(final=True, until=status.published)
        eligible = [each for each in placings if each.row.rank and not each.entry.failed]
        if status.ladder and status.ladder.chooses_finalists:
            by_entry = {each.entry.id: each for each in eligible}
            eligible = [by_entry[entry] for entry in self.ladder().rows if entry in by_entry]
        return eligible[: status.finalists]

    def fixtures(self, finalists: Sequence[Placing]) -> list[tuple[Entry, ...]]:
        """The sides of each run of the finals."""
        entries = sorted((each.entry for each in finalists), key=lambda each: each.team)
        sides = min(self.status.game.seats, 2)
        return list(combinations(entries, sides)) if len(entries) > 1 else []

    def finals_runs(self, finalists: Sequence[Placing]) -> list[Run | None]:
        """The run of each fixture, or None until it is finished."""
        kind = finals_kind(self.status.game)
        return [
            self.status.finished_run(self.teams[sides[0].team], kind, *sides)
            for sides in self.fixtures(finalists)
        ]

    def _awaits_closing_run(self, team: Team) -> bool:
        entry = team.counting_version(self.status.published)
        if entry is None or team.disqualified is not None:
            return False
        return not self.status.finished_run(team, "closing", entry)

    def _finals(self, finalists: Sequence[Placing]) -> tuple[list[Pairing], list[Heat]]:
        game = self.status.game
        names = {each.entry.id: each.row.team for each in finalists}
        runs = self.finals_runs(finalists)
        if finals_kind(game) == "pairing":
            pairings = [
                ranking.pairing_of(
                    game,
                    [names[entry.id] for entry in run.entries],
                    [self.results.trials(run, side) for side in (0, 1)],
                )
                for run in filter(None, runs)
            ]
            return pairings, []
        if not runs or None in runs:  # nobody drops out until all have played
            return [], []
        played = {run.entries[0].id: self.results.trials(run) for run in filter(None, runs)}
        size = self.status.run_settings["heats"].trials // (self.status.finalists - 1)
        return [], ranking.heats_of(game, {names[entry]: played[entry] for entry in names}, size)


def seed_hash(seed: int) -> str:
    """The commitment to a seed: SHA-256 of its text, as in `printf 0x1f | sha256sum`."""
    return hashlib.sha256(hex(seed).encode()).hexdigest()

"""From one version's runs to its points for a milestone's goals."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import hypot
from typing import NamedTuple

from simplerace_league.contest import schedule
from simplerace_league.contest.ranking import BriefScore
from simplerace_league.contest.standings import Rankings, Standings
from simplerace_league.course.milestones import Goal, GoalMark, Milestone
from simplerace_league.ladder.rules import LadderRow
from simplerace_league.records import Entry, Run, RunKind, Team, WantedRun


class Played(NamedTuple):
    """What one version earns. The goals for a place are undecided here, as teams earn those."""

    entry: Entry
    goals: tuple[GoalMark, ...]
    points: float | None  # None until its runs are played
    score: BriefScore | None
    run: int | None  # of that score
    runs: list[WantedRun]


@dataclass(frozen=True)
class Goals:
    tables: Rankings
    now: float
    _known: dict[object, Played] = field(default_factory=dict)  # teammates share their versions

    def played(self, entry: Entry, milestone: Milestone, key: str) -> Played:
        """Judge a version by the runs that have this key. The provisional ones have none."""
        memo = entry.id, key, milestone.due, *milestone.goals
        if memo not in self._known:
            self._known[memo] = self._play(entry, milestone, key)
        return self._known[memo]

    def undecided(self, goal: Goal) -> GoalMark:
        if goal.rival_id and (rival := self.rival(goal)):
            goal = goal._replace(rival=rival.name)
        return GoalMark(goal.describe(higher_wins=self.tables.status.game.higher_wins), goal.points)

    def rival(self, goal: Goal) -> Team | None:
        renamed = self.tables.teams.get(goal.rival_id or 0)
        return renamed or self.rivals.get(goal.rival.casefold())

    @cached_property
    def rivals(self) -> dict[str, Team]:
        benchmarks = (team for team in self.tables.teams.values() if team.is_benchmark)
        teams = (*self.tables.builtin_teams.values(), *benchmarks)
        return {team.name.casefold(): team for team in teams}

    def place(self, team: Team, goal: Goal) -> GoalMark:
        """Judge a goal for a place. After a merge, it is the place of the team that remains."""
        places = self._finals_places if goal.kind == "finals_place" else self._ladder_places
        if places is None:
            return self.undecided(goal)
        own = team.versions[0].team if team.versions else team.id
        place = places.get(own)
        is_reached = place is not None and place <= goal.figures[0]
        inside = [each for each, at in places.items() if at and at <= goal.figures[0]]
        outside = [each for each in places if each not in inside]
        across = outside[:1] if is_reached else inside[-1:]
        are_level = self._level_in_finals if goal.kind == "finals_place" else self._level_on_ladder
        return replace(
            self.undecided(goal),
            points=goal.points if is_reached else 0,
            result=f"place {place}" if place else "",
            is_close=own in places and any(are_level(own, other) for other in across),
        )

    def _play(self, entry: Entry, milestone: Milestone, key: str) -> Played:
        results, runs = self.tables.results, list[WantedRun]()
        scoring: RunKind = "milestone" if key else "provisional"

        def finished(kind: RunKind, *entries: Entry) -> Run | None:
            owner = self.tables.team(entries[0].team)
            run = self.tables.status.run_of(owner, kind, *entries, milestone=key)
            runs.append(WantedRun(kind, entries, run, key))
            return run if run and not run.left else None

        def judged(goal: Goal) -> GoalMark:
            rival = self._rivals_version(goal, milestone.due if key else self.now)
            if goal.is_place:
                return self.undecided(goal)
            if entry.failed:
                return replace(self.undecided(goal), points=0)
            if goal.kind == "beats" and rival and (run := finished("head_to_head", entry, rival)):
                match = results.match_score(run)
                return self._against_rival(goal, *match.means, match.ci95 or 0)
            if goal.kind == "above" and rival and (run := finished(scoring, rival)) and own:
                other = results.brief_score(run)
                width = hypot(own.ci95 or 0, other.ci95 or 0)
                return self._against_rival(goal, own.score, other.score, width)
            return (
                self._against_score(goal, own) if own and not goal.rival else self.undecided(goal)
            )

        is_scored = not entry.failed and not all(goal.is_place for goal in milestone.goals)
        own_run = finished(scoring, entry) if is_scored else None
        own = results.brief_score(own_run) if own_run else None
        goals = tuple(map(judged, milestone.goals))
        pairs = zip(milestone.goals, goals, strict=True)
        points = [mark.points for goal, mark in pairs if not goal.is_place]
        total = None if None in points else sum(each or 0 for each in points)
        return Played(entry, goals, total, own, own_run.id if own_run else None, runs)

    def _against_score(self, goal: Goal, own: BriefScore) -> GoalMark:
        mark = replace(self.undecided(goal), result=f"{own.score:.2f}")
        if goal.kind == "between":
            none, full = goal.figures
            share = min(1, max(0, (own.score - none) / (full - none)))
            return replace(mark, points=goal.points * share)
        lead = self._sign * (own.score - goal.figures[0])
        points = goal.points if lead >= 0 else 0
        return replace(mark, points=points, is_close=abs(lead) < (own.ci95 or 0))

    def _against_rival(self, goal: Goal, own: float, other: float, width: float) -> GoalMark:
        lead = self._sign * (own - other)
        return replace(
            self.undecided(goal),
            points=goal.points if lead > 0 else 0,
            result=f"{own:.2f} against {other:.2f}",
            is_close=abs(lead) < width,
        )

    def _rivals_version(self, goal: Goal, moment: float) -> Entry | None:
        """A benchmark that was added after the date plays with its first version."""
        team = self.rival(goal) if goal.rival else None
        versions = [team.version_at(moment), *team.versions] if team else []
        return next((each for each in versions if each and not each.failed), None)

    @property
    def _sign(self) -> int:
        return 1 if self.tables.status.game.higher_wins else -1

    @cached_property
    def _standings(self) -> Standings:
        return self.tables.standings(final=True)

    @cached_property
    def _finals_places(self) -> dict[int, int | None] | None:
        """By team, best first. Those who did not reach the finals follow, with no place."""
        if not self.tables.status.closed or not schedule.has_played_everything(self.tables):
            return None
        ids = {self.tables.name_of(team): team.id for team in self.tables.teams.values()}
        places = {ids[row.team]: row.rank for row in self._standings.finals}
        others = (ids[row.team] for row in self._standings.qualifying if row.rank)
        return places | {team: None for team in others if team not in places}

    def _level_in_finals(self, *teams: int) -> bool:
        """Whether chance could have decided what put one of the two ahead of the other."""
        table, names = self._standings, {self.tables.name_of(self.tables.team(n)) for n in teams}
        if names <= {row.team for row in table.finals}:
            heats = (each for each in table.heats if each.teams[-1] in names)
            pairings = (each for each in table.pairings if {*each.teams} == names)
            return next((each.level for each in heats), any(each.level for each in pairings))
        if (rules := self.tables.status.ladder) and rules.chooses_finalists:
            return self._level_on_ladder(*teams)
        one, other = (row for row in table.qualifying if row.team in names)
        return abs((one.score or 0) - (other.score or 0)) <= hypot(one.ci95 or 0, other.ci95 or 0)

    @cached_property
    def _ratings(self) -> dict[int, LadderRow]:
        """Each ranked team's row on the ladder, best first."""
        ladder = self.tables.ladder()
        return {
            ladder.players[entry].team.id: row for entry, row in ladder.rows.items() if row.rank
        }

    @cached_property
    def _ladder_places(self) -> dict[int, int | None] | None:
        if not self.tables.status.closed or not self.tables.ladder().is_complete():
            return None
        return {team: row.rank for team, row in self._ratings.items()}

    def _level_on_ladder(self, *teams: int) -> bool:
        if not self._ratings.keys() >= {*teams}:
            return False
        one, other = (self._ratings[team] for team in teams)
        return abs((one.rating or 0) - (other.rating or 0)) <= hypot(one.ci95 or 0, other.ci95 or 0)

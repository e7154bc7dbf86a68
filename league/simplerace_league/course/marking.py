"""From a team's versions and their runs to its mark for each milestone."""

from dataclasses import dataclass, field
from functools import cached_property
from math import hypot

from simplerace_league.contest import schedule
from simplerace_league.contest.ranking import BriefScore
from simplerace_league.contest.standings import Tables
from simplerace_league.course.milestones import PLACES, Goal, Milestone, days_after
from simplerace_league.records import Decision, Entry, Run, RunKind, Team, WantedRun


@dataclass
class GoalResult:
    goal: Goal
    points: float | None = None  # None until it can be decided
    got: float | None = None  # the team's score or place
    needed: float | None = None  # the rival's score
    is_close: bool = False  # the margin is within its 95% interval


@dataclass
class VersionMark:
    """What one version earns for one milestone."""

    entry: Entry
    goals: list[GoalResult]
    score: BriefScore | None
    runs: list[WantedRun]
    days_late: int = 0
    grace_days: int = 0
    penalty_percent: float = 0

    @property
    def points(self) -> float | None:
        """Lateness takes nothing from the points for a place, which no single version earns."""
        if any(each.points is None for each in self.goals):
            return None
        return self.earned + sum(each.points or 0 for each in self.goals if _is_place(each.goal))

    @property
    def earned(self) -> float:
        whole = sum(each.points or 0 for each in self.goals if not _is_place(each.goal))
        return whole * (100 - self.penalty_percent) / 100

    @property
    def is_played(self) -> bool:
        return all(each.points is not None for each in self.goals if not _is_place(each.goal))


@dataclass
class Mark:
    milestone: Milestone
    deadline: float  # the team's own
    extension: Decision | None
    override: Decision | None
    is_due: bool
    version_marks: list[VersionMark] = field(
        default_factory=list
    )  # the one that was on time comes first
    counting: VersionMark | None = None
    may_rise: bool = False  # a late version may still come, or is still to be played

    @property
    def earned(self) -> float | None:
        """None until it is due and played."""
        if not self.is_due:
            return None
        points = self.counting.points if self.counting else 0
        return None if points is None else round(points, 2)

    @property
    def points(self) -> float | None:
        return self.override.value if self.override else self.earned


@dataclass(frozen=True)
class Marking:
    tables: Tables
    now: float

    def marks(self, team: Team) -> list[Mark]:
        """In the order of their dates, which is the order in which grace days are spent."""
        marks, grace_left = [], self.tables.status.late.grace_days
        for milestone in self.tables.status.milestones:
            marks.append(mark := self._mark(team, milestone, grace_left))
            grace_left -= mark.counting.grace_days if mark.counting else 0
        return marks

    def forecast(self, team: Team, milestone: Milestone) -> VersionMark | None:
        """What the team's current version would earn, by short runs under the ordinary rules."""
        entry = team.version_for(milestone.key, self.now)
        return self._mark_version(team, entry, milestone, None) if entry else None

    def runs_left(self, team: Team) -> list[WantedRun]:
        """The runs that its marks and forecasts still need, also those of its rivals."""
        version_marks = []
        for mark in [] if team.is_benchmark else self.marks(team):
            version_marks += mark.version_marks
            if self.now <= self.tables.status.last_moment_for(team, mark.milestone):
                version_marks += filter(None, [self.forecast(team, mark.milestone)])
        return [run for marked in version_marks for run in marked.runs if not run.is_finished]

    def shared_inputs(self) -> object:
        """All that `runs_left` depends on, beside the team."""
        status, teams = self.tables.status, self.tables.teams.values()
        extensions = (each for team in teams for each in team.decisions if each.kind == "extension")
        deadlines = {*(each.due for each in status.milestones), *(e.value or 0 for e in extensions)}
        ends = [days_after(each, status.late.useful_days, status.zone) for each in deadlines]
        return status, self._rivals, sum(moment < self.now for moment in [*deadlines, *ends])

    def missing_builtin_teams(self) -> list[str]:
        """The built-in bots that the ladder or a goal names, and that have no team yet."""
        missing = (name for name in self._rival_names if name not in self._rivals)
        builtin = (name for name in missing if name in self.tables.status.builtin_bots)
        return list(dict.fromkeys([*self.tables.ladder().missing_builtin_teams(), *builtin]))

    def unknown_rivals(self) -> list[str]:
        known = {*self._rivals, *self.tables.status.builtin_bots}
        return [name for name in self._rival_names if name not in known]

    def _mark(self, team: Team, milestone: Milestone, grace_left: int) -> Mark:
        status, deadline = self.tables.status, team.deadline_for(milestone)
        mark = Mark(
            milestone,
            deadline,
            team.decision("extension", milestone.key),
            team.decision("override", milestone.key),
            is_due=milestone.seed is not None and deadline < self.now,
        )
        if not mark.is_due:
            return mark
        on_time = team.version_for(milestone.key, deadline)
        if on_time:
            mark.counting = self._mark_version(team, on_time, milestone, milestone)
            mark.version_marks.append(mark.counting)
        max_points = sum(goal.points for goal in milestone.goals if not _is_place(goal))
        after = deadline
        for days in range(1, status.late.useful_days + 1):
            penalty = status.late.penalty(days, grace_left)
            until = days_after(deadline, days, status.zone)
            for entry in team.hosted_between(after, until):
                best = mark.counting.earned if mark.counting else 0
                # Nothing is played that could not raise the mark, or before we know that it could.
                if max_points * (100 - penalty) / 100 <= best or mark.may_rise or entry == on_time:
                    continue
                if mark.counting and not mark.counting.is_played:
                    mark.may_rise = True
                    continue
                marked = self._mark_version(team, entry, milestone, milestone)
                marked.days_late, marked.penalty_percent = days, penalty
                marked.grace_days = min(days, grace_left)
                mark.version_marks.append(marked)
                mark.may_rise = not marked.is_played
                if marked.is_played and round(marked.earned, 2) > round(best, 2):
                    mark.counting = marked
            best = mark.counting.earned if mark.counting else 0
            mark.may_rise |= self.now <= until and max_points * (100 - penalty) / 100 > best
            after = until
        if not mark.counting:  # a place needs no version that was on time
            places = [self._place(team, goal) for goal in milestone.goals if _is_place(goal)]
            if places and (latest := team.counting_version()):
                mark.counting = VersionMark(latest, places, None, [])
        return mark

    def _mark_version(
        self, team: Team, entry: Entry, milestone: Milestone, played_as: Milestone | None
    ) -> VersionMark:
        """With `played_as` None the runs are the provisional ones."""
        status, results = self.tables.status, self.tables.results
        marked = VersionMark(entry, [], None, [])
        scoring: RunKind = "milestone" if played_as else "provisional"

        def finished(owner: Team, kind: RunKind, *entries: Entry) -> Run | None:
            key = played_as.key if played_as else ""
            run = status.run_of(owner, kind, *entries, milestone=key)
            marked.runs.append(WantedRun(kind, entries, run, key))
            return run if run and not run.left else None

        def score_of(owner: Team, version: Entry) -> BriefScore | None:
            run = finished(owner, scoring, version)
            return results.brief_score(run) if run else None

        if not entry.failed and not all(map(_is_place, milestone.goals)):
            marked.score = score_of(team, entry)
        for goal in milestone.goals:
            result, own = GoalResult(goal), marked.score
            rival = self._rival(goal.rival, milestone.due if played_as else self.now)
            if _is_place(goal):
                result = self._place(team, goal) if played_as else result
            elif entry.failed:
                result.points = 0
            elif goal.kind == "beats":
                if rival and (run := finished(team, "head_to_head", entry, rival[1])):
                    match = results.match_score(run)
                    result = self._against_rival(goal, *match.means, match.ci95 or 0)
            elif goal.kind == "above":
                if rival and (other := score_of(*rival)) and own:
                    width = hypot(own.ci95 or 0, other.ci95 or 0)
                    result = self._against_rival(goal, own.score, other.score, width)
            elif own:
                result = self._against_score(goal, own)
            marked.goals.append(result)
        return marked

    def _against_score(self, goal: Goal, own: BriefScore) -> GoalResult:
        if goal.kind == "between":
            none, full = goal.figures
            share = min(1, max(0, (own.score - none) / (full - none)))
            return GoalResult(goal, goal.points * share, own.score)
        lead = self._sign * (own.score - goal.figures[0])
        is_close = abs(lead) < (own.ci95 or 0)
        return GoalResult(goal, goal.points * (lead >= 0), own.score, is_close=is_close)

    def _against_rival(self, goal: Goal, own: float, other: float, width: float) -> GoalResult:
        lead = self._sign * (own - other)
        return GoalResult(goal, goal.points * (lead > 0), own, other, abs(lead) < width)

    def _place(self, team: Team, goal: Goal) -> GoalResult:
        places = self._finals_places if goal.kind == "finals_place" else self._ladder_places
        if places is None:
            return GoalResult(goal)
        place = places.get(team.id)
        return GoalResult(goal, goal.points * bool(place and place <= goal.figures[0]), place)

    def _rival(self, name: str, moment: float) -> tuple[Team, Entry] | None:
        """A benchmark that was added after the date plays with its first version."""
        team = self._rivals.get(name.casefold())
        if team is None:
            return None
        versions = [team.version_for("", moment), *team.versions]
        return next(((team, each) for each in versions if each and not each.failed), None)

    @property
    def _sign(self) -> int:
        return 1 if self.tables.status.game.higher_wins else -1

    @cached_property
    def _rival_names(self) -> list[str]:
        goals = (goal for each in self.tables.status.milestones for goal in each.goals)
        return list(dict.fromkeys(goal.rival.casefold() for goal in goals if goal.rival))

    @cached_property
    def _rivals(self) -> dict[str, Team]:
        benchmarks = (team for team in self.tables.teams.values() if team.is_benchmark)
        teams = (*self.tables.builtin_teams.values(), *benchmarks)
        return {team.name.casefold(): team for team in teams}

    @cached_property
    def _finals_places(self) -> dict[int, int | None] | None:
        if not self.tables.status.closed or not schedule.has_played_everything(self.tables):
            return None
        teams = {each.row.team: each.entry.team for each in self.tables.finalists()}
        return {teams[row.team]: row.rank for row in self.tables.standings(final=True).finals}

    @cached_property
    def _ladder_places(self) -> dict[int, int | None] | None:
        ladder = self.tables.ladder()
        if not self.tables.status.closed or not ladder.is_complete():
            return None
        return {ladder.players[entry][0].id: row.rank for entry, row in ladder.rows.items()}


def _is_place(goal: Goal) -> bool:
    return goal.kind in PLACES

"""What each student's mark would be now, and when a released mark changes by itself."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from simplerace_league.contest.standings import Rankings
from simplerace_league.course.deadlines import Deadlines, Lateness
from simplerace_league.course.goals import Goals, Played
from simplerace_league.course.milestones import Mark, Milestone, days_after
from simplerace_league.records import (
    STARTER,
    Decision,
    Entry,
    Member,
    Team,
    WantedRun,
    latest_decision,
)


class Update(NamedTuple):
    """A released mark that is to be stored."""

    member: Member
    milestone: Milestone
    mark: Mark


class Difference(NamedTuple):
    """How another release would change a member's points."""

    team: Team
    member: Member
    milestone: Milestone
    before: float | None
    after: float | None


class Work(NamedTuple):
    """What is still to be done for one team's marks."""

    runs: list[WantedRun]
    marked: list[tuple[str, Entry]]  # the versions that are marked, each with its milestone
    updates: list[Update]
    differences: list[Difference]


@dataclass(frozen=True)
class Marking:
    tables: Rankings
    now: float
    around: int | None = None  # a team, if the tables hold only the teams that its marks need

    @cached_property
    def deadlines(self) -> Deadlines:
        return Deadlines(self.tables.status, self.tables.team)

    @cached_property
    def goals(self) -> Goals:
        return Goals(self.tables, self.now)

    def mark(self, member: Member, milestone: Milestone) -> Mark:
        """The mark as staff see it, with a late version as soon as that is played."""
        late = self.deadlines.lateness(member, milestone)
        on_time = self._mark(member, milestone, None)
        with_late = self._mark(member, milestone, late) if late else on_time
        is_waiting = with_late.points is None and not self.held_entry(member, milestone)
        return on_time if is_waiting and on_time.entry else with_late

    def releasable(self, member: Member, milestone: Milestone) -> Mark | None:
        """The mark that the member may be told now, if there is one.

        A late version's result stays secret while the team could still answer it with another.
        No mark is told before its version has been compared with the built-in bots.
        """
        late = self._told_lateness(member, milestone)
        mark = self._mark(member, milestone, late)
        entry = self.deadlines.entry(member, mark.entry)
        if mark.points is None or (entry and is_unchecked(entry)):
            return None
        if not entry and not late and self.deadlines.lateness(member, milestone):
            return None  # 0 would be misleading
        return mark

    def held_entry(self, member: Member, milestone: Milestone) -> Entry | None:
        """The marked version that drives like a trained built-in bot, until it is accepted."""
        versions = self.marked_versions(member, milestone)
        return next((each for each in versions if self._is_held(member, each)), None)

    def override(self, member: Member, key: str, team: int) -> Decision | None:
        """The override in force. A student's own goes before the team's."""
        return self.own_override(member, key) or self.tables.team(team).decision("override", key)

    def standing_points(self, member: Member, released: Milestone) -> float | None:
        """The points that the member has been told: an override, or else the stored ones."""
        stored = member.released.get(released.key)
        team = stored.team if stored else member.team_at(released.due)
        override = self.override(member, released.key, team)
        return override.value if override else stored.points if stored else None

    def own_override(self, member: Member, key: str) -> Decision | None:
        own = latest_decision(member.decisions, "override", key)
        return own if own and own.value is not None else None

    def marked_versions(self, member: Member, milestone: Milestone) -> list[Entry]:
        if not self.is_due(member, milestone):
            return []
        late = self.deadlines.lateness(member, milestone)
        versions = [self.deadlines.on_time(member, milestone), late.entry if late else None]
        return [each for each in versions if each]

    def is_due(self, member: Member, milestone: Milestone) -> bool:
        return milestone.seed is not None and self.deadlines.deadline(member, milestone) < self.now

    def is_open(self, member: Member, milestone: Milestone) -> bool:
        """Whether the member's team can still hand in for it, on time or late."""
        return self.now <= self.deadlines.last_moment(member, milestone)

    def most_points_left(self, member: Member, milestone: Milestone) -> float:
        """The most that a version which is handed in now could earn."""
        days = self.deadlines.days_late(member, milestone, self.now)
        if days is None or (days and self.deadlines.chosen(member, milestone)):
            return 0
        share = (100 - self.deadlines.cost(member, milestone, days).penalty_percent) / 100
        return sum(goal.points * (1 if goal.is_place else share) for goal in milestone.goals)

    def forecast(self, member: Member, milestone: Milestone) -> Played | None:
        """What the version that will be marked would earn, by short runs on the ordinary rules."""
        if not self.is_open(member, milestone):
            return None
        late = self.deadlines.lateness(member, milestone)
        entry = late.entry if late else self.deadlines.on_time(member, milestone)
        return self.goals.played(entry, milestone, "") if entry else None

    def preview(self, milestone: Milestone) -> list[tuple[Team, Played]]:
        """What the starter, some built-in bots and the benchmarks would earn by its real rules."""
        if milestone.seed is not None:
            return []
        bots = {team.name: team for team in self.tables.builtin_teams.values()}
        teams = [bots[name] for name in self._preview_bots if name in bots]
        teams += [team for team in self.tables.teams.values() if team.is_benchmark]
        return [
            (team, self.goals.played(entry, milestone, milestone.preview_key))
            for team in teams
            if (entry := team.version_at(self.now))
        ]

    def work(self, team: Team) -> Work:
        status, work = self.tables.status, Work([], [], [], [])
        played: list[Played] = []
        for member in team.members:
            for milestone in status.milestones:
                for entry in self.marked_versions(member, milestone):
                    played.append(self.goals.played(entry, milestone, milestone.key))
                    work.marked.append((milestone.key, entry))
                played += filter(None, [self.forecast(member, milestone)])
                work.differences.extend(filter(None, [self._difference(team, member, milestone)]))
            for milestone in status.released.values():
                if not self._may_change(member, milestone):
                    continue
                for entry in self.marked_versions(member, milestone):
                    played.append(self.goals.played(entry, milestone, milestone.key))
                    work.marked.append((milestone.key, entry))
                if mark := self._updated(member, milestone):
                    work.updates.append(Update(member, milestone, mark))
        work.runs.extend(run for each in played for run in each.runs if not run.is_finished)
        return work

    def shared_inputs(self) -> object:
        """All that `work` depends on, beside the teams of the members."""
        status = self.tables.status
        milestones = [*status.milestones, *status.released.values()]
        passed = [
            sum(moment < self.now for moment in self._moments(milestone))
            for milestone in milestones
        ]
        # Places follow from every team's results.
        has_places = status.has_goals_for_places
        field = self.tables.teams if has_places and status.closed and status.released else None
        return status, self.goals.rivals, passed, field

    def is_open_to_anyone(self, milestone: Milestone) -> bool:
        return self.now <= max(self._moments(milestone))

    def missing_builtin_teams(self) -> list[str]:
        """The built-in bots that the ladder, a goal or a preview needs, and that have no team."""
        status = self.tables.status
        wanted = [name for name in self._missing_rivals if name in status.builtin_bots]
        if any(each.seed is None for each in status.milestones):
            wanted += self._preview_bots
        there = {team.name for team in self.tables.builtin_teams.values()}
        wanted += self.tables.ladder().missing_builtin_teams()
        return [name for name in dict.fromkeys(wanted) if name not in there]

    def moments(self) -> list[float]:
        """List the times at which a mark's work can change, though nothing new is stored."""
        status = self.tables.status
        milestones = [*status.milestones, *status.released.values()]
        return [moment for each in milestones for moment in self._moments(each)]

    def unknown_rivals(self) -> list[str]:
        return [
            name for name in self._missing_rivals if name not in self.tables.status.builtin_bots
        ]

    def _mark(self, member: Member, milestone: Milestone, late: Lateness | None) -> Mark:
        """The better of the version that was on time and of this late one."""
        team = self.deadlines.team_for(member, milestone)
        mark = Mark(
            team=team.id,
            deadline=team.deadline_for(milestone),
            points=None,
            goals=tuple(map(self.goals.undecided, milestone.goals)),
            basis=self.deadlines.basis(member, milestone, late),
        )
        if not self.is_due(member, milestone):
            return mark
        on_time = self.deadlines.on_time(member, milestone)
        best = self.of_version(mark, member, milestone, on_time)
        if late is None:
            return best
        mark = mark._replace(days_late=late.days, penalty_percent=late.penalty_percent)
        other = self.of_version(mark, member, milestone, late.entry)
        if on_time is None or (
            best.points is not None and (other.points is None or other.points > best.points)
        ):
            best = other
        return best._replace(late_entry=late.entry.id, grace_days=late.grace_days)

    def of_version(
        self, mark: Mark, member: Member, milestone: Milestone, entry: Entry | None
    ) -> Mark:
        """Fill in what this version earns. Lateness takes nothing from the points for a place."""
        team = self.tables.team(mark.team)
        goals = [replace(each, points=0) for each in mark.goals]
        earned: float | None = 0
        if entry:
            played = self.goals.played(entry, milestone, milestone.key)
            goals, earned = list(played.goals), played.points
            score, ci95 = played.score or (None, None)
            mark = mark._replace(
                entry=entry.id, has_failed=entry.failed, run=played.run, score=score, ci95=ci95
            )
        parts = [None if earned is None else earned * (100 - mark.penalty_percent) / 100]
        for at, goal in enumerate(milestone.goals):
            if goal.is_place and team.versions:
                goals[at] = self.goals.place(team, goal)
                parts.append(goals[at].points)
        is_decided = None not in parts and not (entry and self._is_held(member, entry))
        return mark._replace(
            points=round(sum(each or 0 for each in parts), 2) if is_decided else None,
            goals=tuple(
                replace(each, points=each.points and round(each.points, 2)) for each in goals
            ),
        )

    def _is_held(self, member: Member, entry: Entry) -> bool:
        if entry.any_bot or not entry.drives_like:
            return False
        teams = {entry.team, *(each.team for each in member.memberships)}
        decisions = (each for team in teams for each in self.tables.team(team).decisions)
        return not any(each.kind == "acceptance" and each.value == entry.id for each in decisions)

    def _difference(self, team: Team, member: Member, milestone: Milestone) -> Difference | None:
        released = self.tables.status.released.get(milestone.key)
        if released is None or (mark := self.releasable(member, milestone)) is None:
            return None
        override = self.override(member, milestone.key, mark.team)
        before, after = (
            self.standing_points(member, released),
            override.value if override else mark.points,
        )
        return None if before == after else Difference(team, member, milestone, before, after)

    def _told_lateness(self, member: Member, milestone: Milestone) -> Lateness | None:
        late, stored = (
            self.deadlines.lateness(member, milestone),
            member.released.get(milestone.key),
        )
        was_told = late and stored and stored.basis.late == late.decision
        return None if late and not was_told and self.is_open(member, milestone) else late

    def _may_change(self, member: Member, released: Milestone) -> bool:
        stored = member.released.get(released.key)
        basis = self.deadlines.basis(member, released, self._told_lateness(member, released))
        return stored is None or stored.basis != basis

    def _updated(self, member: Member, released: Milestone) -> Mark | None:
        """The mark after a decision, by the goals and late rules that were released.

        A choice changes it either way. An extension or a late version can only raise it.
        """
        stored, mark = member.released.get(released.key), self.releasable(member, released)
        if mark is None or stored is None or mark.basis.choice != stored.basis.choice:
            return mark
        is_other = (mark.entry, mark.penalty_percent) != (stored.entry, stored.penalty_percent)
        if is_other and (mark.points or 0) > (stored.points or 0):
            return mark
        return stored._replace(
            basis=mark.basis, late_entry=mark.late_entry, grace_days=mark.grace_days
        )

    def _moments(self, milestone: Milestone) -> list[float]:
        """Each team's deadline, and the end of its late days."""
        deadlines = {milestone.due, *(team.deadline_for(milestone) for team in self._extended)}
        zone, days = self.tables.status.zone, milestone.late.useful_days
        return [*deadlines, *(days_after(each, days, zone) for each in deadlines)]

    @cached_property
    def _extended(self) -> list[Team]:
        teams = (*self.tables.teams.values(), *self.tables.removed_teams.values())
        return [team for team in teams if any(e.kind == "extension" for e in team.decisions)]

    @cached_property
    def _preview_bots(self) -> list[str]:
        status = self.tables.status
        return [STARTER, *status.game.house_bots, *status.trained_bots[-1:]]

    @cached_property
    def _missing_rivals(self) -> list[str]:
        goals = (goal for each in self.tables.status.milestones for goal in each.goals)
        missing = (goal for goal in goals if goal.rival and not self.goals.rival(goal))
        return list(dict.fromkeys(goal.rival.casefold() for goal in missing))


def is_unchecked(entry: Entry) -> bool:
    """Whether it has yet to be compared with the built-in bots, of which it may be none."""
    return entry.drives_like is None and not (entry.any_bot or entry.failed or entry.erased)

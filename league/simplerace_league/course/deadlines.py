"""Whose deadline is when, which version was on time, and what a late one costs.

None of this depends on a result, so telling it to a team gives nothing away.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from simplerace_league.course.milestones import Basis, Milestone, days_after
from simplerace_league.records import Decision, Entry, Member, Status, Team, latest_decision


class Lateness(NamedTuple):
    """A version that a team has asked to count late, and what that costs one student."""

    decision: int
    entry: Entry
    days: int
    grace_days: int = 0
    penalty_percent: float = 0


class Cost(NamedTuple):
    days: int
    grace_days: int
    penalty_percent: float


@dataclass(frozen=True)
class Deadlines:
    status: Status
    team: Callable[[int], Team]  # by id, also one that was removed or merged

    def team_for(self, member: Member, milestone: Milestone) -> Team:
        """The team that the member was in when the milestone was due."""
        return self.team(member.team_at(milestone.due))

    def deadline(self, member: Member, milestone: Milestone) -> float:
        return self.team_for(member, milestone).deadline_for(milestone)

    def last_moment(self, member: Member, milestone: Milestone) -> float:
        """After this, no version can earn the member points for the milestone."""
        deadline = self.deadline(member, milestone)
        return days_after(deadline, milestone.late.useful_days, self.status.zone)

    def takes_work(self, team: Team, moment: float) -> bool:
        """Whether a version of this moment could still earn one of its members points."""
        return any(
            moment <= self.last_moment(member, milestone)
            for milestone in self.status.milestones
            for member in team.members
        )

    def late_members(self, team: Team, milestone: Milestone, moment: float) -> list[Member]:
        """Those for whom a version of this moment would be late, but not too late."""
        return [
            each
            for each in team.members
            if self.deadline(each, milestone) < moment <= self.last_moment(each, milestone)
            if not self.chosen(each, milestone)
        ]

    def is_late_by_default(self, team: Team, milestone: Milestone, moment: float) -> bool:
        """It is if nobody in the team has a version on time, unless the team has said no."""
        members = self.late_members(team, milestone, moment)
        on_time = (self.on_time(each, milestone) for each in members)
        asked = latest_decision(team.decisions, "late", milestone.key)
        is_taken_back = asked is not None and asked.value is None
        return bool(members) and not is_taken_back and all(not e or e.failed for e in on_time)

    def chosen(self, member: Member, milestone: Milestone) -> Entry | None:
        team = self.team_for(member, milestone)
        choice = team.decision("choice", milestone.key)
        return team.entry(choice.value) if choice else None

    def on_time(self, member: Member, milestone: Milestone) -> Entry | None:
        """The version that counts with no penalty, or will if no other comes.

        A version belongs to those who were in its team. So one who changes teams during an
        extension gets nothing more from the old team, and gets what the new one hands in.
        """
        if chosen := self.chosen(member, milestone):
            return chosen
        deadline = self.deadline(member, milestone)
        memberships = [each for each in member.memberships if each.until > milestone.due]
        found = self.team(memberships[0].team).version_at(min(deadline, memberships[0].until))
        for before, each in pairwise(memberships):
            later = self.team(each.team).version_at(min(deadline, each.until))
            if later and later.received >= before.until and not (found and later.failed):
                found = later
        return found

    def lateness(self, member: Member, milestone: Milestone) -> Lateness | None:
        asked = self._asked_late(member, milestone)
        return asked and asked._replace(**self.cost(member, milestone, asked.days)._asdict())

    def cost(self, member: Member, milestone: Milestone, days: int) -> Cost:
        """What it costs to be that late. Grace days are spent in the order of the milestones."""
        left = milestone.late.grace_days
        for each in self.status.milestones:
            if each.key == milestone.key or each.due > milestone.due:
                break
            if earlier := self._asked_late(member, each):
                left -= min(left, earlier.days)
        return Cost(days, min(left, days), milestone.late.penalty(days, left))

    def days_late(self, member: Member, milestone: Milestone, moment: float) -> int | None:
        """How many days late that moment is, or None if it is too late."""
        deadline, zone = self.deadline(member, milestone), self.status.zone
        useful = range(milestone.late.useful_days + 1)
        return next((days for days in useful if moment <= days_after(deadline, days, zone)), None)

    def grace_days_used(self, member: Member) -> int:
        costs = (self.lateness(member, each) for each in self.status.milestones)
        return sum(each.grace_days for each in costs if each)

    def basis(self, member: Member, milestone: Milestone, late: Lateness | None) -> Basis:
        decisions = self.team_for(member, milestone).decisions
        choice = latest_decision(decisions, "choice", milestone.key)
        extension = latest_decision(decisions, "extension", milestone.key)
        return Basis(
            choice=choice.id if choice else None,
            extension=extension.id if extension else None,
            late=late.decision if late else None,
        )

    def entry(self, member: Member, entry_id: object) -> Entry | None:
        """Find a version among those of the member's teams."""
        found = (self.team(each.team).entry(entry_id) for each in member.memberships)
        return next(filter(None, found), None)

    def _asked_late(self, member: Member, milestone: Milestone) -> Lateness | None:
        """The last version that was asked for and did not fail to start, or else just the last."""
        asked: list[Lateness] = []
        for decision in self._late_decisions(member, milestone):
            entry = self.entry(member, decision.value)
            if entry is None:
                asked.clear()
            elif (days := self.days_late(member, milestone, entry.received)) is not None:
                asked.append(Lateness(decision.id, entry, days))
        if not asked or self.chosen(member, milestone):
            return None
        return next((each for each in reversed(asked) if not each.entry.failed), asked[-1])

    def _late_decisions(self, member: Member, milestone: Milestone) -> list[Decision]:
        """A team's request is for those who were in it when it asked."""
        of_teams = (
            each
            for team in {membership.team for membership in member.memberships}
            for each in self.team(team).decisions
            if each.kind == "late" and member.team_at(each.time) == team
        )
        own = (each for each in member.decisions if each.kind == "late")
        return sorted(each for each in (*of_teams, *own) if each.milestone == milestone.key)

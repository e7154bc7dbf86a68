"""Releasing marks. A released mark is stored, and nothing changes it by accident."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from simplerace_league.access import sees_final_results
from simplerace_league.course.marking import Marking, Update, Work
from simplerace_league.course.milestones import Milestone
from simplerace_league.operations import (
    Confirm,
    Group,
    Help,
    MilestoneName,
    Said,
    ask_first,
    operation,
    record,
)
from simplerace_league.people.callers import LEAGUE, PUBLIC, Caller
from simplerace_league.people.students import label_of
from simplerace_league.records import Member, Status, Team
from simplerace_league.store.folder import League
from simplerace_league.store.milestones import terms_of
from simplerace_protocol.errors import UserError

MAX_LISTED = 50


@dataclass
class Change:
    """How one student's released mark has changed, or would."""

    milestone: str
    who: str
    team: str
    before: float | None
    after: float | None

    @property
    def sentence(self) -> str:
        before, after = ("no mark" if x is None else f"{x:g}" for x in (self.before, self.after))
        return f"{self.who}: from {before} to {after}."


def members_of(marking: Marking) -> Iterator[tuple[Team, Member]]:
    return ((team, each) for team in marking.tables.teams.values() for each in team.members)


def name_of(league: League, team: Team, member: Member) -> str:
    student = league.people.person(member.person)
    return label_of(student) if student else team.name


def marking_again(league: League, before: Marking) -> Marking:
    """The marking of the same teams, as they are now."""
    return league.marking() if before.around is None else league.marking_of(before.around)


def works_of(league: League, marking: Marking) -> list[Work]:
    if marking.around is not None:
        return [marking.work(team) for team in marking.tables.teams.values()]
    return league.read.for_each_team("marks", marking.shared_inputs(), marking.work)


def changes_since(league: League, before: Marking, milestone: Milestone) -> list[Change]:
    """The released marks of this milestone that are no longer as they were."""
    after = marking_again(league, before)
    old, new = (each.tables.status.released.get(milestone.key) for each in (before, after))
    if not (old and new):
        return []
    points = {(t.id, m.person): before.standing_points(m, old) for t, m in members_of(before)}
    return [
        Change(milestone.name, name_of(league, team, member), team.name, was, now)
        for team, member in members_of(after)
        if (was := points.get((team.id, member.person)))
        != (now := after.standing_points(member, new))
    ]


def said_of(changes: list[Change]) -> list[str]:
    if not changes:
        return []
    said = [each.sentence for each in changes[:MAX_LISTED]]
    if changes[MAX_LISTED:]:
        said.append(f"And {len(changes) - MAX_LISTED} more.")
    return ["This changes released marks.", *said]


def differences(
    league: League, works: list[Work], members: list[tuple[Team, Member]]
) -> list[Change]:
    """What another release would change for these members."""
    meant = {(team.id, member.person) for team, member in members}
    found = (e for work in works for e in work.differences if (e.team.id, e.member.person) in meant)
    return [
        Change(milestone.name, name_of(league, team, member), team.name, before, after)
        for team, member, milestone, before, after in sorted(found, key=lambda e: e.milestone.due)
    ]


@operation("release", "change", Group.MARKS, "organiser")
def release_marks(
    league: League,
    caller: Caller,
    milestone: MilestoneName,
    *,
    undo: Annotated[bool, Help("Hide the marks again.")] = False,
    confirm: Confirm = False,
) -> Said:
    """Store the marks for a milestone, and let each student see theirs.

    Releasing again applies what has changed since.
    """
    before, now = league.marking(), league.now()
    status = before.tables.status
    found = status.milestone_named(milestone)
    if undo:
        for _, member in members_of(before):
            league.write.add_released_mark(member, found.key, None, now)
        league.update_milestone(found, {"released": None})
        record(league, caller, "hide_marks", milestone=found.name)
        return Said([f"The marks for {found.name} are hidden."])
    if found.seed is None:
        raise UserError(
            "not_played",
            f"{found.name} has not been played",
            "it is played once it is due",
            operation="run",
        )
    record(league, caller, "release", milestone=found.name)
    waiting = 0
    for _, member in members_of(before):
        mark = before.releasable(member, found)
        waiting += mark is None
        if mark and mark != member.released.get(found.key):
            _store(league, caller, Update(member, found, mark))
    league.update_milestone(found, {"released": terms_of(found)})
    said = [f"The marks for {found.name} are now on the pages of the teams."]
    if any(goal.is_place for goal in found.goals) and not status.published:
        said = [f"The marks for {found.name} tell places, so the teams see them once you publish."]
    if waiting:
        said.append(f"Marks that are not decided yet follow when they are: {waiting}.")
    doubts, changes = _doubts(league, before, found), said_of(changes_since(league, before, found))
    ask_first(confirm, *doubts, *changes, routine=not doubts)
    return Said(said + changes)


def _doubts(league: League, marking: Marking, milestone: Milestone) -> list[str]:
    marked = {
        entry.id
        for _, member in members_of(marking)
        for entry in marking.marked_versions(member, milestone)
    }
    said = flagged_sentences(league, milestone, marked)
    if said:
        said = ["The search for copies has flagged these pairs, which proves nothing.", *said]
    if not marked <= league.read.compared_entries().get(milestone.key, set()):
        said.append("The search for copies has not finished, so there may be pairs to look at.")
    return said


def flagged_sentences(league: League, milestone: Milestone, marked: set[int]) -> list[str]:
    """Name the flagged pairs among the versions that are marked."""

    def named(entry_id: int) -> str:
        entry = league.read.entry(entry_id)
        team = league.read.any_team(entry.team)
        if team.is_builtin:
            return f"the built-in bot {team.name}"
        return f"{team.name} (version {entry.version})"

    return [
        f"{named(pair.entry)} drives like {named(pair.other)}, with a similarity of "
        f"{pair.similarity:.2f}."
        for pair in league.read.flagged_pairs(milestone.key)
        if pair.entry in marked
    ]


def updates_due(league: League, marking: Marking) -> list[Update]:
    return [update for work in works_of(league, marking) for update in work.updates]


def settle(league: League, marking: Marking | None = None) -> None:
    """Store the released marks that were waiting for a result, or that a decision changes."""
    for update in updates_due(league, marking or league.marking()):
        _store(league, LEAGUE, update)


def _store(league: League, caller: Caller, update: Update) -> None:
    member, milestone, mark = update
    league.write.add_released_mark(member, milestone.key, mark, league.now())
    stored = member.released.get(milestone.key)
    if stored and stored.points != mark.points:
        record(
            league,
            caller,
            "mark_changed",
            member.team_at(league.now()),
            about=member.person,
            for_student=bool(member.person),
            milestone=milestone.name,
            before=stored.points,
            points=mark.points,
        )


def told_milestones(status: Status) -> dict[str, Milestone]:
    """The milestones that are worth points, and whose marks the students can see."""
    return {
        key: each
        for key, each in status.released.items()
        if each.max_points
        if sees_final_results(PUBLIC, status) or not any(goal.is_place for goal in each.goals)
    }

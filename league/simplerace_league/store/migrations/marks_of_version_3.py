"""Version 3 stored no mark, and tried every late version by itself.

This works out its marks one last time. The late version that counted becomes one that was asked
for, and the marks of a released milestone are stored.
"""

import json
from collections.abc import Callable, Iterator
from typing import NamedTuple

from simplerace_league.course.marking import Marking
from simplerace_league.course.milestones import Basis, Mark, Milestone, days_after
from simplerace_league.people.callers import LEAGUE
from simplerace_league.records import Decision, Entry, Member, Membership, Team
from simplerace_league.settings import Settings
from simplerace_league.store.database import Database
from simplerace_league.store.milestones import terms_of
from simplerace_league.store.writing import Writer


class OldMark(NamedTuple):
    mark: Mark
    unplayed: Entry | None  # the last late version that was still to be tried


def convert(db: Database, settings: Settings, current: Callable[[], Marking]) -> None:
    if not db.rows("DELETE FROM metadata WHERE key = 'has_marks_of_version_3' RETURNING 1"):
        return  # another process was first
    write = Writer(db)
    stored = json.loads(db.value("SELECT value FROM metadata WHERE key = 'milestones'") or "{}")
    listed = {each.key: each for each in settings.course}
    for key, fixed in stored.items():
        is_released = fixed["released"] and key in listed and fixed["time"] > listed[key].due
        fixed["released"] = terms_of(listed[key]) if is_released else None
    write.set_metadata("milestones", stored)
    marking = current()
    marks = {
        (team.id, milestone.key): _with_late_decision(write, marking, milestone, old)
        for team in marking.tables.teams.values()
        if not team.is_benchmark
        for milestone, old in _old_marks(marking, team)
    }
    marking = current()
    members = [each for team in marking.tables.teams.values() for each in team.members]
    for key, milestone in marking.tables.status.released.items():
        marked = set()
        for member in members:
            mark = marks[member.team_at(milestone.due), key]
            if mark.points is not None:
                basis = marking.deadlines.basis(member, milestone, None)
                mark = mark._replace(basis=basis._replace(late=mark.basis.late))
                write.add_released_mark(member, key, mark, marking.now)
                marked |= {each.id for each in marking.marked_versions(member, milestone)}
        write.save_comparison(key, sorted(marked), [])  # `similar` can still look among them


def _with_late_decision(
    write: Writer, marking: Marking, milestone: Milestone, old: OldMark
) -> Mark:
    """Ask for the late version that counted, and for one that was still to be tried.

    Only the last is marked. So the second is left out where it could lower a mark, which it can
    until that is stored.
    """

    def ask(entry: int) -> int:
        # At this time, it is for those who were in the team when the milestone was due.
        decision = Decision(0, "late", milestone.key, entry, milestone.due, "")
        return write.add_decision(decision, LEAGUE, team=old.mark.team)

    mark = old.mark
    if mark.late_entry:
        mark = mark._replace(basis=Basis(late=ask(mark.late_entry)))
    is_stored = milestone.key in marking.tables.status.released and mark.points is not None
    if old.unplayed and (is_stored or not mark.late_entry):
        ask(old.unplayed.id)
    return mark


def _old_marks(marking: Marking, team: Team) -> Iterator[tuple[Milestone, OldMark]]:
    """Grace days were the team's, and were spent only on a version that raised the mark."""
    grace = marking.tables.status.late.grace_days
    for milestone in marking.tables.status.milestones:
        old = _old_mark(marking, team, milestone, grace)
        grace -= old.mark.grace_days
        yield milestone, old


def _old_mark(marking: Marking, team: Team, milestone: Milestone, grace: int) -> OldMark:
    whole = Member(None, (Membership(team.id),))
    goals = tuple(map(marking.goals.undecided, milestone.goals))
    empty = Mark(team.id, team.deadline_for(milestone), None, goals, Basis())
    late_versions = _late_versions(marking, team, milestone)
    if not marking.is_due(whole, milestone):  # also if no process has run since its date
        return OldMark(empty, next(reversed(late_versions), None))
    on_time = marking.deadlines.on_time(whole, milestone)
    best, unplayed = marking.of_version(empty, whole, milestone, on_time), None
    most = sum(goal.points for goal in milestone.goals if not goal.is_place)
    earned = marking.goals.played(on_time, milestone, milestone.key).points if on_time else 0
    for entry, days in late_versions.items():
        penalty = milestone.late.penalty(days, grace)
        if entry == on_time or most * (100 - penalty) / 100 <= (earned or 0):
            continue
        points = marking.goals.played(entry, milestone, milestone.key).points
        if points is None or earned is None or unplayed:  # they were tried in order
            unplayed = entry
        elif round(left := points * (100 - penalty) / 100, 2) > round(earned, 2):
            late = empty._replace(days_late=days, penalty_percent=penalty)
            late = late._replace(late_entry=entry.id, grace_days=min(days, grace))
            earned, best = left, marking.of_version(late, whole, milestone, entry)
    return OldMark(best, unplayed)


def _late_versions(marking: Marking, team: Team, milestone: Milestone) -> dict[Entry, int]:
    """Those that could earn points, earliest first, with the days that each was late."""
    deadline, zone = team.deadline_for(milestone), marking.tables.status.zone
    return {
        entry: days
        for days in range(1, milestone.late.useful_days + 1)
        for entry in team.versions
        if days_after(deadline, days - 1, zone) < entry.received <= days_after(deadline, days, zone)
        if entry.kind != "connected" and not entry.failed
    }

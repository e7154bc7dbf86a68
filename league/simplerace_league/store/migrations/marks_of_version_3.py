"""Version 3 stored no mark, and tried every late version by itself.

This works out its marks one last time. The late version that counted becomes one that was asked
for, and the marks of a released milestone are stored.
"""

import json
from collections.abc import Callable, Iterator

from simplerace_league.course.deadlines import Lateness
from simplerace_league.course.marking import Marking
from simplerace_league.course.milestones import Basis, Mark, Milestone, days_after
from simplerace_league.people.callers import LEAGUE
from simplerace_league.records import Decision, Entry, Member, Membership, Team
from simplerace_league.settings import Settings
from simplerace_league.store.database import Database
from simplerace_league.store.milestones import terms_of
from simplerace_league.store.writing import Writer


def convert(db: Database, settings: Settings, current: Callable[[], Marking]) -> None:
    if not db.rows("DELETE FROM metadata WHERE key = 'has_marks_of_version_3' RETURNING 1"):
        return  # another process was first
    write = Writer(db)
    stored = json.loads(db.value("SELECT value FROM metadata WHERE key = 'milestones'"))
    listed = {each.key: each for each in settings.course}
    for key, fixed in stored.items():
        is_released = fixed["released"] and key in listed and fixed["time"] > listed[key].due
        fixed["released"] = terms_of(listed[key]) if is_released else None
    write.set_metadata("milestones", stored)
    marking = current()
    teams, deadlines = marking.tables.teams.values(), marking.deadlines
    marks = {
        (team.id, key): (mark, late) for team in teams for key, mark, late in _marks(marking, team)
    }
    compared: dict[str, list[int]] = {key: [] for key in marking.tables.status.released}
    for member in (each for team in teams for each in team.members):
        for milestone in marking.tables.status.milestones:
            team = deadlines.team_for(member, milestone).id
            if (team, milestone.key) not in marks:
                continue
            mark, late = marks[team, milestone.key]
            if late:
                asked = Decision(0, "late", milestone.key, late.entry.id, late.entry.received, "")
                whole_team = None if member.person else team
                number = write.add_decision(asked, LEAGUE, team=whole_team, student=member.person)
                late = late._replace(decision=number)
            if milestone.key in compared and mark.points is not None:
                told = None if marking.is_open(member, milestone) else late
                mark = mark._replace(basis=deadlines.basis(member, milestone, told))
                write.add_released_mark(member, milestone.key, mark, marking.now)
                marked = [deadlines.on_time(member, milestone), late and late.entry]
                compared[milestone.key] += [each.id for each in marked if each]
    for key, entries in compared.items():  # `similar` can still look for copies among them
        write.save_comparison(key, entries, [])


def _marks(marking: Marking, team: Team) -> Iterator[tuple[str, Mark, Lateness | None]]:
    """Grace days were the team's, and were spent only on a version that raised the mark."""
    whole, grace = Member(None, (Membership(team.id),)), marking.tables.status.late.grace_days
    for milestone in marking.tables.status.milestones:
        if not marking.is_due(whole, milestone):
            continue
        goals = tuple(map(marking.goals.undecided, milestone.goals))
        empty = Mark(team.id, team.deadline_for(milestone), None, goals, Basis())
        on_time = marking.deadlines.on_time(whole, milestone)
        best, asked = marking.of_version(empty, whole, milestone, on_time), None
        most = sum(goal.points for goal in milestone.goals if not goal.is_place)
        earned = marking.goals.played(on_time, milestone, milestone.key).points if on_time else 0
        for entry, days in _late_versions(marking, team, milestone):
            late = Lateness(0, entry, days, min(days, grace), milestone.late.penalty(days, grace))
            share = (100 - late.penalty_percent) / 100
            if entry == on_time or most * share <= (earned or 0):
                continue
            points = marking.goals.played(entry, milestone, milestone.key).points
            if points is None:  # it was still to be played, and may raise the mark
                asked = late
            elif round(points * share, 2) > round(earned or 0, 2):
                earned, asked = points * share, late
                mark = empty._replace(days_late=days, penalty_percent=late.penalty_percent)
                best = marking.of_version(mark, whole, milestone, entry)
                best = best._replace(late_entry=entry.id, grace_days=late.grace_days)
        grace -= best.grace_days
        yield milestone.key, best, asked


def _late_versions(marking: Marking, team: Team, milestone: Milestone) -> list[tuple[Entry, int]]:
    deadline, zone = team.deadline_for(milestone), marking.tables.status.zone
    return [
        (entry, days)
        for days in range(1, milestone.late.useful_days + 1)
        for entry in team.versions
        if days_after(deadline, days - 1, zone) < entry.received <= days_after(deadline, days, zone)
        if entry.kind != "connected" and not entry.failed
    ]

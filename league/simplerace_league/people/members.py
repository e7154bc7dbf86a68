"""Which student someone is who comes from a course on a platform."""

from typing import NamedTuple

from simplerace_league.people.students import Student, id_key
from simplerace_league.store.folder import League


class PlatformUser(NamedTuple):
    """A person as the platform describes them. It may withhold all but `platform_id`."""

    platform_id: str
    student_id: str
    name: str
    email: str


def student_for(league: League, member: PlatformUser) -> Student | None:
    """Find the listed or dropped student by the platform ID, or else by an email of theirs alone.

    Students can type any name and student ID on a platform, but it confirms their email.
    """
    ids, students = league.people.platform_ids(), _students(league)
    if member.platform_id in ids.values():
        return next(
            (e for e in students if e.number and ids.get(e.number) == member.platform_id), None
        )
    found = [each for each in students if _has_email_of(member, each)]
    return found[0] if len(found) == 1 and found[0].number not in ids else None


def may_be_listed(league: League, member: PlatformUser) -> bool:
    """Whether a student with no platform ID has this member's student ID or email."""
    ids, key = league.people.platform_ids(), id_key(member.student_id)
    return any(
        _has_email_of(member, each) or (key and key == id_key(each.student_id))
        for each in _students(league)
        if each.number not in ids
    )


def _students(league: League) -> list[Student]:
    return [*league.people.students(), *league.people.dropped_students()]


def _has_email_of(member: PlatformUser, student: Student) -> bool:
    return bool(member.email) and member.email.casefold() == student.email.casefold()

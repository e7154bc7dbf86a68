"""Which students the members of a course on a platform are."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from simplerace_league.people.students import Student, id_key
from simplerace_league.store.folder import League


class Member(NamedTuple):
    """A person as the platform describes them. It may withhold all but `platform_id`."""

    platform_id: str
    student_id: str
    name: str
    email: str


def match_members(league: League, members: Sequence[Member]) -> dict[str, Student]:
    """Find the stored student, listed or dropped, for each platform ID that has one.

    The platform ID decides, and else the student ID or the email. A name alone never does, and
    nobody is taken for a student who has another platform ID. It stores nothing.
    """
    ids = league.people.platform_ids()
    students = [*league.people.students(), *league.people.dropped_students()]
    found = {ids[each.number]: each for each in students if each.number in ids}
    known, taken = set(ids.values()), set(found.values())
    keys: list[Callable[[Member | Student], str]] = [_id, lambda each: each.email.casefold()]
    for key in keys:
        having = defaultdict(list)
        for student in students:
            having[key(student)].append(student)
        for member in members:
            if member.platform_id in known or not key(member):
                continue
            likely = [each for each in having[key(member)] if _may_be(member, each)]
            if len(likely) > 1:  # the members of a team may share an address
                likely = [each for each in likely if _has_same_name(member, each)]
            if len(likely) == 1 and likely[0] not in taken:
                found[member.platform_id] = likely[0]
                known.add(member.platform_id)
                taken.add(likely[0])
    return {
        each.platform_id: found[each.platform_id] for each in members if each.platform_id in found
    }


def _id(person: Member | Student) -> str:
    return id_key(person.student_id)


def _has_same_name(member: Member, student: Student) -> bool:
    return member.name.casefold() == student.name.casefold()


def _may_be(member: Member, student: Student) -> bool:
    ids_differ = _id(member) and _id(student) and _id(member) != _id(student)
    return not ids_differ or _has_same_name(member, student)

"""Telling which rows of a class list, and which stored students, are the same person."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from simplerace_league.people.class_list import Row, bare_id
from simplerace_league.people.names import closest_name
from simplerace_protocol.errors import UserError

CLASHES_NAMED = 10


class Student(NamedTuple):
    number: int | None  # in the database; None until the student is stored
    team: int
    student_id: str
    name: str
    email: str

    @property
    def key(self) -> str:
        """The ID, or else the email or the name, in lower case."""
        return (self.student_id or self.email or self.name).casefold()


Person = Row | Student


class Details(Protocol):
    @property
    def student_id(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def email(self) -> str: ...


def label_of(person: Details) -> str:
    """Name a student for the staff. The ID, or else the email, tells namesakes apart."""
    number = person.student_id or person.email
    return f"{person.name} ({number})" if person.name and number else person.name or number


def id_key(student_id: str) -> str:
    """Reduce an ID to what all its spellings share. Two IDs are the same if their keys are.

    Letter case does not count, nor what course systems and spreadsheets do to a number: 071, #71
    and 71.0 are all 71.
    """
    return re.sub(r"^0+(?=\d+$)", "", bare_id(student_id)).casefold()


def _id(person: Person) -> str:
    return id_key(person.student_id)


def _email(person: Person) -> str:
    return person.email.casefold()


def _name(person: Person) -> str:
    """The name in lower case, with "Last, First" turned into "First Last"."""
    return " ".join(reversed(person.name.casefold().split(", ", 1)))


# What tells people apart, the most reliable first.
_KEYS: list[Callable[[Person], str]] = [lambda each: each.student_id, _id, _email, _name]


def ids_in_common(rows: Sequence[Row], students: Sequence[Student]) -> int:
    return len(set(map(_id, rows)).intersection(map(_id, students)) - {""})


def without_repeats(rows: Sequence[Row]) -> list[Row]:
    """Drop each row that repeats another, and refuse two different rows for one student."""
    seen: dict[object, Row] = {}
    with_id = {_email(row): row for row in rows if row.student_id and row.email}
    clashes = []
    for row in rows:
        if not row.student_id and _email(row) in with_id:
            clashes.append(_clash(with_id[_email(row)], row))
        first = seen.setdefault(_id(row) or row.student or row.line, row)
        # With only a name, two equal rows could be two people.
        differs = str(first._replace(line=row.line)).casefold() != str(row).casefold()
        if first is not row and (differs or not (row.student_id or row.email)):
            clashes.append(_clash(first, row))
    _refuse(clashes)
    return list(seen.values())


def recognise(rows: Sequence[Row], students: Sequence[Student]) -> dict[int, Student]:
    """Find the stored student on each line that has one."""
    found: dict[int, Student] = {}
    row_of: dict[Student, Row] = {}
    clashes = []
    for key in _KEYS:
        having = defaultdict(list)
        for student in students:
            having[key(student)].append(student)
        for row in rows:
            if row.line in found or not key(row):
                continue
            likely = [each for each in having[key(row)] if _may_be(row, each, key)]
            # A row whose ID or email found nobody may be a namesake of one who was found.
            if row.student_id or (key is _name and row.email):
                likely = [each for each in likely if each not in row_of or key is _id]
            unclaimed = [each for each in likely if each not in row_of]
            if key is _name and len(unclaimed) == 1 and _has_only_name(unclaimed[0], row.name):
                likely = unclaimed  # the namesakes were found by their IDs or emails
            if len(likely) > 1:
                raise UserError(
                    "ambiguous_student",
                    f"line {row.line} of the file, {row.student!r}, could be any of "
                    f"{len(likely)} students in the league",
                    "give that row the student's exact ID",
                )
            for student in likely:
                if row_of.setdefault(student, row) is not row:
                    clashes.append(_clash(row_of[student], row))
                found[row.line] = student
    _refuse(clashes)
    return found


def _has_only_name(student: Student, name: str) -> bool:
    return student.name == name and not (student.student_id or student.email)


def _may_be(person: Person, student: Student, key: Callable[[Person], str]) -> bool:
    def differ(part: Callable[[Person], str]) -> bool:
        return bool(part(person) and part(student)) and part(person) != part(student)

    if key is _email:  # the members of a team may share an address
        return not (differ(_id) and differ(_name))
    return key is not _name or not (differ(_id) or differ(_email))


def updated(student: Student, row: Row, team: int) -> Student:
    """Update a student from a row. What the row lacks stays, as do an ID's leading zeros."""
    student_id = row.student_id or student.student_id
    if _id(row) == _id(student):
        student_id = max(student.student_id, row.student_id, key=len)
    name = student.name if _name(row) in ("", _name(student)) else row.name
    return Student(student.number, team, student_id, name, row.email or student.email)


def namesakes(newcomers: Sequence[Row], absent: Sequence[Student], listed: int) -> list[str]:
    """Note the new students who may be stored already, and refuse the list if most are."""
    names = {_name(student) for student in absent if student.name}
    alike = [row for row in newcomers if _name(row) in names]
    if len(alike) > max(1, listed / 2):
        raise UserError(
            "other_kind_of_id",
            f"{len(alike)} students on the class list, such as {alike[0].name}, are in the league "
            "under another ID or email, and would be there twice",
            "choose the same column for id as before, or choose to skip the new one",
            operation="roster.column",
        )
    return [
        f"{row.name} on line {row.line} is added as a new student, "
        "since the one with that name has another ID or email."
        for row in alike
    ]


def _clash(first: Row, row: Row) -> str:
    both = f"lines {first.line} and {row.line} are both {row.student!r}"
    if first.team == row.team:
        return both
    return f"{both} (in {first.team or 'no team'} and {row.team or 'no team'})"


def _refuse(clashes: Sequence[str]) -> None:
    if not clashes:
        return
    cause = f"in the file, {', '.join(clashes[:CLASHES_NAMED])}"
    if len(clashes) > CLASHES_NAMED:
        cause += f" (of {len(clashes)} such pairs)"
    raise UserError(
        "repeated_student",
        cause,
        "remove one of each pair, or give each student an ID of their own",
    )


def find_student(students: Sequence[Student], text: str) -> Student:
    """Find a student by ID, email or name, tried in that order."""
    text = " ".join(text.split())
    asked = Student(None, 0, text, text, text)
    for key in _KEYS:
        found = [each for each in students if key(asked) and key(each) == key(asked)]
        if len(found) > 1:
            named = ", ".join(each.key for each in found[:CLASHES_NAMED])
            raise UserError(
                "ambiguous_student",
                f"{text!r:.80} fits {len(found)} students",
                f"give one of {named}",
            )
        if found:
            return found[0]
    cause = f"no student has the ID, email or name {text!r:.80}"
    if close := closest_name(text, (each.name for each in students), cutoff=0.7):
        raise UserError("no_such_student", cause, f"did you mean {close}?")
    raise UserError("no_such_student", cause, "look in the gradebook", operation="gradebook")


def may_be_listed(person: Student, students: Sequence[Student]) -> bool:
    """Whether a later class list or gradebook could take this person for one of the students."""
    return any(
        key(person) == key(each) and (key is not _name or _may_be(person, each, key))
        for key in (_id, _email, _name)
        if key(person)
        for each in students
    )

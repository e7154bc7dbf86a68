"""Finding the league's students in a course system's gradebook. An ambiguous match is an error."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from simplerace_league.people.class_list import Row, Sheet, columns_of, read_row
from simplerace_league.people.columns import SheetColumn, choose_columns
from simplerace_league.people.headings import HEADINGS, plain
from simplerace_league.people.students import Person, Student, ids_in_common, recognise
from simplerace_protocol.errors import UserError

_NAME_OR_EMAIL = {each for field in ("name", "first", "last", "email") for each in HEADINGS[field]}


class Recognised(NamedTuple):
    rows: dict[int, Row]  # everyone in the gradebook, by line
    students: dict[int, Student]  # by line
    by_name_alone: list[int]  # lines


def _described(person: Person) -> str:
    number = person.student_id or person.email
    return f"{person.name} ({number})" if person.name and number else person.name or number


def _recognise_students(sheet: Sheet, students: Sequence[Student]) -> Recognised:
    """Find the league's students in a gradebook, by the kind of ID that finds the most."""
    columns = [each for each in columns_of(sheet) if each.values]
    taken = choose_columns([each for each in columns if plain(each.heading) in _NAME_OR_EMAIL], ())
    ids = [each for each in columns if plain(each.heading) in HEADINGS["id"]]
    logins = [each for each in ids if all("@" in value for value in each.values)]
    emails = taken.setdefault("email", logins[:1])

    def rows_with(column: list[SheetColumn]) -> list[Row]:
        return [read_row(*record, taken | {"id": column}) for record in sheet.people.items()]

    readings = [rows_with([column]) for column in (*ids, *emails)]
    counts = [ids_in_common(rows, students) for rows in readings]
    most = max(counts, default=0)
    best = [rows for rows, count in zip(readings, counts, strict=True) if count == most]
    if not most:
        best = [rows_with([])]
    # A match that depends on the order of the rows, or on the kind of ID, shows up as a second one.
    pairs = {
        pair: None
        for rows in best
        for order in (rows, rows[::-1])
        for pair in recognise(order, students).items()
    }
    shown = {row.line: row for row in (best if most or not readings else readings)[0]}
    found = _one_to_one(list(pairs), shown)
    by_name_alone = []
    addresses = {student.email.casefold() for student in students} - {""}
    for row in best[0]:
        if student := found.get(row.line):
            has_id = ids_in_common([row], [student])
            has_email = row.email.casefold() == student.email.casefold() != ""
            if not has_email and (row.email.casefold() in addresses or _differ(row, student)):
                raise UserError(
                    "student_mismatch",
                    f"line {row.line} of the export, {_described(row)}, has the ID of the "
                    f"league's {_described(student)}, but another name or email",
                    "correct the export, or import a corrected class list",
                    operation="roster",
                )
            if not (has_id or has_email):
                by_name_alone.append(row.line)
    return Recognised(shown, found, by_name_alone)


def _one_to_one(pairs: Sequence[tuple[int, Student]], rows: dict[int, Row]) -> dict[int, Student]:
    found: dict[int, Student] = {}
    lines: dict[Student, int] = {}
    for line, student in pairs:
        if found.setdefault(line, student) != student:
            doubt = (
                f"line {line} of the export, {_described(rows[line])}, could be "
                f"{_described(found[line])} or {_described(student)}"
            )
        elif lines.setdefault(student, line) != line:
            doubt = f"{_described(student)} could be line {lines[student]} or {line} of the export"
        else:
            continue
        raise UserError(
            "ambiguous_student",
            doubt,
            "import a class list with each student's ID and email, or export the gradebook with "
            "names and emails",
            operation="roster",
        )
    return found


def _differ(row: Row, student: Student) -> bool:
    """Whether the names share no word. A nickname or a new surname leaves one in common."""
    if plain(row.name) == plain(student.name):
        return False
    ours, theirs = (
        set(map(plain, re.split(r"[\s,-]", each.name))) - {""} for each in (student, row)
    )
    return bool(ours and theirs) and ours.isdisjoint(theirs)

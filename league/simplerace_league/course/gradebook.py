"""From a course system's export and the league's marks, the file that the system imports.

That file has only the milestones' columns and the league's students. An export may be old or
rounded, so any other mark that went back with it could undo the teacher's work.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from simplerace_league.course.systems import System, Target, number, system_of, unknown_system
from simplerace_league.people.class_list import Row, Sheet, columns_of, read_row, read_sheet
from simplerace_league.people.columns import HEADINGS, SheetColumn, choose_columns, plain
from simplerace_league.people.students import (
    Student,
    id_key,
    ids_in_common,
    label_of,
    recognise,
)
from simplerace_league.spreadsheet import as_text
from simplerace_protocol.errors import Advice, UserError

Points = Mapping[str, float | None]  # by milestone; None is pending

MAX_CELLS = 2_000_000
_EXCUSED = ("ex", "exempt")
_NAME_OR_EMAIL = {each for field in ("name", "first", "last", "email") for each in HEADINGS[field]}
_PENDING = "{} is pending, and so blank"


class Recognised(NamedTuple):
    rows: dict[int, Row]  # everyone in the gradebook, by line
    students: dict[int, Student]  # by line
    by_name_alone: list[int]  # lines


class CourseImport(NamedTuple):
    system: str
    data: bytes
    suffix: str  # what the file's name usually ends with
    students: int  # in the file
    warnings: list[str]  # who is left out, and what to check
    steps: list[str]  # how to import it


def course_import(
    export: bytes, milestones: Mapping[str, float], marks: Mapping[Student, Points]
) -> CourseImport:
    """Make the file to import from an export's text. `milestones` has the most points of each."""
    system = system_of(_sheet(export))
    people = system.sheet.people
    recognised = _recognise_students(system.sheet, list(marks))
    if not recognised.students:
        raise UserError(
            "no_students_in_common",
            "no student in the export is in the league",
            "check that it is this course's, and that it has the IDs or emails that the "
            "league's class list had",
        )
    keys = _keys(system, sorted(recognised.students))
    leading = system.leading(keys)
    targets = _targets(system, milestones, leading)
    rows = [[system.header[at] for at in leading] + [_text(t.heading) for t in targets.values()]]
    named: dict[str, list[str]] = defaultdict(list)  # the students that each warning is about
    for line, cells in people.items():
        who = label_of(recognised.rows[line]) or f"line {line}"
        if line not in recognised.students:
            named["Only in the export, and so left out"].append(who)
            continue
        if not id_key(cells[keys[0]]):
            named[f"Left out, as their {system.header[keys[0]]} is empty"].append(who)
            continue
        if line in recognised.by_name_alone:
            named["Matched by name alone, so check them"].append(who)
        row = [cells[at] if at in keys else _text(cells[at]) for at in leading]
        for name, target in targets.items():
            old = "" if target.at is None else cells[target.at]
            cell, warning = _mark(system, name, old, marks[recognised.students[line]][name])
            row.append(cell)
            if warning:
                named[warning].append(
                    who if cell in (old, _text(old)) else f"{who} from {old} to {cell}"
                )
        rows.append(row)
    found = set(recognised.students.values())
    if absent := [label_of(student) for student in marks if student not in found]:
        named["Only in the league, so their marks are not in the file"] = absent
    count = len(rows) - 1
    for name in milestones:
        if len(named.get(_PENDING.format(name), [])) == count:
            named[_PENDING.format(name)] = ["every student"]
    warnings = [f"{what}: {'; '.join(who)}." for what, who in named.items()]
    warnings += _other_worths(system, milestones, targets)
    steps = [system.how_to_import.format(key=system.header[keys[0]])]
    for name, target in targets.items():
        if target.at is None:
            steps.append(system.new_column_step(name, target.worth))
        else:
            steps.append(f"The marks of {name} go into your column {target.heading}.")
    data, suffix = system.file(rows, list(targets.values()))
    return CourseImport(system.name, data, suffix, count, warnings, steps)


def _sheet(export: bytes) -> Sheet:
    """Read the export, and make every row as wide as the header."""
    try:
        sheet = read_sheet(export)
    except UserError as error:
        if error.code == "no_header":
            raise unknown_system() from None
        raise
    header = sheet.header
    while not header[-1]:  # a spreadsheet may add empty columns
        header.pop()
    if len(header) * len(sheet.records) > MAX_CELLS:
        raise UserError(
            "file_too_large", f"the export has over {MAX_CELLS:,} cells", "export fewer columns"
        )
    for cells in sheet.records.values():
        cells[:] = (cells + [""] * len(header))[: len(header)]
    return sheet


def _keys(system: System, lines: Sequence[int]) -> list[int]:
    """The key columns that tell all these rows apart; or else the one that tells the most."""
    people = system.sheet.people
    filled = {}
    shared = ""
    for at in system.key_columns():
        values = {line: id_key(cells[at]) for line, cells in people.items()}
        uses = Counter(values.values())
        ours = [values[line] for line in lines if values[line]]
        if twice := [value for value in ours if uses[value] > 1]:
            shared = f"several rows of the export have the {system.header[at]} {twice[0]!r}"
        elif ours:
            filled[at] = len(ours)
    if shared and not filled:
        raise UserError("repeated_student", shared, "keep one of them")
    if not filled:
        raise UserError(
            "no_id_column",
            f"the export has no column by which {system.name} finds a student",
            "export it again with usernames or IDs",
        )
    return [at for at, count in filled.items() if count == len(lines)] or [
        max(filled, key=filled.__getitem__)
    ]


def _targets(
    system: System, milestones: Mapping[str, float], leading: Sequence[int]
) -> dict[str, Target]:
    targets = {}
    taken = {system.header[at].casefold() for at in leading}
    for name, max_points in milestones.items():
        targets[name] = target = system.target(" ".join(name.split()), system.spelled(max_points))
        if target.heading.casefold() in taken:
            raise system.refusal(name, "the file has another column of that name")
        taken.add(target.heading.casefold())
    return targets


def _mark(system: System, name: str, old: str, points: float | None) -> tuple[str, str | None]:
    """Make a mark's cell, and any warning. A blank would erase a mark, so the old one stays."""
    kept = old if old == "-" or number(old) is not None else _text(old)
    if old.casefold() in _EXCUSED:
        return old, f"Excused from {name} in {system.name}, and left so"
    if old == system.not_assigned:
        return old, f"{name} is not assigned to them in {system.name}, so they get no mark"
    if points is None and old in ("", "-"):
        return old, _PENDING.format(name)
    if points is None:
        return kept, f"{name} is pending, so the export's mark stays"
    new = system.spelled(points)
    before = number(old)
    # Exports are rounded to two decimals.
    is_changed = before is not None and abs(before - points) > 0.0051
    return new, f"These marks for {name} will change" if is_changed else None


def _other_worths(
    system: System, milestones: Mapping[str, float], targets: Mapping[str, Target]
) -> Iterator[str]:
    for name, target in targets.items():
        worth = number(target.worth)
        if worth is not None and abs(worth - milestones[name]) > 0.0051:
            yield Advice(
                f"{name} is worth {target.worth} in {system.name}, but "
                f"{system.spelled(milestones[name])} in the league. The marks are not scaled, "
                "so change one of the two.",
                "settings",
            )


def _text(cell: str) -> str:
    return str(as_text(cell))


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
                    f"line {row.line} of the export, {label_of(row)}, has the ID of the "
                    f"league's {label_of(student)}, but another name or email",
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
                f"line {line} of the export, {label_of(rows[line])}, could be "
                f"{label_of(found[line])} or {label_of(student)}"
            )
        elif lines.setdefault(student, line) != line:
            doubt = f"{label_of(student)} could be line {lines[student]} or {line} of the export"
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

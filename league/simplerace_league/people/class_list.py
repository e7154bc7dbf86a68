"""Reading a class list as course systems and spreadsheets export it."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from simplerace_league.people.columns import (
    NO_GROUP,
    SEVERAL_GROUPS,
    Choices,
    SheetColumn,
    choose_columns,
    known_fields,
    plain,
)
from simplerace_protocol.errors import UserError
from simplerace_protocol.text import is_printable

MAX_BYTES = 16 * 1024 * 1024
MAX_ROWS = 200_000
MAX_COLUMNS = 2_000
MAX_CELL = 200
HEADER_WITHIN_ROWS = 30

_MARKDOWN = re.compile(r"(```|~~~)\w*|[-:+=]*(--|:-|-:)[-:+=]*")  # a fence, or a table's rule


class Row(NamedTuple):
    line: int
    team: str
    alias: str
    student_id: str
    name: str
    email: str

    @property
    def student(self) -> str:
        """What to call the student in a message. It is empty in a row with only a team."""
        return (self.student_id or self.email or self.name).casefold()


class ClassList(NamedTuple):
    rows: list[Row]
    taken: dict[str, list[str]]  # the headings of the columns that each field came from
    left_out: list[str]  # headings
    skipped: list[int]  # lines below the header that are neither a student nor a team
    ungrouped: dict[str, list[int]]  # the lines that have each word for "no group"
    in_several_groups: list[int]  # lines


class Sheet(NamedTuple):
    separator: str
    header: list[str]
    records: dict[int, list[str]]  # the cells of each line below the header
    people: dict[int, list[str]]  # the records that no course system made up


class _Header(NamedTuple):
    separator: str
    line: int
    cells: list[str]


def read_sheet(data: bytes, choices: Choices = ()) -> Sheet:
    """Read a class list or a gradebook. Its errors say "the file", as it may be either."""
    text = _text(data)
    try:
        header = _find_header(text, choices)
        records = _body(text, header)
    except csv.Error as error:
        raise UserError(
            "bad_csv", f"the file is not valid CSV ({error})", "check its quotes"
        ) from None
    keys = [plain(heading) for heading in header.cells]
    people = {
        line: cells
        for line, cells in records.items()
        if not _is_placeholder(dict(zip(keys, cells, strict=False)))
    }
    return Sheet(header.separator, header.cells, records, people)


def columns_of(sheet: Sheet) -> list[SheetColumn]:
    columns = [
        SheetColumn(at, heading or f"column {at + 1}", [])
        for at, heading in enumerate(sheet.header)
    ]
    for cells in sheet.people.values():
        for column, cell in zip(columns, cells, strict=False):
            if cell:
                column.values.append(cell)
    return columns


def parse_class_list(data: bytes, choices: Choices = ()) -> ClassList:
    sheet = read_sheet(data, choices)
    columns = columns_of(sheet)
    taken = choose_columns(columns, choices)
    rows = [read_row(line, cells, taken) for line, cells in sheet.people.items()]
    rows = [row for row in rows if row.team or row.student]
    if not rows:
        raise UserError(
            "no_rows",
            "the class list has a header but no rows",
            "add a row for each team or student",
        )
    several = [row.line for row in rows if _names_several_groups(row)]
    ungrouped: dict[str, list[int]] = {}
    for at, row in enumerate(rows):
        if row.student and _names_no_group(row.team):
            ungrouped.setdefault(row.team, []).append(row.line)
            rows[at] = row._replace(team="")
    used = {column.at for each in taken.values() for column in each}
    return ClassList(
        rows,
        {field: [column.heading for column in each] for field, each in taken.items()},
        [
            each.heading
            for each in columns
            if each.at not in used and (sheet.header[each.at] or each.values)
        ],
        sorted(sheet.records.keys() - {row.line for row in rows}),
        ungrouped,
        several,
    )


def _names_no_group(cell: str) -> bool:
    is_dash = bool(re.fullmatch(r"[-\u2013\u2014?]+", cell))
    return is_dash or plain(cell) in NO_GROUP or plain(cell) in SEVERAL_GROUPS


def _names_several_groups(row: Row) -> bool:
    is_list = row.team != row.name and bool(re.search(r"[,;|\u3001\uff0c].", row.team))
    return bool(row.student) and (is_list or plain(row.team) in SEVERAL_GROUPS)


def clean_cell(text: str) -> str:
    """Make a platform's text fit a class list: one printable line, cut to `MAX_CELL`."""
    return "".join(filter(is_printable, " ".join(text.split())[:MAX_CELL])).strip()


def bare_id(student_id: str) -> str:
    """Remove Brightspace's `#`, and the `.0` of a number that went through a spreadsheet."""
    return re.sub(r"^(\d+)\.0$", r"\1", student_id.removeprefix("#"))


def _text(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise UserError(
            "file_too_large", f"the file is over {MAX_BYTES >> 20} MB", "export fewer columns"
        )
    # No other encoding declares itself, and a wrong guess would garble names unnoticed.
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_utf16 else "utf-8-sig")
        if "\0" in text:
            raise UnicodeError
    except UnicodeError:
        raise UserError(
            "bad_encoding",
            "the file is not UTF-8 or UTF-16 text",
            "save it as CSV UTF-8, or as .xlsx",
        ) from None
    return text


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        clean = [unicodedata.normalize("NFC", " ".join(cell.split())) for cell in cells]
        if not all(_MARKDOWN.fullmatch(cell) for cell in clean if cell):
            yield reader.line_num, clean


def _find_header(text: str, choices: Choices) -> _Header:
    """The separator and the row that give the most known headings."""
    chosen = {plain(heading) for _, heading in choices} - {""}

    def known(cells: list[str]) -> int:
        cells = cells[:MAX_COLUMNS]
        return len(known_fields(cells) - {"alias"}) + len(chosen & set(map(plain, cells)))

    candidates = [
        _Header(separator, line, cells)
        for separator in ",;\t|"
        for line, cells in islice(_records(text, separator), HEADER_WITHIN_ROWS)
        if known(cells)
    ]
    if not candidates:
        raise UserError(
            "no_header",
            "the file has no header that names a team or a student",
            "begin it with a line such as team, or student id,name,email,group, or say what "
            "its columns hold",
            operation="roster.column",
        )
    return max(candidates, key=lambda each: (known(each.cells), len(each.cells), -each.line))


def _body(text: str, header: _Header) -> dict[int, list[str]]:
    """The cells of each line below the header."""
    records: dict[int, list[str]] = {}
    if len(header.cells) > MAX_COLUMNS:
        raise UserError(
            "file_too_large", f"the file has over {MAX_COLUMNS:,} columns", "export fewer"
        )
    for line, cells in _records(text, header.separator):
        if line <= header.line or cells == header.cells:
            continue
        if any(cells[len(header.cells) :]):
            raise UserError(
                "bad_csv",
                f"line {line} of the file has more cells than its header",
                f"put quotes around a value that holds {header.separator!r}",
            )
        records[line] = cells
        if len(records) > MAX_ROWS:
            raise UserError(
                "file_too_large",
                f"the file has over {MAX_ROWS:,} rows",
                "split it into several files",
            )
    return records


def _is_placeholder(cells: dict[str, str]) -> bool:
    """Whether a course system added this row: Canvas's points, or a teacher's test student."""
    if "Points Possible" in cells.values() or cells.get("username", "").endswith("_previewuser"):
        return True
    if not ("sisloginid" in cells and "id" in cells and "section" in cells):
        return False
    # Canvas translates these rows, so their names are not enough.
    return (
        not (cells["id"] or cells["sisloginid"] or cells["section"])
        or bool(re.fullmatch("[0-9a-f]{40}", cells["sisloginid"]))
        or (cells.get("student") == "Student, Test" and not cells.get("sisuserid"))
    )


def read_row(line: int, cells: list[str], taken: dict[str, list[SheetColumn]]) -> Row:
    def value_of(field: str) -> str:
        parts = (cells[each.at] for each in taken.get(field, []) if each.at < len(cells))
        value = " ".join(parts).strip()
        if len(value) > MAX_CELL:
            raise UserError(
                "value_too_long",
                f"line {line} of the file has a value that is too long, {value!r:.40}",
                "check its quotes",
            )
        if not is_printable(value):
            code = next(ord(each) for each in value if not is_printable(each))
            raise UserError(
                "unprintable_text",
                f"line {line} of the file has a character that is not printable, U+{code:04X}, "
                f"in {value!r:.40}",
                "type that value again",
            )
        return value

    student_id = value_of("id")
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", student_id, re.IGNORECASE):
        raise UserError(
            "rounded_id",
            f"on line {line} of the file, a spreadsheet has rounded the ID to {student_id}",
            "format that column as text and export it again",
        )
    return Row(
        line,
        team=value_of("team"),
        alias=value_of("alias"),
        student_id=bare_id(student_id),
        name=value_of("name"),
        email=value_of("email"),
    )

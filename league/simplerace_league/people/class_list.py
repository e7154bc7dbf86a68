"""Reading a class list as course systems and spreadsheets export it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from simplerace_errors import UserError

MAX_BYTES = 16 * 1024 * 1024
MAX_CELL = 200
HEADER_WITHIN_ROWS = 30

# Of several headings for one field, the earliest here wins.
_HEADINGS = {
    "team": "team teamname teams group groupname groups groupcode teamid groupid",
    "alias": "alias teamalias publicname",
    "student_id": "studentid studentnumber studentno sisuserid idnumber orgdefinedid "
    "matriculationnumber userid id username loginid sisloginid",
    "name": "name studentname fullname student",
    "first": "firstname givenname first forename",
    "last": "lastname surname familyname last",
    "email": "email emailaddress mail",
}


class Row(NamedTuple):
    line: int
    team: str
    alias: str
    student_id: str
    name: str
    email: str

    @property
    def student(self) -> str:
        """What tells this student from others. It is empty in a row with only a team."""
        return (self.student_id or self.email or self.name).casefold()


def parse_class_list(data: bytes) -> list[Row]:
    if len(data) > MAX_BYTES:
        raise UserError(f"the roster is over {MAX_BYTES >> 20} MB; export fewer columns")
    try:
        text = data.decode("utf-8-sig")
        if "\0" in text:
            raise UnicodeError
    except UnicodeError:
        raise UserError("the roster is not UTF-8 text; save it as CSV UTF-8") from None
    try:
        rows = list(_rows(text, *_find_header(text)))
    except csv.Error as error:
        raise UserError(f"the roster is not valid CSV ({error}); check its quotes") from None
    if not rows:
        raise UserError("the roster has a header but no rows; add a row for each team or student")
    return rows


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        clean = [unicodedata.normalize("NFC", " ".join(cell.split())) for cell in cells]
        if any(clean):
            yield reader.line_num, clean


def _columns(cells: list[str]) -> dict[str, int]:
    keys = [re.sub(r"[\W_]", "", cell).casefold() for cell in cells]
    found = {}
    for field, headings in _HEADINGS.items():
        if heading := next((each for each in headings.split() if each in keys), None):
            found[field] = keys.index(heading)
    return found


def _find_header(text: str) -> tuple[str, int, list[str]]:
    """The separator and the row that give the most known headings."""
    candidates = [
        (separator, line, cells)
        for separator in ",;\t|"
        for line, cells in islice(_records(text, separator), HEADER_WITHIN_ROWS)
        if _columns(cells).keys() - {"alias"}
    ]
    if not candidates:
        raise UserError(
            "the roster has no header that names a team or a student; begin it with a line such "
            "as team, or student id,name,email,group"
        )
    return max(candidates, key=lambda each: (len(_columns(each[2])), len(each[2]), -each[1]))


def _rows(text: str, separator: str, header_line: int, header: list[str]) -> Iterator[Row]:
    columns = _columns(header)
    for line, cells in _records(text, separator):
        if line <= header_line or cells == header:
            continue
        if any(cells[len(header) :]):
            raise UserError(
                f"line {line} of the roster has more cells than its header; "
                f"put quotes around a value that holds {separator!r}"
            )
        values = {field: cells[at] for field, at in columns.items() if at < len(cells)}
        for value in values.values():
            if len(value) > MAX_CELL or not value.isprintable():
                raise UserError(
                    f"line {line} of the roster has a value that is too long or not printable, "
                    f"{value!r:.40}; check its quotes"
                )
        parts = f"{values.get('first', '')} {values.get('last', '')}".strip()
        name = parts if "first" in columns else values.get("name") or parts
        if "first" in columns and "last" not in columns:
            name = f"{parts} {values.get('name', '')}".strip()
        team, alias, student_id, email = (
            values.get(field, "") for field in ("team", "alias", "student_id", "email")
        )
        if re.fullmatch(r"\d[.,]\d+E\+\d+", student_id, re.IGNORECASE):
            raise UserError(
                f"on line {line} of the roster, a spreadsheet has rounded the ID to {student_id}; "
                "format that column as text and export it again"
            )
        row = Row(line, team, alias, student_id, name, email)
        if (row.team or row.student) and name != "Points Possible":  # a row of Canvas's own
            yield row

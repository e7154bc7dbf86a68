"""Turning a spreadsheet into CSV, in a process of its own.

A workbook of a few kilobytes can claim billions of cells, and the library that reads it ends the
whole process when memory runs out.
"""

import csv
import io
import json
import re
import subprocess
import sys
import zipfile
from contextlib import suppress

from simplerace_protocol.errors import UserError
from simplerace_protocol.extras import require_extra

MAX_MEMORY = 1024 * 1024 * 1024
MAX_CELLS = 2_000_000
MAX_CHARACTERS = 16 * 1024 * 1024
MAX_SECONDS = 20
_REFUSED = 65  # the exit status for a file that is damaged or too large
_MERGED_ROWS = 66  # the exit status for an .ods file in which a cell spans rows
_OUT_OF_MEMORY = b"memory allocation of "  # what Rust prints before it ends the process
_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .ods; .xls


def is_workbook(data: bytes) -> bool:
    return data.startswith(_SIGNATURES)


def first_sheet(data: bytes) -> tuple[bytes, list[str]]:
    """The first visible sheet that has cells, as CSV; and the names of it and the later ones."""
    require_extra("sheets", "only CSV can be read, and no spreadsheet")
    command = [sys.executable, "-P", __file__]
    refusal = UserError(
        "bad_spreadsheet",
        "the roster is not a spreadsheet that can be read: it is damaged, has a password, or "
        f"is too large (the limit is {MAX_CELLS:,} cells)",
        "save its sheet as CSV UTF-8",
    )
    try:
        done = subprocess.run(command, input=data, capture_output=True, timeout=MAX_SECONDS)
    except subprocess.TimeoutExpired:
        raise refusal from None
    if done.returncode == _REFUSED or _OUT_OF_MEMORY in done.stderr:
        raise refusal
    if done.returncode == _MERGED_ROWS:
        cause = "the .ods file has cells that are merged across rows, which cannot be read"
        raise UserError("merged_cells", cause, "save it as .xlsx")
    if done.returncode:
        output = done.stderr.decode(errors="replace")
        raise RuntimeError(f"the spreadsheet reader ended with status {done.returncode}\n{output}")
    text, sheets = json.loads(done.stdout)
    return text.encode(), sheets


def _cell(value: object) -> str:
    # Spreadsheets keep 15 digits, so a longer ID is shown as what it is: rounded.
    return f"{value:.15g}" if isinstance(value, float) else " ".join(str(value).split())


def _spans_rows(ods: bytes) -> bool:
    with suppress(zipfile.BadZipFile, KeyError):
        content = zipfile.ZipFile(io.BytesIO(ods)).read("content.xml")
        return bool(re.search(rb'number-rows-spanned="(?!1")', content))
    return False


def _convert() -> None:
    from python_calamine import CalamineWorkbook, MergedCellsNotSupported, SheetVisibleEnum

    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    data = sys.stdin.buffer.read()
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
    if not names:
        sys.exit(_REFUSED)
    while not (sheet := book.get_sheet_by_name(names[0])).end and names[1:]:
        del names[0]
    if (sheet.total_height + 1) * (sheet.total_width + 1) > MAX_CELLS:
        sys.exit(_REFUSED)
    rows = sheet.to_python(skip_empty_area=False)
    try:
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
            for row in rows[top + 1 : bottom + 1]:  # such as a group's name beside all its members
                row[left : left + 1] = rows[top][left : left + 1]
    except MergedCellsNotSupported:  # in an .ods file, where all but a group's first would lose it
        if _spans_rows(data):
            sys.exit(_MERGED_ROWS)
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_cell, row) for row in rows)
    if text.tell() > MAX_CHARACTERS:
        sys.exit(_REFUSED)
    json.dump([text.getvalue(), names], sys.stdout)


def _is_the_files_fault(error: BaseException) -> bool:
    from python_calamine import CalamineError, PasswordError, WorksheetNotFound, XmlError, ZipError

    # Not isinstance: the other kinds of CalamineError say that we used the library wrongly.
    kinds = (CalamineError, PasswordError, WorksheetNotFound, XmlError, ZipError, MemoryError)
    # The library panics on some damaged files, with an exception that cannot be imported.
    return type(error) in kinds or type(error).__name__ == "PanicException"


if __name__ == "__main__":
    try:
        _convert()
    except BaseException as error:
        if _is_the_files_fault(error):
            sys.exit(_REFUSED)
        raise

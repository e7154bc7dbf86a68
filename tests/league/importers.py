"""Models of four course systems' imports, written from their sources and manuals.

Each takes a file and gives `{student: {column: mark}}`, where a mark of None erases what was there.
"""

import csv
import io
import re

TOTALS = "(Current|Final) (Score|Points|Grade)|Override (Score|Grade)"


def table(text, separator=","):
    rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))
    assert len({len(row) for row in rows}) == 1
    return rows


def canvas(data):
    """Assignments are known by their IDs, or else by their titles. "worth" is the row of points."""
    text = data.decode()
    widths = {
        each: {len(r) for r in csv.reader(text.splitlines()[:3], delimiter=each)} for each in ";,"
    }
    widths = {each: min(found) * (len(found) == 1) for each, found in widths.items()}
    header, *rows = table(text, ";" if widths[";"] > widths[","] else ",")
    at = key = 2 if header[:2] == ["LastName", "FirstName"] else 1
    assert key == 2 or "Student" in header[0]
    assert "ID" in header[key]
    if header[at + 1] == "SIS Login ID":
        at += 1
    elif header[at + 1 : at + 3] == ["SIS User ID", "SIS Login ID"]:
        at += 2
        at += header[at + 1] == "Integration ID"
        at += header[at + 1] == "Root Account"
    assert header[at + 1] == "Section"
    marks = {}
    for row in rows:
        student = marks["worth" if "Points Possible" in row[0] else int(row[key])] = {}
        for heading in header[at + 2 :]:
            if not re.search(TOTALS, heading):
                known = re.fullmatch(r".*\s\((\d+)\)", heading)
                cell = row[header.index(heading)]
                if cell == "N/A":
                    continue
                mark = cell if cell == "EX" else float(cell.replace(",", ".")) if cell else None
                student[int(known[1]) if known else heading] = mark
    return marks


def moodle(data, key="Email address", names=2):
    """The teacher maps every column that is no name or key to a grade item."""
    header, *rows = table(data.decode())
    assert "Last downloaded from this course" not in header
    marks = {}
    student = None
    for row in rows:
        cells = dict(zip(header, row, strict=True))
        student = cells[key] or student  # an empty key leaves the student of the row above
        marks[student] = {
            heading: None if cell in ("", "-") else float(cell)
            for heading, cell in list(cells.items())[names:]
            if heading not in (key, "ID number", "Email address")
        }
    return marks


def blackboard(data):
    """A column is known by the number after its bar. Any other is new."""
    is_xls = data.startswith(b"\xff\xfe")
    header, *rows = table(data.decode("utf-16" if is_xls else "utf-8-sig"), "\t" if is_xls else ",")
    own = ("Last Name", "First Name", "Username", "Student ID", "Last Access", "Availability")
    return {
        row[header.index("Username")]: {
            heading.rpartition("|")[2]: float(cell) if cell else None
            for heading, cell in zip(header, row, strict=True)
            if heading not in own
        }
        for row in rows
    }


def brightspace(data):
    header, *rows = table(data.decode())
    assert header[-1] == "End-of-Line Indicator"
    assert {row[-1] for row in rows} == {"#"}
    keys = [each for each in ("OrgDefinedId", "Username") if each in header]
    assert keys and header[: len(keys)] == keys
    items = [re.fullmatch("(.*) Points Grade( <.*>)?", each)[1] for each in header[len(keys) : -1]]
    return {
        row[0].removeprefix("#"): {
            item: float(cell) if cell else None
            for item, cell in zip(items, row[len(keys) : -1], strict=True)
        }
        for row in rows
    }

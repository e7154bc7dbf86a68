"""How each course system exports its gradebook, and what its import needs."""

import csv
import io
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from simplerace_league.course.words import BLACKBOARD_SCORE, MOODLE_ASSIGNMENT, MOODLE_REAL
from simplerace_league.people.class_list import Sheet
from simplerace_league.people.columns import (
    HEADINGS,
    ID_NUMBERS,
    USERNAMES,
    known_fields,
    plain,
    plain_words,
)
from simplerace_protocol.errors import UserError

NAMES = [*HEADINGS["first"], *HEADINGS["last"], *HEADINGS["name"]]


Rows = list[list[str]]


class Target(NamedTuple):
    """The column that takes a milestone's marks."""

    heading: str
    at: int | None  # in the export; None if the column is new
    worth: str  # its points, as the system spells them; empty if the export does not say


def number(cell: str) -> float | None:
    """Read a number with a decimal point or comma. Of several signs, the last is the decimal."""
    if not re.fullmatch(r"-?\d+([.,]\d+)*", cell):
        return None
    return float(re.sub(r"[.,](?=.*[.,])", "", cell).replace(",", "."))


class System(ABC):
    """One system's export. Columns are known by their positions in it."""

    name: str
    how_to_import: str
    title: re.Pattern[str]  # of a column of marks, with the groups `title` and perhaps `worth`
    how_to_get_points: str  # the remedy for a column that holds something else
    not_assigned: str | None = None  # the cell of a student for whom the import takes no mark

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.header = sheet.header
        marks = [at for at, each in enumerate(self.header) if self.title.fullmatch(each)]
        cells = (cells[at] for cells in sheet.records.values() for at in marks)
        # Three digits after the sign may be thousands.
        found = (re.fullmatch(r"\d+([.,])(\d\d?|\d{4,})", cell) for cell in cells)
        self.decimal_sign = "," if {each[1] for each in found if each} == {","} else "."

    @abstractmethod
    def made_this(self) -> bool: ...

    @abstractmethod
    def key_columns(self) -> list[int]:
        """The columns by which the import can find a student, the best first."""

    @abstractmethod
    def leading(self, keys: Sequence[int]) -> list[int]:
        """The columns to write before the marks, given the keys that every row has."""

    @abstractmethod
    def new_column_step(self, name: str, max_points: str) -> str:
        """What the teacher must know about a new column."""

    @abstractmethod
    def holds_points(self, at: int) -> bool:
        """Whether a column holds points, and not letters, percentages or text."""

    def has_only_numbers(self, at: int, *others: str) -> bool:
        cells = {cells[at].casefold() for cells in self.sheet.people.values()}
        return None not in map(number, cells - {"", "-", *others})

    def without_points(self, heading: str) -> UserError:
        cause = f"the export's column {heading!r} does not hold points"
        return UserError("column_without_points", cause, self.how_to_get_points)

    def headed(self, headings: Iterable[str]) -> list[int]:
        keys = list(map(plain, self.header))
        return [keys.index(each) for each in headings if each in keys]

    def titled(self, name: str) -> list[Target]:
        """The teacher's own columns for a milestone."""
        return [
            Target(heading, at, found.groupdict().get("worth") or "")
            for at, heading in enumerate(self.header)
            if (found := self.title.fullmatch(heading))
            and found["title"].casefold() == name.casefold()
        ]

    def target(self, name: str, max_points: str) -> Target:
        titled = self.titled(name)
        own = [each for each in titled if each.at is not None and self.holds_points(each.at)]
        if titled and not own:
            raise self.without_points(titled[0].heading)
        if len(own) > 1:
            raise UserError(
                "repeated_column",
                f"the export has both {own[0].heading!r} and {own[1].heading!r} for the "
                f"milestone {name!r}",
                "delete from the export the column that is not for its points",
            )
        return own[0] if own else Target(name, None, max_points)

    def spelled(self, points: float) -> str:
        return f"{points:.4f}".rstrip("0").rstrip(".").replace(".", self.decimal_sign)

    def file(self, rows: Rows, targets: Sequence[Target]) -> tuple[bytes, str]:
        """The file with these rows, of which the first is the header, and its usual suffix."""
        return _csv(rows).encode(), ".csv"

    def refusal(self, name: str, why: str) -> UserError:
        return UserError(
            "unusable_milestone_name",
            f"{self.name} cannot import a column named {name!r}, as {why}",
            "give that milestone another name",
            operation="settings",
        )


class Canvas(System):
    name = "Canvas"
    how_to_import = "In Canvas, choose Grades, then Import."
    title = re.compile(r"(?P<title>.*?)( \(\d+\))?")
    how_to_get_points = "let that assignment display its grade as points, and export again"
    not_assigned = "N/A"
    _TOTAL = re.compile(r"(Current|Final) (Score|Points|Grade)|Override (Score|Grade|Status)")

    def made_this(self) -> bool:
        begins = self.header[:2] == ["Student", "ID"]
        begins |= self.header[:3] == ["LastName", "FirstName", "ID"]
        return begins and "Section" in self.header

    def key_columns(self) -> list[int]:
        return [self.header.index("ID")]

    def leading(self, keys: Sequence[int]) -> list[int]:
        return list(range(self.header.index("Section") + 1))

    def new_column_step(self, name: str, max_points: str) -> str:
        return f"Canvas will offer to make {name} a new assignment, worth {max_points}."

    def holds_points(self, at: int) -> bool:
        # A column with no ID is no assignment, which `target` explains.
        return not self.header[at].endswith(")") or self.has_only_numbers(at, "ex", "n/a")

    def target(self, name: str, max_points: str) -> Target:
        target = super().target(name, max_points)
        has_id = re.search(r" \(\d+\)$", target.heading)
        if total := self._TOTAL.search(target.heading):
            raise self.refusal(name, f"it silently drops any title with {total[0]!r} in it")
        if target.at is None:
            if has_id:
                raise self.refusal(name, "it takes the number for the ID of another assignment")
            return target
        # The row of points has no student's ID, and its label may be translated.
        above = [cells for cells in self.sheet.records.values() if not cells[self.key_columns()[0]]]
        worths = [cells[target.at] for cells in above if number(cells[target.at]) is not None]
        if not (has_id or worths):
            raise self.refusal(name, "it has a column of that name which is not an assignment")
        return target._replace(worth=worths[0] if worths else "")

    def file(self, rows: Rows, targets: Sequence[Target]) -> tuple[bytes, str]:
        gap = [""] * (len(rows[0]) - len(targets) - 1)
        points = ["    Points Possible", *gap, *(each.worth for each in targets)]
        separator = ";" if self.sheet.separator == ";" else ","
        return _csv([rows[0], points, *rows[1:]], separator).encode(), ".csv"


class Brightspace(System):
    name = "Brightspace"
    how_to_import = "In Brightspace, choose Grades, then Enter Grades, then Import."
    title = re.compile(r"(?P<title>.*) Points Grade( <(.*?MaxPoints:(?P<worth>[\d.,]+))?.*>)?")
    how_to_get_points = "make that a numeric item, and export it with Points grade ticked"
    _END = "End-of-Line Indicator"

    def made_this(self) -> bool:
        return bool(self.headed([plain(self._END), "orgdefinedid"]))

    def key_columns(self) -> list[int]:
        return self.headed(["orgdefinedid", "username"])

    def leading(self, keys: Sequence[int]) -> list[int]:
        return list(keys)  # its manual says to import no names or emails

    def new_column_step(self, name: str, max_points: str) -> str:
        return f"Let Brightspace create the numeric item {name}, with a maximum of {max_points}."

    def holds_points(self, at: int) -> bool:
        return not re.search(r"(?i)<(Pass.?Fail|Select.?Box|Formula|Calculated)", self.header[at])

    def target(self, name: str, max_points: str) -> Target:
        target = super().target(name, max_points)
        if target.at is not None:
            return target
        other_kind = rf"{re.escape(name)} ((Weighted|Text) Grade|(Scheme|Grade) Symbol)( <.*>)?"
        for heading in self.header:
            if re.fullmatch(other_kind, heading, re.IGNORECASE):
                raise self.without_points(heading)
        return target._replace(heading=f"{name} Points Grade")

    def file(self, rows: Rows, targets: Sequence[Target]) -> tuple[bytes, str]:
        return super().file([[*rows[0], self._END], *([*row, "#"] for row in rows[1:])], targets)


class Blackboard(System):
    name = "Blackboard"
    how_to_import = "In Blackboard, choose Gradebook, then Upload."
    how_to_get_points = (
        "set that item to show points, and download the gradebook again, in English if your "
        "language is not recognised"
    )
    # As in "Week 4 [Total Pts: up to 10 Score] |12", where "up to" marks a calculated column.
    title = re.compile(
        r"(?P<title>.*?)( \[[^\[\d:]*(:(?P<up_to>[^\[\d]*))?"
        r"(?P<worth>\d[\d.,]*)?(?P<shown>[^\[]*)\])? ?\|\d+"
    )
    _DETAILS = plain_words("Last Access, Availability, Último acceso, Disponibilidad")

    def made_this(self) -> bool:
        has_marks = any(map(self.title.fullmatch, self.header))
        return has_marks or bool(self.key_columns() and self.headed(self._DETAILS))

    def key_columns(self) -> list[int]:
        return self.headed(USERNAMES)[:1]

    def leading(self, keys: Sequence[int]) -> list[int]:
        return sorted({*self.headed([*NAMES, *ID_NUMBERS, *self._DETAILS]), *keys})

    def new_column_step(self, name: str, max_points: str) -> str:
        return (
            f"Blackboard will make {name} a new item that is worth 100. Edit that item "
            f"afterwards, so that it shows points and is worth {max_points}."
        )

    def holds_points(self, at: int) -> bool:
        found = self.title.fullmatch(self.header[at])
        if found and found["shown"]:
            return plain(found["shown"]) in BLACKBOARD_SCORE
        return self.has_only_numbers(at, "exempt", "needs grading", "in progress")

    def target(self, name: str, max_points: str) -> Target:
        target = super().target(name, max_points)
        if target.at is None and self.title.fullmatch(name):
            raise self.refusal(name, "it takes the number for the ID of another column")
        if (found := self.title.fullmatch(target.heading)) and plain(found["up_to"] or ""):
            raise self.refusal(name, "it calculates its column of that name")
        return target

    def file(self, rows: Rows, targets: Sequence[Target]) -> tuple[bytes, str]:
        if self.sheet.separator == "\t":
            return ("\ufeff" + _csv(rows, "\t", quote_all=True)).encode("utf-16-le"), ".xls"
        return _csv(rows, quote_all=True).encode("utf-8-sig"), ".csv"


class Moodle(System):
    name = "Moodle"
    # The kind of activity comes first, and the kind of value last. Both are translated.
    title = re.compile(r"(?P<title>.*?) ?[(\uff08](?P<shown>[^()\uff08\uff09]+)[)\uff09]")
    how_to_get_points = (
        "export with the display type Real, and in English if your language is not recognised"
    )
    how_to_import = (
        "In Moodle, choose Grades, then Import, then CSV file. Identify users by {key}, "
        "and map each column of marks to its grade item."
    )

    def made_this(self) -> bool:
        has_time = self.header[-1] == "Last downloaded from this course" or self._ends_with_time()
        has_marks = any(plain(shown) in MOODLE_REAL for _, _, shown in self._items())
        return has_time or has_marks or len(self.headed(["institution", "department"])) == 2

    def _ends_with_time(self) -> bool:
        """Whether the last column has the time of the export, under a heading in any language."""
        last = [cells[-1] for cells in self.sheet.people.values()]
        if known_fields(self.header[-1:]) or not all(re.fullmatch(r"\d{10}", t) for t in last):
            return False
        return bool(last) and int(max(last)) - int(min(last)) < 3600

    def _items(self) -> list[tuple[int, str, str]]:
        """The position, title and display type of each column of marks."""
        found = enumerate(map(self.title.fullmatch, self.header))
        return [(at, each["title"], each["shown"]) for at, each in found if each]

    def key_columns(self) -> list[int]:
        return self.headed([*HEADINGS["email"], *USERNAMES, *ID_NUMBERS])

    def leading(self, keys: Sequence[int]) -> list[int]:
        # Moodle gives the marks of a row with an empty key to the student above it, so a key with
        # gaps is left out. So is the time of the export, which can stop an import.
        return sorted({*self.headed(NAMES), *keys})

    def new_column_step(self, name: str, max_points: str) -> str:
        step = f"Map {name} to a new grade item, and then set that item's maximum to {max_points}."
        if others := [self.header[at] for at in self._kinds(name)]:
            step += f" Your column {others[0]} is left alone, as it may be other work."
        return step

    def _kinds(self, name: str) -> dict[int, str]:
        """The kind of activity of each column whose title ends with this name."""
        # French has only a space after the kind. An item that the teacher made has no kind.
        ours = re.compile(rf"(?i)(?:(.+?)(?: ?[:\uff1a] ?| ))?{re.escape(name)}")
        found = {at: ours.fullmatch(title) for at, title, _ in self._items()}
        return {at: each[1] or "" for at, each in found.items() if each}

    def titled(self, name: str) -> list[Target]:
        # Moodle marks a quiz or a lesson itself, so one of the same name is other work.
        return [
            Target(self.header[at], at, "")
            for at, kind in self._kinds(name).items()
            if not kind or plain(kind) in MOODLE_ASSIGNMENT
        ]

    def holds_points(self, at: int) -> bool:
        found = self.title.fullmatch(self.header[at])
        return bool(found and plain(found["shown"]) in MOODLE_REAL) and self.has_only_numbers(at)

    def spelled(self, points: float) -> str:
        return super().spelled(points).replace(",", ".")  # a new item takes no decimal comma


def system_of(sheet: Sheet) -> System:
    for kind in (Canvas, Brightspace, Blackboard, Moodle):
        if (system := kind(sheet)).made_this():
            return system
    raise unknown_system()


def unknown_system() -> UserError:
    return UserError(
        "unknown_course_system",
        "the export is not a gradebook of Canvas, Moodle, Blackboard or Brightspace",
        "export the marks from the course's gradebook, and give that file unchanged",
    )


def _csv(rows: Rows, separator: str = ",", *, quote_all: bool = False) -> str:
    text = io.StringIO()
    writer = csv.writer(
        text, delimiter=separator, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    )
    writer.writerows(rows)
    return text.getvalue()

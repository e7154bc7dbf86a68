"""Which column of a class list holds what. An ambiguous column stops the import."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from simplerace_league.people.headings import HEADINGS, UNRELATED, plain
from simplerace_protocol.errors import UserError

CHOICES = ("team", "id", "name", "email", "alias", "skip")
LARGEST_LIKELY_TEAM = 6

Choices = Sequence[tuple[str, str]]  # one of CHOICES, and a heading

_MARKS = re.compile(
    r"\(\d+\)$|:.*\)$|\[total pts|\b(points|scores?|grades?|marks?|total|time|lateness)\b", re.I
)
_ID_HEADING = re.compile(r"(?i:(\b|_)id\b|matri[ck]|\blogin\b|\buser)|[a-z]I[Dd]\b")
_ID_VALUE = re.compile(r"#?[a-z]{0,4}\d{4,}[a-z]?", re.I)
_TEAM_WORD = re.compile(
    r"team|group|grup|groep|[eé]quip|squad|групп|команд|グループ|[组組班]", re.I
)


class Column(NamedTuple):
    at: int
    heading: str
    values: list[str]  # those that are not empty


def known_fields(header: Sequence[str]) -> set[str]:
    keys = set(map(plain, header))
    return {field for field, headings in HEADINGS.items() if not keys.isdisjoint(headings)}


def choose_columns(columns: Sequence[Column], choices: Choices) -> dict[str, list[Column]]:
    """The column of each field. Only a name may have several, which are its parts."""
    taken = _chosen(columns, choices)
    used = {column.at for each in taken.values() for column in each}
    free = [column for column in columns if column.values and column.at not in used]
    found = {
        field: column
        for field, headings in HEADINGS.items()
        if ("name" if field in ("first", "last") else field) not in taken
        and (column := _best(free, headings))
    }
    if parts := _name_parts(*(found.pop(each, None) for each in ("first", "name", "last"))):
        taken["name"] = parts
    taken |= {field: [column] for field, column in found.items()}
    for column in _unknown(free, columns):
        for field, what, looks_so in (
            ("id", "students' IDs", _looks_like_ids),
            ("team", "teams", _looks_like_teams),
        ):
            if field not in taken and looks_so(column):
                raise UserError(
                    "tbd",
                    f"the roster's column {column.heading!r:.60} looks like {what}, but its "
                    "heading is not a known one",
                    f"add --column '{field}=HEADING' with that heading to use it, or --column "
                    "'skip=HEADING' to leave it out",
                )
    return {field: taken[field] for field in CHOICES if field in taken and field != "skip"}


def _chosen(columns: Sequence[Column], choices: Choices) -> dict[str, list[Column]]:
    taken: dict[str, list[Column]] = {}
    for field, heading in choices:
        if field not in CHOICES or not heading:
            raise UserError(
                "tbd", f"write --column FIELD=HEADING, where FIELD is one of {', '.join(CHOICES)}"
            )
        named = [each for each in columns if each.heading == heading] or [
            each for each in columns if plain(each.heading) == plain(heading)
        ]
        if not named:
            headings = ", ".join(each.heading for each in columns)
            raise UserError(
                "tbd", f"the roster has no column {heading!r}", f"it has {headings:.500}"
            )
        if field in taken and field not in ("name", "skip"):
            raise UserError("tbd", f"--column {field} is given twice", "keep one")
        taken.setdefault(field, []).extend(named if field == "skip" else [_only(named)])
    return taken


def _best(columns: Sequence[Column], headings: Sequence[str]) -> Column | None:
    keyed = [(plain(column.heading), column) for column in columns]
    for heading in headings:
        if named := [column for key, column in keyed if key == heading]:
            return _only(named)
    return None


def _only(named: Sequence[Column]) -> Column:
    if any(each.values != named[0].values for each in named):
        raise UserError(
            "tbd", f"the roster has two columns {named[0].heading!r}", "rename or delete one"
        )
    return named[0]


def _name_parts(first: Column | None, name: Column | None, last: Column | None) -> list[Column]:
    if first and last:
        return [last, first] if last.heading.startswith("姓") else [first, last]
    part = first or last
    if name and part and _holds(name, part):
        return [name]
    return [each for each in (first, name, last) if each]


def _holds(whole: Column, part: Column) -> bool:
    pairs = zip(whole.values, part.values, strict=False)
    return all(set(some.split()) < set(full.replace(",", " ").split()) for full, some in pairs)


def _unknown(free: Sequence[Column], columns: Sequence[Column]) -> list[Column]:
    """Without the columns of marks, as an assignment may well be called "Group project"."""
    known = {*UNRELATED, *(each for headings in HEADINGS.values() for each in headings)}
    known |= {  # Gradescope puts "X - Max Points" beside the marks for X
        plain(each.heading.removesuffix("Max Points"))
        for each in columns
        if each.heading.endswith("Max Points")
    }
    return [
        each
        for each in free
        if plain(each.heading) not in known and not _MARKS.search(each.heading)
    ]


def _looks_like_ids(column: Column) -> bool:
    values = column.values
    by_values = len(values) > 1 and all(map(_ID_VALUE.fullmatch, values))
    return len(set(values)) == len(values) and bool(by_values or _ID_HEADING.search(column.heading))


def _looks_like_teams(column: Column) -> bool:
    if _TEAM_WORD.search(column.heading) or all(map(_TEAM_WORD.match, column.values)):
        return True
    sizes = Counter(column.values)
    are_words = all(any(map(str.isalpha, value)) for value in sizes)
    are_small = max(sizes.values()) <= LARGEST_LIKELY_TEAM
    return are_words and are_small and 3 <= len(sizes) <= len(column.values) / 2

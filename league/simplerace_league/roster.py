"""From a class list to teams, students and tokens."""

import re
import secrets
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from simplerace_errors import UserError
from simplerace_league import teams
from simplerace_league.class_list import Row
from simplerace_league.league import League

MOST_COMPARED = 500  # names, each with all others
CLASHES_NAMED = 10
_COLOURS = "amber azure coral crimson golden indigo ivory jade olive scarlet silver violet"
_ANIMALS = "badger falcon gecko heron ibex jaguar lynx marten otter panda raven tiger"


def enrol(league: League, rows: Sequence[Row], *, aliases: bool = False) -> dict[str, str]:
    """Returns the new teams' tokens. Importing a list again updates it, and drops nobody.

    A student with no group is a team of one. A team that is named after one of its students gets
    a made-up alias, and with `aliases` every new team does.
    """
    rows = _without_repeats(rows)
    with league.transaction():
        students = {
            Row(0, "", "", *fields).student: (rowid, team)
            for rowid, team, *fields in league.db.execute("SELECT rowid, * FROM students")
        }
        names = _team_names(league, rows, {key: team for key, (_, team) in students.items()})
        known = teams.teams_by_name(league)
        members: dict[str, list[Row]] = {}
        spelling: dict[str, str] = {}
        for name, row in zip(names, rows, strict=True):
            members.setdefault(spelling.setdefault(name.casefold(), name), []).append(row)

        taken = {*known, *spelling, *(row.alias.casefold() for row in rows)}
        new = {}
        for name, group in members.items():
            given = {row.alias for row in group} - {""}
            if len(given) > 1:
                raise UserError(f"the roster gives {name} several aliases; keep one")
            team = known.get(name.casefold())
            alias = next(iter(given), team.alias if team else name)
            if not given and ((aliases and not team) or any(_reveals(alias, row) for row in group)):
                alias = _made_up_alias(taken)
            if team is None:
                new[name] = alias
            elif alias != team.alias:
                teams.set_alias(league, team, alias)
        tokens = {
            each.name: teams.issue_token(league, each) for each in teams.add_teams(league, new)
        }

        known = teams.teams_by_name(league)
        for name, row in zip(names, rows, strict=True):
            if row.student:
                rowid = students.get(row.student, (None,))[0]
                league.db.execute(
                    "REPLACE INTO students (rowid, team, student_id, name, email) "
                    "VALUES (?, ?, ?, ?, ?)",
                    [rowid, known[name.casefold()].id, row.student_id, row.name, row.email],
                )
    return tokens


def placements(league: League) -> dict[str, str]:
    """Each student, as a teacher would recognise them, with their team."""
    rows = league.db.execute(
        "SELECT coalesce(nullif(student_id, ''), nullif(email, ''), students.name), teams.name "
        "FROM students JOIN teams ON team = id"
    )
    return {student.casefold(): team for student, team in rows}


def changes(before: dict[str, str], after: dict[str, str], rows: Sequence[Row]) -> list[str]:
    """What an import did to those who were there already."""
    listed = {row.student for row in rows}
    moved = [
        f"Student {student} moved from {team} to {after[student]}."
        for student, team in before.items()
        if after[student] != team
    ]
    emptied = [
        f"{team} has no students now; `league token --revoke` stops it handing in."
        for team in sorted(set(before.values()) - set(after.values()))
    ]
    kept = [
        f"Student {student} is not on this list, and stays in {team}."
        for student, team in before.items()
        if student not in listed and len(listed) > len(before) / 2  # not a list of a few newcomers
    ]
    return moved + emptied + kept


def team_meant(league: League, name: str) -> str | None:
    """The team with a student of this name, or with a name much like it."""
    teams_of = dict(
        league.db.execute("SELECT students.name, teams.name FROM students JOIN teams ON team = id")
    ) | {team.name: team.name for team in league.records().teams.values()}
    close = _much_like(name, teams_of, cutoff=0.7)
    return teams_of[close] if close else None


def look_alikes(rows: Sequence[Row]) -> list[str]:
    """Groups whose names differ by a slip of the hand."""
    names = [*{row.team.casefold(): row.team for row in rows if row.team}.values()][:MOST_COMPARED]
    return [
        f"{close} and {name} are two teams; if that is a typo, import a mended list."
        for at, name in enumerate(names)
        if (close := _much_like(name, names[:at], cutoff=0.9))
    ]


def _much_like(name: str, others: Iterable[str], cutoff: float) -> str | None:
    """Names with other numbers differ on purpose."""
    number = re.findall(r"\d", name)
    alike = {each.casefold(): each for each in others if re.findall(r"\d", each) == number}
    close = get_close_matches(name.casefold(), alike, n=1, cutoff=cutoff)
    return alike[close[0]] if close else None


def _without_repeats(rows: Sequence[Row]) -> list[Row]:
    seen: dict[object, Row] = {}
    clashes = []
    for row in rows:
        first = seen.setdefault(row.student or row.line, row)
        # With only a name, two equal rows could be two people.
        differs = str(first[1:]).casefold() != str(row[1:]).casefold()
        if first is not row and (differs or not (row.student_id or row.email)):
            groups = f" (in {first.team or 'no team'} and {row.team or 'no team'})"
            clashes.append(
                f"lines {first.line} and {row.line} are both {row.student!r}"
                + groups * (first.team != row.team)
            )
    if clashes:
        more = f" (of {len(clashes)} such pairs)" * (len(clashes) > CLASHES_NAMED)
        raise UserError(
            f"in the roster, {', '.join(clashes[:CLASHES_NAMED])}{more}; "
            "remove one of each pair, or give each student an ID of their own"
        )
    return list(seen.values())


def _team_names(league: League, rows: Sequence[Row], team_of: dict[str, int]) -> list[str]:
    existing, known = league.records().teams, teams.teams_by_name(league)
    uses = Counter((row.team or row.name).casefold() for row in rows)
    taken = set(team_of.values())
    names = []
    for row in rows:
        name = row.team
        if not name and row.student in team_of:
            name = existing[team_of[row.student]].name
        elif not name:
            name = row.name or row.student_id or row.email
            number = row.student_id or row.email
            # A team of this name with no students is theirs: they entered before the list came.
            is_anothers = name.casefold() in known and known[name.casefold()].id in taken
            if row.name and number and (uses[name.casefold()] > 1 or is_anothers):
                name = f"{name} ({number})"
        try:
            names.append(teams.clean_name(name))
        except UserError as error:
            raise UserError(f"on line {row.line} of the roster, {error}") from None
    return names


def _reveals(alias: str, row: Row) -> bool:
    own_team = f"{row.name} ({row.student_id or row.email})"
    private = (row.name, row.student_id, row.email, own_team)
    return alias.casefold() in (each.casefold() for each in private)


def _made_up_alias(taken: set[str]) -> str:
    while True:
        words = (secrets.choice(each.split()) for each in (_COLOURS, _ANIMALS))
        alias = f"{'-'.join(words)}-{secrets.randbelow(900) + 100}"
        if alias not in taken:
            taken.add(alias)
            return alias

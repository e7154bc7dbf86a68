"""From a class list to teams, students and tokens."""

import secrets
from collections import Counter
from collections.abc import Sequence

from simplerace_league import teams
from simplerace_league.class_list import Row
from simplerace_league.league import League

_COLOURS = "amber azure coral crimson golden indigo ivory jade olive scarlet silver violet"
_ANIMALS = "badger falcon gecko heron ibex jaguar lynx marten otter panda raven tiger"


def enrol(league: League, rows: Sequence[Row], *, aliases: bool = False) -> dict[str, str]:
    """Returns the new teams' tokens. Importing a list again updates it, and drops nobody.

    A student with no group is a team of one. A team that is named after one of its students gets
    a made-up alias, and with `aliases` every new team does.
    """
    _refuse_repeats(rows)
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
                raise ValueError(f"the roster gives {name} several aliases; keep one")
            if team := known.get(name.casefold()):
                if given - {team.alias}:
                    teams.set_alias(league, team, given.pop())
            elif given:
                new[name] = given.pop()
            else:
                hide = aliases or any(_reveals(name, row) for row in group)
                new[name] = _made_up_alias(taken) if hide else name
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


def _refuse_repeats(rows: Sequence[Row]) -> None:
    seen: dict[str, Row] = {}
    for row in rows:
        if row.student and (first := seen.setdefault(row.student, row)) is not row:
            raise ValueError(
                f"lines {first.line} and {row.line} of the roster are both {row.student!r}; "
                "remove one, or add a column of student IDs that tells them apart"
            )


def _team_names(league: League, rows: Sequence[Row], team_of: dict[str, int]) -> list[str]:
    existing, known = league.records().teams, teams.teams_by_name(league)
    uses = Counter((row.team or row.name).casefold() for row in rows)
    names = []
    for row in rows:
        name = row.team
        if not name and row.student in team_of:
            name = existing[team_of[row.student]].name
        elif not name:
            name = row.name or row.student_id or row.email
            number = row.student_id or row.email
            if row.name and number and (uses[name.casefold()] > 1 or name.casefold() in known):
                name = f"{name} ({number})"
        try:
            names.append(teams.clean_name(name))
        except ValueError as error:
            raise ValueError(f"on line {row.line} of the roster, {error}") from None
    return names


def _reveals(team: str, row: Row) -> bool:
    private = (row.name, row.student_id, row.email)
    return not row.team or any(each.casefold() == team.casefold() for each in private)


def _made_up_alias(taken: set[str]) -> str:
    while True:
        words = (secrets.choice(each.split()) for each in (_COLOURS, _ANIMALS))
        alias = f"{'-'.join(words)}-{secrets.randbelow(900) + 100}"
        if alias not in taken:
            taken.add(alias)
            return alias

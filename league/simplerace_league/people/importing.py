"""Importing a class list, and making its students' sign-in links."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from simplerace_league.operations import (
    Confirm,
    Deliver,
    Group,
    Help,
    Said,
    ask_first,
    guarded,
    ignore,
    operation,
    record,
)
from simplerace_league.people.callers import Caller
from simplerace_league.people.class_list import MAX_BYTES, ClassList, Row, parse_class_list
from simplerace_league.people.columns import CHOICES, LARGEST_LIKELY_TEAM
from simplerace_league.people.enrolment import Enrolment, enrol
from simplerace_league.people.students import Student, recognise
from simplerace_league.people.teams import tokens_csv
from simplerace_league.sandbox import workbook
from simplerace_league.spreadsheet import csv_text
from simplerace_league.store.folder import League
from simplerace_protocol.errors import Advice, UserError

LINK_COLUMNS = ("name", "email", "student_id", "team", "link", "token")

Aliases = Annotated[bool, Help("Make up a public name for every new team.")]
DryRun = Annotated[bool, Help("Say what would happen, and change nothing.")]


@dataclass
class Imported(Said):
    notes: list[str]
    new_teams: list[str]
    new_aliases: dict[str, str]  # by team
    csv: str | None  # with the new tokens


@dataclass
class Links(Said):
    csv: str


@operation("roster", "slow change", Group.CLASS_LIST, "organiser")
def import_roster(
    league: League,
    caller: Caller,
    file: Annotated[
        bytes,
        Help("A CSV file or a spreadsheet that lists teams, students, or both.", "FILE", "file"),
    ],
    *,
    aliases: Aliases = False,
    column: Annotated[
        list[str] | None,
        Help(
            "What the column with a heading holds, as in team=Group. The field is team, id, name, "
            "email or alias, or skip to ignore the column.",
            "FIELD=HEADING",
            keys=CHOICES,
        ),
    ] = None,
    dry_run: DryRun = False,
    deliver: Deliver = ignore,
) -> Imported:
    """Import a class list, and give each new team a token."""
    pairs = (each.partition("=") for each in column or [])
    choices = [(field.strip().lower(), heading.strip()) for field, _, heading in pairs]
    text, sheets = as_sheet(file)
    found = parse_class_list(text, choices)
    with league.db.reading():
        before = league.read.team_names(), league.people.students()
    plan = enrol(found.rows, *before, aliases=aliases)
    tokens: dict[str, str] = {}
    if not dry_run:
        with league.db.writing():  # only now, as all of the above may take seconds
            if (now := (league.read.team_names(), league.people.students())) != before:
                plan = enrol(found.rows, *now, aliases=aliases)
            listed = _with_returning(plan.students, league.people.dropped_students())
            _, tokens = store(league, caller, plan._replace(students=listed))
            deliver(tokens_csv(tokens))
    return imported(list(_notes(sheets, found, plan)), plan, tokens, dry_run=dry_run)


def imported(
    notes: list[str], plan: Enrolment, tokens: dict[str, str], *, dry_run: bool
) -> Imported:
    ending = ["This was a dry run, so nothing has changed."] if dry_run else []
    if tokens:
        ending.append(Advice("Tokens are shown just this once, but you can replace one.", "token"))
    return Imported(
        notes + ending,
        notes=notes,
        new_teams=[team.name for team in plan.new_teams],
        new_aliases={team.name: team.alias for team in plan.new_aliases},
        csv=tokens_csv(tokens) if tokens else None,
    )


def as_sheet(data: bytes) -> tuple[bytes, list[str]]:
    """Turn a workbook's first sheet into text, and name its sheets. Text stays as it is."""
    is_workbook = workbook.is_workbook(data) and len(data) <= MAX_BYTES
    return workbook.first_sheet(data) if is_workbook else (data, [])


def _notes(sheets: list[str], found: ClassList, plan: Enrolment) -> Iterator[str]:
    if sheets[1:]:
        yield f"Read the sheet {sheets[0]}, and left out {', '.join(sheets[1:])}."
    for field, headings in found.taken.items():
        yield f"Column for {field}: {' + '.join(headings)}"
    if found.left_out:
        yield f"Columns left out: {', '.join(found.left_out)}"
    if found.skipped:
        yield f"Lines left out, as they hold no real student: {_listed(found.skipped)}"
    yield from _doubts_about_groups(found)
    yield from _without_email(plan.students)
    yield f"Students on this list: {len(plan.students)}. Teams on this list: {len(plan.teams)}."
    yield from plan.notes


def _listed(lines: Sequence[int]) -> str:
    return ", ".join(map(str, lines))


def _doubts_about_groups(found: ClassList) -> Iterator[str]:
    for word, lines in found.ungrouped.items():
        yield f"Lines where {word!r} is read as no group: {_listed(lines)}."
    if found.in_several_groups:
        yield Advice(
            f"Lines that seem to name several groups: {_listed(found.in_several_groups)}. "
            "A student has one team, so keep one group in each cell and import the list again.",
            "roster",
        )
    # A word for "no group" that we do not know shows up as one large team.
    sizes = Counter(row.team for row in found.rows if row.team and row.student)
    if large := [f"{name} ({size})" for name, size in sizes.items() if size > LARGEST_LIKELY_TEAM]:
        yield f"Large groups, each of which is one team with one token: {'; '.join(large)}."


def _without_email(students: Sequence[Student]) -> Iterator[str]:
    if count := sum(not each.email for each in students):
        yield Advice(
            f"Students with no email: {count} of {len(students)}. To send them sign-in links by "
            "mail, import a list with their emails.",
            "roster",
        )


def store(league: League, caller: Caller, plan: Enrolment) -> tuple[list[int], dict[str, str]]:
    """Carry out a plan, and return its students' numbers and the new tokens.

    Those are of each new team, and of each that a student has left.
    """
    people = league.people
    for team in plan.new_aliases:
        league.write.update_team(team.id, "alias", team.alias)
    ids, tokens = {}, {}
    for team in plan.new_teams:
        ids[team.id] = league.write.add_team(team.name, team.alias)
        tokens[team.name] = people.issue("token", caller, team=ids[team.id])
    listed = [each._replace(team=ids.get(each.team, each.team)) for each in plan.students]
    was_in = {each.number: each.team for each in people.students()}
    numbers = people.save_students(listed, league.now())
    record(league, caller, "roster", students=len(listed), teams=len(plan.new_teams))
    moved = [each for each in listed if was_in.get(each.number, each.team) != each.team]
    names = {team.id: team.name for team in league.read.team_names()}
    for each in moved:
        record(
            league, caller, "move", each.team, about=each.number, name=names[was_in[each.number]]
        )
    for left in dict.fromkeys(was_in[each.number] for each in moved):
        people.end_team_token(left)  # which the student knows
        if people.students(left):
            tokens[names[left]] = people.issue("token", caller, team=left)
    return numbers, tokens


def _with_returning(listed: list[Student], dropped: list[Student]) -> list[Student]:
    """A dropped student who is listed again is the same person, and has their marks back."""
    newcomers = [
        Row(at, "", "", each.student_id, each.name, each.email)
        for at, each in enumerate(listed)
        if each.number is None
    ]
    found = {}
    with suppress(UserError):  # if it is not clear who they are, they begin anew
        found = recognise(newcomers, dropped)
    return [
        each._replace(number=found[at].number) if at in found else each
        for at, each in enumerate(listed)
    ]


@operation("links", "change", Group.CLASS_LIST, "organiser")
def issue_links(
    league: League,
    caller: Caller,
    *,
    url: Annotated[
        str, Help("The web address at which students reach the league.", "ADDRESS", "address")
    ],
    renew: Annotated[
        bool, Help("Give every student a new link, and end all earlier links.")
    ] = False,
    confirm: Confirm = False,
    deliver: Deliver = ignore,
) -> Links:
    """Make a sign-in link for each student who has none.

    The links come as a CSV table for a mail merge, and are shown only once.
    """
    students = league.people.students()
    if not students:
        remedy = "import a class list first"
        raise UserError("no_students", "there are no students yet", remedy, operation="roster")
    if renew:
        will = "Every earlier link stops working, and all students are signed out."
        ask_first(confirm, will, routine=True)
    served = set() if renew else league.people.with_tokens()
    tokens = {
        each: league.people.issue("token", caller, person=each.number)
        for each in students
        if each.number not in served
    }
    if not tokens:
        cause, remedy = "every student has a link already", "renew the links of all students"
        raise UserError("nothing_to_do", cause, remedy, operation="links.renew")
    record(league, caller, "renew_links" if renew else "links", students=len(tokens))
    teams = {team.id: team.name for team in league.read.team_names()}
    # A browser sends no fragment to the server, so no proxy can log the token.
    page = f"{url}/team#token="
    rows = (
        (each.name, each.email, each.student_id, teams[each.team], page + token, token)
        for each, token in tokens.items()
    )
    deliver(text := csv_text(LINK_COLUMNS, rows))
    said = [f"Links made: {len(tokens):,}.", "They are shown just this once."]
    return Links(said, text, warnings=list(_without_email(list(tokens))))


@guarded("read", "organiser")
def count_links(league: League, caller: Caller) -> tuple[int, int]:
    """Count the students who have a sign-in link, and all students."""
    students = {each.number for each in league.people.students()}
    return len(students & league.people.with_tokens()), len(students)

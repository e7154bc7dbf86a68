"""Students who leave: dropping them from the list, and erasing them."""

from typing import Annotated

from simplerace_league.operations import (
    Confirm,
    Group,
    Help,
    Said,
    ask_first,
    guarded,
    operation,
    record,
)
from simplerace_league.people.callers import STAFF, Caller
from simplerace_league.people.erasure import Erasure, find_person
from simplerace_league.people.students import Student, find_student, label_of
from simplerace_league.store import erasing
from simplerace_league.store.folder import League
from simplerace_protocol.errors import Advice, UserError

STUDENT = Help("The student's ID, email or name.", "STUDENT")


@operation("drop", "change", Group.TEAMS, "organiser")
def drop_student(
    league: League, caller: Caller, student: Annotated[str, STUDENT], *, confirm: Confirm = False
) -> Said:
    """Take a student off the class list.

    The student's team keeps its versions and results, and its token ends.
    """
    found = find_student(league.people.students(), student)
    who, team = label_of(found), league.team_with_id(found.team)
    league.people.remove(found.number, league.now())
    record(league, caller, "drop", team.id, about=found.number)
    said = [f"{who} is taken off the list, and gets no marks."]
    if league.people.end_team_token(team.id):
        record(league, caller, "end_token", team.id, about=found.number)
    if not league.people.students(team.id):
        said.append(f"That leaves {team.name} with no students and no token.")
    elif team.has_token:
        text = (
            f"The token of {team.name} ends, because {who} knows it. The sign-in links of the "
            "other students still work. Give the team a new token."
        )
        said.append(Advice(text, "token"))
    ask_first(confirm, *said, routine=True)
    return Said([*said, Advice("The league holds their details until you erase them.", "erase")])


@guarded("read", *STAFF)
def dropped_students(league: League, caller: Caller) -> list[Student]:
    return league.people.dropped_students()


@operation("erase", "slow change", Group.TEAMS, "organiser")
def erase(
    league: League,
    caller: Caller,
    student: Annotated[str | None, STUDENT] = None,
    *,
    everyone: Annotated[
        bool, Help("Erase every student, and the entries of earlier leagues.", flag="--all")
    ] = False,
    team_code: Annotated[bool, Help("Erase the team's code even if teammates remain.")] = False,
    confirm: Confirm = False,
) -> Said:
    """Erase a student's personal data for good.

    This removes the name, email, ID, code and logs, and keeps the anonymous results. It first says
    what it will erase, and asks you to confirm.
    """
    if everyone == (student is not None):
        remedy = "name one student, or ask for everyone, but not both"
        raise UserError("bad_arguments", "it is not clear whom to erase", remedy, field="student")
    said = (
        ["An earlier erase was interrupted, and is finished now."]
        if finish_erasing(league, caller)
        else []
    )
    with league.db.writing() if confirm else league.db.reading():
        person = None if student is None else find_person(league, student)
        erasure = Erasure(league, person, team_code=team_code or everyone)
        report = erasure.report()
        will = list(report.sentences())
        ask_first(confirm, *said, report.question(), *will, "This cannot be undone.")
        erasure.carry_out()
        record(league, caller, "erase" if person else "erase_all")
        league.write.set_metadata("must_purge", True)
    finish_erasing(league, caller)  # SQLite cannot rebuild its file inside a transaction
    return Said([*said, *will, "The data is erased."])


def finish_erasing(league: League, caller: Caller) -> bool:
    """Clear the files of what was erased from the rows. Returns whether that was still to do."""
    caller.require("organiser", "league")
    if not league.metadata().get("must_purge"):
        return False
    erasing.purge(league)
    with league.db.writing():
        league.write.set_metadata("must_purge", False)
    return True

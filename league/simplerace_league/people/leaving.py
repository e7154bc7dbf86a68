"""Students who leave: dropping them from the list, and erasing them."""

from typing import NamedTuple

from simplerace_league.operations import command, record
from simplerace_league.people.callers import Caller
from simplerace_league.people.erasure import Erasure, ErasureReport, find_person
from simplerace_league.people.students import Student, find_student
from simplerace_league.records import Team
from simplerace_league.store import erasing
from simplerace_league.store.folder import League


class Dropped(NamedTuple):
    student: Student
    team: Team
    teammates: int
    ended_token: bool

    @property
    def sentences(self) -> list[str]:
        who, team = self.student.name or self.student.key, self.team.name
        said = [f"{who} is no longer on the list, and gets no marks."]
        if self.ended_token and self.teammates:
            said.append(
                f"The token of {team} has ended, because {who} knows it. Give the team a new one. "
                "The sign-in links of the other students still work."
            )
        elif not self.teammates:
            said.append(f"{team} has no students and no token now.")
        return [*said, "The league holds the student's details until you erase them."]


@command("organiser")
def drop_student(league: League, caller: Caller, who: str) -> Dropped:
    """The team keeps its versions and results. `erase_student` can still find the student."""
    student = find_student(league.people.students(), who)
    league.people.remove(student.number, league.now())
    record(league, caller, "drop", student.team, about=student.number)
    if ended := league.people.end_team_token(student.team):
        record(league, caller, "end_token", student.team, about=student.number)
    teammates = len(league.people.students(student.team))
    return Dropped(student, league.team_with_id(student.team), teammates, ended)


def erase_student(
    league: League, caller: Caller, who: str, *, team_code: bool = False, preview: bool = False
) -> ErasureReport:
    """Code that is also a remaining student's is erased only with `team_code`."""
    return _erase(league, caller, who, team_code=team_code, preview=preview)


def erase_everyone(league: League, caller: Caller, *, preview: bool = False) -> ErasureReport:
    return _erase(league, caller, None, team_code=True, preview=preview)


def finish_erasing(league: League, caller: Caller) -> bool:
    """Clear the files of what was erased from the rows. Returns whether that was still to do."""
    caller.require("organiser", "league")
    if not league.metadata().get("must_purge"):
        return False
    erasing.purge(league)
    with league.db.writing():
        league.write.set_metadata("must_purge", False)
    return True


def _erase(
    league: League, caller: Caller, who: str | None, *, team_code: bool, preview: bool
) -> ErasureReport:
    """It is no single transaction, because SQLite cannot rebuild its file inside one."""
    caller.require("organiser")
    finish_erasing(league, caller)
    with league.db.reading() if preview else league.db.writing():
        person = None if who is None else find_person(league, who)
        erasure = Erasure(league, person, team_code=team_code)
        report = erasure.report()
        if preview:
            return report
        erasure.carry_out()
        record(league, caller, "erase" if person else "erase_all")
        league.write.set_metadata("must_purge", True)
    finish_erasing(league, caller)
    return report

"""A sign-in link for each student."""

import re
from typing import TextIO

from simplerace_league.operations import command, record
from simplerace_league.people.callers import Caller
from simplerace_league.spreadsheet import write_csv
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError

LINK_COLUMNS = ("name", "email", "student_id", "team", "link", "token")
_ADDRESS = re.compile(r"https?://[\w.:\[\]-]{1,300}(/[\w.~/-]{0,300})?", re.ASCII | re.IGNORECASE)


@command("organiser")
def issue_links(
    league: League, caller: Caller, address: str, file: TextIO, *, renew: bool = False
) -> int:
    """Writes a CSV, and returns its number of links. If that fails, nothing changes."""
    if not _ADDRESS.fullmatch(address):
        raise UserError(
            "tbd",
            f"{address!r:.80} is not the address of the league's pages",
            "write one such as https://example.edu/race",
        )
    students = league.people.students()
    if not students:
        raise UserError("tbd", "there are no students yet", "import a class list first")
    served = set() if renew else league.people.with_tokens()
    tokens = {
        each: league.people.issue("token", caller, person=each.number)
        for each in students
        if each.number not in served
    }
    if not tokens:
        raise UserError(
            "tbd", "every student has a link already", "make links for all students (--renew)"
        )
    record(league, caller, "renew_links" if renew else "links", students=len(tokens))
    teams = {team.id: team.name for team in league.read.team_names()}
    # A browser sends no fragment to the server, so no proxy can log the token.
    page = f"{address.rstrip('/')}/team#token="
    rows = (
        (each.name, each.email, each.student_id, teams[each.team], page + token, token)
        for each, token in tokens.items()
    )
    write_csv(file, LINK_COLUMNS, rows)
    file.flush()
    return len(tokens)

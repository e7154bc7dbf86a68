"""A sign-in link for each student."""

import re
from typing import TextIO

from simplerace_errors import UserError
from simplerace_league.operations import command, record
from simplerace_league.people.callers import Caller, new_token, token_hash
from simplerace_league.spreadsheet import write_csv
from simplerace_league.store.folder import League

LINK_COLUMNS = ("name", "email", "student_id", "team", "link", "token")
_ADDRESS = re.compile(r"https?://[\w.:\[\]-]{1,300}(/[\w.~/-]{0,300})?", re.ASCII | re.IGNORECASE)


@command("organiser")
def issue_links(
    league: League, caller: Caller, address: str, file: TextIO, *, renew: bool = False
) -> int:
    """Writes a CSV, and returns its number of links. If that fails, nothing changes."""
    if not _ADDRESS.fullmatch(address):
        raise UserError(
            f"{address!r:.80} is not the address of the league's pages; "
            "write one such as https://example.edu/race"
        )
    students = league.read.students()
    if not students:
        raise UserError("there are no students yet; import a class list first")
    served = set() if renew else league.read.students_with_tokens()
    tokens = {each: new_token() for each in students if each.number not in served}
    if not tokens:
        raise UserError("every student has a link already; make links for all students (--renew)")
    league.write.save_student_tokens((each, token_hash(token)) for each, token in tokens.items())
    what = f"sign-in links {'renewed' if renew else 'issued'}; students: {len(tokens)}"
    record(league, caller, "issue_links", what)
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

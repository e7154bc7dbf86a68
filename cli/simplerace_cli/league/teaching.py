"""For teachers: the roster, the gradebook, reports and sources."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simplerace_cli.league.common import Folder, NewFolder
from simplerace_cli.league.folders import new_folder, opened
from simplerace_cli.league.teams import print_tokens
from simplerace_cli.terminal import note, say, warn
from simplerace_league import commands, queries
from simplerace_league.queries import ORGANISER
from simplerace_league.service import League
from simplerace_protocol.errors import UserError


def roster(
    folder: Folder,
    file: Annotated[
        Path,
        Argument(
            metavar="FILE", help="A CSV file or a spreadsheet that lists teams, students, or both."
        ),
    ],
    aliases: Annotated[
        bool, Option("--aliases", help="Make up a public name for every new team.")
    ] = False,
    column: Annotated[
        list[str] | None,
        Option(
            metavar="FIELD=HEADING",
            help="Say what the column with this heading holds, as in --column team=Group. FIELD is "
            "team, id, name, email or alias, or skip to ignore the column. You can repeat this "
            "option.",
        ),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Say what would happen, and change nothing.")
    ] = False,
) -> None:
    """Import a class list, and print each new team's token."""
    pairs = (each.partition("=") for each in column or [])
    columns = [(field.strip().lower(), heading.strip()) for field, _, heading in pairs]
    with opened(folder) as league, file.open("rb") as stream:
        data = stream.read(commands.MAX_ROSTER_BYTES + 1)
        done = commands.import_roster(
            league, ORGANISER, data, print_tokens, aliases=aliases, columns=columns, dry_run=dry_run
        )
    note("\n".join(done.sentences()))
    if dry_run:
        note("This was a dry run, so nothing has changed.")


def links(
    folder: Folder,
    url: Annotated[
        str, Option(metavar="ADDRESS", help="The web address at which students reach the league.")
    ],
    renew: Annotated[
        bool,
        Option("--renew", help="Give every student a new link. All earlier links stop working."),
    ] = False,
) -> None:
    """Print a sign-in link for each student who has none.

    The output is a CSV table for a mail merge. Each link is printed only once.
    """
    with opened(folder) as league:
        count = commands.issue_links(league, ORGANISER, url, sys.stdout, renew=renew)
    note(f"Links made: {count}. They are shown just this once.")


def gradebook(
    folder: Folder,
    file: Annotated[
        Path | None,
        Argument(metavar="FILE", help="The new file to write. Leave it out to print the table."),
    ] = None,
    into: Annotated[
        Path | None,
        Option(
            metavar="EXPORT",
            help="The gradebook that you exported from Canvas, Moodle, Blackboard or Brightspace. "
            "FILE then gets the marks for each milestone, ready to import into that system.",
        ),
    ] = None,
) -> None:
    """Write every student's results as a CSV table.

    It includes the students who handed in nothing. With --into, it writes the marks in the form
    that your course system imports.
    """
    with opened(folder) as league:
        if file and file.exists():  # it may hold marks by now
            raise UserError("tbd", f"{file} exists already", "choose a new name")
        if into:
            _write_for_import(league, into, file)
            return
        if file:
            with file.open("w", encoding="utf-8-sig", newline="") as stream:
                queries.write_gradebook(league, ORGANISER, stream)
            say(f"Wrote {file}.")
        else:
            queries.write_gradebook(league, ORGANISER, sys.stdout)
        if queries.phase(league, ORGANISER) == "open":
            warn("these scores are provisional; `simplerace league finals` closes the league.")


def _write_for_import(league: League, export: Path, file: Path | None) -> None:
    if not file:
        raise UserError(
            "tbd", "--into writes a new file", "give its name after DIR, such as import.csv"
        )
    with export.open("rb") as stream:
        done = queries.gradebook_into(league, ORGANISER, stream.read(commands.MAX_ROSTER_BYTES + 1))
    if file.suffix.lower() in {".xls", ".xlsx", ".ods"} - {done.suffix}:
        raise UserError(
            "tbd",
            f"the file for {done.system} is text, and no workbook",
            f"name it {file.with_suffix(done.suffix)}",
        )
    with file.open("xb") as out:
        out.write(done.data)
    say(f"Wrote {file} for {done.system}. Students in it: {done.students}.")
    for step in done.steps:
        say(step)
    for warning in done.warnings:
        warn(warning)


def sources(folder: Folder, out: NewFolder) -> None:
    """Write each team's code into a folder of its own.

    You can give these folders to a plagiarism checker.
    """
    with opened(folder) as league, new_folder(out) as draft:
        identical = queries.write_sources(league, ORGANISER, draft)
    say(f"Wrote {out}; entries.csv lists its folders.")
    for group in identical:
        say(f"Identical entries: {', '.join(group)}")


def report(
    folder: Folder,
    team: Annotated[
        str | None,
        Argument(
            metavar="TEAM", help="The team's name or alias. Leave it out to report on every team."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Write the reports into this new folder, together with replays, instead "
            "of printing them.",
        ),
    ] = None,
) -> None:
    """Show a team's scores, speed, receipts and logs."""
    with opened(folder) as league:
        teams = queries.teams(league, ORGANISER)
        ids: list[str | int] = [team] if team else [each.id for each in teams]
        for name, receipts in queries.receipts_of_removed_teams(league, ORGANISER):
            if not out and (team or name).casefold() == name.casefold():
                say("\n".join([f"{name} was removed.", *receipts, ""]))
                if team and name.casefold() not in (each.name.casefold() for each in teams):
                    ids = []
        if not out:
            reports = (queries.report(league, ORGANISER, each) for each in ids)
            for number, each in enumerate(reports):
                say("\n" * bool(number) + queries.report_text(league, each))
            return
        with new_folder(out) as draft:
            queries.write_reports(league, ORGANISER, draft, team)
        say(f"Wrote {out}, with a folder for {team or 'each team'}.")
        if queries.phase(league, ORGANISER) == "closed":
            warn("its replays hold the closing seed; hand them out after `league publish`.")

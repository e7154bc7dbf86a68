"""Showing the ladder."""

import json
import sys

from simplerace_cli.league.common import AsCsv, AsJson, Folder
from simplerace_cli.league.folders import opened
from simplerace_cli.terminal import print_table, require_one_format, say
from simplerace_league import queries
from simplerace_league.queries import ORGANISER, LadderView
from simplerace_protocol.errors import UserError

CSV_COLUMNS = ["rank", "team", "version", "rating", "ci95", "matches", "builtin"]


def ladder(
    folder: Folder,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Show the ratings from the teams' races against each other."""
    require_one_format(as_json, as_csv)
    with opened(folder) as league:
        found = queries.ladder(league, ORGANISER)
        if found.why_absent:
            remedy = "; write on = true under [ladder] in league.toml" * (league.game.seats > 1)
            raise UserError("tbd", found.why_absent + remedy)
    if as_json:
        print(json.dumps(found.as_json()))
    elif as_csv:
        rows = ([getattr(row, key) for key in CSV_COLUMNS] for row in found.rows)
        queries.write_csv(sys.stdout, CSV_COLUMNS, rows)
    else:
        print_ladder(found)


def print_ladder(found: LadderView) -> None:
    say("The ladder\n")
    if all(row.builtin for row in found.rows):
        say("Nobody is on it yet. A version joins it when its provisional run has started.")
        return
    rows = [
        [
            row.rank or "-",
            row.team,
            "built-in" if row.builtin else f"v{row.version}",
            "" if row.rating is None else f"{row.rating:.0f} ± {row.ci95:.0f}",
            row.matches,
        ]
        for row in found.rows
    ]
    print_table(["#", "Team", "Entry", "Rating", "Matches"], rows, left=3)
    say(f"\n± is a 95% interval. The built-in bot {found.anchor} has 1000.")
    say("A bot that is 200 ahead of another wins about three trials in four.")

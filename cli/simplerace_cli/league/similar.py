"""`simplerace league similar`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from simplerace_cli.league.common import AsJson, Folder
from simplerace_cli.league.folders import opened, with_service
from simplerace_cli.terminal import print_table, progress_bar, say
from simplerace_games.game import counted
from simplerace_league.queries import ORGANISER
from simplerace_league.service import Similarities

UNFLAGGED_SHOWN = 10


def similar(
    folder: Folder,
    against: Annotated[
        Path | None,
        Option(
            metavar="FOLDER",
            help="Also compare with the teams of the league in this folder, such as last year's. "
            "That league is not changed.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find bots that drive alike and may be copies.

    It compares the teams with each other, with the built-in bots and with the starters. A flagged
    pair is a reason for a person to look at the code, and is no proof.
    """
    with opened(folder) as league, progress_bar() as bar:
        task = bar.add_task("Asking the bots")

        def report(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)

        found = with_service(league, lambda service: service.similar(ORGANISER, against, report))
    if as_json:
        print(json.dumps(found.as_json(), indent=2))
    else:
        _print(found)


def _print(found: Similarities) -> None:
    flagged = sum(pair.flagged for pair in found.pairs)
    say(
        f"Compared {counted(found.compared, 'team')} on {found.steps:,} recorded steps, "
        f"and flagged {counted(flagged, 'pair')}."
    )
    rows = []
    for (team, other), similarity, is_flagged, evidence in found.pairs[: flagged + UNFLAGGED_SHOWN]:
        rows.append(
            [
                team.name,
                other.name + " (built-in)" * (other.kind == "builtin"),
                ("same entry" if evidence.same_entry else "yes") if is_flagged else "no",
                f"{similarity:.2f}",
                None if evidence.agreement is None else f"{evidence.agreement:.1%}",
                evidence.shared_unusual,
            ]
        )
    if rows:
        headers = ["Team", "Drives like", "Flagged", "Similarity", "Same answers", "Unusual ones"]
        print_table(headers, rows, left=3)
        say("Similarity is the share of their unusual answers that both bots gave.")
        say(found.note)
    if found.unchanged_starters:
        say(f"These drive like the unchanged starter: {', '.join(found.unchanged_starters)}.")
    for name, reason in found.left_out:
        say(f"{name} was left out, because {reason.rstrip('.')}.")

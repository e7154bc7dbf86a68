"""The arguments and options that the league's commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Folder = Annotated[Path, Argument(metavar="DIR", help="The league's folder.")]
NewFolder = Annotated[
    Path, Argument(metavar="OUT", help="The folder to write. It must be new or empty.")
]
TeamName = Annotated[str, Argument(metavar="TEAM", help="The team's name or alias.")]
NewTeam = Annotated[
    bool, Option("--new-team", help="Create the team even though it is not on the class list.")
]
Reason = Annotated[
    str,
    Option(
        metavar="TEXT",
        help="Why you do this. It is kept in the league's history, in case of an appeal.",
    ),
]
ForMilestone = Annotated[
    str | None, Option(metavar="NAME", help="Apply this only to the milestone of this name.")
]
AsJson = Annotated[bool, Option("--json", help="Print everything as JSON.")]
AsCsv = Annotated[bool, Option("--csv", help="Print a CSV table with a row for each team.")]

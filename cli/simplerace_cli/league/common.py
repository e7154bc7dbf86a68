"""What the league's commands share."""

import tempfile
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, TypeVar

from typer import Argument, Option

from simplerace_bots import builtin
from simplerace_errors import UserError
from simplerace_league.service import League, Service, running
from simplerace_server.clock import run_loop

Result = TypeVar("Result")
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


def opened(folder: Path) -> closing[League]:
    return closing(League(folder, builtin_bots=builtin.descriptions))


def with_service(league: League, work: Callable[[Service], Awaitable[Result]]) -> Result:
    async def run() -> Result:
        async with running(league, builtin.command) as service:
            return await work(service)

    return run_loop(run())


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """Yields a draft that becomes `out` once it is whole."""
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise UserError(f"{out} exists already; name a new or empty folder")
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}-", dir=out.parent) as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        yield draft
        out.mkdir(exist_ok=True)
        for each in draft.iterdir():
            each.rename(out / each.name)

"""What the league's commands share."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simplerace_errors import UserError
from simplerace_league.league import League

Folder = Annotated[Path, Argument(metavar="DIR", help="The league's folder.")]
NewFolder = Annotated[Path, Argument(metavar="OUT", help="A new or empty folder.")]
TeamName = Annotated[str, Argument(metavar="TEAM", help="A team's name or alias.")]
Reason = Annotated[str, Option(metavar="TEXT", help="Why. It is kept, for appeals.")]


@contextmanager
def opened(folder: Path) -> Iterator[League]:
    try:
        with closing(League(folder)) as league:
            yield league
    except sqlite3.DatabaseError as error:
        raise UserError(
            f"the database in {folder} cannot be used ({error}). Even reading it needs a writable "
            "folder with some room, on a local disk; nothing that was stored is lost"
        ) from None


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

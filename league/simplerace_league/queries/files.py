"""The reads that are written to files."""

from collections.abc import Callable
from pathlib import Path
from typing import TextIO

from simplerace_league.exports import archive, gradebook
from simplerace_league.people.callers import Caller
from simplerace_league.queries.access import query
from simplerace_league.store.folder import League


@query("organiser")
def export(
    league: League, caller: Caller, out: Path, add_pages: Callable[[], None] | None = None
) -> None:
    """The pages are made from the same state of the league as the results."""
    archive.export(league, out)
    if add_pages:
        add_pages()


@query("organiser")
def backup(league: League, caller: Caller, out: Path) -> None:
    league.copy_to(out)


@query("organiser")
def write_gradebook(league: League, caller: Caller, file: TextIO) -> None:
    gradebook.write_gradebook(league, file)


@query("organiser")
def write_sources(league: League, caller: Caller, out: Path) -> list[list[str]]:
    """Returns the groups of teams with identical entries."""
    return gradebook.write_sources(league, out)

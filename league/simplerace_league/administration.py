"""Creating the leagues of a department, archiving them and bringing them back."""

import asyncio
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from simplerace_league.department import Department
from simplerace_league.next_year import create_from
from simplerace_league.people.callers import ADMINISTRATOR
from simplerace_league.people.staff import add_staff
from simplerace_league.service import Service
from simplerace_league.store.database import StorageError
from simplerace_league.store.folder import DATABASE, League
from simplerace_protocol.errors import UserError

ARCHIVE = ".archive"


class LeagueSummary(NamedTuple):
    title: str
    game: str
    phase: str
    teams: int | None = None
    organisers: tuple[str, ...] = ()


def summary_of(league: League) -> LeagueSummary:
    """Tell the administrator how a league is."""
    title, game = league.settings.name, league.game.name
    try:
        league.reload_settings()
        status, staff = league.status(), league.people.staff()
        teams = len(league.read.team_names())
    except (UserError, StorageError, OSError) as error:
        return LeagueSummary(title, game, f"Broken: {error}")
    phase = "Published" if status.published else "Closed" if status.closed else "Open"
    return LeagueSummary(
        title, game, phase, teams, tuple(e.name for e in staff if e.role == "organiser")
    )


async def create_league(
    department: Department, name: str, make: Callable[[Path], object]
) -> Service:
    """Make a league and open it. If that is refused, nothing is left behind.

    `make` writes the league into a new folder, as `partial(phases.create, settings=...)` does.
    """
    department.check_can_open(name)
    folder = _folder_of(department)

    def make_whole() -> None:
        # A scan leaves the draft alone, so it never opens half a league.
        with tempfile.TemporaryDirectory(prefix=".new-", dir=folder) as scratch:
            _require_free(folder / ARCHIVE / name, "an archived league")
            make(draft := Path(scratch, name))
            _move(draft, folder / name, "another league or folder")

    await asyncio.to_thread(make_whole)
    return await department.add(name, folder / name)


async def continue_league(
    department: Department, name: str, earlier: str, weeks: int, title: str | None, organiser: str
) -> tuple[list[str], str]:
    """Create a league from an open or archived one. Return what it took over, and a token.

    The staff come without their tokens, so the organiser needs that one to get in.
    """
    service = department.services.get(earlier)
    old = service.league.folder if service else await _archived_folder(department, earlier)
    said, token = [], ""

    def make(draft: Path) -> None:
        nonlocal said, token
        said = create_from(old, draft, weeks, title).sentences
        with closing(League(draft)) as league:
            token = issue_organisers_token(league, organiser)

    await create_league(department, name, make)
    return said, token


def issue_organisers_token(league: League, person: str) -> str:
    return add_staff(league, ADMINISTRATOR, person, role="organiser", confirm=True).token


def archived(department: Department) -> dict[str, Path]:
    """List the folders of the archived leagues by their names."""
    found = sorted(_folder_of(department).glob(f"{ARCHIVE}/*/{DATABASE}"))
    return {each.parent.name: each.parent for each in found}


async def archive(department: Department, name: str) -> None:
    """Stop serving a league, and move its folder into the archive."""
    if name not in department.services and name not in department.broken:
        raise no_such_league(name)
    folder = _folder_of(department)
    target = folder / ARCHIVE / name
    await asyncio.to_thread(_require_free, target, "an archived league")
    await asyncio.to_thread(target.parent.mkdir, mode=0o700, exist_ok=True)
    await department.remove(name, lambda: _move(folder / name, target, "an archived league"))


async def bring_back(department: Department, name: str) -> None:
    """Move a league out of the archive. It is then open, or else listed as broken."""
    source = await _archived_folder(department, name)
    target = _folder_of(department) / name
    await asyncio.to_thread(_move, source, target, "another league or folder")
    await department.scan()


def no_such_league(name: str) -> UserError:
    return UserError("not_found", f"there is no league {name!r:.60}", "choose one from the list")


async def _archived_folder(department: Department, name: str) -> Path:
    if folder := (await asyncio.to_thread(archived, department)).get(name):
        return folder
    raise no_such_league(name)


def _folder_of(department: Department) -> Path:
    assert department.folder, "only a folder of leagues is administered"
    return department.folder


def _require_free(target: Path, owner: str) -> None:
    if target.exists():
        cause = f"{owner} has the name {target.name}"
        raise UserError("name_taken", cause, "choose another, or rename that folder", field="name")


def _move(source: Path, target: Path, owner: str) -> None:
    _require_free(target, owner)
    try:
        source.rename(target)
    except OSError:
        _require_free(target, owner)  # another request may have been first
        raise

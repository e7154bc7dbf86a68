"""Opening a league for a command, and the files that go into it and come out of it."""

import shutil
import tempfile
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, TypeVar

from typer import Argument

from simplerace_bots import builtin
from simplerace_cli.practice.launching import files_to_hand_in
from simplerace_league.contest.handing_in import Bot
from simplerace_league.operations import File
from simplerace_league.service import Service, running
from simplerace_league.store.folder import DATABASE, League
from simplerace_protocol.errors import UserError
from simplerace_protocol.files import replacing
from simplerace_server.clock import run_loop

Result = TypeVar("Result")
Folder = Annotated[Path, Argument(metavar="DIR", help="The league's folder.")]


def opened(folder: Path) -> closing[League]:
    return closing(League(folder, builtin_bots=builtin.descriptions))


def with_service(league: League, work: Callable[[Service], Awaitable[Result]]) -> Result:
    async def run() -> Result:
        async with running(league, builtin.command) as service:
            return await work(service)

    return run_loop(run())


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """Yields a temporary folder. Its files move to `out` if the block ends with no error."""
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise UserError("exists", f"{out} exists already", "name a new or empty folder")
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}-", dir=out.parent) as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        yield draft
        out.mkdir(exist_ok=True)
        for each in draft.iterdir():
            each.rename(out / each.name)


@contextmanager
def new_zip(out: Path) -> Iterator[Path]:
    """Yield a temporary folder, which is zipped as `out` if the block ends with no error."""
    if out.exists():
        raise UserError("exists", f"{out} exists already", "choose a new name")
    with replacing(out) as archive:
        (draft := archive.with_suffix("")).mkdir()
        yield draft
        Path(shutil.make_archive(str(draft), "zip", draft)).rename(archive)
        if (draft / DATABASE).exists():  # a backup is as private as the database in it
            archive.chmod(0o600)


def save(file: File, out: Path) -> Path:
    """Write an operation's file, but never over another, which may hold marks by now."""
    out = out / file.name if out.is_dir() else out
    suffix = Path(file.name).suffix
    if out.exists() and not (file.marker and file.marker in out.read_bytes()):
        raise UserError("exists", f"{out} exists already", "choose a new name")
    if out.suffix.lower() in {".xls", ".xlsx", ".ods"} - {suffix}:
        remedy = f"name it {out.with_suffix(suffix)}"
        raise UserError("wrong_suffix", "the file is text, and no workbook", remedy)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(file.read())
    return out


def find_entry(league: League, bot: str) -> Bot:
    known = builtin.descriptions(league.game.name)
    if bot in known:
        builtin.command(league.game.name, bot)  # refuses one that cannot play here
        return Bot("builtin", bot)
    if not Path(bot).exists():
        raise UserError(
            "no_such_bot",
            f"{bot!r} is not a file, a folder or a built-in bot",
            f"check the path, or use one of {', '.join(known)}",
        )
    if league.folder.is_relative_to(Path(bot).resolve()):
        raise UserError(
            "no_such_bot", f"{bot} holds the league itself", "give the bot's own folder"
        )
    found = Bot.of_files(files_to_hand_in(Path(bot), league.game.name))
    with_service(league, Service.require_sandbox)
    return found

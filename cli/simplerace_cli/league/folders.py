"""Opening a league for a command, and the files that go into it and come out of it."""

import shutil
import tempfile
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from simplerace_bots import builtin
from simplerace_cli.practice.launching import files_to_hand_in
from simplerace_league.commands import Bot
from simplerace_league.service import League, Service, running
from simplerace_protocol.errors import UserError
from simplerace_server.clock import run_loop

Result = TypeVar("Result")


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
        raise UserError("tbd", f"{out} exists already", "name a new or empty folder")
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
    """Yields a temporary folder, which is zipped as `out` if the block ends with no error."""
    if out.exists():
        raise UserError("tbd", f"{out} exists already", "choose a new name")
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        yield draft
        Path(shutil.make_archive(str(draft), "zip", draft)).replace(out)


def find_entry(league: League, bot: str) -> Bot:
    known = builtin.descriptions(league.game.name)
    if bot in known:
        builtin.command(league.game.name, bot)  # refuses one that cannot play here
        return Bot("builtin", bot)
    if not Path(bot).exists():
        raise UserError(
            "tbd",
            f"{bot!r} is not a file, a folder or a built-in bot",
            f"check the path, or use one of {', '.join(known)}",
        )
    if league.folder.is_relative_to(Path(bot).resolve()):
        raise UserError("tbd", f"{bot} holds the league itself", "give the bot's own folder")
    found = Bot.of_files(files_to_hand_in(Path(bot), league.game.name))
    with_service(league, Service.require_sandbox)
    return found

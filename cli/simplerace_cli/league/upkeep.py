"""Exporting, verifying, backing up and checking a league."""

import re
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simplerace_cli import extras
from simplerace_cli.league.common import Folder, NewFolder, new_folder, opened
from simplerace_cli.terminal import progress_bar, say, warn
from simplerace_errors import UserError
from simplerace_league import archive
from simplerace_league import verify as checks
from simplerace_league.doctor import examine
from simplerace_league.league import League, create
from simplerace_league.play.pool import Pool, cores
from simplerace_league.settings import Settings
from simplerace_server.clock import run_loop


def export(
    folder: Folder,
    out: Annotated[Path, Argument(metavar="OUT", help="A new folder, or a name ending in .zip.")],
) -> None:
    """Write the results for the public: aliases and replays, with no names, logs or code."""
    with opened(folder) as league:
        if out.suffix.lower() != ".zip":
            with new_folder(out) as draft:
                _export(league, draft)
        elif out.exists():
            raise UserError(f"{out} exists already; choose a new name")
        else:
            with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
                files = Path(scratch, "files")
                files.mkdir()
                _export(league, files)
                Path(shutil.make_archive(str(files), "zip", files)).replace(out)
        say(f"Wrote {out}. Anyone can check it with: simplerace league verify {out}")
        if not league.records().published:
            warn("it holds the closing seed and results; share it after `league publish`.")


def _export(league: League, out: Path) -> None:
    with league.transaction("DEFERRED"):
        archive.export(league, out)
        if reason := extras.missing("web"):
            warn(f"the export has no pages, because {reason}")
        else:
            from simplerace_web.site import write_site

            write_site(league, out)


def verify(
    out: Annotated[Path, Argument(metavar="OUT", help="What `league export` wrote.")],
    seed_hash: Annotated[
        str | None, Option(metavar="HASH", help="The hash that was announced before the close.")
    ] = None,
) -> None:
    """Replay an export's recorded actions, and confirm every score and the seed's hash."""
    if seed_hash and not re.fullmatch("[0-9a-f]{64}", seed_hash := seed_hash.strip().lower()):
        raise UserError("--seed-hash takes 64 hexadecimal digits; copy all of the hash")
    if seed_hash and seed_hash != checks.read_results(out)[0].seed_hash:
        raise UserError("the export's seed is not the one whose hash was announced")
    pool = Pool(cores())
    try:
        with progress_bar() as bar:
            table = checks.verify(
                out, pool, lambda runs, total: bar.track(runs, total, description="Replaying")
            )
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    scores = sum(row.score is not None for row in table.qualifying)
    finals = f"{len(table.heats)} heats" if table.heats else f"{len(table.pairings)} pairings"
    say(f"Confirmed: {scores} closing scores, {finals} and their ranks.")
    say(f"That is of {archive.RESULTS}. The pages beside it are not checked.")
    say(f"The closing seed has the hash {table.seed_hash}")
    if not seed_hash:
        say("Compare that with the one announced before the close, or give it with --seed-hash.")


def backup(folder: Folder, out: NewFolder) -> None:
    """Copy a league, even while it runs. The copy is itself a league."""
    if out.suffix.lower() == ".zip":
        raise UserError("a backup is a folder; name it without .zip")
    with opened(folder) as league, new_folder(out) as draft:
        archive.backup(league, draft)
    say(f"Wrote {out}. It holds all that the league does, so keep it private.")


def doctor(
    folder: Annotated[Path | None, Argument(metavar="DIR", help="A league.")] = None,
) -> None:
    """Try what isolation and timing this host gives, and estimate the length of the close."""

    async def failures(league: League) -> int:
        count = 0
        async for ok, text in examine(league):
            say(f"{'    ' if ok is None else 'ok  ' if ok else 'NO  '}{text}")
            count += ok is False
        return count

    with ExitStack() as stack:
        if folder is None:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            create(folder, Settings())
        if run_loop(failures(stack.enter_context(opened(folder)))):
            raise UserError("this host falls short where a line above begins with NO")

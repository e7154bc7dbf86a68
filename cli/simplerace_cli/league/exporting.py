"""Exporting, verifying, backing up and checking a league."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simplerace_cli.league.common import Folder, NewFolder
from simplerace_cli.league.folders import new_folder, new_zip, opened, with_service
from simplerace_cli.terminal import has_web, print_check, progress_bar, say, warn
from simplerace_league import commands, queries, service
from simplerace_league.queries import ORGANISER
from simplerace_league.service import Confirmation, Service
from simplerace_league.settings import Settings
from simplerace_protocol.errors import UserError


def export(
    folder: Folder,
    out: Annotated[
        Path,
        Argument(metavar="OUT", help="The new folder to write, or a file name that ends in .zip."),
    ],
) -> None:
    """Write the results in a form that you can make public.

    The export has aliases, scores and replays. It has no real names, logs or code.
    """
    new_output = new_zip if out.suffix.lower() == ".zip" else new_folder
    with new_output(out) as draft, opened(folder) as league:
        is_published = queries.phase(league, ORGANISER) == "published"
        if has_web("the export has no pages", required=False):
            from simplerace_web.site import export_with_pages

            export_with_pages(league, ORGANISER, draft)
        else:
            queries.export(league, ORGANISER, draft)
    say(f"Wrote {out}. Anyone can check it with: simplerace league verify {out}")
    if not is_published:
        warn("it holds the closing seed and results; share it after `league publish`.")


def verify(
    out: Annotated[
        Path,
        Argument(metavar="OUT", help="The folder or zip that `simplerace league export` wrote."),
    ],
    seed_hash: Annotated[
        str | None,
        Option(
            metavar="HASH",
            help="The hash of the closing seed that the organiser announced before the close. The "
            "export must match it.",
        ),
    ] = None,
) -> None:
    """Check that the results in an export are genuine.

    It plays the recorded actions again, and confirms every score and the hash of the closing seed.
    """
    if seed_hash and not re.fullmatch("[0-9a-f]{64}", seed_hash := seed_hash.strip().lower()):
        raise UserError("tbd", "--seed-hash takes 64 hexadecimal digits", "copy all of the hash")
    with progress_bar() as bar:
        confirmed = service.verify(
            out, seed_hash, lambda runs, total: bar.track(runs, total, description="Replaying")
        )
    table = confirmed.standings
    scores = sum(row.score is not None for row in table.qualifying)
    finals = f"{len(table.heats)} heats" if table.heats else f"{len(table.pairings)} pairings"
    say(f"Confirmed: {scores} closing scores, {finals} and their ranks.")
    for line in _decisions(confirmed):
        say(line)
    say("This confirms results.json. The pages beside it are not checked.")
    say(f"The closing seed has the hash {table.seed_hash}")
    if not seed_hash:
        say("Compare that with the one announced before the close, or give it with --seed-hash.")


def _decisions(confirmed: Confirmation) -> Iterator[str]:
    """What the organiser decided cannot be derived, so a reader should see it."""
    decisions = confirmed.decisions
    yield f"The finals had {decisions.finalists} places."
    if ladder := decisions.ladder:
        chose = ", which chose the finalists" * ladder.chooses_finalists
        yield f"The ratings of the ladder{chose} follow from its {len(ladder.runs)} matches."
    for each in decisions.disqualifications:
        when = f" at {each.time}" if each.time else ""
        undone = f", and reinstated at {each.undone}" if each.undone else ""
        yield f"{each.team} was disqualified{when}{undone}."
    for rejudge in decisions.rejudges:
        yield f"{rejudge.team or 'Every team'} was rejudged at {rejudge.time}."
    for team in confirmed.unchecked:
        yield f"Release 1.0.0 did not export what decides whether {team} belongs in the finals."


def backup(folder: Folder, out: NewFolder) -> None:
    """Copy a league, even while it runs.

    The copy is a complete league, which you can run as it is.
    """
    if out.suffix.lower() == ".zip":
        raise UserError("tbd", "a backup is a folder", "name it without .zip")
    with opened(folder) as league, new_folder(out) as draft:
        queries.backup(league, ORGANISER, draft)
    say(f"Wrote {out}. It holds all that the league does, so keep it private.")


def doctor(
    folder: Annotated[
        Path | None,
        Argument(
            metavar="DIR",
            help="The league's folder. Leave it out to check with the default settings.",
        ),
    ] = None,
) -> None:
    """Check that this machine can run a league.

    It tests the sandbox and the timing, lists the languages that can be built, and estimates how
    long the close will take.
    """

    async def failures(running: Service) -> int:
        count = 0
        async for ok, text in running.examine_host():
            print_check(ok, text)
            count += ok is False
        return count

    with ExitStack() as stack:
        if folder is None:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            commands.create(folder, Settings())
        if with_service(stack.enter_context(opened(folder)), failures):
            raise UserError(
                "tbd", "this machine failed some checks", "see the lines above that begin with NO"
            )

"""Checking where a command is to write, before it does its work."""

from collections.abc import Iterable
from pathlib import Path

from simplerace_protocol.errors import UserError
from simplerace_server.play.replay import FORMAT

# What the first bytes of each kind of output hold.
MARKERS = {"replay": FORMAT.encode(), "page": b"<!doctype html>"}


def check_output(output: Path | None, kind: str, inputs: Iterable[str | Path | None]) -> None:
    """Refuse a file that has no folder, or that is one of the inputs or lies in one.

    An earlier output of the same kind may be replaced in a bot's folder too.
    """
    if output is None:
        return
    if not output.parent.is_dir():
        raise UserError(
            "no_such_folder", f"there is no folder {output.parent} for the {kind}", "make it first"
        )
    if not output.is_file():
        return
    with output.open("rb") as file:
        is_earlier_output = MARKERS[kind] in file.read(32)
    places = [output] if is_earlier_output else [output, *output.resolve().parents]
    for each in map(Path, filter(None, inputs)):
        if each.exists() and any(map(each.samefile, places)):
            raise UserError(
                "output_is_input",
                f"the {kind} would overwrite {output}, which this command reads",
                "name another file",
            )

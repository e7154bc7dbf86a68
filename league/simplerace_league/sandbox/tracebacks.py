"""Reading Python's tracebacks in a bot's output, in the terms of the team's own files."""

import re
from itertools import takewhile
from pathlib import PurePath
from typing import NamedTuple

from simplerace_protocol.text import printable

MAX_EXCEPTION_CHARACTERS = 300
_FRAME = re.compile(r'  File "(.{1,500})", line (\d{1,9})(?:,? in (.{1,100}))?')
_STACK = re.compile(r"Stack \(most recent call first\):\n((?:  (?:File |\.\.\.|<).*\n)*)")
_SDK_NOTE = re.compile(r"The bot failed in trial (\d{1,9}), step (\d{1,9})\.")


class Raised(NamedTuple):
    exception: str  # its type and message
    place: str | None
    moment: str | None
    is_last: bool  # if not, the bot may have handled it


def last_exception(log: str, folder: PurePath) -> Raised | None:
    lines = log.rstrip().split("\n")
    note = _SDK_NOTE.fullmatch(lines[-1])
    moment = f"step {note[2]} of trial {note[1]}" if note else None
    lines = lines[:-1] if note else lines
    frame = max((at for at, line in enumerate(lines) if _FRAME.match(line)), default=len(lines))
    at = next((at for at in range(frame, len(lines)) if not lines[at].startswith(" ")), None)
    if note and lines and at != len(lines) - 1 and re.match(r"\w+Error: ", lines[-1]):
        at = len(lines) - 1  # the SDK's own complaints have no frames
    if at is None:
        return None
    frames = takewhile(lambda line: line.startswith(" "), reversed(lines[:at]))
    place = next(iter(_own_places(list(frames), folder)), None)
    is_last = bool(note) or at == len(lines) - 1
    return Raised(lines[at][:MAX_EXCEPTION_CHARACTERS].rstrip("."), place, moment, is_last)


def split_stack(log: str, folder: PurePath) -> tuple[str, list[str]]:
    """The log without what faulthandler printed, and the team's frames in that, innermost first."""
    stack = next(iter(_STACK.findall(log)), "")
    unescaped = printable(stack.encode().decode("unicode_escape", "replace"))
    return _STACK.sub("", log), _own_places(unescaped.split("\n"), folder)


def _own_places(lines: list[str], folder: PurePath) -> list[str]:
    return [
        f"{PurePath(frame[1]).relative_to(folder).as_posix()}, line {frame[2]}"
        + (f", in {frame[3]}" if frame[3] not in (None, "<module>") else "")
        for frame in filter(None, map(_FRAME.match, lines))
        if PurePath(frame[1]).is_relative_to(folder)
    ]

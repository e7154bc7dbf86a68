"""The notes among a bot's lines, such as `circle 200 150 10 red`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from simplerace_games.notes import KINDS, Allowance, Fields, checked

MAX_NOTE_LINE_BYTES = 32 * 1024  # the rest is cut off; the largest polygon fits

_KIND = rb"(?:%b)" % "|".join(KINDS).encode()
_NOTE_LINE = re.compile(rb"^(%b(?:[ \t\r].*)?)\n" % _KIND, re.MULTILINE)
_UNFINISHED_NOTE = re.compile(rb"%b[ \t\r]" % _KIND)
_IN_ACTIONS = b"0123456789+-.e \r\n"


def is_note(unfinished_line: bytes) -> bool:
    return bool(_UNFINISHED_NOTE.match(unfinished_line))


def parsed(line: bytes) -> Fields:
    """Read a line that has a kind, and then that kind's fields in their order."""
    text = line[:MAX_NOTE_LINE_BYTES].decode(errors="replace").rstrip()
    if text.startswith("note"):
        return checked("note", [text[len("note ") :]])
    kind, *words = text.split()
    colour = [words.pop()] if kind != "plot" and words and not _is_number(words[-1]) else []
    values: list[Any] = words
    if kind == "plot" and len(words) > 2:
        values = [" ".join(words[:-1]), words[-1]]
    elif kind == "text" and len(words) > 4:
        values = [*words[:2], " ".join(words[2:-1]), words[-1]]
    elif kind == "line":
        values = [_pairs(words[:-1]), *words[-1:]]
    elif kind == "polygon":
        values = [_pairs(words)]
    return checked(kind, [*values, *colour])


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True


def _pairs(words: list[str]) -> list[list[str]]:
    return [words[at : at + 2] for at in range(0, len(words), 2)]


@dataclass
class _Waiting:
    """The notes before one action line."""

    notes: list[Fields] = field(default_factory=list)
    room: Allowance = field(default_factory=Allowance)


@dataclass(frozen=True)
class NotedLine:
    number: int
    lane: int
    trials_room: Allowance


class NoteLines:
    """Keeps each note for the next action line. Those are numbered through the whole run."""

    def __init__(self) -> None:
        self._allowances: dict[int, Allowance] = {}
        self._waiting = {0: _Waiting()}  # only for lines whose notes may be wanted

    def start(self, lanes: Sequence[int]) -> None:
        self._allowances = {lane: Allowance() for lane in lanes}

    def expect(self, first: int, playing: list[bool], tick: int) -> list[NotedLine]:
        """Return those of a frame's action lines whose notes are wanted."""
        early = self._waiting.pop(first, None)
        if not self._allowances:
            return []
        noted = [
            NotedLine(first + playing[:lane].count(True), lane, allowance)
            for lane, allowance in self._allowances.items()
            if playing[lane] and allowance.has_room(tick)
        ]
        # Notes for the line after this frame's last may come before its own frame does.
        for number in [*(line.number for line in noted), first + playing.count(True)]:
            self._waiting[number] = early if early and number == first else _Waiting()
        return noted

    def without_notes(self, printed: bytes, number: int) -> bytes:
        """Take the whole notes out of this output, which begins at the line of that number."""
        if not printed.translate(None, _IN_ACTIONS):
            return printed
        parts = _NOTE_LINE.split(printed)
        for actions, line in zip(parts[::2], parts[1::2], strict=False):
            number += actions.count(b"\n")
            if (waiting := self._waiting.get(number)) and waiting.room.has_room(0):
                waiting.notes.append(waiting.room.admit(0, parsed(line)))
        whole, newline, rest = b"".join(parts[::2]).rpartition(b"\n")
        return whole + newline + rest[:MAX_NOTE_LINE_BYTES]

    def take(self, noted: list[NotedLine], tick: int) -> list[Fields]:
        """Return a reply's `notes`."""
        return [
            [line.lane, *line.trials_room.admit(tick, note)]
            for line in noted
            for note in self._waiting.pop(line.number).notes
            if line.trials_room.has_room(tick)
        ]

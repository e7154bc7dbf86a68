"""What a bot says of a step: a line of text, a number to plot, or a shape to draw.

A note is a list of its kind and its fields, such as `["circle", 200, 150, 10, "red"]`.
"""

import re
import reprlib
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from math import isfinite
from typing import Any, get_args

from simplerace_games.shapes import COLOURS, Shape
from simplerace_protocol import MAX_STEP_NOTE_BYTES, MAX_TRIAL_NOTE_BYTES

MAX_TEXT = 1000  # characters
MAX_POINTS = 400

Fields = list[Any]


# The names of each kind's values.
KINDS: dict[str, tuple[str, ...]] = {"note": ("text",), "plot": ("name", "number")} | {
    shape.__name__.lower(): shape.__match_args__ for shape in get_args(Shape)
}
STEP_IS_FULL = f"Some notes are left out, as a step keeps {MAX_STEP_NOTE_BYTES >> 10} KB of them."
TRIAL_IS_FULL = f"The rest is left out, as a trial keeps {MAX_TRIAL_NOTE_BYTES >> 20} MB of notes."
_ROOM_FOR_A_NOTICE = 100


def _number(value: Any) -> float:
    if not isfinite(number := float(value)):
        raise ValueError
    return number


def _text(value: object) -> str:
    return str(value)[:MAX_TEXT].encode(errors="replace").decode()


def _colour(value: str) -> str:
    if value not in COLOURS and not re.fullmatch("#[0-9a-fA-F]{6}", value):
        raise ValueError
    return str(value)


def _points(value: Iterable[Any]) -> list[list[float]]:
    points = [[_number(x), _number(y)] for x, y in islice(value, MAX_POINTS + 1)]
    if not 1 <= len(points) <= MAX_POINTS:
        raise ValueError
    return points


_READERS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "text": (_text, "text"),
    "name": (_text, "text"),
    "colour": (_colour, f'"#rrggbb" or one of {", ".join(COLOURS)}'),
    "points": (_points, f"a list of 1 to {MAX_POINTS} pairs of x and y"),
}


def _shown(value: object) -> str:
    try:
        return reprlib.repr(value)
    except Exception:  # as for a number with thousands of digits
        return f"of the type {type(value).__name__}"


def checked(kind: object, values: Sequence[Any]) -> Fields:
    """Make a note of plain values. A wrong one becomes a line that says what is wrong with it."""
    if not isinstance(kind, str) or kind not in KINDS:
        return ["note", f"A note's kind was {_shown(kind)}; use one of {', '.join(KINDS)}."]
    names = KINDS[kind]
    if names[len(values) :] == ("colour",):
        values = [*values, "ink"]
    if len(values) != len(names):
        return ["note", f"A {kind} had {len(values)} values; give its {', '.join(names)}."]
    note: Fields = [kind]
    for name, value in zip(names, values, strict=True):
        read, wanted = _READERS.get(name) or (_number, "a finite number")
        try:
            note.append(read(value))
        except Exception:  # whatever a bot's own objects raise, a note must not change its score
            return ["note", _text(f"A {kind}'s {name} was {_shown(value)}; give {wanted}.")]
    return note


def size_of(note: Fields) -> int:
    """Count a note's bytes. Its msgpack, with a lane or a step before it, is never longer."""
    size = 6
    for value in note:
        if type(value) is str:
            size += 3 + len(value.encode())
        else:
            size += 3 + 19 * len(value) if type(value) is list else 9
    return size


class Allowance:
    """The room that one trial has left for notes."""

    def __init__(self) -> None:
        self.used = 0
        self._step, self._step_used = -1, 0

    def has_room(self, step: int) -> bool:
        step_is_full = step == self._step and self._step_used >= MAX_STEP_NOTE_BYTES
        return self.used < MAX_TRIAL_NOTE_BYTES and not step_is_full

    def admit(self, step: int, note: Fields) -> Fields:
        """Return the note, or else a notice that there is no more room. Ask `has_room` first."""
        if step != self._step:
            self._step, self._step_used = step, 0
        size = size_of(note)
        if self.used + size > MAX_TRIAL_NOTE_BYTES - _ROOM_FOR_A_NOTICE:
            self.used = MAX_TRIAL_NOTE_BYTES
            return ["note", TRIAL_IS_FULL]
        if self._step_used + size > MAX_STEP_NOTE_BYTES - _ROOM_FOR_A_NOTICE:
            self._step_used = MAX_STEP_NOTE_BYTES
            self.used += size_of(notice := ["note", STEP_IS_FULL])
            return notice
        self.used += size
        self._step_used += size
        return note

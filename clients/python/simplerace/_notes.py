"""`note`, `draw` and `plot`, and the prints that become notes."""

import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, TextIO

from simplerace_games.notes import MAX_TEXT, Allowance, Fields, checked
from simplerace_games.shapes import Shape, kind_of, values_of

# It is set only while the bot works on a trial whose notes somebody will see.
_CURRENT: "ContextVar[NoteTaker | None]" = ContextVar("note_taker", default=None)
_current = _CURRENT.get
_DEBUGGER = ("pdb", "bdb", "cmd")  # the modules that talk at a breakpoint


def is_watched() -> bool:
    """Say whether anybody will see this trial's notes, so that a bot can skip making them."""
    return _current() is not None


def note(text: object) -> None:
    """Show a line of text beside the field, at this step of this trial."""
    if taker := _current():
        taker.add("note", [text])


def draw(shape: Shape) -> None:
    """Draw a Circle, Rect, Line, Polygon or Text at this step, in the game's own coordinates."""
    if taker := _current():
        if isinstance(shape, Shape):
            taker.add(kind_of(shape), values_of(shape))
        else:
            wanted = "give it a Circle, Rect, Line, Polygon or Text"
            taker.add("note", [f"draw was given the type {type(shape).__name__}; {wanted}."])


def plot(name: str, number: float) -> None:
    """Add this step's point to the curve of that name."""
    if taker := _current():
        taker.add("plot", [name, number])


class NoteTaker:
    """Collects a batch's notes until the next reply takes them."""

    def __init__(self, noted: Sequence[int], lanes: int) -> None:
        self._replies = 0  # each has the room of one step
        self._allowances = {lane: Allowance() for lane in noted}
        self._batch_lanes = lanes
        self._lane: int | None = None
        self._notes: list[Fields] = []
        self._line = ""  # printed, and not yet ended

    def around(self, work: Callable[..., Any], lane: int | None) -> Callable[..., Any]:
        """Make the notes of `work` go to a lane. With none, it works on arrays of all lanes."""
        if lane not in self._allowances and (lane is not None or not self._allowances):
            return work

        def noting(*arguments: Any) -> Any:
            self._lane, streams, token = lane, (sys.stdout, sys.stderr), _CURRENT.set(self)
            sys.stdout, sys.stderr = copies = [_Copying(stream) for stream in streams]
            try:
                return work(*arguments)
            finally:
                if [sys.stdout, sys.stderr] == copies:  # the bot may have set its own
                    sys.stdout, sys.stderr = streams
                _CURRENT.reset(token)
                if self._line:
                    self.printed("\n")

        return noting

    def add(self, kind: str, values: Sequence[Any]) -> None:
        for lane in self._allowances if self._lane is None else [self._lane]:
            if (allowance := self._allowances[lane]).has_room(self._replies):
                own = self._of_lane(values, lane) if self._lane is None else values
                self._notes.append([lane, *allowance.admit(self._replies, checked(kind, own))])

    def _of_lane(self, value: Any, lane: int, depth: int = 3) -> Any:
        """Take one lane's number from each array, even inside a shape's points."""
        if getattr(value, "shape", None) == (self._batch_lanes,):
            return value[lane]
        if depth and isinstance(value, list | tuple):
            return [self._of_lane(each, lane, depth - 1) for each in value]
        return value

    def printed(self, text: str) -> None:
        *lines, rest = (self._line + text).split("\n")
        self._line = rest[:MAX_TEXT]
        for line in lines:
            self.add("note", [line])

    def take(self) -> list[Fields]:
        notes, self._notes = self._notes, []
        self._replies += 1
        return notes


class _Copying:
    """An output stream that also makes notes of what is written to it."""

    def __init__(self, stream: TextIO) -> None:
        self._stream: TextIO = stream._stream if isinstance(stream, _Copying) else stream

    def write(self, text: str) -> int:
        written = self._stream.write(text)
        writer = sys._getframe(1).f_globals.get("__name__")
        if (taker := _current()) and writer not in _DEBUGGER:
            taker.printed(text)
        return written

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

"""Sensors as lines, and lines as actions."""

import re
from array import array
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress, repeat

from pydantic_core import to_json

from simplerace_games.game import Game, Rows
from simplerace_protocol import Fault

MAX_LINE_BYTES = 1000
REMEMBERED_LINES = 256  # most bots print the same few lines over and over
TO_THE_LOG = "print only actions to standard output, and all else to standard error"
_NUMBER = re.compile(rb"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?|[-+]?(?i:nan|inf|infinity)")


class LineFormat:
    def __init__(self, game: Game, sensors: Sequence[str] | None) -> None:
        known, names = list(game.sensors), sensors or game.sensors
        self.header = f"trial step {' '.join(names)}\n".encode()
        self._columns, self._width = [known.index(name) for name in names], len(known)
        self._trials_end_early = "playing" in known
        self._actions = game.actions
        self.row = lru_cache(REMEMBERED_LINES)(self._row)

    def playing(self, rows: Rows) -> list[bool]:
        """For each lane, whether it gets a line."""
        if self._trials_end_early:
            return list(map(bool, rows[self._width - 1 :: self._width]))
        return [True] * (len(rows) // self._width)

    def lines(self, first_trial: int, step: int, rows: Rows, playing: list[bool]) -> bytes:
        trials = range(first_trial, first_trial + len(playing))
        columns = (rows[at :: self._width] for at in self._columns)
        table = list(compress(zip(trials, repeat(step), *columns), playing))
        if not table:
            return b""
        # This gives the shortest exact digits, as `repr` does, in a quarter of the time.
        text = to_json(table)[2:-1].replace(b"],[", b"\n").translate(_SEPARATORS)
        return text.replace(b".0 ", b" ").replace(b".0\n", b"\n")

    def rows(self, lines: list[bytes], playing: list[bool]) -> bytes:
        """Every lane's actions, from the lines of those that play."""
        rows = map(self.row, lines)
        if len(lines) == len(playing):
            return b"".join(rows)
        neutral = bytes(8 * len(self._actions))
        return b"".join([next(rows) if plays else neutral for plays in playing])

    def _row(self, line: bytes) -> bytes:
        if len(line) > MAX_LINE_BYTES:
            raise too_long(line)
        words = line.split()
        if len(words) != len(self._actions) or not all(map(_NUMBER.fullmatch, words)):
            raise self._not_an_action(line)
        values = array("d", map(float, words))
        for value, (name, column) in zip(values, self._actions.items(), strict=True):
            if not column.accepts(value):
                raise Fault(
                    "bad_action",
                    f"it printed {shown(line)}, where {name} is out of range",
                    f"print {column.wanted}",
                )
        return values.tobytes()

    def _not_an_action(self, line: bytes) -> Fault:
        words, count = line.split(), len(self._actions)
        wanted = f"{count} numbers with spaces between them" if count > 1 else "one number"
        wanted += f": {' '.join(self._actions)}"
        if not words:
            return Fault("bad_message", "it printed an empty line", f"each line must be {wanted}")
        if all(map(_NUMBER.fullmatch, words)):
            amount = "too few" if len(words) < count else "too many"
            return Fault(
                "bad_message",
                f"it printed {shown(line)}, which is {amount} numbers",
                f"print {wanted}",
            )
        if all(map(_NUMBER.fullmatch, line.translate(_PUNCTUATION).split())) and b"," in line:
            return Fault(
                "bad_message",
                f"it printed {shown(line)}",
                f"print {wanted}, with no comma, and 0.5 for a half",
            )
        return Fault("bad_message", f"it printed {shown(line)}, which is not {wanted}", TO_THE_LOG)


_SEPARATORS = bytes.maketrans(b",]", b" \n")
_PUNCTUATION = bytes.maketrans(b",()[]", b"     ")


def shown(line: bytes) -> str:
    start = repr(line[:60].decode(errors="replace").rstrip("\r"))
    return f"{start}…" if len(line) > 60 else start


def too_long(line: bytes) -> Fault:
    return Fault(
        "too_large",
        f"it printed a line of over {MAX_LINE_BYTES} bytes, {shown(line)}",
        "end each answer with a newline",
    )

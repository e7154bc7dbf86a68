"""Translates between the protocol and a bot's lines. The server sees an ordinary transport.

It runs in the server's process, so no meter of the bot's CPU time sees it.
"""

import asyncio
import re
from array import array
from collections import deque
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import compress, repeat
from typing import Any, NamedTuple

from pydantic_core import to_json

from simplerace_games.game import Game, Rows
from simplerace_protocol import MAX_LANES, MAX_SERVER_BYTES, PROTOCOL, Fault
from simplerace_protocol.framing import Message, Msgpack
from simplerace_protocol.layout import GROUPS
from simplerace_server.clock import Clock
from simplerace_server.launch.bundle import Manifest
from simplerace_server.launch.note_lines import NotedLine, NoteLines, is_note

MAX_LINE_BYTES = 1000
REMEMBERED_LINES = 256  # most bots print the same few lines over and over
TO_THE_LOG = "print only actions and notes to standard output, and all else to standard error"
_NUMBER = re.compile(rb"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?|[-+]?(?i:nan|inf|infinity)")

MAX_UNREAD_BYTES = 8 << 20
MAX_UNANSWERED_FRAMES = 100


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


class _UnansweredFrame(NamedTuple):
    tick: int
    playing: list[bool]
    lines: int
    noted: list[NotedLine]


class Translator(asyncio.Transport, asyncio.Protocol):
    def __init__(
        self, game: Game, manifest: Manifest, clock: Clock, log: Callable[[bytes], None]
    ) -> None:
        super().__init__()
        self._game, self._manifest, self._clock, self._log = game, manifest, clock, log
        self._format, self._codec = LineFormat(game, manifest.sensors), Msgpack(MAX_SERVER_BYTES)
        self._input: asyncio.WriteTransport
        self._server: asyncio.Protocol | None = None
        self._from_server, self._printed = bytearray(), bytearray()
        self._unanswered: deque[_UnansweredFrame] = deque()
        self._notes = NoteLines()
        self._first_trial = self._whole_lines = self._printed_at_stall = 0
        self._seconds = 0.0
        self._is_over = self._is_stalled = False
        self.fault: Fault | None = None
        self.owed = self.answered = self.bytes_received = 0  # lines, lines, and bytes beside notes

    def begin(self, bots_input: asyncio.WriteTransport) -> None:
        self._input = bots_input
        bots_input.write(self._format.header)

    def introduce(self, server: asyncio.Protocol, name: str, token: str) -> None:
        self._server, lanes = server, self._manifest.lanes or MAX_LANES
        server.connection_made(self)
        self._tell_server(type="hello", protocol=PROTOCOL, name=name, token=token, lanes=lanes)

    # What the server calls.

    def write(self, data: bytes | bytearray | memoryview) -> None:
        began = self._clock.now()
        self._from_server += data
        while not self._is_over and (message := self._codec.take(self._from_server)):
            if message["type"] == "start":
                self._first_trial = message["trial"]
                self._notes.start(message.get("notes") or ())
            elif message["type"] in ("done", "error"):
                self.write_eof()
            elif message["type"] in ("frame", "frames"):
                lines = self._ask(message)
                self._seconds += self._clock.now() - began  # before the bot can begin
                self._send(lines)
                began = self._clock.now()

    def write_eof(self) -> None:
        self._is_over = True
        self._input.close()

    def close(self) -> None:
        self.write_eof()
        if server := self._server:
            self._server = None
            asyncio.get_running_loop().call_soon(server.connection_lost, self.fault)

    def abort(self) -> None:
        self.close()

    def is_closing(self) -> bool:
        return self._is_over

    def can_write_eof(self) -> bool:
        return True

    def set_write_buffer_limits(self, high: int | None = None, low: int | None = None) -> None:
        """Do nothing, as it has limits of its own."""

    def get_extra_info(self, name: str, default: Any = None) -> Any:
        return self._seconds if name == "translating_seconds" else default

    # What the bot's output calls.

    def data_received(self, data: bytes) -> None:
        if self._is_over or self.fault:
            if not self.fault:  # what it prints after its input has ended does no harm
                self._log(data)
            return
        before, line_start = len(self._printed), self._printed.rfind(b"\n") + 1
        printed = self._notes.without_notes(
            bytes(self._printed[line_start:]) + data, self.answered + self._whole_lines
        )
        self._printed[line_start:] = printed
        self._whole_lines += printed.count(b"\n")
        self.bytes_received += len(self._printed) - before
        most_bytes = (MAX_LINE_BYTES + 1) * self._whole_lines + MAX_LINE_BYTES  # with the newlines
        if is_note(unfinished := printed.rpartition(b"\n")[2]):
            most_bytes += len(unfinished)
        if self._whole_lines > self.owed or len(self._printed) > most_bytes:
            self._fail(self._bad_line() or self._too_many_lines())
        elif not self._is_stalled:
            self._answer()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._is_stalled:
            self.explain_stall()
        else:
            closed = Fault("closed", "it closed its standard output", "keep it open to the end")
            self._fail(self._bad_line() or closed)

    # What its watcher calls.

    def end_input(self) -> None:
        """Close a stalled bot's input.

        A bot that holds its answers back prints them now, which proves that it did.
        """
        self._is_stalled, self._printed_at_stall = True, len(self._printed)
        self._input.close()

    def explain_stall(self) -> None:
        flush = "flush standard output after each line"
        if self._printed and not self._whole_lines:
            cause = f"it printed {shown(bytes(self._printed))} with no newline"
            remedy = f"end each answer with one, and {TO_THE_LOG}"
        elif len(self._printed) > self._printed_at_stall:
            cause = "it did not flush: its answers came only when its input was closed"
            remedy = f"{flush}, and answer each line before you read the next"
        else:
            cause = (
                f"it printed too few lines, {self.answered + self._whole_lines:,} for "
                f"{self.answered + self.owed:,} steps, and then waited"
            )
            remedy = f"print one for every line after the column names, and {flush}"
        self._fail(self._bad_line() or Fault("timeout", cause, remedy))

    def _ask(self, frame: Message) -> bytes:
        if frame["type"] == "frames":
            rows = array("d", frame["rows"])
        else:
            sensors = frame[GROUPS[0]] | frame[GROUPS[1]]
            rows = array("d", [sensors[name] for name in self._game.sensors])
        playing = self._format.playing(rows)
        noted = self._notes.expect(self.answered + self.owed, playing, frame["tick"])
        self._unanswered.append(
            asked := _UnansweredFrame(frame["tick"], playing, playing.count(True), noted)
        )
        self.owed += asked.lines
        return self._format.lines(self._first_trial, frame["step"], rows, playing)

    def _send(self, lines: bytes) -> None:
        if self.fault:
            self.close()
        elif self._is_stalled:
            return
        elif (
            self._input.get_write_buffer_size() > MAX_UNREAD_BYTES
            or len(self._unanswered) > MAX_UNANSWERED_FRAMES
        ):
            self._fail(
                Fault("timeout", "it left its input unread", "read each line, then answer it")
            )
        elif lines:
            self._input.write(lines)
        else:
            asyncio.get_running_loop().call_soon(self._answer)

    def _answer(self) -> None:
        """Pass on the answers to whole frames.

        Nothing is parsed until a frame's last line is in, so the bot gains no time by it.
        """
        while (
            self._unanswered
            and self._unanswered[0].lines <= self._whole_lines
            and not self._is_over
        ):
            began = self._clock.now()
            frame = self._unanswered.popleft()
            tick, playing, count = frame.tick, frame.playing, frame.lines
            *lines, rest = bytes(self._printed).split(b"\n", count)
            try:
                rows = self._format.rows(lines, playing)
            except Fault as fault:
                self._fail(fault)
                return
            self._printed[:] = rest
            self._whole_lines -= count
            self.owed -= count
            self.answered += count
            reply: Message = {"tick": tick}
            if notes := self._notes.take(frame.noted, tick):
                reply["notes"] = notes
            self._seconds += self._clock.now() - began
            if len(playing) > 1:
                self._tell_server(type="acts", **reply, rows=rows)
            else:
                actions = zip(self._game.actions, array("d", rows), strict=True)
                self._tell_server(type="act", **reply, **dict(actions))

    def _tell_server(self, **message: object) -> None:
        if self._server:
            self._server.data_received(self._codec.encode(message))

    def _bad_line(self) -> Fault | None:
        *lines, rest = bytes(self._printed).split(b"\n")
        try:
            for line in lines:
                self._format.row(line)
        except Fault as fault:
            return fault
        return too_long(rest) if len(rest) > MAX_LINE_BYTES and not is_note(rest) else None

    def _too_many_lines(self) -> Fault:
        if not self.answered + self.owed:
            cause = "it answered the first line, which holds the column names"
            return Fault("bad_message", cause, "read that line and print nothing for it")
        return Fault(
            "bad_message",
            f"it printed too many lines, {self.answered + self._whole_lines:,} for "
            f"{self.answered + self.owed:,} steps",
            "print just one for each, and none for the first line, which holds the column names",
        )

    def _fail(self, fault: Fault) -> None:
        """End with this fault.

        Before the first frame it is only kept, so that it is judged as any later one is.
        """
        if self._is_over or self.fault:
            return
        self.fault = fault
        if self.answered + self.owed:
            self.close()

"""Translates between the protocol and a bot's lines. The server sees an ordinary transport.

It runs in the server's process, so no meter of the bot's CPU time sees it.
"""

import asyncio
from array import array
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from simplerace_games.game import Game
from simplerace_protocol import MAX_LANES, MAX_SERVER_BYTES, PROTOCOL, Fault
from simplerace_protocol.framing import Message, Msgpack
from simplerace_protocol.layout import GROUPS
from simplerace_server.clock import Clock
from simplerace_server.launch.bundle import Manifest
from simplerace_server.launch.lines.text import (
    MAX_LINE_BYTES,
    TO_THE_LOG,
    LineFormat,
    shown,
    too_long,
)

MAX_UNREAD_BYTES = 8 << 20
MAX_UNANSWERED_FRAMES = 100


class _UnansweredFrame(NamedTuple):
    tick: int
    playing: list[bool]
    lines: int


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
        self._first_trial = self._whole_lines = self._printed_at_stall = 0
        self._seconds = 0.0
        self._is_over = self._is_stalled = False
        self.fault: Fault | None = None
        self.owed = self.answered = self.bytes_received = 0  # the first two count lines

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
        """It has limits of its own."""

    def get_extra_info(self, name: str, default: Any = None) -> Any:
        return self._seconds if name == "translating_seconds" else default

    # What the bot's output calls.

    def data_received(self, data: bytes) -> None:
        if self._is_over or self.fault:
            if not self.fault:  # what it prints after its input has ended does no harm
                self._log(data)
            return
        self._printed += data
        self._whole_lines += data.count(b"\n")
        self.bytes_received += len(data)
        most_bytes = (MAX_LINE_BYTES + 1) * self._whole_lines + MAX_LINE_BYTES  # with the newlines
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
        """A bot that holds its answers back prints them now, which proves that it did."""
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
        self._unanswered.append(
            asked := _UnansweredFrame(frame["tick"], playing, playing.count(True))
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
        """Nothing is parsed until a frame's last line is in, so the bot gains no time by it."""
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
            self._seconds += self._clock.now() - began
            if len(playing) > 1:
                self._tell_server(type="acts", tick=tick, rows=rows)
            else:
                actions = zip(self._game.actions, array("d", rows), strict=True)
                self._tell_server(type="act", tick=tick, **dict(actions))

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
        return too_long(rest) if len(rest) > MAX_LINE_BYTES else None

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
        """Before the first frame it is only kept, so that it is judged as any later one is."""
        if self._is_over or self.fault:
            return
        self.fault = fault
        if self.answered + self.owed:
            self.close()

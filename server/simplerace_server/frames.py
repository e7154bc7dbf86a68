"""A game's rows as `frame` and `frames`, and `act` and `acts` as checked rows."""

import reprlib
from array import array
from functools import cache
from struct import Struct
from typing import Any

import msgpack

from simplerace_games import find_game
from simplerace_games.game import Game, Rows
from simplerace_protocol import Fault
from simplerace_protocol.framing import Message

_UINT32, _FLOAT64, _FALSE, _TRUE = b"\xce", b"\xcb", 0xC2, 0xC3  # msgpack's tags


def _keys(*keys: str) -> bytes:
    return b"".join(map(msgpack.packb, keys))


class Frames:
    def __init__(self, game: Game) -> None:
        self._actions, self._check_actions = game.actions, game.check_actions
        self._groups: dict[str, list[str]] = {"first_person": [], "third_person": []}
        self._flags = []
        for name, column in game.sensors.items():
            self._groups[column.group].append(name)
            if column.kind == "flag":
                self._flags.append((column.group, name))
        self._width = len(game.sensors)
        self._layout, self._parts = self._packed_layout(game)
        self._flag_parts = [
            2 * (2 + at) + 1
            for at, column in enumerate(game.sensors.values())
            if column.kind == "flag"
        ]

    def _packed_layout(self, game: Game) -> tuple[Struct, list[Any]]:
        """A `frame` in msgpack, as fixed bytes with a gap between them for each value."""
        fixed, gaps = (
            [b"\x85" + _keys("type", "frame", "tick") + _UINT32, _keys("step") + _UINT32],
            "II",
        )
        ahead = b""
        for group, names in self._groups.items():
            ahead += _keys(group) + msgpack.Packer().pack_map_header(len(names))
            for name in names:
                is_flag = game.sensors[name].kind == "flag"
                fixed.append(ahead + _keys(name) + (b"" if is_flag else _FLOAT64))
                gaps += "B" if is_flag else "d"
                ahead = b""
        codes = "".join(f"{len(each)}s{gap}" for each, gap in zip(fixed, gaps, strict=True))
        fixed[0] = (Struct(f">{codes}").size + len(ahead)).to_bytes(4) + fixed[0]
        parts = [part for each in fixed for part in (each, 0)]
        return Struct(f">{len(fixed[0])}s{codes.partition('s')[2]}{len(ahead)}s"), [*parts, ahead]

    def packed_frame(self, tick: int, step: int, sensors: Rows) -> bytes:
        """One lane's `frame` with its length, in a quarter of the time that packing a map takes."""
        parts = self._parts
        parts[1], parts[3], parts[5::2] = tick, step, sensors
        for at in self._flag_parts:
            parts[at] = _TRUE if parts[at] else _FALSE
        return self._layout.pack(*parts)

    def frame(self, tick: int, step: int, sensors: Rows) -> Message:
        if len(sensors) > self._width:
            return {"type": "frames", "tick": tick, "step": step, "rows": sensors.tobytes()}
        message: Message = {"type": "frame", "tick": tick, "step": step}
        values = iter(sensors)
        for group, names in self._groups.items():
            message[group] = dict(zip(names, values))  # noqa: B905 (a keyword doubles its cost)
        for group, name in self._flags:
            message[group][name] = message[group][name] > 0
        return message

    def actions(self, reply: Message, lanes: int) -> Rows:
        if (reply["type"] == "acts") != (lanes > 1):
            raise Fault("bad_message", "answer a frame with act, and frames with acts")
        if lanes > 1:
            return self._rows(reply.get("rows"), lanes)
        row = array("d")
        for name, column in self._actions.items():
            value = reply.get(name)
            if value is None or not column.accepts(value):
                shown = "missing" if value is None else reprlib.repr(value)
                raise Fault("bad_action", f"{name} was {shown}; send {column.wanted}")
            row.append(value)
        return row

    def _rows(self, data: object, lanes: int) -> Rows:
        width = len(self._actions)
        if not isinstance(data, bytes) or len(data) != 8 * width * lanes:
            raise Fault(
                "bad_action",
                f"rows must be bin of {8 * width * lanes} bytes: {lanes} lanes of "
                f"{', '.join(self._actions)}, as little-endian float64",
            )
        rows = array("d", data)
        try:
            self._check_actions(rows)
        except ValueError as error:
            raise Fault("bad_action", str(error)) from None
        return rows


@cache
def frames_of(game_name: str) -> Frames:
    """One for all of a game's bots, which keeps it in the processor's cache."""
    return Frames(find_game(game_name))

"""A game's rows as `frame` and `frames`, and `act` and `acts` as checked rows."""

import reprlib
from array import array
from functools import cache, cached_property
from typing import Any

from simplerace_games import find_game
from simplerace_games.game import Game, RowAndObjects, Rows, zero_rows
from simplerace_protocol import Fault
from simplerace_protocol.errors import UserError
from simplerace_protocol.framing import Message
from simplerace_protocol.layout import GROUPS, FrameLayout

MOST_MAPS = 1000


class FrameCodec:
    def __init__(self, game: Game) -> None:
        self._actions, self._check_actions = game.actions, game.check_actions
        self._groups: dict[str, list[str]] = {group: [] for group in GROUPS}
        self._flags = []
        for name, column in game.sensors.items():
            self._groups[column.group].append(name)
            if column.kind == "flag":
                self._flags.append((column.group, name))
        self._width = len(game.sensors)
        self._sensor_type = game.sensor_type
        self._maps: dict[int, tuple[Message, object]] = {}  # by id, as most objects never move

    @cached_property
    def layout(self) -> FrameLayout:
        return FrameLayout(self.frame(0, 0, zero_rows(1, self._sensor_type)))

    def frame(self, tick: int, step: int, sensors: Rows) -> Message:
        if len(sensors) > self._width:
            return {"type": "frames", "tick": tick, "step": step, "rows": sensors.tobytes()}
        message: Message = {"type": "frame", "tick": tick, "step": step}
        values = iter(sensors)
        for group, names in self._groups.items():
            message[group] = dict(zip(names, values))  # noqa: B905 (a keyword doubles its cost)
        for group, name in self._flags:
            message[group][name] = message[group][name] > 0
        if isinstance(sensors, RowAndObjects):
            message["objects"] = [
                (self._maps.get(id(each)) or self._new_map(each))[0] for each in sensors.objects
            ]
        return message

    def _new_map(self, thing: Any) -> tuple[Message, object]:
        """Keep an object's map, with the object itself so that no other gets its id."""
        if len(self._maps) >= MOST_MAPS:
            self._maps.clear()
        self._maps[id(thing)] = kept = thing._asdict(), thing
        return kept

    def actions(self, reply: Message, lanes: int) -> Rows:
        if (reply["type"] == "acts") != (lanes > 1):
            raise Fault(
                "bad_message",
                "the reply had the wrong type",
                "answer a frame with act, and frames with acts",
            )
        if lanes > 1:
            return self._rows(reply.get("rows"), lanes)
        row = array("d")
        for name, column in self._actions.items():
            value = reply.get(name)
            if value is None or not column.accepts(value):
                shown = "missing" if value is None else reprlib.repr(value)
                raise Fault("bad_action", f"{name} was {shown}", f"send {column.wanted}")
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
        except UserError as error:
            raise Fault("bad_action", error.cause, error.remedy) from None
        return rows


@cache
def frames_of(game_name: str) -> FrameCodec:
    """Get the codec that all of a game's bots share, which keeps it in the processor's cache."""
    return FrameCodec(find_game(game_name))

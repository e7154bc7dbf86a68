"""A game's rows as `frame` and `frames`, and `act` and `acts` as checked rows."""

import reprlib
from array import array

from simplerace_games.game import Game, Rows
from simplerace_protocol import Fault
from simplerace_protocol.framing import Message


class Frames:
    def __init__(self, game: Game) -> None:
        self._actions = game.actions
        self._groups: dict[str, list[str]] = {"first_person": [], "third_person": []}
        self._flags = []
        for name, column in game.sensors.items():
            self._groups[column.group].append(name)
            if column.kind == "flag":
                self._flags.append((column.group, name))
        self._width = len(game.sensors)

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
                raise self._bad_action(name, value)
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
        for at, (name, column) in enumerate(self._actions.items()):
            for value in set(rows[at::width]):
                if not column.accepts(value):
                    raise self._bad_action(name, value)
        return rows

    def _bad_action(self, name: str, value: object) -> Fault:
        shown = "missing" if value is None else reprlib.repr(value)
        return Fault("bad_action", f"{name} was {shown}; send {self._actions[name].wanted}")

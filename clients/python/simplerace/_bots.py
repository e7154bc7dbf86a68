"""The user's bot behind one interface: a frame in, its reply out, for any number of lanes."""

import struct
import sys
from array import array
from collections import namedtuple
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, repeat
from operator import itemgetter
from typing import Any, NamedTuple

from simplerace._model import set_rules
from simplerace._notes import NoteTaker
from simplerace._views import LaneViews, only_reads_fields
from simplerace_games import find_game
from simplerace_games.simplerace.rows import Sensors
from simplerace_protocol.errors import UserError
from simplerace_protocol.framing import Message

Act = Callable[[Any], Any]


class Trial(NamedTuple):
    """What a bot's optional `start` method is given."""

    number: int
    seat: int
    rules: Mapping[str, Any]
    map: dict[str, Any] | None = None  # in a game whose map bots may know


class PlaysAllLanes:
    """A bot of this class gets arrays without asking for them."""


def kind_of(bot: Any, arrays: bool) -> "type[LaneBots]":
    if isinstance(bot, type) and not hasattr(bot, "act"):
        raise TypeError(f"{bot.__name__} has no act method; write def act(self, s)")
    if not callable(bot):
        raise TypeError(
            "a bot is a function, or a class with an act method: run(MyBot), not run(MyBot())"
        )
    needs_arrays = isinstance(bot, type) and issubclass(bot, PlaysAllLanes)
    return ArrayBot if arrays or needs_arrays else LaneBots


def _types_of(game_name: str, names: list[str]) -> tuple[Any, Any]:
    """Find the types of a game's sensors and objects, even if it is not installed here."""
    if tuple(names) == Sensors._fields:  # looking for the games would slow its start
        return Sensors, None
    with suppress(UserError):
        game = find_game(game_name)
        if game.sensor_type._fields == tuple(names):
            return game.sensor_type, game.object_type
    return namedtuple("Sensors", names), None


class LaneBots:
    """One instance of the bot for each lane."""

    def __init__(self, bot: Any, welcome: Message) -> None:
        self._bot = bot
        self._sensor_names: list[str] = welcome["sensors"]
        self._action_names: list[str] = welcome["actions"]
        self._sensor_type, self._object_type = _types_of(
            welcome.get("game", ""), self._sensor_names
        )
        self._objects: list[Any] = []
        self._acts: list[Act] = []
        self.example: Message | None = None  # a frame that shows the layout of all

    def start(self, start: Message) -> None:
        set_rules(start["rules"])
        self._first_trial, self._lanes = start["trial"], start["lanes"]
        self._pack = struct.Struct(f"<{self._lanes * len(self._action_names)}d").pack
        self._notes = NoteTaker(start.get("notes") or (), self._lanes)
        acts = [self._noting(self._new_bot, lane)(start, lane) for lane in self._instances()]
        self._acts = [self._noting(act, lane) for lane, act in enumerate(acts)]
        self._views: LaneViews | None = None
        if len(acts) > 1 and all(only_reads_fields(act, self._sensor_type._fields) for act in acts):
            self._views = LaneViews(self._sensor_type, self._lanes)

    def _noting(self, work: Callable[..., Any], lane: int) -> Callable[..., Any]:
        return self._notes.around(work, lane)

    def unsent_notes(self) -> list[Any]:
        """Take the notes that no reply has carried, because the bot raised an error."""
        return self._notes.take()

    def _with_notes(self, reply: Message) -> Message:
        if notes := self._notes.take():
            reply["notes"] = notes
        return reply

    def _instances(self) -> range:
        return range(self._lanes)

    def _new_bot(self, start: Message, lane: int) -> Act:
        if not isinstance(self._bot, type):
            return self._bot  # type: ignore[no-any-return]
        try:
            instance = self._bot()
            if hasattr(instance, "start"):
                instance.start(
                    Trial(start["trial"] + lane, start["seat"], start["rules"], start.get("map"))
                )
        except Exception as error:
            self._name_trial(error, lane, 0)
            raise
        return instance.act  # type: ignore[no-any-return]

    def answer(self, frame: Message) -> Message:
        if frame["type"] == "frames":
            rows = self._act_on_rows(frame)
            return self._with_notes({"type": "acts", "tick": frame["tick"], "rows": rows})
        named = {**frame["first_person"], **frame["third_person"]}
        if self._object_type:
            values = map(itemgetter(*self._object_type._fields), frame["objects"])
            self._objects = [*map(tuple.__new__, repeat(self._object_type), values)]
        elif self.example is None and list(named) == self._sensor_names:
            self.example = frame
        sensors = [float(named[name]) for name in self._sensor_names]  # flags too, as on many lanes
        return self.answer_one([frame["tick"], frame["step"], *sensors])

    def answer_one(self, values: list[Any]) -> Message:
        """Answer one lane's frame, given as its tick, step and sensors."""
        reply = {"type": "act", "tick": values[0]}
        reply.update(zip(self._action_names, self._act_on_one(values[2:], values[1])))  # noqa: B905
        return self._with_notes(reply)

    def _act_on_one(self, sensors: list[float], step: int) -> Sequence[float]:
        try:
            s: Any = tuple.__new__(self._sensor_type, sensors)
            if self._object_type:
                s.objects = self._objects
            return self._numbers(self._acts[0](s))
        except Exception as error:
            self._name_trial(error, 0, step)
            raise

    def _act_on_rows(self, frame: Message) -> bytes:
        actions: list[Any] = []
        try:
            for act, sensors in zip(self._acts, self._each_lane(frame["rows"]), strict=True):
                actions.append(act(sensors))
        except Exception as error:
            self._name_trial(error, len(actions), frame["step"])
            raise
        try:
            return self._pack(*chain.from_iterable(actions))
        except (TypeError, struct.error):
            pass  # maps by name, or a mistake that the slow way explains
        for lane, action in enumerate(actions):
            try:
                actions[lane] = self._numbers(action)
            except TypeError as error:
                self._name_trial(error, lane, frame["step"])
                raise
        return self._pack(*chain.from_iterable(actions))

    def _each_lane(self, data: bytes) -> Iterable[Any]:
        """Every lane's sensors, with no Python code run for each. This is quicker than `struct`."""
        if self._views:
            return self._views.of(data)
        numbers = array("d", data)
        if sys.byteorder == "big":
            numbers.byteswap()
        rows = zip(*[iter(numbers)] * len(self._sensor_names), strict=True)
        return map(tuple.__new__, repeat(self._sensor_type), rows)

    def _numbers(self, action: Any) -> list[float]:
        try:
            numbers = [*map(float, self._in_order(action))]
            if len(numbers) == len(self._action_names):
                return numbers
        except (TypeError, ValueError, KeyError):
            pass
        raise self._not_an_action(action)

    def _in_order(self, action: Any) -> Any:
        return [action[name] for name in self._action_names] if type(action) is dict else action

    def _not_an_action(self, action: Any) -> TypeError:
        names = " and ".join(self._action_names)
        return TypeError(f"act returned {action!r:.80}; return an Action with numbers for {names}")

    def _name_trial(self, error: Exception, lane: int, step: int) -> None:
        error.add_note(f"The bot failed in trial {self._first_trial + lane}, step {step}.")


class ArrayBot(LaneBots):
    """One instance for all lanes, whose sensors and actions are numpy arrays."""

    def __init__(self, bot: Any, welcome: Message) -> None:
        import numpy

        super().__init__(bot, welcome)
        self._numpy = numpy

    def _instances(self) -> range:
        return range(1)

    def _noting(self, work: Callable[..., Any], lane: int) -> Callable[..., Any]:
        return self._notes.around(work, None)

    def _name_trial(self, error: Exception, lane: int, step: int) -> None:
        """One instance plays every lane, so no trial can be named."""

    def _act_on_one(self, sensors: list[float], step: int) -> Sequence[float]:
        table = self._numpy.array([sensors])
        return self._act_on_table(table)[0].tolist()  # type: ignore[no-any-return]

    def _act_on_rows(self, frame: Message) -> bytes:
        table = self._numpy.frombuffer(frame["rows"], "<f8").reshape(self._lanes, -1)
        return bytes(self._act_on_table(table))

    def _act_on_table(self, table: Any) -> Any:
        action = self._acts[0](tuple.__new__(self._sensor_type, table.T.copy()))
        rows = self._numpy.empty((self._lanes, len(self._action_names)), "<f8")
        try:
            for column, values in zip(rows.T, self._in_order(action), strict=True):
                column[:] = values
        except (TypeError, ValueError, KeyError):
            raise self._not_an_action(action) from None
        return rows

"""What a game declares. The server, the league and the SDK know a game only through this."""

import math
import reprlib
from array import array
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from math import pi, tau
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar, runtime_checkable

from simplerace_games.columns import Column, columns_of
from simplerace_games.jit import fastest, jitable, prepare
from simplerace_protocol.errors import UserError

STEPS_WORTH_COMPILING = 4000  # fewer are played sooner than the kernels are loaded
NOT_HOUSE = -1
MOST_VALUES = 125_000  # in one frame of all lanes, which must stay under a megabyte

Rows: TypeAlias = "array[float]"  # one row a lane, one float64 a column
Row = TypeVar("Row", bound=tuple[float, ...])


class RowAndObjects(array):  # type: ignore[type-arg]
    """One lane's sensors, and a list of NamedTuples: the objects that it sees."""

    objects: list[Any]

    def __copy__(self) -> "RowAndObjects":
        row = RowAndObjects("d", self)
        row.objects = self.objects
        return row

    def __deepcopy__(self, memo: object) -> "RowAndObjects":
        return self.__copy__()  # the list is replaced at each step, and never changed


def zero_rows(lanes: int, row_type: Any) -> Rows:
    return array("d", bytes(8 * lanes * len(row_type._fields)))


def blank(row_type: type[Row]) -> Row:
    return tuple.__new__(row_type, zero_rows(1, row_type))


def column(rows: Rows, row_type: Any, name: str) -> Rows:
    return rows[row_type._fields.index(name) :: len(row_type._fields)]


def house_numbers(bots: Mapping[str, object], seats: Sequence[str | None]) -> list[int]:
    """Number the seats' house bots by position, which is how compiled code knows them."""
    return [list(bots).index(name) if name else NOT_HOUSE for name in seats]


@jitable
def rounded(value: float, grain: float) -> float:
    """Round a float action to a power of two, so that replays compress."""
    return math.floor(value / grain + 0.5) * grain


@jitable
def wrap(angle: float) -> float:
    # The usual single turn is taken first, as that compiles to no branch for the CPU to guess.
    angle -= tau * (1 * (angle > pi) - (angle < -pi))
    while abs(angle) > pi:
        angle -= math.copysign(tau, angle)
    return angle


class Batch(Protocol):
    """Independent trials that step together. Both lists have one item a seat.

    If trials end at different steps, it zeroes the actions of those that have. It may also have
    `draw(lane)`, which gives `shapes`, and `only_observe(seats)`, after which that many seats need
    only the sensors that the game's `Learning` reads, and a house bot's seat only what it reads.
    A step may then leave seat 0's observations in `observed`, as float32, which is otherwise None.
    """

    sensors: list[Rows]
    actions: list[Rows]  # written by the caller; all zeros is the neutral action

    def step(self) -> bool:
        """Play one step of every lane, and say whether any is still playing."""

    def scores(self, seat: int) -> Sequence[float]: ...


@runtime_checkable
class Restartable(Batch, Protocol):
    """A batch whose lanes restart one by one. Without it, an environment has a batch a lane."""

    def restart(self, lane: int, seed: int, trial: int) -> None:
        """Begin that trial on this lane, while the others go on."""


class SeatPlayer(Protocol):
    """Plays one seat on all lanes of a batch."""

    def act(self, sensors: Rows, actions: Rows) -> None: ...

    def restart(self, lane: int) -> None: ...


class TrainedBot(Protocol):
    """A shipped bot or a weights file, for the environments and `evaluate`."""

    def as_player(self, rules: Any, lanes: int) -> SeatPlayer: ...

    def as_bot(self) -> type:
        """Make a class that the SDK's `run` takes."""


class Learning(NamedTuple):
    """What a learner sees and earns. Both functions take sensors, and may be jitable."""

    observe: Callable[[Any], tuple[float, ...]]  # each number is then clipped to ±1
    potential: Callable[[Any], tuple[float]] | None = None  # a shaped reward adds its rise
    score: str | None = None  # a sensor that holds the score, and is quicker than `scores`


class Maps(NamedTuple):
    """For a game with the rule `map`, which is one of these names or the text of a file."""

    names: Sequence[str]
    check: Callable[[str], Mapping[str, object]]  # the rules that it implies, or a UserError
    public: Callable[[str], dict[str, Any] | None]  # what bots and spectators may know of it
    from_xml: Callable[[bytes], str] | None = None  # turns another program's file into a map's text


class OlderProtocol(NamedTuple):
    """What the clients of an earlier competition speak."""

    name: str  # to follow "a client of"
    gateway: str  # the module of a bot that asks such a client; see `simplerace_bots.gateways`
    port: int  # where those clients expect their server
    is_udp: bool = False


class Words(NamedTuple):
    """What the pages say of a game, to someone who has read nothing."""

    title: str
    headline: Sequence[str]  # the front page's lines
    aim: str
    key: Mapping[str, str]  # to the picture: what a thing looks like, and what it is
    driving: str  # what the arrow keys do
    score_label: str  # of the scoreboard's numbers
    total_label: str  # of a sum or a mean of scores, with its unit
    amount: Callable[[float], str]  # a score with its unit, to follow "scored"
    # How and why the first lane of a finished batch ended, given each seat's name.
    ending: Callable[[Any, Sequence[str]], list[str]]
    front_bots: Sequence[str]  # the house bots of the match that the front page offers
    ending_has_scores: bool = False  # if so, `explain` does not say the score again


class DrivingFault(NamedTuple):
    title: str
    advice: str


class DrivingFaults(NamedTuple):
    """For `explain`, in a game whose score is a count of points that take time to get."""

    kinds: Mapping[str, DrivingFault]
    classify: Callable[[Rows], list[str | None]]  # a trial's sensors to a kind for each step
    house_rival: str  # the bots beside which the costs are measured
    strong_rival: str


class Assignment(NamedTuple):
    """One line of the starters that `simplerace new` makes from templates.

    Its texts hold numbers, sensors, earlier names, + - * /, brackets, abs, floor, min and max.
    """

    name: str  # an action, or a new name
    value: str
    when: str = ""  # one comparison, such as "speed < 7"
    otherwise: str = "0"
    note: str = ""
    is_kept: bool = False  # from step to step of a trial; it begins at 0


def first_lane(batch: Batch, sensor_type: Any) -> list[Any]:
    """Each seat's sensors."""
    return [sensor_type._make(rows[: len(sensor_type._fields)]) for rows in batch.sensors]


def counted(number: float, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:g} {noun}s"


@dataclass(frozen=True, eq=False)
class Game:
    name: str
    words: Words
    rules_version: int  # changes only when behaviour does
    steps_per_second: int
    seats: int  # at most
    higher_wins: bool
    worst_score: Callable[[Any], float]  # by the rules; a bot that fails gets it
    sensor_type: Any  # these three are NamedTuples of columns
    action_type: Any
    rules_type: Any  # has a default for every field, and a field `steps`
    house_bots: Mapping[str, Callable[[Any], Any]]  # sensors to action
    conditions: Mapping[str, str | None]  # of the qualifying score: name to house opponent
    standard_trials: int  # for each condition
    # Takes the rules, the seed, the trials and, for each seat, its house bot or None.
    batch: Callable[[Any, int, Sequence[int], Sequence[str | None]], Batch]
    kernels: Sequence[Callable[..., Any]]  # what the batch calls through `jit.fastest`
    scores_every_seat: bool = False  # if not, a qualifying score is played from seat 0
    maps: Maps | None = None
    object_type: Any = None  # if it has one, it plays one lane, whose sensors are `RowAndObjects`
    older_protocol: OlderProtocol | None = None
    cap_ms: float = 1  # a league's default for a step
    starter: Sequence[Assignment] = ()  # the actions that it leaves out are 0
    faults: DrivingFaults | None = None
    learning: Learning | None = None
    shipped_bots: Mapping[str, str] = field(default_factory=dict)  # name to description
    # Of the built-in bots that a team aims for, under the standard rules.
    standard_scores: Mapping[str, float] = field(default_factory=dict)
    # It holds the learners, as METHODS. Run as a program, it plays a shipped bot without weights.
    bots_module: str | None = None
    weights_module: str | None = None  # its `trained_bot(name_or_file, game)` is a `TrainedBot`
    python_starter: Path | None = None  # a bot.py that is better than the generated one
    script: Path | None = None  # for the viewer, which otherwise shows the batch's shapes
    controls: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # without a script

    def __post_init__(self) -> None:
        if lost := [name for name, each in self.sensors.items() if not each.group]:
            raise TypeError(f"declare the sensor {lost[0]} with first_person or third_person")

    def __reduce__(self) -> tuple[Any, ...]:
        """Copy or pickle a game as its name."""
        from simplerace_games.registry import find_game

        return find_game, (self.name,)

    @property
    def sensors(self) -> dict[str, Column]:
        return columns_of(self.sensor_type)

    @property
    def actions(self) -> dict[str, Column]:
        return columns_of(self.action_type)

    @property
    def sample_bots(self) -> list[str]:
        """The last two house bots, or one where there is one seat."""
        return (2 * list(self.house_bots))[::-1][: min(self.seats, 2)]

    def lanes(self, wanted: int) -> int:
        return 1 if self.object_type else min(wanted, MOST_VALUES // len(self.sensors))

    def rules(self, changes: Mapping[str, object]) -> Any:
        """The standard rules with `changes`, which are checked against their bounds."""
        known = columns_of(self.rules_type)
        values = self.rules_type()._asdict()
        for key, value in changes.items():
            if key not in known:
                raise UserError(
                    "no_such_rule",
                    f"there is no rule {key!r:.40}",
                    f"choose from {', '.join(known)}",
                )
            if not known[key].accepts(value):
                raise UserError(
                    "bad_rule", f"rule {key} was {reprlib.repr(value)}", f"use {known[key].wanted}"
                )
            kind: Any = {"number": float, "map": str}.get(known[key].kind, int)
            values[key] = kind(value)  # another type would compile another kernel
        if self.maps and "map" in changes:
            if values["map"] not in self.maps.names and "{" not in values["map"]:
                names = ", ".join(self.maps.names)
                raise UserError(
                    "no_such_map", f"there is no map {values['map']!r:.40}", f"choose from {names}"
                )
            implied = self.maps.check(values["map"])
            values |= {key: value for key, value in implied.items() if key not in changes}
        return self.rules_type(**values)

    def check_house_bot(self, name: str | None) -> None:
        if name and name not in self.house_bots:
            raise self._no_house_bot(name)

    def _no_house_bot(self, name: str) -> UserError:
        known = ", ".join(self.house_bots)
        return UserError(
            "no_such_bot", f"there is no house bot {name!r:.40}", f"choose from {known}"
        )

    def trained_bot(self, name_or_file: str | PathLike[str]) -> TrainedBot:
        """Load a bot that is no house bot."""
        if not self.weights_module:
            raise self._no_house_bot(str(name_or_file))
        bot: TrainedBot = import_module(self.weights_module).trained_bot(name_or_file, self)
        return bot

    def public_rules(self, rules: Any) -> dict[str, Any]:
        """The `rules` and `map` that bots and spectators are given."""
        numbers = {key: value for key, value in rules._asdict().items() if key != "map"}
        return {"rules": numbers, "map": self.maps.public(rules.map) if self.maps else None}

    def check_actions(self, rows: Rows) -> None:
        """Refuse the first value that is out of range."""
        at = fastest(_first_out_of_range)(rows, self._action_bounds)
        if at >= 0:
            name, column = list(self.actions.items())[at % len(self.actions)]
            raise UserError("bad_action", f"{name} was {rows[at]}", f"send {column.wanted}")

    @cached_property
    def _action_bounds(self) -> Rows:
        columns = self.actions.values()
        return array(
            "d", [x for each in columns for x in (each.low, each.high, each.kind != "number")]
        )

    def compile(self, steps: float = math.inf) -> None:
        """Compile the rules if numba is installed, and `steps` are enough to repay loading it."""
        if self.kernels and steps >= STEPS_WORTH_COMPILING:
            prepare([_first_out_of_range, *self.kernels], self._call_each_kernel)

    def _call_each_kernel(self) -> None:
        self.check_actions(array("d"))
        self.batch(self.rules({}), 0, range(1), [None]).step()


def _first_out_of_range(rows: Rows, bounds: Rows) -> int:
    width = len(bounds) // 3
    for action in range(width):
        low, high, whole = bounds[3 * action], bounds[3 * action + 1], bounds[3 * action + 2]
        for at in range(action, len(rows), width):
            if not low <= rows[at] <= high or (whole and rows[at] != int(rows[at])):
                return at
    return -1

"""Plug-in games: `make_game`, and the columns that a hosted bot gets in place of a game's code."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from random import Random
from typing import Annotated, Any, NamedTuple, NoReturn

from simplerace_games.columns import PLAYING, Column, columns_of
from simplerace_games.game import Batch, Game, Words, counted
from simplerace_games.shapes import Shape
from simplerace_games.simple_form import Functions, as_house_bot
from simplerace_protocol.errors import UserError

NAME = r"[a-z]([a-z0-9_-]{0,30}[a-z0-9])?"
NAME_RULE = "up to 32 small letters, digits, - and _, from a letter to a letter or digit"
MAX_SEATS, MAX_SENSORS, MAX_ACTIONS, MAX_STEPS = 10, 1000, 32, 30_000
KEYS = ("left", "right", "up", "down")

Keys = Mapping[str, Mapping[str, float]]


def make_game(
    *,
    name: str,
    aim: str,
    rules: type,
    sensors: type,
    actions: type,
    house_bots: Mapping[str, Callable[[Any], Any]],
    start: Callable[[Any, Random], Any] | None = None,
    sense: Callable[[Any, int], Any] | None = None,
    step: Callable[[Any, list[Any], Random], Any] | None = None,
    score: Callable[[Any, int], float] | None = None,
    is_over: Callable[[Any], bool] | None = None,
    draw: Callable[[Any], Sequence[Shape]] | None = None,
    batch: Callable[[Any, int, Sequence[int], Sequence[str | None]], Any] | None = None,
    house_scores: Mapping[str, float] | None = None,
    seats: int = 2,
    rules_version: int = 1,
    higher_wins: bool = True,
    worst_score: float | Callable[[Any], float] | None = None,
    opponents: Sequence[str] | None = None,
    trials: int = 100,
    steps_per_second: int = 20,
    title: str | None = None,
    key: Mapping[str, str] | None = None,
    controls: Keys | None = None,
    script: str | PathLike[str] | None = None,
    starter: str | PathLike[str] | None = None,
) -> Game:
    """Make the game that a package's entry point in the group `simplerace.games` names.

    The manual's page "Your own game" describes each argument.
    """
    _check_names(name, *house_bots)
    _check_types(rules, sensors, actions)
    _check_count("seats", seats, most=MAX_SEATS)
    _check_count("trials", trials, most=10_000)
    _check_count("steps_per_second", steps_per_second, most=100)
    _check_count("rules_version", rules_version, most=10**6)
    if not house_bots:
        raise UserError(
            "bad_game",
            "house_bots is empty",
            "give at least one function from sensors to an action",
        )
    for bot, figure in (house_scores or {}).items():
        if (
            bot not in house_bots
            or not isinstance(figure, int | float)
            or not math.isfinite(figure)
        ):
            raise UserError(
                "bad_game",
                f"house_scores gives {bot!r:.40} the score {figure!r:.40}",
                f"give numbers for any of {', '.join(house_bots)}",
            )
    if worst_score is None and not higher_wins:
        raise UserError(
            "bad_game", "a bot that fails would score 0, and so win", "give a worst_score"
        )
    for file in (script, starter):
        if file and not Path(file).is_file():
            raise UserError(
                "bad_game", f"there is no file {file}", "name it as Path(__file__).with_name(…)"
            )
    opponents = [*house_bots] if opponents is None else opponents
    if not opponents or not set(opponents) <= house_bots.keys():
        raise UserError("bad_game", f"opponents must be one or more of {', '.join(house_bots)}")
    if start and sense and step and score and not batch:
        if "playing" in columns_of(sensors):
            raise UserError(
                "bad_game", "the sensor playing is added for you if you give is_over", "take it out"
            )
        batch = Functions(name, start, sense, step, score, is_over, draw)
    elif not batch or any((start, sense, step, score, is_over, draw)):
        raise UserError("bad_game", "give start, sense, step and score, or else only batch")
    controls = _usual_controls(actions) if controls is None else controls
    _check_controls(controls, actions)
    return Game(
        name=name,
        words=_words(title or name.capitalize(), aim, key or {}, controls, [*house_bots], seats),
        rules_version=rules_version,
        steps_per_second=steps_per_second,
        seats=seats,
        higher_wins=higher_wins,
        worst_score=worst_score if callable(worst_score) else lambda _: worst_score or 0,
        sensor_type=_as_bots_get_them(sensors, ends_early=bool(is_over)),
        action_type=actions,
        rules_type=rules,
        house_bots={
            each: as_house_bot(each, bot, sensors, columns_of(actions))
            for each, bot in house_bots.items()
        },
        conditions={each: each for each in opponents} if seats > 1 else {"solo": None},
        standard_trials=trials,
        standard_scores=house_scores or {},
        batch=batch,
        kernels=[],
        scores_every_seat=True,  # in a game of turns, the seats differ
        controls=controls,
        script=Path(script) if script else None,
        python_starter=Path(starter) if starter else None,
    )


def _check_names(*names: str) -> None:
    for name in names:
        if not isinstance(name, str) or not re.fullmatch(NAME, name):
            raise UserError("bad_game", f"{name!r:.40} cannot be a name", f"use {NAME_RULE}")


def _check_count(name: str, value: object, *, most: int) -> None:
    if type(value) is not int or not 1 <= value <= most:
        raise UserError(
            "bad_game", f"{name} was {value!r:.40}", f"use a whole number from 1 to {most:,}"
        )


def _check_types(rules: Any, sensors: Any, actions: Any) -> None:
    for argument, row_type, most, taken in (
        ("rules", rules, MAX_SENSORS, {"map"}),
        ("sensors", sensors, MAX_SENSORS, {"trial", "step", "objects"}),
        ("actions", actions, MAX_ACTIONS, {"type", "tick"}),
    ):
        if not isinstance(row_type, type) or not hasattr(row_type, "_fields"):
            raise UserError("bad_game", f"{argument} must be a class that is a NamedTuple")
        if not 1 <= len(columns_of(row_type)) <= most:
            raise UserError("bad_game", f"{argument} must have from 1 to {most:,} fields")
        for name, column in columns_of(row_type).items():
            if name in taken or not name.isascii() or len(name) > 64:
                raise UserError(
                    "bad_game", f"the protocol cannot use {name} among the {argument}", "rename it"
                )
            if not isinstance(column, Column) or not isinstance(column.unit, str):
                raise UserError("bad_game", f"declare {name} with Column(meaning, unit, low, high)")
            if column.kind not in ("number", "whole", "flag") or not column.low <= column.high:
                raise UserError(
                    "bad_game", f'{name} needs low ≤ high, and kind "number", "whole" or "flag"'
                )
    for name, column in columns_of(actions).items():
        if not math.isfinite(column.high - column.low):
            raise UserError(
                "bad_game", f"the action {name} has no range", "give its Column a low and a high"
            )
    for name, column in columns_of(rules).items():
        if not column.accepts(rules._field_defaults.get(name)):
            raise UserError(
                "bad_game",
                f"the rule {name} needs a default that is {column.wanted}, written as a number",
            )
    steps = columns_of(rules).get("steps")
    if not steps or steps.kind != "whole" or not 1 <= steps.low <= steps.high <= MAX_STEPS:
        raise UserError(
            "bad_game", f'rules needs a field steps, of kind "whole", within 1 to {MAX_STEPS:,}'
        )


def _as_bots_get_them(sensors: Any, *, ends_early: bool) -> Any:
    columns = {
        name: each._replace(group="first_person") for name, each in columns_of(sensors).items()
    }
    if "playing" in [*columns][:-1]:
        raise UserError("bad_game", "playing must be the last sensor", "move it to the end")
    if ends_early or "playing" in columns:
        columns["playing"] = PLAYING
    row_type = named_tuple(sensors.__name__, columns)
    row_type.__module__ = sensors.__module__
    return row_type


def named_tuple(name: str, columns: Mapping[str, Column]) -> Any:
    fields = [(field, Annotated[float, column]) for field, column in columns.items()]
    return NamedTuple(name, fields)


def _usual_controls(actions: Any) -> Keys:
    """Let left and right set the first action, and up and down the second."""
    ends = ({name: x} for name, each in columns_of(actions).items() for x in (each.low, each.high))
    return dict(zip(KEYS, ends, strict=False))


def _check_controls(controls: Keys, actions: Any) -> None:
    columns = columns_of(actions)
    for key, values in controls.items():
        if key not in KEYS:
            raise UserError(
                "bad_game", f"controls has the key {key!r:.40}", f"use {', '.join(KEYS)}"
            )
        for name, value in values.items():
            if name not in columns or not columns[name].accepts(value):
                raise UserError(
                    "bad_game", f"in controls, {key} must give actions values within their ranges"
                )


def _words(
    title: str, aim: str, key: Mapping[str, str], controls: Keys, bots: list[str], seats: int
) -> Words:
    def ending(batch: Batch, names: Sequence[str]) -> list[str]:
        scores = (batch.scores(seat)[0] for seat in range(len(names)))
        return [f"{name} scored {_amount(x)}." for name, x in zip(names, scores, strict=True)]

    def effect(values: Mapping[str, float]) -> str:
        return " and ".join(f"{name} to {value:g}" for name, value in values.items())

    return Words(
        title=title,
        headline=[f"{title}."],
        aim=aim,
        key=key,
        driving=" ".join(f"{k.capitalize()} sets {effect(v)}." for k, v in controls.items() if v),
        score_label="Score",
        total_label="Points",
        amount=_amount,
        ending=ending,
        ending_has_scores=True,
        front_bots=(2 * bots)[::-1][: min(seats, 2)],
    )


def _amount(score: float) -> str:
    return counted(round(score, 2), "point")


def describe_types(game: Game) -> str:
    types = {"Sensors": game.sensor_type, "Action": game.action_type, "Rules": game.rules_type}
    return json.dumps(
        {
            "name": game.name,
            "aliases": {each.__name__: role for role, each in types.items()},
            "defaults": game.rules({}),
            "columns": {
                role: {name: _without_words(column) for name, column in columns_of(each).items()}
                for role, each in types.items()
            },
        }
    )


def _without_words(column: Column) -> dict[str, Any]:
    return Column("", column.unit, column.low, column.high, column.kind)._asdict()


@cache
def names_from(description: str, game_attribute: str) -> dict[str, Any]:
    """The globals of the module that stands in for the plug-in's."""
    given = json.loads(description)
    types = {
        role: named_tuple(role, {name: Column(**fields) for name, fields in columns.items()})
        for role, columns in given["columns"].items()
    }
    _set_defaults(types["Action"], [0] * len(types["Action"]._fields))
    _set_defaults(types["Rules"], given["defaults"])
    refusal = (
        f"this league gives its bots only the types Sensors, Action and Rules of {given['name']}"
    )

    def refuse(*_: object) -> NoReturn:
        raise ImportError(f"{refusal}, so the game cannot be played here")

    game = make_game(
        name=given["name"], aim="", rules=types["Rules"], sensors=types["Sensors"],
        actions=types["Action"], house_bots={"hidden": refuse}, batch=refuse,
    )  # fmt: skip
    types["Sensors"] = game.sensor_type
    aliases = {name: types[role] for name, role in given["aliases"].items()}
    return types | aliases | {game_attribute: game, "__getattr__": _refusing(refusal)}


def _set_defaults(row_type: Any, values: list[float]) -> None:
    row_type.__new__.__defaults__ = tuple(values)
    row_type._field_defaults = dict(zip(row_type._fields, values, strict=True))


def _refusing(refusal: str) -> Callable[[str], NoReturn]:
    def missing(name: str) -> NoReturn:
        if name.startswith("__"):  # Python itself asks for these, and can do without
            raise AttributeError(name)
        raise ImportError(f"{refusal}, and not {name}; write what you need in your own files")

    return missing

"""What a hosted bot gets in place of a plug-in game's package: its columns, and no code."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any, NoReturn

from simplerace_games.columns import Column, columns_of
from simplerace_games.game import Game
from simplerace_games.plugins import make_game, named_tuple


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

"""Rewrites the schema, and the tables between `generated` comments, from the declarations."""

import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from pathlib import Path

from simplerace_bots.builtin import descriptions
from simplerace_games import find_game
from simplerace_games.columns import Column, columns_of
from simplerace_games.game import Game
from simplerace_protocol.messages import json_schema

DOCS = Path(__file__).parent
MARKED = re.compile(r"(<!-- generated: (\S+) (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headers, ["---"] * len(headers), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def values(column: Column) -> str:
    if column.kind in ("flag", "map"):
        return "flag" if column.kind == "flag" else "a name or a file"
    names = {math.pi: "π", -math.pi: "-π", math.inf: "∞", -math.inf: "-∞"}
    low, high = (names.get(bound, f"{bound:g}") for bound in (column.low, column.high))
    span = "any" if (low, high) == ("-∞", "∞") else f"{low} to {high}"
    return f"{span}, whole" if column.kind == "whole" else span


def sensors(game: Game) -> str:
    """The elements of an array share a row."""
    rows, numbered = [], enumerate(game.sensors.items())
    for _, group in groupby(numbered, lambda each: re.sub(r"_\d+$", "", each[1][0])):
        (first, (name, column)), *rest = group
        place, names = str(first), f"`{name}`"
        if rest:
            place, names = f"{first} to {rest[-1][0]}", f"`{name}` to `{rest[-1][1][0]}`"
        rows.append(
            [place, names, f"`{column.group}`", column.meaning, column.unit, values(column)]
        )
    return table(["Column", "Sensor", "Map", "Meaning", "Unit", "Values"], rows)


def actions(game: Game) -> str:
    rows = [
        [str(number), f"`{name}`", column.meaning, values(column)]
        for number, (name, column) in enumerate(game.actions.items())
    ]
    return table(["Column", "Action", "Meaning", "Values"], rows)


def rules(game: Game) -> str:
    standard = game.rules({})._asdict()
    rows = [
        [
            f"`{name}`",
            column.meaning,
            column.unit,
            str(standard[name]).removesuffix(".0"),
            values(column),
        ]
        for name, column in columns_of(game.rules_type).items()
    ]
    return table(["Key", "Meaning", "Unit", "Standard", "Allowed"], rows)


def house(game: Game) -> str:
    rows = [[f"`{name}`", descriptions(game.name)[name]] for name in game.house_bots]
    return table(["Bot", "How it drives"], rows)


TABLES: dict[str, Callable[[Game], str]] = {
    make.__name__: make for make in (sensors, actions, rules, house)
}


def with_tables(page: str) -> str:
    def fill(marked: re.Match[str]) -> str:
        opening, game, kind, closing = marked.groups()
        return f"{opening}\n{TABLES[kind](find_game(game))}\n{closing}"

    return MARKED.sub(fill, page)


def current_files() -> dict[Path, str]:
    files = {page: with_tables(page.read_text("utf-8")) for page in DOCS.rglob("*.md")}
    files[DOCS / "protocol.schema.json"] = json.dumps(json_schema(), indent=2) + "\n"
    return files


if __name__ == "__main__":
    for path, text in current_files().items():
        path.write_text(text, "utf-8", newline="\n")

"""Rewrites the schema, the list of commands, and the tables between `generated` comments."""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from typer.main import get_command

import simplerace_web.operations  # noqa: F401  # it declares those that make pages
from simplerace_bots.builtin import descriptions
from simplerace_cli import main, serve
from simplerace_games import find_game
from simplerace_games.columns import Column, columns_of
from simplerace_games.game import Game
from simplerace_league.operations import Argument, File, Group, Operation, operations
from simplerace_league.settings import Settings, declared
from simplerace_league.settings.fields import Setting
from simplerace_league.settings.file import heading_of
from simplerace_protocol.messages import json_schema
from simplerace_web.openapi import method_of, public_path

DOCS = Path(__file__).parent
MARKED = re.compile(r"(<!-- generated: (\S+) (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
COMMANDS_INTRO = """\
<!-- Written by generate.py from the commands' help. Change the help, not this file. -->

# Commands

This page lists every command with the text that its `--help` prints. Results go to standard output,
and everything else goes to standard error. A command that fails exits with a code other than 0.
"""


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


def setting_row(setting: Setting, is_top_level: bool) -> list[str]:
    key = heading_of(setting) if is_top_level else None
    default = setting.usually
    if not default and setting.default not in (None, "", [], {}):
        default = f"`{json.dumps(setting.default)}`"
    allowed = ", ".join(f'`"{each}"`' for each in setting.choices) or setting.limits
    meaning = f"{setting.label}. {setting.help}" if setting.kind == "flag" else setting.help
    if setting.see:
        meaning += f" See {setting.see}."
    if not setting.section:
        meaning += " *Only in the file.*"
    return [f"`{key or setting.key}`", default, allowed, meaning]


def settings(path: str) -> str:
    """Describe a table of league.toml, such as `milestones.goals`, or with `all` its top level."""
    found = declared(Settings)
    if path != "all":
        for key in path.split("."):
            found = found[key].inner
    rows = [setting_row(each, is_top_level=path == "all") for each in found.values()]
    return table(["Key", "Default", "Allowed", "Meaning"], rows)


def key_line(argument: Argument) -> str:
    name = "The body" if argument.help.source in ("file", "bot") else f"`{argument.name}`"
    if argument.help.source == "bot":
        return f"{name}: The bot, as a .py file, a zip or weights."
    notes = [f"`{each}`" for each in argument.options]
    if argument.is_required:
        notes.insert(0, "required")
    if notes:
        name += f" ({', '.join(notes)})"
    return f"{name}: {cell(argument.help.text)}"


def answer(operation: Operation) -> str:
    if operation.kind == "task":
        return "[A task](#tasks)"
    if operation.result_type is File:
        return "The file"
    keys = operation.result.json_schema(mode="serialization")["properties"]
    return ", ".join(f"`{key}`" for key in keys)


def route_row(operation: Operation) -> list[str]:
    route = f"`{method_of(operation)} {operation.path}`"
    roles = ", ".join(role for role in operation.roles if role != "league") or "anyone"
    if path := public_path(operation):
        route, roles = f"`GET {path}`<br>{route}", "anyone; staff for the second"
    keys = [
        key_line(each)
        for each in operation.arguments
        if each.help.source in ("value", "confirm", "file", "bot")
    ]
    return [f"{route}<br>{cell(operation.summary)}", roles, "<br>".join(keys), answer(operation)]


def routes(group: Group) -> str:
    found = [each for each in operations().values() if each.group == group]
    rows = map(route_row, sorted(found, key=lambda each: each.path))
    return table(["Route", "Roles", "Keys", "Answer"], rows)


def with_tables(page: str) -> str:
    def fill(marked: re.Match[str]) -> str:
        opening, subject, kind, closing = marked.groups()
        if kind == "settings":
            rows = settings(subject)
        elif kind == "routes":
            rows = routes(Group[subject.upper()])
        else:
            rows = TABLES[kind](find_game(subject))
        return f"{opening}\n{rows}\n{closing}"

    return MARKED.sub(fill, page)


def cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|").replace("<", "&lt;")


def parameter_row(parameter: Any) -> list[str]:
    name = " / ".join([*parameter.opts, *parameter.secondary_opts])
    if parameter.param_type_name == "argument":
        name = (parameter.metavar or name).strip("[]").upper()
    elif not parameter.is_flag:
        name += f" {parameter.metavar or 'VALUE'}"
    meaning = parameter.help or ""
    if parameter.envvar:
        meaning += f" Can also be set with `{parameter.envvar}`."
    has_default = parameter.default is not None and not isinstance(parameter.default, bool)
    default = f"`{parameter.default}`" if has_default and parameter.default != "" else ""
    return [f"`{cell(name)}`", cell(meaning), "required" if parameter.required else default]


def command_sections(name: str, command: Any) -> Iterator[str]:
    """A section for this command, followed by one for each of its subcommands."""
    rows = [parameter_row(each) for each in command.params if not each.hidden]
    usage = " ".join(command.collect_usage_pieces(command.context_class(command)))
    usage = re.sub(r"\[\[(.*?)\]\]", r"[\1]", re.sub(r"[{}]", "", usage))
    yield f"{'###' if name.count(' ') > 1 else '##'} `{name}`\n"
    yield f"{command.help}\n"
    yield f"```text\n{name} {usage}\n```\n"
    if rows:
        yield table(["Argument or option", "Meaning", "Default"], rows)
    for word, subcommand in getattr(command, "commands", {}).items():
        if not subcommand.hidden:
            yield from command_sections(f"{name} {word}", subcommand)


def commands_page() -> str:
    programs = {"simplerace": main.app, "simplerace-server": serve.app}
    sections = (command_sections(name, get_command(app)) for name, app in programs.items())
    return "\n".join([COMMANDS_INTRO, *chain.from_iterable(sections)])


def current_files() -> dict[Path, str]:
    files = {page: with_tables(page.read_text("utf-8")) for page in DOCS.rglob("*.md")}
    files[DOCS / "protocol.schema.json"] = json.dumps(json_schema(), indent=2) + "\n"
    files[DOCS / "commands.md"] = commands_page()
    return files


if __name__ == "__main__":
    for path, text in current_files().items():
        path.write_text(text, "utf-8", newline="\n")

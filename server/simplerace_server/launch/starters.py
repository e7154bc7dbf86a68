"""The SDKs, the starter bots and the game that `simplerace new` writes."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from string import Template
from typing import NamedTuple

from simplerace_games import DEFAULT_GAME, find_game
from simplerace_games.columns import Column
from simplerace_games.game import Assignment, Game
from simplerace_games.plugins import NAME, NAME_RULE
from simplerace_games.registry import built_in_games
from simplerace_protocol.errors import UserError

_ROOT = Path(__file__).parents[3]
CHECKOUT = _ROOT if (_ROOT / "clients/c/sdk").is_dir() else None  # None if a wheel was installed


class Syntax(NamedTuple):
    """Each text is a format string. The defaults are Java's."""

    sensor: str = 's.get("{}")'
    field: str = "private double {};"
    kept: str = "this.{}"
    declare: str = "double {} = {}"
    end: str = ";"
    choose: str | None = "{when} ? {value} : {otherwise}"  # None if only a statement can choose
    function: str = "Math.{name}"
    clamp: str = "Math.max({low}, Math.min({high}, {value}))"
    action: str = 'action.put("{name}", {variable});'
    between_actions: str = "\n"
    camel_case: bool = True
    whole_number: str = "{}.0"
    comment: str = "// {}"
    imports: tuple[str, str] = ("", "")  # a line, and a pattern for the code that needs it


SYNTAX = {
    "python": Syntax(
        sensor="s.{}",
        field="{} = 0",
        kept="self.{}",
        declare="{} = {}",
        end="",
        choose="{value} if {when} else {otherwise}",
        function="{name}",
        clamp="max({low}, min({high}, {value}))",
        action='"{name}": {variable},',
        camel_case=False,
        whole_number="{}",
        comment="# {}",
        imports=("from math import floor\n\n", r"\bfloor\("),
    ),
    "java": Syntax(),
    "javascript": Syntax(
        sensor="s.{}",
        field="{} = 0;",
        declare="const {} = {}",
        action="{name}: {variable},",
        whole_number="{}",
    ),
    "c": Syntax(
        sensor='sr_sensor(s, "{}")',
        field="double {};",
        kept="state->{}",
        function="{in_c}",
        clamp="fmax({low}, fmin({high}, {value}))",
        action='sr_act(action, "{name}", {variable});',
        camel_case=False,
    ),
    "rust": Syntax(
        sensor='s["{}"]',
        field="{}: f64,",
        kept="self.{}",
        declare="let {} = {}",
        choose="if {when} {{ {value} }} else {{ {otherwise} }}",
        function="f64::{name}",
        clamp="f64::clamp({value}, {low}, {high})",
        action="{variable}",
        between_actions=", ",
        camel_case=False,
    ),
    "go": Syntax(
        field="{} float64",
        kept="b.{}",
        declare="{} := {}",
        end="",
        choose=None,
        function="math.{title}",
        clamp="math.Max({low}, math.Min({high}, {value}))",
        action="{variable}",
        between_actions=", ",
        imports=('"math"', r"\bmath\.[A-Z]"),
    ),
}
LANGUAGES = tuple(SYNTAX)
_IN_C = {"abs": "fabs", "floor": "floor", "max": "fmax", "min": "fmin"}
# A game may give an action a name that one of the languages or templates has taken.
_TAKEN = re.compile(
    "abs|abstract|action|arguments|auto|b|become|bool|boolean|box|byte|case|catch|chan|char|const|"
    "crate|debugger|default|defer|delete|do|double|dyn|enum|eval|export|extends|extern|fabs|"
    "fallthrough|false|final|float|float64|floor|fmax|fmin|fn|func|function|go|goto|impl|"
    "implements|inline|instanceof|int|interface|let|long|loop|macro|map|match|math|max|memory|min|"
    "mod|move|mut|native|new|null|override|package|priv|private|protected|pub|public|range|ref|"
    "register|restrict|s|select|self|short|signed|sizeof|state|static|struct|super|switch|"
    "synchronized|this|throw|throws|trait|transient|true|type|typedef|typeof|union|unsafe|"
    "unsigned|use|var|virtual|void|volatile|where"
)


def fill_templates(folder: Path, language: str, game: Game) -> dict[str, bytes]:
    """Fill in a language's templates. Each NAME.in gives a file NAME."""
    syntax = SYNTAX[language]
    if folder.name == "lines":
        syntax = syntax._replace(action="{variable}", between_actions=", ")
    code = _Code(syntax, game)
    used = code.sensors_used or {next(iter(game.sensors))}
    imports, needed_by = syntax.imports
    parts = {
        "game": game.name,
        "command": "simplerace score ."
        + ("" if game.name == DEFAULT_GAME else f" --game {game.name}"),
        "count": str(len(game.actions)),
        "fields": code.fields,
        "body": code.body,
        "actions": code.actions,
        "imports": imports if re.search(needed_by, code.body) else "",
        "sensors": "\n".join(
            syntax.comment.format(_describe(*each)) for each in game.sensors.items()
        ),
        "choices": "\n".join(
            f'{"" if name in used else "# "}"{name}",  # {_meaning(column)}'
            for name, column in game.sensors.items()
        ),
    }
    return {
        each.stem: _fill(each.read_text("utf-8"), parts).encode() for each in folder.glob("*.in")
    }


def _fill(template: str, parts: dict[str, str]) -> str:
    """Put the parts into a template.

    A part that is alone on its line is indented as that line is, or takes it away if empty.
    """
    lines = []
    for line in template.splitlines():
        if alone := re.fullmatch(r"(\s*)\$(\w+)", line):
            lines += [alone[1] + each for each in parts[alone[2]].splitlines()]
        else:
            lines.append(Template(line).substitute(parts))
    return "\n".join(lines) + "\n"


def _is_bounded(column: Column) -> bool:
    return math.isfinite(column.high - column.low)


def _meaning(column: Column) -> str:
    span = f"{column.low:g} to {column.high:g}" if _is_bounded(column) else ""
    notes = ", ".join(filter(None, [span, column.unit, "whole" if column.kind == "whole" else ""]))
    return " ".join(f"{column.meaning} ({notes})".removesuffix(" ()").split())


def _describe(name: str, column: Column) -> str:
    return f"{name}: {_meaning(column)}"


class _Code:
    """A game's `starter` in one language. An action that it does not assign is 0."""

    def __init__(self, syntax: Syntax, game: Game) -> None:
        self._syntax, self._game = syntax, game
        self.sensors_used: set[str] = set()
        kept = {each.name: self._identifier(each.name) for each in game.starter if each.is_kept}
        self._variables = {name: syntax.kept.format(each) for name, each in kept.items()}
        assigned = {each.name for each in game.starter}
        zeros = [Assignment(name, "0") for name in game.actions if name not in assigned]
        if not game.starter:
            example = syntax.sensor.format(next(iter(game.sensors)))
            zeros[0] = zeros[0]._replace(
                note=f"This bot does nothing yet. Compute its actions from sensors, like {example}."
            )
        self.fields = "\n".join(map(syntax.field.format, kept.values()))
        self.body = "\n".join(
            line for each in (*game.starter, *zeros) for line in self._lines(each)
        )
        self.actions = syntax.between_actions.join(
            syntax.action.format(name=name, variable=self._variables[name]) for name in game.actions
        )

    def _identifier(self, name: str) -> str:
        if self._syntax.camel_case:
            name = re.sub(r"_([a-z])", lambda found: found[1].upper(), name)
        return f"{name}_" if _TAKEN.fullmatch(name) else name

    def _lines(self, each: Assignment) -> Iterator[str]:
        syntax, action = self._syntax, self._game.actions.get(each.name)
        if each.note:
            yield syntax.comment.format(each.note)
        if action:
            yield syntax.comment.format(_describe(each.name, action))
        value, otherwise = (self._within(action, text) for text in (each.value, each.otherwise))
        when = self._expression(each.when)
        target = self._variables.setdefault(each.name, self._identifier(each.name))
        assign = ("{} = {}" if each.is_kept else syntax.declare) + syntax.end
        if not when:
            yield assign.format(target, value)
        elif syntax.choose:
            choice = syntax.choose.format(when=when, value=value, otherwise=otherwise)
            yield assign.format(target, choice)
        elif each.is_kept:
            yield f"if {when} {{\n\t{target} = {value}\n}} else {{\n\t{target} = {otherwise}\n}}"
        else:
            yield f"{assign.format(target, otherwise)}\nif {when} {{\n\t{target} = {value}\n}}"

    def _within(self, action: Column | None, text: str) -> str:
        """Keep an action that is computed within its range."""
        value = self._expression(text)
        if not action or not _is_bounded(action) or not re.search("[A-Za-z]", text):
            return value
        return self._syntax.clamp.format(
            value=value, low=float(action.low), high=float(action.high)
        )

    def _expression(self, text: str) -> str:
        return re.sub(r"[\w.]+", lambda found: self._word(found[0]), text)

    def _word(self, word: str) -> str:
        if word[0].isdigit():
            return self._syntax.whole_number.format(word) if word.isdigit() else word
        if word in self._variables:
            return self._variables[word]
        if word in self._game.sensors:
            self.sensors_used.add(word)
            return self._syntax.sensor.format(word)
        return self._syntax.function.format(name=word, title=word.title(), in_c=_IN_C[word])


def kits() -> Path:
    """Find the folder of the kits.

    A wheel has them beside this package; a checkout, where their SDKs are.
    """
    return CHECKOUT / "clients" if CHECKOUT else Path(__file__).parents[2] / "simplerace_kits"


def starter_languages(game: Game) -> tuple[str, ...]:
    return ("python",) if game.object_type else LANGUAGES


def starter_files(game_name: str, language: str = "python") -> dict[str, bytes]:
    """Make a starter bot's files, from a template unless one is written out."""
    game, kit = find_game(game_name), kits() / language
    if language not in starter_languages(game):
        raise UserError(
            "no_starter",
            f"only Python has a starter for {game.name}, whose bots see a list of objects",
            "use python, or read the objects with the SDK of Java, JavaScript or C, as the "
            f"manual's page on {game.name} shows",
        )
    if game.python_starter and language == "python":
        return {"bot.py": game.python_starter.read_bytes()}
    files = _read(kit / "sdk") | _read(kit / "starter")
    if files and game.name == DEFAULT_GAME:
        return files
    files.pop("model.txt", None)
    return files | fill_templates(kit / "template", language, game)


def standalone_files(game_name: str, language: str) -> dict[str, bytes]:
    """Make a starter that has a bot.toml and needs only its language's own tools.

    Where an SDK needs a library for msgpack, this starter reads and prints lines instead.
    """
    game, lines = find_game(game_name), kits() / language / "lines"
    if lines.is_dir() and language in starter_languages(game):
        return fill_templates(lines, language, game)
    return {"bot.toml": b'run = "python bot.py"\n'} | starter_files(game_name, language)


def game_files(name: str) -> dict[str, bytes]:
    """A package with a small game, for its author to change."""
    if not re.fullmatch(NAME, name):
        raise UserError(
            "bad_name",
            f"the game is named after its folder, and {name!r:.60} is not a valid name",
            f"use {NAME_RULE}",
        )
    if name in (game.name for game in built_in_games()):
        raise UserError("name_taken", f"{name} is a built-in game", "choose another name")

    def renamed(text: str) -> str:
        module = f"{name.replace('-', '_')}_game"
        return re.sub(r"example(_game)?", lambda found: module if found[1] else name, text)

    files = _read(kits() / "game").items()
    return {
        renamed(path).removesuffix(".in"): renamed(text.decode()).encode() for path, text in files
    }


def _read(folder: Path) -> dict[str, bytes]:
    return {
        each.relative_to(folder).as_posix(): each.read_bytes()
        for each in folder.rglob("*")
        if each.is_file() and each.parent.name != "__pycache__"
    }

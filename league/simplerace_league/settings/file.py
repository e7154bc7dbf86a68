"""From the bytes of league.toml to its settings, and from settings to a new file."""

import textwrap
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from simplerace_games import DEFAULT_GAME, find_game
from simplerace_league.settings.fields import Setting, Table, declared
from simplerace_league.settings.migration import upgraded
from simplerace_league.settings.model import Settings
from simplerace_league.settings.text import (
    FILE,
    FORMAT,
    Keys,
    ambiguous_lines,
    line_of,
    milestone_tables,
    read_keys,
)
from simplerace_protocol.errors import UserError
from simplerace_protocol.validation import mistake_at, newer_format, together
from simplerace_server.play.maps import read_map

BuiltinBots = Callable[[str], Collection[str]]  # names those of a game


def parse_settings(
    data: bytes, folder: Path = Path(), builtin_bots: BuiltinBots | None = None
) -> Settings:
    """Read the file and its maps. One of an older format is read as it would be once upgraded."""
    data = upgraded(data)
    keys, text = read_keys(data), data.decode("utf-8-sig")
    if not text.strip():
        remedy = "restore it, or write format = 1 in it for the defaults"
        raise UserError("empty_file", f"{FILE} is empty", remedy)
    try:
        if type(keys["format"]) is int and keys["format"] > FORMAT:
            raise mistake_at("format", newer_format())
        game = find_game(str(keys.get("game", DEFAULT_GAME)))
        _check_headings(keys, game.rules_type._fields)
        if line := next(ambiguous_lines(text), None):
            raise line.error
        for rules in _rules_with_maps(keys):
            if Path(name := rules["map"]).name != name:
                cause = "a map's file must lie beside it"
                raise UserError("bad_value", cause, "give just the file's name")
            rules["map"] = read_map(game, name, folder)
        mistakes = list(_unknown_bots(keys, builtin_bots(game.name))) if builtin_bots else []
        if keys["format"] == FORMAT and "timezone" not in keys:
            remedy = "name one, such as Europe/Berlin"
            error = UserError("missing_key", "the league has no time zone", remedy)
            mistakes.append(mistake_at("timezone", error))
        try:
            settings = Settings.parse(keys)
        except UserError as error:
            mistakes.insert(0, _within_its_milestone(error, keys))
        if mistakes:
            raise together(mistakes)
    except UserError as error:
        raise error.within(f"in {FILE}") from None
    return settings


def map_files(keys: Keys) -> list[str]:
    """List the maps that league.toml names."""
    return [rules["map"] for rules in _rules_with_maps(keys)]


def _rules_with_maps(keys: Keys) -> list[Keys]:
    tables = [keys.get("rules"), keys.get("finals_rules")]
    tables += [each.get("rules") for each in milestone_tables(keys)]
    return [each for each in tables if isinstance(each, dict) and isinstance(each.get("map"), str)]


def _unknown_bots(keys: Keys, known: Collection[str]) -> Iterator[UserError]:
    match keys:
        case {"ladder": {"bots": list(bots)}}:
            for bot in bots:
                if str(bot) not in known:
                    cause, remedy = f"{bot!r:.40} is no built-in bot", f"use {', '.join(known)}"
                    yield mistake_at("ladder.bots", UserError("no_such_bot", cause, remedy))


def _within_its_milestone(error: UserError, keys: Keys) -> UserError:
    """Name the milestone of the first mistake, whose key has only its place in the file."""
    first, tables = next(iter(error.fields), ""), keys.get("milestones")
    for place, table in enumerate(tables if isinstance(tables, list) else []):
        if first.startswith(f"milestones.{place}.") and isinstance(table, dict):
            return error.within(f"in the milestone {table.get('name', place + 1)!r:.40}")
    return error


def heading_of(setting: Setting) -> str | None:
    headings = {"table": "[{}]", "rules": "[{}]", "tables": "[[{}]]"}
    return headings[setting.kind].format(setting.key) if setting.kind in headings else None


def _check_headings(keys: Keys, rules: Collection[str]) -> None:
    """Refuse a key that is under the wrong heading, which is easy to overlook."""
    if isinstance(keys.get("milestones"), dict):
        cause, remedy = "[milestones] is no list", "write [[milestones]], in double brackets"
        raise UserError("misplaced_key", cause, remedy)
    top = declared(Settings)
    tables = {heading: each for each in top.values() if (heading := heading_of(each))}
    places = dict.fromkeys(top, "above the first [heading]")
    for heading, table in tables.items():
        for key in table.inner or rules:
            places.setdefault(key, f"under a line {heading}, with no # before that")

    def check(found: object, known: Collection[str], where: str) -> None:
        for key in found if isinstance(found, dict) else ():
            if key in places and key not in known:
                raise UserError("misplaced_key", f"{key} is {where}", f"put it {places[key]}")

    check(keys, top, "at the top level")
    for heading, table in tables.items():
        for found in milestone_tables(keys) if table.kind == "tables" else [keys.get(table.key)]:
            check(found, table.inner or rules, f"under {heading}")


def commented(settings: Settings) -> str:
    """Write a new league.toml. What was not chosen, and is seldom needed, is a comment."""
    parts = []
    for key, setting in declared(Settings).items():
        value = getattr(settings, key)
        heading = heading_of(setting)
        if not heading:
            is_example = setting.example is not None and key not in settings.model_fields_set
            parts.append(_entry(setting, value, is_example))
            continue
        is_chosen = isinstance(value, Table) and bool(value.model_fields_set)
        part = _comment(setting.help) + (f"{heading}\n" if is_chosen else f"# {heading}\n")
        for name, each in setting.inner.items():
            if isinstance(value, Table):
                part += _entry(each, getattr(value, name), name not in value.model_fields_set)
            else:
                part += _entry(each, each.default, is_example=True)
        if key == "rules":
            standard = find_game(settings.game).rules({})._asdict()
            part += "".join(f"# {line_of(name, each)}" for name, each in standard.items())
        parts.append(part)
    return "\n".join(parts)


def _entry(setting: Setting, value: object, is_example: bool) -> str:
    text = f"{setting.label}. {setting.help}"
    if setting.choices:
        text += " The choices are " + ", ".join(f'"{each}"' for each in setting.choices) + "."
    if not is_example:
        return _comment(text) + line_of(setting.key, value)
    shown = value if setting.example is None else setting.example
    return _comment(text) + f"# {line_of(setting.key, shown)}"


def _comment(text: str) -> str:
    """Wrap the text. Its ## tells it from a setting that is turned off."""
    return textwrap.fill(text, 100, initial_indent="## ", subsequent_indent="## ") + "\n"

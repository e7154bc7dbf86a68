"""From the bytes of league.toml to its settings."""

import re
from pathlib import Path
from typing import Any

from simplerace_errors import UserError
from simplerace_games import DEFAULT_GAME, find_game
from simplerace_league.settings.course import LateSettings, MilestoneSettings
from simplerace_league.settings.model import FORMAT, LadderSettings, Limits, Settings
from simplerace_protocol.toml_errors import read_toml
from simplerace_protocol.validation import NEWER
from simplerace_server.maps import read_map

FILE = "league.toml"

_WITHOUT_SECONDS = re.compile(
    rb"""((?:_close|\bdue|\bfreeze)["']?[ \t]*=[ \t]*\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d)(?![:\d])"""
)


def read_keys(data: bytes) -> dict[str, Any]:
    # TOML 1.0 refuses an unquoted time without seconds, and 1.1 takes the start of its minute.
    return read_toml(FILE, _WITHOUT_SECONDS.sub(rb"\1:59.999999", data))


def map_files(keys: dict[str, Any]) -> list[str]:
    """The maps that league.toml names."""
    return [rules["map"] for rules in _rules_with_maps(keys)]


def _rules_with_maps(keys: dict[str, Any]) -> list[dict[str, Any]]:
    tables = [keys.get("rules"), keys.get("finals_rules")]
    tables += [each.get("rules") for each in _milestones(keys)]
    return [each for each in tables if isinstance(each, dict) and isinstance(each.get("map"), str)]


def _milestones(keys: dict[str, Any]) -> list[dict[str, Any]]:
    found = keys.get("milestones")
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def parse_settings(data: bytes, folder: Path = Path()) -> Settings:
    keys = read_keys(data)
    if not data.decode("utf-8-sig").strip():
        raise UserError(f"{FILE} is empty; restore it, or write format = 1 in it for the defaults")
    try:
        version = keys.get("format", 1)
        if type(version) is int and version > FORMAT:
            raise UserError(f"format is {version}, so {NEWER}")
        _check_keys_are_in_their_tables(keys)
        if version == FORMAT:  # an older file keeps the meaning that it had
            _check_ambiguous_lines(data.decode("utf-8-sig"))
        for rules in _rules_with_maps(keys):
            if Path(name := rules["map"]).name != name:
                raise UserError("a map's file must lie beside it; give just the file's name")
            rules["map"] = read_map(find_game(str(keys.get("game", DEFAULT_GAME))), name, folder)
        return Settings.parse(keys)
    except UserError as error:
        raise UserError(f"in {FILE}, {error}") from None


def _check_keys_are_in_their_tables(keys: dict[str, Any]) -> None:
    """A key belongs to the last heading above it, which is easy to overlook."""
    rules = find_game(str(keys.get("game", DEFAULT_GAME))).rules({})._fields
    places = {
        **dict.fromkeys(
            MilestoneSettings.model_fields, "under a line [[milestones]], with no # before that"
        ),
        **dict.fromkeys(LateSettings.model_fields, "under a line [late], with no # before that"),
        **dict.fromkeys(
            LadderSettings.model_fields, "under a line [ladder], with no # before that"
        ),
        **dict.fromkeys(Settings.model_fields, "above the first [heading]"),
        **dict.fromkeys(Limits.model_fields, "under a line [limits], with no # before that"),
        **dict.fromkeys(rules, "under a line [rules], with no # before that"),
    }
    for table, found, known in (
        ("at the top level", keys, Settings.model_fields),
        ("under [limits]", keys.get("limits"), Limits.model_fields),
        ("under [ladder]", keys.get("ladder"), LadderSettings.model_fields),
        ("under [late]", keys.get("late"), LateSettings.model_fields),
        *(
            ("under [[milestones]]", each, MilestoneSettings.model_fields)
            for each in _milestones(keys)
        ),
        ("under [rules]", keys.get("rules"), rules),
        ("under [finals_rules]", keys.get("finals_rules"), rules),
    ):
        for key in found if isinstance(found, dict) else ():
            if key in places and key not in known:
                raise UserError(f"{key} is {table}; put it {places[key]}")


def _check_ambiguous_lines(text: str) -> None:
    """Refuses valid TOML that may not say what its writer meant."""
    heading = hidden = ""
    for number, line in enumerate(text.splitlines(), 1):
        if found := re.match(r"\s*(#\s*)?(\[\[?[\w.]+\]\]?)\s*(#|$)", line):
            heading, hidden = (heading, found[2]) if found[1] else (found[2], "")
        elif found := re.match(r"\s*(\w+)\s*=\s*([1-9]\d{0,2})\.000\s*(#|$)", line):
            raise UserError(
                f"line {number}, {found[1]:.40} = {found[2]}.000, can be read in two ways; "
                f"write {found[2]} or {found[2]}000"
            )
        elif (heading, hidden) == ("[rules]", "[finals_rules]") and re.match(r"\s*\w+\s*=", line):
            raise UserError(
                f"line {number} would change the rules of all trials, as [finals_rules] has a # "
                "before it; delete that #, or move the line above it"
            )

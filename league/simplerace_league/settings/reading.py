"""From the bytes of league.toml to its settings."""

from pathlib import Path
from typing import Any

from simplerace_games import DEFAULT_GAME, find_game
from simplerace_league.settings.course import LateSettings, MilestoneSettings
from simplerace_league.settings.file import (
    FILE,
    FORMAT,
    ambiguous_lines,
    milestone_tables,
    read_keys,
)
from simplerace_league.settings.migration import upgraded
from simplerace_league.settings.model import LadderSettings, Limits, Settings
from simplerace_protocol.errors import UserError
from simplerace_protocol.validation import NEWER
from simplerace_server.play.maps import read_map


def map_files(keys: dict[str, Any]) -> list[str]:
    """The maps that league.toml names."""
    return [rules["map"] for rules in _rules_with_maps(keys)]


def _rules_with_maps(keys: dict[str, Any]) -> list[dict[str, Any]]:
    tables = [keys.get("rules"), keys.get("finals_rules")]
    tables += [each.get("rules") for each in milestone_tables(keys)]
    return [each for each in tables if isinstance(each, dict) and isinstance(each.get("map"), str)]


def parse_settings(data: bytes, folder: Path = Path()) -> Settings:
    """A file of an older format is read as it would be after its upgrade."""
    data = upgraded(data)
    keys = read_keys(data)
    if not data.decode("utf-8-sig").strip():
        raise UserError(
            "tbd", f"{FILE} is empty", "restore it, or write format = 1 in it for the defaults"
        )
    try:
        version = keys["format"]
        if type(version) is int and version > FORMAT:
            raise UserError("tbd", f"format is {version}, so {NEWER}")
        _check_keys_are_in_their_tables(keys)
        if line := next(ambiguous_lines(data.decode("utf-8-sig")), None):
            raise UserError("tbd", line.cause)
        if version == FORMAT and "timezone" not in keys:
            raise UserError(
                "tbd", "timezone is missing", 'add a line such as timezone = "Europe/Berlin"'
            )
        for rules in _rules_with_maps(keys):
            if Path(name := rules["map"]).name != name:
                raise UserError(
                    "tbd", "a map's file must lie beside it", "give just the file's name"
                )
            rules["map"] = read_map(find_game(str(keys.get("game", DEFAULT_GAME))), name, folder)
        return Settings.parse(keys)
    except UserError as error:
        raise UserError("tbd", f"in {FILE}, {error}") from None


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
            for each in milestone_tables(keys)
        ),
        ("under [rules]", keys.get("rules"), rules),
        ("under [finals_rules]", keys.get("finals_rules"), rules),
    ):
        for key in found if isinstance(found, dict) else ():
            if key in places and key not in known:
                raise UserError("tbd", f"{key} is {table}", f"put it {places[key]}")

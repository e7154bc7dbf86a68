"""Which keys of league.toml the staff pages show and may change. All others are only in the file.

Changes are a map like the one shown. A missing key stays as it is, and None restores its default.
"""

import hashlib
from datetime import date, datetime
from typing import Any

from simplerace_games import find_game
from simplerace_games.columns import columns_of
from simplerace_games.game import Game
from simplerace_league.settings.course import GoalSettings
from simplerace_league.settings.file import FILE
from simplerace_league.settings.model import Settings
from simplerace_protocol.errors import UserError
from simplerace_protocol.text import is_printable

Keys = dict[str, Any]

MAX_ITEMS = 100  # of a list or a map
# Each is named here, so that a new setting is only in the file until somebody decides otherwise.
_PLAIN = (
    *("name", "game", "timezone", "entries_close", "updates_close"),
    *("trials", "provisional_trials", "step_ms", "reserve_ms", "network_ms"),
    *("finalists", "finalists_from", "finals_trials", "closing_seconds", "grace_seconds"),
    *("builtin_entries", "sparring", "registration", "registration_code", "max_teams"),
)
_TABLES = {
    "limits": ("memory_mb", "processes", "disk_mb", "build_seconds", "start_seconds"),
    "ladder": ("on", "trials", "matches", "bots", "challenges", "freeze"),
    "late": ("grace_days", "penalty_percent", "max_days"),
}
_RULES = ("rules", "finals_rules")
_MILESTONE_KEYS = ("name", "due", "goals", "trials", "secret", "rules")
_GAME_DEPENDENT = ("trials", "provisional_trials", "finals_trials", "step_ms")


def revision_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def editable(keys: Keys) -> Keys:
    """What a valid file says, as JSON. Milestones are a map by their names."""
    shown = {key: keys[key] for key in _PLAIN if key in keys}
    shown |= {table: keys.get(table, {}) for table in (*_TABLES, *_RULES)}
    shown["milestones"] = {each["name"]: each for each in keys.get("milestones", [])}
    return {key: _as_json(value) for key, value in shown.items()}


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_json(each) for key, each in value.items()}
    if isinstance(value, datetime):
        return value.isoformat(" ").replace(":59.999999", "")
    return value.isoformat() if isinstance(value, date) else value


def checked_changes(changes: Keys, shown: Keys, settings: Settings) -> Keys:
    """Those that differ from what is shown, with what follows from a change of the game."""
    _check_keys(changes, (*_PLAIN, *_TABLES, *_RULES, "milestones"))
    name = changes.get("game", settings.game)
    if not isinstance(name, str):
        raise UserError("tbd", "game should be the name of a game")
    game = find_game(name)
    changes = _differing(changes, shown)
    if game.name != settings.game:
        changes = _differing(_merged(_defaults_for_game(shown, game), changes), shown)

    def checked(table: Keys, before: Keys) -> Keys:
        return {key: checked_value(key, value, before.get(key)) for key, value in table.items()}

    def checked_value(key: str, value: Any, before: Any) -> Any:
        if key in _TABLES:
            return checked(_check_keys(value, _TABLES[key], key), before)
        if key == "milestones":
            return {
                name: None if each is None else checked_milestone(name, each, before)
                for name, each in _check_keys(value, None, key).items()
            }
        if key in _RULES:
            _check_rules(value, before or {}, game, find_game(settings.game))
        elif key == "goals" and isinstance(value, list):
            _check_goals(value)
        else:
            _check_value(key, value)
        return value

    def checked_milestone(name: str, value: object, milestones: Keys) -> Keys:
        keys = _check_keys(value, _MILESTONE_KEYS, "a milestone")
        if name in milestones:
            return checked(keys, milestones[name])
        return checked({"name": name} | keys, {})

    return checked(changes, shown)


def _differing(changes: Keys, shown: Keys) -> Keys:
    found = {}
    for key, value in changes.items():
        before = shown.get(key)
        if isinstance(value, dict) and isinstance(before, dict):
            if inner := _differing(value, before):
                found[key] = inner
        elif value != before or isinstance(value, bool) != isinstance(before, bool):
            found[key] = value
    return found


def _merged(first: Keys, second: Keys) -> Keys:
    both = (key for key in second if all(isinstance(x.get(key), dict) for x in (first, second)))
    return first | second | {key: _merged(first[key], second[key]) for key in both}


def _defaults_for_game(shown: Keys, game: Game) -> Keys:
    usual = Settings.parse({"game": game.name})
    ladder = {"trials": None, "bots": None} | ({} if game.seats > 1 else {"on": None})
    return {
        **{key: getattr(usual, key) for key in _GAME_DEPENDENT if key in shown},
        **{table: dict.fromkeys(shown[table]) for table in _RULES},
        "ladder": ladder,
        "milestones": {
            name: {"rules": dict.fromkeys(each["rules"])}
            for name, each in shown["milestones"].items()
            if "rules" in each
        },
    }


def _check_keys(table: object, allowed: tuple[str, ...] | None, name: str = "settings") -> Keys:
    if not isinstance(table, dict) or len(table) > MAX_ITEMS:
        raise UserError("tbd", f"{name} should be a map of up to {MAX_ITEMS} keys")
    for key in table:
        if allowed is not None and key not in allowed:
            if name == "settings" and key in Settings.model_fields:
                raise UserError("tbd", f"{key} can be changed only in {FILE}, on the server")
            raise UserError(
                "tbd", f"there is no key {key!r:.40} in {name}", f"use {', '.join(allowed)}"
            )
    return table


def _check_value(key: str, value: object) -> None:
    """Only that it can be written. Reading the new file judges its meaning."""
    if value is None:
        return
    for each in value if isinstance(value, list) and len(value) <= MAX_ITEMS else [value]:
        if not isinstance(each, str | int | float):
            raise UserError("tbd", f"{key} should be a text, a number, true, false or a short list")
        if isinstance(each, str) and not is_printable(each):
            raise UserError("tbd", f"{key} has a character that is not printable", "type it again")


def _check_goals(goals: list[Any]) -> None:
    for goal in goals:
        for key, value in _check_keys(goal, tuple(GoalSettings.model_fields), "a goal").items():
            _check_value(key, value)


def _check_rules(changes: object, before: Keys, game: Game, earlier_game: Game) -> None:
    known = (*columns_of(game.rules_type), *before)
    for key, value in _check_keys(changes, known, "rules").items():
        _check_value(key, value)
        if key == "map" and (_is_file(value, game) or _is_file(before.get(key), earlier_game)):
            raise UserError(
                "tbd",
                f"a map's file can be named or replaced only in {FILE}, on the server",
                "here you can choose among the built-in maps",
            )


def _is_file(name: object, game: Game) -> bool:
    return name is not None and name not in list(game.maps.names if game.maps else ())

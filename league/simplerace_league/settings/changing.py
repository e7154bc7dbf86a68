"""Changing league.toml from the staff pages and the API.

Changes are a map like the one shown. A missing key stays as it is, and None restores its default.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any

from simplerace_games import find_game
from simplerace_games.columns import columns_of
from simplerace_games.game import Game
from simplerace_league.operations import (
    Confirm,
    Group,
    Help,
    Internal,
    Said,
    ask_first,
    operation,
    record,
)
from simplerace_league.people.callers import Caller
from simplerace_league.records import Status
from simplerace_league.settings.fields import Setting, declared
from simplerace_league.settings.migration import upgraded
from simplerace_league.settings.model import Settings, defaults_of_game
from simplerace_league.settings.text import FILE, Keys, merged, read_keys, rewritten
from simplerace_league.store.folder import League
from simplerace_league.store.milestones import terms_of
from simplerace_league.times import show_time
from simplerace_protocol.errors import UserError
from simplerace_protocol.text import is_printable
from simplerace_protocol.validation import mistake_at, together, unknown_key

MAX_HISTORY_CHARACTERS = 4000
MAX_ITEMS = 100  # of a list or a map
HOST_KEYS = "host_keys"  # in the metadata: the paths of the settings that the server sets


@dataclass
class EditableSettings:
    revision: str
    settings: Keys  # only what the file says
    current: Internal[Settings]  # with the defaults
    bots: list[str]
    has_entries: bool
    set_by_server: Internal[list[str]]


@dataclass
class Saved(Said):
    revision: str  # of the file as it is now


@operation(
    "read-settings", "read", Group.SETUP, "organiser", command=None, path="/api/staff/settings"
)
def editable_settings(league: League, caller: Caller) -> EditableSettings:
    """Give the settings that league.toml states, and the file's revision."""
    data = (league.folder / FILE).read_bytes()
    settings, bots = league.check_settings(data)
    written = _editable(read_keys(upgraded(data)))
    metadata = league.metadata()
    return EditableSettings(
        _revision_of(data), written, settings, bots, "game" in metadata, metadata.get(HOST_KEYS, [])
    )


@operation("settings", "change", Group.SETUP, "organiser", command=None)
def edit_settings(
    league: League,
    caller: Caller,
    revision: Annotated[str, Help("The revision that the changes were made for.")],
    settings: Annotated[Keys, Help("Only the settings that should change.")],
    *,
    confirm: Confirm = False,
) -> Saved:
    """Change the settings. A refusal's `fields` are the keys that are wrong."""
    old_text = upgraded(_read_unchanged(league, revision))
    old, _ = league.check_settings(old_text)
    shown = _editable(read_keys(old_text))
    changes, game = settings, settings.get("game", old.game)
    if game != old.game:
        changes = merged(_changes_for_game(league, game, shown), _differing(changes, shown))
    sifter = _Sifter(find_game(old.game), find_game(game), league.metadata().get(HOST_KEYS, []))
    changes = sifter.table("", _differing(changes, shown), shown, declared(Settings))
    new_text = rewritten(old_text, changes)
    try:
        new, _ = league.check_settings(new_text)
    except UserError as error:
        sifter.mistakes.append(_with_milestones_named(error, shown, changes))
    if sifter.mistakes:
        raise together(sifter.mistakes)
    if not changes:
        return Saved(["Nothing has changed."], revision)
    ask_first(confirm, *_consequences(league, old, new))
    what = "; ".join(described(changes, shown))[:MAX_HISTORY_CHARACTERS]
    record(league, caller, "settings", reason=what)
    _read_unchanged(league, revision)  # a text editor takes no lock
    try:
        league.replace_settings(new_text)
    except OSError as error:
        raise UserError(
            "cannot_write",
            f"{FILE} cannot be replaced ({error.strerror}), so nothing has changed",
            "give the server room, and the right to write in the league's folder",
        ) from None
    league.reload_settings()
    return Saved(["The settings are saved, and apply from now."], _revision_of(new_text))


def _revision_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _read_unchanged(league: League, revision: str) -> bytes:
    text = (league.folder / FILE).read_bytes()
    if _revision_of(text) != revision:
        raise UserError(
            "newer_edit",
            "the settings have changed since you read them, so nothing was saved",
            "read them again, and send your changes with the new revision",
        )
    return text


def _editable(keys: Keys) -> Keys:
    """Keep the keys that the pages may change. Milestones become a map by their names."""
    shown = {}
    for key, setting in declared(Settings).items():
        if setting.kind == "tables":
            shown[key] = {each["name"]: each for each in keys.get(key, [])}
        elif setting.kind == "table":
            shown[key] = {k: v for k, v in keys.get(key, {}).items() if setting.inner[k].section}
        elif setting.kind == "rules":
            shown[key] = keys.get(key, {})
        elif setting.section and key in keys:
            shown[key] = keys[key]
    return shown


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


def _changes_for_game(league: League, name: object, shown: Keys) -> Keys:
    """Make the changes that follow from playing another game."""
    try:
        if "game" in league.metadata():
            cause = "the game cannot change once there are entries"
            raise UserError("game_is_fixed", cause, "make a new league")
        game = find_game(str(name))
    except UserError as error:
        raise mistake_at("game", error) from None
    ladder = dict.fromkeys(["trials", "bots"] if game.seats > 1 else ["trials", "bots", "on"])
    return {
        **{key: value for key, value in defaults_of_game(game.name).items() if key in shown},
        **{table: dict.fromkeys(shown[table]) for table in ("rules", "finals_rules")},
        "ladder": ladder,
        "milestones": {
            name: {"rules": dict.fromkeys(each["rules"])}
            for name, each in shown["milestones"].items()
            if "rules" in each
        },
    }


class _Sifter:
    """Keeps the changes that the pages may write, and notes a mistake for each other one.

    It does not judge their meaning. Reading the new file does that.
    """

    def __init__(self, old_game: Game, game: Game, set_by_server: list[str]) -> None:
        self._old_game, self._game, self._set_by_server = old_game, game, set_by_server
        self.mistakes: list[UserError] = []

    def table(self, path: str, changes: object, before: Keys, known: dict[str, Setting]) -> Keys:
        kept = {}
        for key, value in _as_map(changes).items():
            with self._noting(path + key):
                if key not in known:
                    raise unknown_key(key, [each for each in known if known[each].section])
                if path + key in self._set_by_server:
                    cause = "this is set for all leagues on the server"
                    raise UserError("set_by_server", cause, "ask the server's administrator")
                if not known[key].section:
                    raise _only_in_the_file("this setting")
                kept[key] = self._value(f"{path}{key}.", value, before.get(key) or {}, known[key])
        return kept

    def _value(self, path: str, value: Any, before: Any, setting: Setting) -> Any:
        if setting.kind == "table":
            return self.table(path, value, before, setting.inner)
        if setting.kind == "rules":
            return self._rules(path, value, before)
        if setting.key == "milestones":
            return self._milestones(path, value, before, setting.inner)
        if setting.kind == "tables" and isinstance(value, list) and len(value) <= MAX_ITEMS:
            return [self.table(f"{path}{at}.", x, {}, setting.inner) for at, x in enumerate(value)]
        return _writable(value)

    def _milestones(self, path: str, value: Any, before: Keys, known: dict[str, Setting]) -> Keys:
        kept: Keys = {}
        for name, keys in _as_map(value).items():
            with self._noting(path + name):
                if keys is None:
                    kept[name] = None
                    continue
                if name not in before:
                    keys = {"name": name} | _as_map(keys)
                if changes := self.table(f"{path}{name}.", keys, before.get(name, {}), known):
                    kept[name] = changes
        return kept

    def _rules(self, path: str, changes: object, before: Keys) -> Keys:
        known, kept = [*columns_of(self._game.rules_type), *before], {}
        for key, value in _as_map(changes).items():
            with self._noting(path + key):
                if key not in known:
                    raise unknown_key(key, known)
                maps = (value, self._game), (before.get(key), self._old_game)
                if key == "map" and any(_is_file(name, game) for name, game in maps):
                    raise _only_in_the_file("a map's file")
                kept[key] = _writable(value)
        return kept

    @contextmanager
    def _noting(self, key: str) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.mistakes.append(mistake_at(key[:200], error))


def _only_in_the_file(what: str) -> UserError:
    return UserError(
        "only_in_file", f"the pages cannot change {what}", f"edit {FILE} on the server"
    )


def _is_file(name: object, game: Game) -> bool:
    return name is not None and name not in list(game.maps.names if game.maps else ())


def _as_map(value: object) -> Keys:
    if not isinstance(value, dict) or len(value) > MAX_ITEMS:
        raise UserError("bad_value", "that is no map", f"send a map of up to {MAX_ITEMS} keys")
    return value


def _writable(value: object) -> object:
    if value is None:
        return None
    for each in value if isinstance(value, list) and len(value) <= MAX_ITEMS else [value]:
        if not isinstance(each, str | int | float):
            remedy = f"send a text, a number, true, false or a list of up to {MAX_ITEMS} of those"
            raise UserError("bad_value", "that cannot be a setting", remedy)
        if isinstance(each, str) and not is_printable(each):
            raise UserError("bad_value", "a character is not printable", "type it again")
    return value


def _with_milestones_named(error: UserError, shown: Keys, changes: Keys) -> UserError:
    """Make the error's fields name each milestone as the changes do, and not by its place."""
    names = [k for k, v in (shown["milestones"] | changes.get("milestones", {})).items() if v]
    fields = {}
    for key, message in error.fields.items():
        match key.split("."):
            case ["milestones", place, *rest]:
                key = ".".join(["milestones", names[int(place)], *rest])
        fields[key] = message
    error.fields = fields
    return error


def described(changes: Keys, before: Keys, within: str = "") -> Iterator[str]:
    """Describe the changes for the history. Assistants read it, so it leaves out secrets."""
    for key, value in changes.items():
        name, old = within + key, before.get(key)
        if within == "milestones." and value is None:
            yield f"milestone {key} removed"
        elif within == "milestones." and old is None:
            yield f"milestone {value['name']} added, due {value['due']}"
        elif key == "registration_code" or (key == "rules" and within not in ("", "milestones.")):
            yield f"{name} changed"
        elif isinstance(value, dict):
            yield from described(value, old or {}, f"{name}.")
        else:
            was, now = (
                "the default" if each is None else json.dumps(each, ensure_ascii=False)
                for each in (old, value)
            )
            yield f"{name} from {was} to {now}"


def _consequences(league: League, old: Settings, new: Settings) -> Iterator[str]:
    """Say what an organiser may not expect, and cannot simply take back."""
    before, after, now = league.status(old), league.status(new), league.now()
    if new.game != old.game:
        yield (
            f"The game becomes {new.game}, with {new.trials} trials and {new.step_ms:g} ms a step. "
            f"The changes to the rules of {old.game}, and its bots on the ladder, are taken out."
        )
    yield from _runs_played_again(league, before, after)
    yield from _milestones_affected(league, before, after)
    if not before.closed and before.is_open_at(now) and not after.is_open_at(now):
        yield "The last date for new versions has passed, so the league closes at once."
    if before.closed and old.run_settings != new.run_settings:
        yield "The league is closed, so its runs keep their settings until you rejudge all teams."
    if old.timezone != new.timezone:
        earlier = _deadlines(before)
        for name, moment in _deadlines(after).items():
            if moment and (was := earlier.get(name)) and was != moment:
                times = (show_time(each, new.zone) for each in (was, moment))
                yield f"{name} moves from {' to '.join(times)}."


def _deadlines(status: Status) -> dict[str, float | None]:
    return {
        "The last date for new teams": status.entries_close,
        "The last date for new versions": status.updates_close,
        "The ladder's freeze": status.ladder.freeze if status.ladder else None,
    } | {f"The milestone {each.name}": each.due for each in status.milestones}


def _runs_played_again(league: League, before: Status, after: Status) -> Iterator[str]:
    outdated = {
        run.kind
        for team in league.read.teams().values()
        for run in team.runs
        if run.kind in ("provisional", "ladder") and run.voided is None
        if before.has_current_settings(run) and not after.has_current_settings(run)
    }
    if "provisional" in outdated:
        yield "The provisional scores no longer count, and each team's version is played again."
    if "ladder" in outdated and after.ladder:
        yield "The ladder's matches no longer count, and its ratings begin again."


def _milestones_affected(league: League, before: Status, after: Status) -> Iterator[str]:
    earlier = {each.key: each for each in before.milestones}
    later = {each.key: each for each in after.milestones}
    for key, each in earlier.items():
        is_played = each.seed is not None
        if key in before.released and later.get(key) != each:
            yield f"The released marks of {each.name} stand, until you release them again."
        elif key not in later and key in league.stored_milestones():
            yield (
                f"{each.name} {'was played' if is_played else 'has decisions for some teams'}. "
                "Its marks, extensions and overrides no longer count once it is removed, or gets "
                "both another name and another date. Putting the name back restores them."
            )
        elif is_played and later[key].seed is None:
            yield f"{each.name} was played. It opens again, and has no marks until its new date."
        elif is_played and terms_of(later[key]) != terms_of(each):
            yield f"{each.name} was played, and its marks may change at once."
    for key, each in later.items():
        was_past = key in earlier and earlier[key].due < league.now()
        if each.seed is None and each.due < league.now() and not was_past:
            yield f"The date of {each.name} has passed, so it is played at once."

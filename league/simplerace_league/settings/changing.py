"""Editing league.toml."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from simplerace_league.access import query
from simplerace_league.operations import record
from simplerace_league.people.callers import Caller
from simplerace_league.records import Status
from simplerace_league.settings import FILE, Settings, read_keys
from simplerace_league.settings.editing import Keys, checked_changes, editable, revision_of
from simplerace_league.settings.migration import upgraded
from simplerace_league.settings.rewriting import rewritten
from simplerace_league.store.folder import League
from simplerace_league.store.milestones import terms_of
from simplerace_league.times import show_time
from simplerace_protocol.errors import UserError

MAX_HISTORY_CHARACTERS = 4000


class NewerEdit(UserError):
    """The file is no longer the one that the changes were made for."""


class Edit(NamedTuple):
    revision: str  # of the file as it is now
    unconfirmed: list[str]  # what it would do; if there is any, nothing was saved


def edit_settings(
    league: League, caller: Caller, revision: str, changes: Keys, *, confirm: bool = False
) -> Edit:
    caller.require("organiser")
    with league.db.writing():
        old_text = upgraded(_read_unchanged(league, revision))
        old, _ = league.check_settings(old_text)
        shown = editable(read_keys(old_text))
        if "game" in league.metadata() and changes.get("game", old.game) != old.game:
            raise UserError(
                "tbd", "the game cannot change once there are entries", "make a new league"
            )
        if not (changes := checked_changes(changes, shown, old)):
            return Edit(revision, [])
        new_text = rewritten(old_text, changes)
        new, _ = league.check_settings(new_text)
        if not confirm and (will := list(_consequences(league, old, new))):
            return Edit(revision, will)
        what = "; ".join(_described(changes, shown))[:MAX_HISTORY_CHARACTERS]
        record(league, caller, "settings", reason=what)
        _read_unchanged(league, revision)  # a text editor takes no lock
        try:
            league.replace_settings(new_text)
        except OSError as error:
            raise UserError(
                "tbd",
                f"{FILE} cannot be replaced ({error.strerror}), so nothing has changed",
                "the server needs room and the right to write in the league's folder",
            ) from None
        league.reload_settings()
    return Edit(revision_of(new_text), [])


def _read_unchanged(league: League, revision: str) -> bytes:
    text = (league.folder / FILE).read_bytes()
    if revision_of(text) != revision:
        raise NewerEdit(
            "tbd",
            "the settings have changed since you read them, so nothing was saved",
            "read them again, and send your changes with the new revision",
        )
    return text


def _described(changes: Keys, before: Keys, within: str = "") -> Iterator[str]:
    """Assistants read the history, so it holds no code and no rules of a milestone."""
    for key, value in changes.items():
        name, old = within + key, before.get(key)
        if within == "milestones." and value is None:
            yield f"milestone {key} removed"
        elif within == "milestones." and old is None:
            yield f"milestone {value['name']} added, due {value['due']}"
        elif key == "registration_code" or (key == "rules" and within not in ("", "milestones.")):
            yield f"{name} changed"
        elif isinstance(value, dict):
            yield from _described(value, old or {}, f"{name}.")
        else:
            was, now = (
                "the default" if each is None else json.dumps(each, ensure_ascii=False)
                for each in (old, value)
            )
            yield f"{name} from {was} to {now}"


def _consequences(league: League, old: Settings, new: Settings) -> Iterator[str]:
    """What an organiser may not expect, and cannot simply take back."""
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


class EditableSettings(NamedTuple):
    revision: str
    written: Keys  # only what the file says
    settings: Settings  # with the defaults
    bots: list[str]
    has_entries: bool


@query("organiser")
def editable_settings(league: League, caller: Caller) -> EditableSettings:
    data = (league.folder / FILE).read_bytes()
    settings, bots = league.check_settings(data)
    has_entries = "game" in league.metadata()
    return EditableSettings(
        revision_of(data), editable(read_keys(upgraded(data))), settings, bots, has_entries
    )

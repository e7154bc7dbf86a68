"""league.toml, as the organiser's form shows it."""

from typing import NamedTuple

from simplerace_league.people.callers import Caller
from simplerace_league.queries.access import query
from simplerace_league.settings import FILE, Settings, read_keys
from simplerace_league.settings.editing import Keys, editable, revision_of
from simplerace_league.store.folder import League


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
        revision_of(data), editable(read_keys(data)), settings, bots, has_entries
    )

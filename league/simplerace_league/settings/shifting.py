"""Moving every date of league.toml by whole weeks, to the same time on the clock."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from simplerace_league.settings.deadlines import parse_moment
from simplerace_league.settings.fields import Setting, declared
from simplerace_league.settings.model import Settings
from simplerace_league.settings.text import Keys
from simplerace_protocol.errors import UserError


def shifted_dates(keys: Keys, weeks: int, zone: ZoneInfo) -> Keys:
    """Give the changes to a valid file's keys, as `rewritten` takes them."""

    def changes_in(table: Keys, settings: dict[str, Setting]) -> Keys:
        changes: Keys = {}
        for key, value in table.items():
            kind, inner = settings[key].kind, settings[key].inner
            if kind == "date":
                changes[key] = _shifted(value.strip(), timedelta(weeks=weeks), zone)
            elif kind == "table":
                changes[key] = changes_in(value, inner)
            elif key == "milestones":
                changes[key] = {each["name"]: changes_in(each, inner) for each in value}
        return {key: value for key, value in changes.items() if value}

    return changes_in(keys, declared(Settings))


def _shifted(typed: str, by: timedelta, zone: ZoneInfo) -> str:
    if ":" not in typed:
        return str(date.fromisoformat(typed) + by)
    local = parse_moment(typed, zone).astimezone(zone).replace(tzinfo=None) + by
    is_whole_minute = (local.second, local.microsecond) == (59, datetime.max.microsecond)
    precision = "minutes" if is_whole_minute else "auto"
    text = local.isoformat(" ", precision)
    try:
        parse_moment(text, zone)
    except UserError:  # the clocks change then, so take the later of the two readings
        readings = (local.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
        return max(readings, key=datetime.timestamp).isoformat(" ", precision)
    return text

"""Starting a league from an earlier one, such as next year's course."""

import secrets
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from math import ceil
from pathlib import Path
from typing import cast

from simplerace_games.game import counted
from simplerace_league import settings
from simplerace_league.contest.phases import create
from simplerace_league.copies.earlier import names_in_later_leagues
from simplerace_league.copies.search import versions_to_compare
from simplerace_league.operations import Said
from simplerace_league.people.callers import StaffRole
from simplerace_league.records import Entry
from simplerace_league.settings import Settings
from simplerace_league.settings.changing import HOST_KEYS
from simplerace_league.settings.shifting import shifted_dates
from simplerace_league.settings.text import rewritten
from simplerace_league.store import earlier
from simplerace_league.store.folder import ENTRIES, League, settings_files
from simplerace_league.times import show_time
from simplerace_protocol.errors import Advice, UserError

USUAL_WEEKS = 52
MAX_WEEKS = 520
WEEK_SECONDS = 7 * 24 * 3600


def create_from(
    old: Path,
    new: Path,
    weeks: int = USUAL_WEEKS,
    title: str | None = None,
    *,
    now: Callable[[], float] = time.time,
) -> Said:
    """Make a league with the old one's settings, benchmarks and staff, and its dates moved.

    The old entries join its search for copies. The staff have no tokens and no platform IDs yet.
    The old league is only read, and the new folder appears once it is whole.
    """
    if not 0 <= weeks <= MAX_WEEKS:
        cause, remedy = f"the dates cannot move by {weeks} weeks", f"give 0 to {MAX_WEEKS}"
        raise UserError("bad_value", cause, remedy, field="weeks")
    if new.exists() and not (new.is_dir() and not any(new.iterdir())):
        raise UserError("exists", f"{new} exists already", "name a new or empty folder")
    new = new.resolve()
    if new.is_relative_to(old.resolve()):
        raise UserError("bad_value", f"{new} is inside the old league", "name a folder beside it")
    with earlier.opened_copy(old, now) as source:
        text = _new_settings(source, weeks, title)
        chosen = settings.parse_settings(text, source.folder)
        _refuse_past_dates(chosen, weeks, now())
        new.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{new.name}-", dir=new.parent) as scratch:
            draft = Path(scratch, "draft")
            create(draft, chosen)
            for path in settings_files(source.folder):
                shutil.copyfile(path, draft / path.name)
            (draft / settings.FILE).write_bytes(text)
            with closing(League(draft, now)) as league, league.db.writing():
                said = _carry_over(source, old / ENTRIES, league)
            draft.rename(new)
    return Said([f"Its dates are {counted(weeks, 'week')} later than before.", *said])


def _new_settings(source: League, weeks: int, title: str | None) -> bytes:
    text = (source.folder / settings.FILE).read_bytes()
    changes = shifted_dates(settings.read_keys(text), weeks, source.settings.zone)
    if title is not None:
        changes["name"] = title
    if source.settings.registration_code:
        changes["registration_code"] = secrets.token_hex(6)
    return rewritten(text, changes)


def _refuse_past_dates(chosen: Settings, weeks: int, now: float) -> None:
    """A past date would close the league, or mark a milestone, before anyone has entered."""
    dates = [chosen.entries_close, chosen.updates_close, chosen.ladder.freeze]
    dates += [each.due for each in chosen.milestones]
    first = min((each.timestamp() for each in dates if each), default=now)
    if first < now:
        raise UserError(
            "past_date",
            f"the first date would be {show_time(first, chosen.zone)}, which has passed",
            f"move the dates by {weeks + ceil((now - first) / WEEK_SECONDS)} weeks or more",
            field="weeks",
        )


def _carry_over(source: League, archives: Path, league: League) -> list[str]:
    """Add the staff, the benchmarks and the entries to compare, and say what was added."""

    def add(entry: Entry, team_id: int, version: int, received: float) -> None:
        if entry.kind == "code":
            path = archives / source.archive_path(entry.content).name
            if not path.is_file():
                cause, remedy = f"the entry {path} is missing", "restore it from a backup"
                raise UserError("no_files", cause, remedy)
            league.save_archive(entry.content, path.read_bytes())
        league.write.add_entry(
            team_id, version, received, entry.kind, entry.content, entry.size, any_bot=entry.any_bot
        )
        league.write.set_metadata("game", league.game.name)

    league.write.set_metadata(HOST_KEYS, source.metadata().get(HOST_KEYS, []))
    staff = source.people.staff()
    for person in staff:
        league.people.save_staff(None, person.name, cast(StaffRole, person.role))
    marking = source.marking()
    benchmarks = 0
    for team in marking.tables.teams.values():
        entry = team.counting_version()
        if team.is_benchmark and entry and entry.kind != "connected":
            team_id = league.write.add_team(team.name, team.alias)
            league.write.update_team(team_id, "benchmark", True)
            add(entry, team_id, 1, league.now())
            benchmarks += 1
    entries = [
        each
        for each in versions_to_compare(marking)
        if each.kind == "code" and not marking.tables.team(each.team).is_benchmark
    ]
    teams = [*map(marking.tables.team, sorted({each.team for each in entries}))]
    names = names_in_later_leagues(source, teams)
    new_ids = {old_id: league.write.add_earlier_team(name) for old_id, name in names.items()}
    for each in entries:
        add(each, new_ids[each.team], each.version, each.received)
    said = [
        f"It has {counted(benchmarks, 'benchmark')}, and keeps "
        f"{counted(len(entries), 'earlier version')} for the search for copies."
    ]
    if league.settings.registration_code:
        said.append("Its settings have a new code for signing up.")
    if staff:
        who = ", ".join(each.name for each in staff)
        text = f"Its staff are {who}. Their old tokens do not work here, so give each a new one."
        said.append(Advice(text, "add-staff"))
    return said

"""Handing in. Uploads, `league add` and connected teams all end in `_add_version`."""

import secrets
from collections.abc import Sequence
from datetime import tzinfo
from typing import NamedTuple

from simplerace_games.registry import Origin
from simplerace_league.contest import entries
from simplerace_league.contest.builtin_entries import refuse_builtin
from simplerace_league.contest.ranking import ABSENT
from simplerace_league.course import late_work
from simplerace_league.operations import command, record
from simplerace_league.people.callers import LEAGUE, Caller, NotAllowed
from simplerace_league.people.teams import find_or_add_team
from simplerace_league.play.runs import advance
from simplerace_league.records import Entry, EntryKind, Run, RunKind, Team
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError
from simplerace_server.launch import bundle

MAX_UPLOAD_BYTES = 50 * 1024**2


class Bot(NamedTuple):
    kind: EntryKind
    content: str  # the hash of its files, or its name
    archive: bytes = b""

    @classmethod
    def of_files(cls, files: bundle.Files) -> "Bot":
        return cls("code", *bundle.pack(files))


class Receipt(NamedTuple):
    team: Team
    entry: Entry
    zone: tzinfo
    late_notes: Sequence[str] = ()
    team_is_new: bool = False

    @property
    def text(self) -> str:
        notes = filter(None, [entries.choice_note(self.team), entries.late_note(self.entry)])
        return "\n".join(
            [entries.receipt(self.team, self.entry, self.zone), *notes, *self.late_notes]
        )


@command("team")
def hand_in(
    league: League, caller: Caller, bot: Bot, received: float, late_for: Sequence[str] | None = None
) -> Receipt:
    """Take a team's bot. `received` decides whether it is on time, however late this is called."""
    team = league.team_with_id(caller.team or 0)
    receipt = _receive(league, caller, team, bot, received, late_for)
    settings = league.status().run_settings["provisional"]
    league.write.add_run("provisional", (receipt.entry,), secrets.randbits(128), settings, received)
    return receipt


@command("organiser")
def add_entry(
    league: League,
    caller: Caller,
    name: str,
    bot: Bot,
    received: float,
    *,
    new_team: bool = False,
    benchmark: bool = False,
    late_for: Sequence[str] | None = None,
) -> Receipt:
    is_builtin = bot.kind == "builtin"
    team, is_new = find_or_add_team(
        league, name, surely_new=new_team or benchmark, is_builtin=is_builtin
    )
    if benchmark and not team.is_benchmark:
        if not is_new:
            raise UserError("tbd", f"{team.name} is a team", "give the benchmark a name of its own")
        league.write.update_team(team.id, "benchmark", True)
        team = league.team_with_id(team.id)
    return _receive(league, caller, team, bot, received, late_for)._replace(team_is_new=is_new)


def _receive(
    league: League,
    caller: Caller,
    team: Team,
    bot: Bot,
    received: float,
    late_for: Sequence[str] | None,
) -> Receipt:
    entry = _add_version(league, caller, team, bot, received)
    notes = late_work.ask_with_upload(league, caller, team, entry, late_for)
    return Receipt(team, entry, league.settings.zone, notes)


@command("team")
def begin_qualifying(league: League, caller: Caller, bot_name: str, now: float) -> Run:
    """The run that a connected team is to play: its closing run, or that of a new version."""
    advance(league, LEAGUE)
    status, team = league.status(), league.team_with_id(caller.team or 0)
    kind: RunKind = "closing" if status.closed else "provisional"
    received = now
    if status.closed:
        counting = team.counting_version()
        for entry in (each for each in team.versions if each.kind == "connected"):
            run = status.run_of(team, "closing", entry)
            if run and run.left and entry in (counting, team.counting_version(status.published)):
                return run
            if run and any(each.verdict != ABSENT for each in league.read.trials(run)):
                raise UserError(
                    "tbd",
                    f"{team.name} has had its closing run",
                    "connect with mode standby to play the finals",
                )
        # A team that skipped the provisional runs may still begin while the others do.
        in_time = now <= status.closed + league.settings.closing_seconds and not status.published
        if in_time and not team.versions:
            received = status.closed
    entry = _add_version(league, caller, team, Bot("connected", bot_name), received)
    advance(league, LEAGUE)
    if run := status.run_of(league.team_with_id(team.id), kind, entry):
        return run
    raise UserError(
        "tbd",
        f"the organiser or the team has chosen another of {team.name}'s versions to count, "
        "so this bot is not played",
    )


def _add_version(league: League, caller: Caller, team: Team, bot: Bot, received: float) -> Entry:
    status, size = league.status(), len(bot.archive)
    if reason := entries.why_unsuitable(status, team, bot.kind, size):
        raise UserError("tbd", reason)
    if reason := entries.why_refused(league.deadlines(), team, received):
        raise NotAllowed("tbd", reason)
    too_late = entries.why_too_late(status, team, received)
    if too_late and bot.kind == "connected":  # no milestone could play it
        raise NotAllowed("tbd", too_late)
    if bot.archive:
        bundle.stored_manifest(bot.archive).check_fit(league.game)
    any_bot = league.settings.builtin_entries or caller.is_staff
    if not any_bot and bot.kind != "connected":
        refuse_builtin(bot.content, bot.archive)
    if bot.archive:
        league.save_archive(bot.content, bot.archive)  # before its receipt exists
    if not team.versions:
        league.write.set_metadata("game", league.game.name)
        league.write.set_metadata("origin", Origin.of(league.game))
    version = len(team.versions) + 1
    record(league, caller, "hand_in", team.id, version=version)
    return league.write.add_entry(
        team.id,
        version,
        received,
        bot.kind,
        bot.content,
        size,
        marks_only=bool(too_late),
        any_bot=any_bot,
    )

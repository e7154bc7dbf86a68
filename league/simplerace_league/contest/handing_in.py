"""Handing in. Uploads, `league add` and connected teams all end in `_add_version`."""

import io
import secrets
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from pydantic import Field

from simplerace_games.registry import Origin
from simplerace_league.contest import disk, entries, requirements
from simplerace_league.contest.builtin_entries import refuse_builtin
from simplerace_league.contest.environment import python_of
from simplerace_league.contest.ranking import ABSENT
from simplerace_league.contest.upload_limits import MAX_LABEL, check_label
from simplerace_league.course import late_work
from simplerace_league.operations import (
    Confirm,
    Created,
    Group,
    Help,
    Internal,
    NameOfTeam,
    ask_first,
    guarded,
    operation,
    record,
)
from simplerace_league.people.callers import LEAGUE, Caller
from simplerace_league.people.teams import NewTeam, find_or_add_team
from simplerace_league.play.runs import advance
from simplerace_league.records import Entry, EntryKind, Run, RunKind, Team
from simplerace_league.sandbox.bubblewrap import Host
from simplerace_league.sandbox.languages import require_program
from simplerace_league.store.folder import League
from simplerace_league.times import Moment
from simplerace_protocol.errors import Advice, UserError
from simplerace_server.launch import bundle
from simplerace_server.launch.bundle.ignored import OWN_FILE


class Bot(NamedTuple):
    kind: EntryKind
    content: str  # the hash of its files, or its name
    archive: bytes = b""
    left_out: tuple[str, ...] = ()  # the files of secrets that came with it

    @classmethod
    def of_files(cls, files: bundle.Files) -> "Bot":
        return cls("code", *bundle.pack(files))


@dataclass
class Receipt(Created):
    version: int
    received: Moment
    kind: str
    sha256: str | None
    label: str
    failed: bool
    receipt: str
    entry: Internal[Entry]


Upload = Annotated[
    Bot,
    Help(
        "A .py file, a folder, a zip, a weights file or the name of a built-in bot.", "BOT", "bot"
    ),
]
# It decides whether the bot is on time, however much later the operation runs.
Received = Annotated[float, Help("", source="received")]
LateFor = Annotated[
    list[str] | None,
    Help(
        "A milestone for which this version is to count late, which spends grace days or costs "
        "points. That is the default only if the team has nothing on time.",
        "MILESTONE",
    ),
]
NotLate = Annotated[bool, Help("Count this version late for no milestone.")]
Label = Annotated[
    str,
    Field(max_length=MAX_LABEL),
    Help("A note on this version, such as its commit. Only the team and the staff see it.", "TEXT"),
]


@operation("hand-in", "change", Group.OWN_TEAM, "team", path="/api/entries", limit=("uploads", 10))
def hand_in(
    league: League,
    caller: Caller,
    bot: Upload,
    received: Received,
    *,
    late_for: LateFor = None,
    not_late: NotLate = False,
    label: Label = "",
) -> Receipt:
    """Hand in a bot."""
    check_label(label)
    team = league.team_of(caller)
    receipt = _receive(league, caller, team, bot, received, late_for, not_late, label)
    settings = league.status().run_settings["provisional"]
    league.write.add_run("provisional", (receipt.entry,), secrets.randbits(128), settings, received)
    return receipt


@operation("add", "change", Group.TEAMS, "organiser")
def add_entry(
    league: League,
    caller: Caller,
    team: NameOfTeam,
    bot: Upload,
    received: Received,
    *,
    new_team: NewTeam = False,
    benchmark: Annotated[
        bool,
        Help(
            "Add it as a staff solution. It appears in the standings with no rank, and a "
            "milestone's goals can name it."
        ),
    ] = False,
    late_for: LateFor = None,
    not_late: NotLate = False,
    confirm: Confirm = False,
) -> Receipt:
    """Hand in a bot for a team.

    If you have not imported a class list, an unknown name creates a new team.
    """
    found, is_new = find_or_add_team(
        league,
        team,
        surely_new=new_team or benchmark,
        is_builtin=bot.kind == "builtin",
        operation="add.new_team",
    )
    if benchmark and found.is_benchmark and found.versions:
        will = f"The benchmark {found.name} exists already, and this becomes its latest version."
        ask_first(confirm, will, routine=True)
    if benchmark and not found.is_benchmark:
        if not is_new:
            remedy = "give the benchmark a name of its own"
            raise UserError("name_taken", f"{found.name} is a team", remedy, field="team")
        league.write.update_team(found.id, "benchmark", True)
        found = league.team_with_id(found.id)
    receipt = _receive(league, caller, found, bot, received, late_for, not_late)
    if is_new:
        receipt.sentences.append(f"{found.name} is a new {'benchmark' if benchmark else 'team'}.")
    if found.chosen:
        receipt.warnings.append(
            Advice("An earlier version was chosen, and still counts.", "choose")
        )
    return receipt


def _receive(
    league: League,
    caller: Caller,
    team: Team,
    bot: Bot,
    received: float,
    late_for: list[str] | None,
    not_late: bool,
    label: str = "",
) -> Receipt:
    if late_for and not_late:
        cause = "a version cannot count late for a milestone and for none"
        raise UserError("bad_arguments", cause, "choose one of the two", field="not_late")
    warnings = _check_requirements(league, bot)
    if bot.left_out:
        warnings.append(
            f"Files that may hold secrets are left out: {bundle.listed([*bot.left_out])}. If your "
            f"bot needs one, write a line such as !.env in a file {OWN_FILE} in its folder, and "
            "hand it in again."
        )
    entry = _add_version(league, caller, team, bot, received, label)
    said = [entries.receipt(team, entry, league.settings.zone)]
    said += filter(None, [entries.choice_note(team), entries.late_note(entry)])
    said += late_work.ask_with_upload(league, caller, team, entry, [] if not_late else late_for)
    sha256 = entry.content if entry.kind == "code" else None
    text = "\n".join([*said, *warnings])
    return Receipt(
        said,
        entry.version,
        received,
        entry.kind,
        sha256,
        label,
        False,
        text,
        entry,
        warnings=warnings,
    )


def _check_requirements(league: League, bot: Bot) -> list[str]:
    if not bot.archive:
        return []
    listing = bundle.list_zip(io.BytesIO(bot.archive))
    if not any(name.endswith(requirements.FILE) for name in listing):
        return []
    python = python_of(league)
    return requirements.check_requirements(listing, python) if python else []


@guarded("change", "team")
def begin_qualifying(league: League, caller: Caller, bot_name: str, now: float) -> Run:
    """The run that a connected team is to play: its closing run, or that of a new version."""
    advance(league, LEAGUE)
    status, team = league.status(), league.team_of(caller)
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
                    "already_played",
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
        "version_chosen",
        f"the organiser or the team has chosen another of {team.name}'s versions to count, "
        "so this bot is not played",
    )


def _add_version(
    league: League, caller: Caller, team: Team, bot: Bot, received: float, label: str = ""
) -> Entry:
    status, size = league.status(), len(bot.archive)
    if reason := entries.why_unsuitable(status, league.with_earlier_teams(team), bot.kind, size):
        raise reason
    if reason := entries.why_refused(league.deadlines(), team, received):
        raise reason
    too_late = entries.why_too_late(status, team, received)
    if too_late and bot.kind == "connected":  # no milestone could play it
        raise too_late
    if bot.archive:
        manifest = bundle.stored_manifest(bot.archive)
        manifest.check_fit(league.game)
        if not league.settings.cluster:  # whose workers have programs of their own
            require_program(manifest, Host.of(league.settings, league.folder))
    any_bot = league.settings.builtin_entries or caller.is_staff
    if not any_bot and bot.kind != "connected":
        refuse_builtin(bot.content, bot.archive)
    disk.require_room(league, size)
    disk.prune_old_versions(league, team)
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
        label=label,
    )

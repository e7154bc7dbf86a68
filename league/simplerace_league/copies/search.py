"""The search for copies: show every bot one recording, in a job each, and compare the answers."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple

from simplerace_games.game import counted
from simplerace_games.registry import Origin
from simplerace_league.contest.schedule import derived_seed
from simplerace_league.copies import similarity
from simplerace_league.copies.similarity import Answers, Compared, Evidence, Kind, Similarities
from simplerace_league.course.marking import Marking
from simplerace_league.course.releases import members_of
from simplerace_league.operations import (
    Group,
    Help,
    Progress,
    Said,
    guarded,
    ignore,
    operation,
)
from simplerace_league.people.callers import Caller
from simplerace_league.play.jobs import BuiltinCommand, Job
from simplerace_league.play.recording import recording_of, why_left_out
from simplerace_league.play.runner import Executor
from simplerace_league.records import Entry, RunSettings
from simplerace_league.sandbox.bubblewrap import Host
from simplerace_league.sandbox.hosted_bot import Source
from simplerace_league.service import Service
from simplerace_league.store import earlier
from simplerace_league.store.folder import ENTRIES, League
from simplerace_protocol.errors import UserError
from simplerace_server.launch import bundle
from simplerace_server.launch import starters as kits

Sources = dict[str, Callable[[], Source]]  # read only when their turn comes


class BotToCompare(NamedTuple):
    name: str
    kind: Kind
    entry: Entry
    archive: Path  # which exists only for code


@dataclass
class SimilarPair:
    teams: list[str]
    kinds: list[str]
    versions: list[int | None]
    similarity: float
    flagged: bool
    evidence: Evidence


@dataclass
class LeftOut:
    name: str
    reason: str


@dataclass
class Copies(Said):
    note: str
    compared: int  # teams
    steps: int
    pairs: list[SimilarPair]
    unchanged_starters: list[str]
    left_out: list[LeftOut]


@operation("similar", "task", Group.FILES, "organiser")
async def similar(
    service: Service,
    caller: Caller,
    *,
    against: Annotated[
        Path | None,
        Help(
            "Also compare with the teams of the league in this folder, such as last year's. That "
            "league is not changed.",
            "FOLDER",
            "local",
        ),
    ] = None,
    progress: Progress = ignore,
) -> Copies:
    """Find bots that drive alike and may be copies.

    It compares the teams with each other, with the built-in bots, with the starters and with the
    entries kept from earlier leagues. A flagged pair is a reason for a person to look at the code,
    and is no proof.
    """
    await service.require_sandbox()
    found = await _find_copies(service, caller, against, progress)
    flagged = counted(sum(pair.flagged for pair in found.pairs), "pair")
    teams = counted(found.compared, "team")
    return Copies(
        [f"Compared {teams} on {found.steps:,} recorded steps, and flagged {flagged}."],
        note=similarity.NOTE,
        compared=found.compared,
        steps=found.steps,
        pairs=[
            SimilarPair(
                teams=[bot.name for bot in pair.bots],
                kinds=[bot.kind for bot in pair.bots],
                versions=[bot.version for bot in pair.bots],
                similarity=pair.similarity,
                flagged=pair.flagged,
                evidence=pair.evidence,
            )
            for pair in found.pairs
        ],
        unchanged_starters=found.unchanged_starters,
        left_out=[LeftOut(name, reason) for name, reason in found.left_out],
    )


async def _find_copies(
    service: Service,
    caller: Caller,
    against: Path | None,
    report: Callable[[int, int], None],
) -> Similarities:
    league, game, settings = service.league, service.league.game, service.league.settings
    teams, wider, seed = await service.read(bots_to_compare, caller, against)
    if not any(each.kind == "team" for each in teams):
        raise UserError(
            "no_entries", "nobody has entered yet", "hand in a bot first", operation="add"
        )
    bots, sources = _bots(game.name, list(league.builtin_bots()), teams, service.builtin)
    recording = await asyncio.to_thread(recording_of, game, wider, seed)
    host = Host.of(settings, league.folder)
    job = Job(game.name, wider, seed, recording.blocks[0], [], [], host, recording=recording)
    job = replace(job, origin=Origin.of(game))
    answers: dict[str, Answers | str] = {}

    async def ask(key: str, executor: Executor, attempt: int) -> None:
        answers[key] = await _ask(executor, replace(job, attempt=attempt), sources[key])
        report(len(answers), len(sources))

    names = {bot.key: bot.name for bot in bots}
    await service.play_errands((names.get(key, key), partial(ask, key)) for key in sources)
    return await asyncio.to_thread(
        similarity.compare, game, bots, answers, recording.repeated_steps
    )


def _bots(
    game: str, builtin_names: list[str], teams: list[BotToCompare], builtin: BuiltinCommand
) -> tuple[list[Compared], Sources]:
    """Bots with the same files have one key, and so are asked once."""

    def built_in(name: str) -> Source:
        return Source(command=builtin(game, name))

    key, starter = bundle.pack(kits.starter_files(game))
    bots = [Compared(name, "builtin", None, name) for name in builtin_names]
    sources: Sources = {each.key: partial(built_in, each.name) for each in bots}
    bots.append(Compared("starter", "starter", None, key))
    sources[key] = partial(Source, archive=starter)
    for team in teams:
        entry, key = team.entry, team.entry.content
        if entry.kind == "connected":
            key = f"connected {team.kind} {entry.id}"
            sources[key] = _connected
        elif entry.kind == "code":
            if entry.any_bot or key not in sources:
                sources[key] = partial(_stored, team.archive, any_bot=entry.any_bot)
        else:
            sources.setdefault(key, partial(built_in, key))
        # A built-in bot that was entered under its own name is listed already.
        if Compared(team.name, "builtin", None, key) not in bots[: len(builtin_names)]:
            bots.append(Compared(team.name, team.kind, entry.version, key))
    return bots, sources


def _connected() -> Source:
    raise UserError("no_files", "it is a connected bot, whose code the league does not have")


def _stored(archive: Path, *, any_bot: bool) -> Source:
    if not archive.is_file():
        raise UserError("no_files", "its code is no longer in the league's folder")
    return Source(archive=archive.read_bytes(), any_bot=any_bot)


async def _ask(executor: Executor, job: Job, source: Callable[[], Source]) -> Answers | str:
    """The bot's answers, or why there are none."""
    try:
        job = replace(job, sources=[await asyncio.to_thread(source)])
    except UserError as error:
        return str(error)
    result = await executor(job)
    (side,) = result.sides
    late_steps = sum(each.late_steps for each in side.trials)
    return why_left_out(side.problem, late_steps, result.answers) or result.answers


class Comparison(NamedTuple):
    bots: list[BotToCompare]
    settings: RunSettings
    seed: int  # the same until a reopening, and the closing seed cannot be worked out from it


def versions_to_compare(marking: Marking) -> list[Entry]:
    """List the versions that count or were marked, and those kept from earlier leagues."""
    tables = marking.tables
    entries = [team.counting_version() for team in tables.teams.values()]
    for _, member in members_of(marking):
        for milestone in tables.status.milestones:
            entries += marking.marked_versions(member, milestone)
    entries += [each for team in tables.earlier_teams.values() for each in team.versions]
    return [each for each in dict.fromkeys(entries) if each and not each.erased]


@guarded("read", "organiser")
def bots_to_compare(league: League, caller: Caller, against: Path | None) -> Comparison:
    """List this league's versions, and those of the league in `against`."""
    if against and against.resolve() == league.folder:
        against = None
    marking = league.marking()
    status = marking.tables.status
    bots = []
    for version in versions_to_compare(marking):
        team = marking.tables.team(version.team)
        kind: Kind = "earlier" if team.is_earlier else "team"
        bots.append(BotToCompare(team.name, kind, version, league.archive_path(version.content)))
    if against:
        bots += [
            BotToCompare(
                f"{team.name} ({against.resolve().name})",
                "earlier",
                entry,
                against / ENTRIES / league.archive_path(entry.content).name,
            )
            for team in earlier.teams_in(against, league.game)
            if (entry := team.counting_version()) and not entry.erased
        ]
    bots.sort(key=lambda each: each.name)
    return Comparison(
        bots, status.settings_of("answers"), derived_seed(status.staff_seed, "answers")
    )

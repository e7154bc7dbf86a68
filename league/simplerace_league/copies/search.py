"""The search for copies: show every bot one recording, in a job each, and compare the answers."""

import asyncio
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from simplerace_league import queries
from simplerace_league.copies import similarity
from simplerace_league.copies.bots import BotToCompare
from simplerace_league.copies.similarity import Answers, Compared, Similarities
from simplerace_league.people.callers import Caller
from simplerace_league.play.coordinator import TRIES, RepeatedHostFault
from simplerace_league.play.jobs import BuiltinCommand, Job
from simplerace_league.play.pool import Cluster, LocalWorkers, workers_for
from simplerace_league.play.recording import recording_of, why_left_out
from simplerace_league.sandbox.bubblewrap import Host
from simplerace_league.sandbox.hosted_bot import HostFault, Source
from simplerace_league.store.threads import Threads
from simplerace_protocol.errors import UserError
from simplerace_server.launch import bundle
from simplerace_server.launch import starters as kits

Sources = dict[str, Callable[[], Source]]  # read only when their turn comes


async def find_copies(
    threads: Threads,
    caller: Caller,
    builtin: BuiltinCommand,
    niceness: int,
    against: Path | None,
    report: Callable[[int, int], None],
) -> Similarities:
    league, game, settings = threads.league, threads.league.game, threads.league.settings
    teams, wider, seed = await threads.read(queries.bots_to_compare, caller, against)
    if not any(each.kind == "team" for each in teams):
        raise UserError("tbd", "nobody has entered yet", "`simplerace league add` hands in a bot")
    bots, sources = _bots(game.name, list(league.builtin_bots()), teams, builtin)
    recording = await asyncio.to_thread(recording_of, game, wider, seed)
    host = Host.of(settings, league.folder)
    job = Job(game.name, wider, seed, recording.blocks[0], [], [], host, recording=recording)
    workers = workers_for(settings, niceness)
    answers: dict[str, Answers | str] = {}
    waiting = iter(sources.items())

    async def work() -> None:
        for key, source in waiting:
            answers[key] = await _ask(workers, job, source)
            report(len(answers), len(sources))

    with closing(workers):
        tasks = [asyncio.create_task(work()) for _ in range(max(1, await workers.count()))]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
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
    raise UserError("tbd", "it is a connected bot, whose code the league does not have")


def _stored(archive: Path, *, any_bot: bool) -> Source:
    if not archive.is_file():
        raise UserError("tbd", "its code is no longer in the league's folder")
    return Source(archive=archive.read_bytes(), any_bot=any_bot)


async def _ask(
    workers: LocalWorkers | Cluster, job: Job, source: Callable[[], Source]
) -> Answers | str:
    """The bot's answers, or why there are none."""
    try:
        job = replace(job, sources=[await asyncio.to_thread(source)])
    except UserError as error:
        return str(error)
    for attempt in range(TRIES):
        try:
            result = await workers.play(replace(job, attempt=attempt))
            break
        except (HostFault, BrokenExecutor) as fault:
            if attempt == TRIES - 1:
                raise RepeatedHostFault(
                    "tbd", f"{fault}", "`simplerace league doctor` checks this host"
                ) from None
    (side,) = result.sides
    late_steps = sum(each.late_steps for each in side.trials)
    return why_left_out(side.problem, late_steps, result.answers) or result.answers

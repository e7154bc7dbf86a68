"""Sharing a match's trials among jobs, each with its own bot processes, and joining the results."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Container, Sequence
from contextlib import AbstractContextManager, asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from simplerace_cli.practice import playing
from simplerace_protocol.errors import UserError
from simplerace_protocol.machine import cores
from simplerace_server.launch.starting import Program
from simplerace_server.launch.workers import FORKS, Advance, WorkerEnded, Workers
from simplerace_server.play.match import Block, Match
from simplerace_server.play.practice import BotResult, Plan
from simplerace_server.play.replay import RecordedTrial, Recorder
from simplerace_server.play.scoring import summarise

MIN_STEPS_PER_JOB = 10_000 if FORKS else 250_000


class Played(NamedTuple):
    outcomes: list[BotResult]  # one a bot
    recorded: list[RecordedTrial]
    printed: int  # bytes, by the first bot
    most_lanes: int


Repeat = Callable[[], Awaitable[Played]]
ShowProgress = Callable[[str, int], AbstractContextManager[Advance]]  # takes a title and a total


def default_count(match: Match) -> int:
    """The number of jobs, unless the user names one."""
    return max(1, min(cores(), match.steps // MIN_STEPS_PER_JOB))


def share(blocks: Sequence[Block], jobs: int) -> list[list[Block]]:
    """Cuts the trials into at most `jobs` consecutive parts of about equal work."""
    shares: list[list[Block]] = [[] for _ in range(jobs)]
    costs = [1 + len(block.lineup) for block in blocks]  # of a trial: one bot, and each seat
    total = sum(cost * len(block.trials) for cost, block in zip(costs, blocks, strict=True))
    before = 0
    for cost, block in zip(costs, blocks, strict=True):
        cuts = [max(0, (total * job // jobs - before) // cost) for job in range(jobs + 1)]
        for job, own in enumerate(shares):
            if trials := block.trials[cuts[job] : cuts[job + 1]]:
                own.append(block._replace(trials=trials))
        before += cost * len(block.trials)
    return [own for own in shares if own]


@asynccontextmanager
async def played(
    bots: Sequence[Program],
    planned: Plan,
    jobs: int,
    progress: ShowProgress,
    *,
    record: bool,
    repeat: bool,
    debug: bool,
) -> AsyncIterator[tuple[Played, Repeat]]:
    """The whole match, and a way to get each block's first trial as it goes on one lane.

    Those trials are always recorded, and with `record` all are. With `repeat`, the caller is
    likely to ask for them, so they begin at once if several bot processes may run.
    """
    match = planned.match
    first_trials = [block._replace(trials=block.trials[:1]) for block in match.blocks]
    to_record = None if record else {trial for block in first_trials for trial in block.trials}
    shares = share(match.blocks, jobs)
    if len(shares) == 1:
        with progress(bots[0].name, match.steps) as advance:
            whole = await _play(bots, planned, to_record, debug, advance)
        yield whole, partial(_play, bots, _part(planned, first_trials), None, False, lambda _: None)
        return

    # Bots that have to share a core get that much more time, so more jobs make no bot late.
    bots_per_core = max(1, (len(shares) * len(bots) + repeat) / cores())
    cap = replace(
        match.cap,
        step_ms=match.cap.step_ms * bots_per_core,
        reserve_ms=match.cap.reserve_ms * bots_per_core,
    )
    planned = planned._replace(match=replace(match, cap=cap))
    workers = Workers(len(shares) + 1, fork=True)
    started: list[asyncio.Task[Played]] = []

    def start(blocks: list[Block], advance: Advance) -> asyncio.Task[Played]:
        work = partial(_play, bots, _part(planned, blocks), to_record, False)
        started.append(workers.run(work, advance))
        return started[-1]

    def show(steps: int) -> None:
        advance(steps)

    try:
        # Before any fork, so that the rules are loaded once and every job has them.
        playing.compile_rules(match.game, match.steps / min(len(shares), cores()))
        one_lane = start(first_trials, lambda _: None) if repeat else None
        running = [start(blocks, show) for blocks in shares]
        # A progress bar has a thread, so it must come after the forks.
        with progress(bots[0].name, match.steps) as advance:
            # In order, so that the failure that is shown does not depend on which job is faster.
            parts = [await each for each in running]
        yield _joined(planned, parts), lambda: one_lane or start(first_trials, lambda _: None)
    except WorkerEnded:
        raise UserError(
            "worker_ended",
            "one of the processes that share the trials ended before it was done",
            "if memory is short, use fewer --jobs",
        ) from None
    finally:
        for each in started:
            each.cancel()
        workers.close()
        await asyncio.gather(*started, return_exceptions=True)


def _part(planned: Plan, blocks: list[Block]) -> Plan:
    return planned._replace(match=replace(planned.match, blocks=blocks), standard=False)


async def _play(
    bots: Sequence[Program],
    planned: Plan,
    to_record: Container[int] | None,
    debug: bool,
    advance: Advance,
) -> Played:
    counter, recorder = playing.StepCounter(advance), Recorder(to_record)
    outcomes, printed = await playing.play_locally(bots, planned, [counter, recorder], debug)
    return Played(outcomes, recorder.trials, printed, counter.most_lanes)


def _joined(planned: Plan, parts: Sequence[Played]) -> Played:
    outcomes = []
    for own in zip(*(part.outcomes for part in parts), strict=True):
        trials = [trial for each in own for trial in each.trials]
        done = summarise(planned.match, trials, standard=planned.standard)
        times = [each.ms_a_step * len(each.trials) for each in own if each.ms_a_step is not None]
        outcomes.append(BotResult(done, trials, sum(times) / len(trials) if times else None))
    return Played(
        outcomes,
        [trial for part in parts for trial in part.recorded],
        sum(part.printed for part in parts),
        max(part.most_lanes for part in parts),
    )

"""Sharing a match's trials among jobs, each with its own bot processes, and joining the results."""

from collections.abc import AsyncIterator, Awaitable, Callable, Container, Sequence
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from simplerace_server.launch import Program, cores
from simplerace_server.match import Block, Match
from simplerace_server.practice import Outcome, Plan
from simplerace_server.replay import RecordedTrial, Recorder
from simplerace_server.scoring import summarise
from simplerace_tools.practice import playing, workers
from simplerace_tools.practice.workers import Advance, Worker

STEPS_WORTH_A_JOB = 10_000 if workers.FORKS else 250_000


class Played(NamedTuple):
    outcomes: list[Outcome]  # one a bot
    recorded: list[RecordedTrial]
    printed: int  # bytes, by the first bot
    most_lanes: int


Repeat = Callable[[], Awaitable[Played]]
ShowProgress = Callable[[str, int], AbstractContextManager[Advance]]  # takes a title and a total


def default_count(match: Match) -> int:
    """The number of jobs, unless the user names one."""
    return max(1, min(cores(), match.steps // STEPS_WORTH_A_JOB))


def share(blocks: Sequence[Block], jobs: int) -> list[list[Block]]:
    """At most so many runs of consecutive trials, each about as much work as the others."""
    shares: list[list[Block]] = [[] for _ in range(jobs)]
    costs = [
        1 + len(block.lineup) for block in blocks
    ]  # of a trial: its bot, and the rules for a seat
    total, before = (
        sum(cost * len(block.trials) for cost, block in zip(costs, blocks, strict=True)),
        0,
    )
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
    firsts = [block._replace(trials=block.trials[:1]) for block in match.blocks]
    kept = None if record else {trial for block in firsts for trial in block.trials}
    shares = share(match.blocks, jobs)
    if len(shares) == 1:
        with progress(bots[0].name, match.steps) as advance:
            whole = await _play(bots, planned, kept, debug, advance)
        yield whole, partial(_play, bots, _part(planned, firsts), None, False, lambda _: None)
        return

    # Bots that have to share a core get that much more time, so more jobs make no bot late.
    crowding = max(1, (len(shares) * len(bots) + repeat) / cores())
    cap = replace(
        match.cap, step_ms=match.cap.step_ms * crowding, reserve_ms=match.cap.reserve_ms * crowding
    )
    planned = planned._replace(match=replace(match, cap=cap))
    with ExitStack() as joins, ExitStack() as stops:

        def start(blocks: list[Block]) -> Worker[Played]:
            worker = Worker(partial(_play, bots, _part(planned, blocks), kept, False))
            joins.callback(worker.join)
            stops.callback(worker.stop)
            return worker

        early = start(firsts) if repeat else None  # it has a core while the rules are loaded
        playing.compile_rules(match.game, match.steps / min(len(shares), cores()))
        running = [start(blocks) for blocks in shares]
        # A progress bar has a thread, so it must come after the forks.
        with progress(bots[0].name, match.steps) as advance:

            def show() -> None:
                advance(sum(worker.new_steps() for worker in running))

            # In order, so that the failure that is shown does not depend on which job is faster.
            parts = [await worker.result(show) for worker in running]
        yield _joined(planned, parts), lambda: (early or start(firsts)).result()


def _part(planned: Plan, blocks: list[Block]) -> Plan:
    return planned._replace(match=replace(planned.match, blocks=blocks), standard=False)


async def _play(
    bots: Sequence[Program],
    planned: Plan,
    kept: Container[int] | None,
    debug: bool,
    advance: Advance,
) -> Played:
    counter, recorder = playing.StepCounter(advance), Recorder(kept)
    outcomes, printed = await playing.play_locally(bots, planned, [counter, recorder], debug)
    return Played(outcomes, recorder.trials, printed, counter.most_lanes)


def _joined(planned: Plan, parts: Sequence[Played]) -> Played:
    outcomes = []
    for own in zip(*(part.outcomes for part in parts), strict=True):
        trials = [trial for each in own for trial in each.trials]
        done = summarise(planned.match, trials, standard=planned.standard)
        times = [each.ms_a_step * len(each.trials) for each in own if each.ms_a_step is not None]
        outcomes.append(Outcome(done, trials, sum(times) / len(trials) if times else None))
    return Played(
        outcomes,
        [trial for part in parts for trial in part.recorded],
        sum(part.printed for part in parts),
        max(part.most_lanes for part in parts),
    )

"""The one way in which a job is run: make it, have it played, and store what comes back."""

from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import replace

from simplerace_games import find_game
from simplerace_league.contest.schedule import blocks_left
from simplerace_league.people.callers import LEAGUE
from simplerace_league.play import jobs
from simplerace_league.play.jobs import BuiltinCommand, Job
from simplerace_league.play.runs import store_job
from simplerace_league.records import JobResult, Run
from simplerace_league.store.folder import League
from simplerace_league.store.threads import Threads
from simplerace_server.play.match import Block

Executor = Callable[[Job], Awaitable[JobResult]]  # a worker, a cluster, or the server itself
SECOND_SEAT_TRIALS = 2


def job_key(run: Run, block: Block) -> tuple[int, int]:
    """Name a block by its end, which stays the same while its first trials are stored."""
    return run.id, block.trials.stop


class JobRunner:
    def __init__(self, threads: Threads, builtin: BuiltinCommand) -> None:
        self.threads = threads
        self.builtin = builtin
        self.failures: Counter[tuple[int, int]] = Counter()  # that were no fault of a team

    async def run(self, run: Run, block: Block, executor: Executor) -> Block | None:
        """Play and store the block or its first trials, and return what is left of it."""
        key = job_key(run, block)
        try:
            job = await self.threads.read(jobs.job_of, run, block, self.builtin, self.failures[key])
            result = await executor(job)
            if _ends_a_provisional_run(run, result) and self.threads.league.game.seats > 1:
                result = await _with_second_seat(job, result, executor)
        except Exception:
            self.failures[key] += 1
            raise
        self.failures.pop(key, None)
        await self.threads.change(store_job, LEAGUE, run, result)
        if run.kind == "answers" or len(result.sides[0].trials) == len(block.trials):
            return None
        return await self.threads.read(_rest_of, run, block)


def _rest_of(league: League, run: Run, block: Block) -> Block | None:
    with league.db.reading():
        stored = league.read.run(run.id)
    left = blocks_left(league.game, stored) if stored else ()
    return next((each for each in left if job_key(run, each) == job_key(run, block)), None)


def _ends_a_provisional_run(run: Run, result: JobResult) -> bool:
    """Whether a team's code has just played that run's last trial, in a job without failures."""
    if run.kind != "provisional" or run.entries[0].kind != "code":
        return False
    trials = result.sides[0].trials
    return trials[-1].trial == run.size - 1 and all(each.verdict == "ok" for each in trials)


async def _with_second_seat(job: Job, result: JobResult, executor: Executor) -> JobResult:
    """Try the seat that only matches use. Its trials are in no score, but a failure is logged."""
    house = job.house[:1] or [*find_game(job.game).house_bots][:1]
    block = Block(range(SECOND_SEAT_TRIALS), (1, 0))
    (tried,) = (await executor(replace(job, block=block, house=house, noted=frozenset()))).sides
    if tried.problem is None:
        return result
    problem = f"in the second seat, {tried.problem}"
    return result._replace(sides=[result.sides[0]._replace(problem=problem, run_log=tried.run_log)])

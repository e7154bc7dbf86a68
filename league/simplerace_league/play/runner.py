"""The one way in which a job is run: make it, have it played, and store what comes back."""

from collections import Counter
from collections.abc import Awaitable, Callable

from simplerace_league.people.callers import LEAGUE
from simplerace_league.play import jobs
from simplerace_league.play.jobs import BuiltinCommand, Job
from simplerace_league.play.runs import store_job
from simplerace_league.records import JobResult, Run
from simplerace_league.store.threads import Threads
from simplerace_server.play.match import Block

Executor = Callable[[Job], Awaitable[JobResult]]  # a worker, a cluster, or the server itself


def job_key(run: Run, block: Block) -> tuple[int, int]:
    return run.id, block.trials.start


class JobRunner:
    def __init__(self, threads: Threads, builtin: BuiltinCommand) -> None:
        self.threads = threads
        self.builtin = builtin
        self.failures: Counter[tuple[int, int]] = Counter()  # that were no fault of a team

    async def run(self, run: Run, block: Block, executor: Executor) -> None:
        key = job_key(run, block)
        try:
            job = await self.threads.read(jobs.job_of, run, block, self.builtin, self.failures[key])
            result = await executor(job)
        except Exception:
            self.failures[key] += 1
            raise
        self.failures.pop(key, None)
        await self.threads.change(store_job, LEAGUE, run, result)

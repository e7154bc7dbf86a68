"""A compiled kernel holds no lock, so threads can share out its lanes."""

import os
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from simplerace_games.jit import fastest

if TYPE_CHECKING:
    from concurrent.futures import Executor

LANES_A_THREAD = 1000  # fewer do not repay waking it, so a server's matches never use one
MOST_THREADS = 4


def in_parts(kernel: Callable[..., Any], lanes: int, *arguments: Any) -> list[Any]:
    """What `kernel(first_lane, stop_lane, *arguments)` returns for each share of the lanes."""
    run = fastest(kernel)
    if lanes < 2 * LANES_A_THREAD or run is kernel:
        return [run(0, lanes, *arguments)]
    count = min(lanes // LANES_A_THREAD, MOST_THREADS, cores())
    shares = [(lanes * part // count, lanes * (part + 1) // count) for part in range(count)]
    others = [_pool(os.getpid()).submit(run, *share, *arguments) for share in shares[1:]]
    return [run(*shares[0], *arguments), *(each.result() for each in others)]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process: int) -> "Executor":
    """Make the threads, once for each process, since a fork has none."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(MOST_THREADS - 1)

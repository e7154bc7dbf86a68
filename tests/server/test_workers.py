"""Real worker processes."""

import asyncio
import multiprocessing
import os
import signal
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from simplerace_server.launch.workers import Stuck, WorkerEnded, Workers


async def pid(advance):
    advance(3)
    return os.getpid()


async def die(advance):
    os.kill(os.getpid(), signal.SIGKILL)


async def wait_for(file, advance):
    try:
        advance(1)
        while not file.exists():
            await asyncio.sleep(0.01)
        return "done"
    finally:
        Path(f"{file}.ended").touch()


async def hang(advance):
    time.sleep(60)


async def test_a_process_is_used_again_and_reports_its_progress():
    steps = []
    with closing(Workers(1)) as workers:
        first, second = [await workers.run(pid, steps.append) for _ in range(2)]
    assert first == second != os.getpid()
    assert sum(steps) == 6


async def test_a_dead_worker_loses_only_its_own_job(tmp_path):
    with closing(Workers(2)) as workers:
        other = workers.run(partial(wait_for, tmp_path / "go"))
        with pytest.raises(WorkerEnded):
            await workers.run(die)
        (tmp_path / "go").touch()
        assert await other == "done"


async def test_cancelled_work_cleans_up_before_its_task_ends(tmp_path):
    steps = []
    with closing(Workers(1)) as workers:
        task = workers.run(partial(wait_for, tmp_path / "go"), steps.append)
        while not any(steps):
            await asyncio.sleep(0.01)
        task.cancel()
        await asyncio.wait([task])
        assert (tmp_path / "go.ended").exists()
        assert await workers.run(pid)


async def test_stuck_work_says_where_and_frees_its_worker():
    with closing(Workers(1)) as workers:
        with pytest.raises(Stuck) as stuck:
            await workers.run(hang, stuck_seconds=0.3)
        assert (__file__, hang.__code__.co_firstlineno + 1) in stuck.value.stack
        assert await workers.run(pid)


def test_map_keeps_the_order_and_raises_what_the_function_does():
    with closing(Workers(2)) as workers:
        assert [*workers.map(abs, [-3, 1, -2])] == [3, 1, 2]
        with pytest.raises(TypeError):
            [*workers.map(abs, ["text"])]


async def test_work_that_is_cancelled_while_its_process_starts_prints_nothing(tmp_path, capfd):
    with closing(Workers(1)) as workers:
        task = workers.run(partial(wait_for, tmp_path / "go"))
        while not multiprocessing.active_children():
            await asyncio.sleep(0.001)
        task.cancel()
        await asyncio.wait([task])
    assert capfd.readouterr().err == ""

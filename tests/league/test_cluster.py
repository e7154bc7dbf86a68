"""A real Dask scheduler and two worker processes."""

import asyncio
import json
import re
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from dataclasses import asdict

import pytest

from simplerace_league.play import pool
from simplerace_league.sandbox.hosted_bot import HostFault
from simplerace_protocol.errors import UserError
from tests.league.harness import CHASER, Season, needs_sandbox, standings
from tests.support import ROOT, SCRIPTS, free_port


def league_of_three(folder, **keys):
    league = Season(folder, step_ms=1000, **keys)
    for limit in (3, 5, 7):
        league.enter(
            f"team {limit}", CHASER + f"run(lambda s: (s.speed < {limit}, chase(s).steer))"
        )
    return league


@pytest.mark.slow
def test_a_cluster_gives_the_local_standings_though_a_worker_is_killed_halfway(
    tmp_path, monkeypatch
):
    needs_sandbox()
    # Dask would watch itself a hundred times a second, for a dashboard that is off.
    monkeypatch.setenv("DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED", "False")
    monkeypatch.setenv("DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL", "500ms")
    with ExitStack() as stack:

        def start(*command):
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        def dask(role, *flags):
            shared = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
            file = "--scheduler-file", tmp_path / "scheduler.json"
            return start(
                sys.executable, "-m", f"distributed.cli.dask_{role}", *shared, *file, *flags
            )

        dask("scheduler", "--port", "0")
        workers = [dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with closing(league_of_three(tmp_path / "local")) as local:
            asyncio.run(local.finals())
            expected = asdict(standings(local))
        while not (tmp_path / "scheduler.json").exists():
            time.sleep(0.05)
        address = json.loads((tmp_path / "scheduler.json").read_text())["address"]
        league = stack.enter_context(closing(league_of_three(tmp_path / "far", cluster=address)))
        finals = start(SCRIPTS / "simplerace", "league", "finals", league.folder)
        while (stored := league.db.value("SELECT count(*) FROM jobs")) < 7:
            assert finals.poll() is None
            time.sleep(0.01)
        workers[0].kill()
        assert stored < 15
        assert finals.wait(120) == 0
        assert asdict(standings(league)) == expected
        assert expected["champion"]


async def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr(pool, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="no Dask scheduler answers at tcp:"):
            await pool.Cluster(f"tcp://127.0.0.1:{unused.getsockname()[1]}").count()


async def test_a_worker_of_another_version_plays_nothing():
    with pytest.raises(HostFault, match="a worker has simplerace"):
        await pool._work("0.0.0", None, None)


async def test_a_worker_with_several_threads_is_named_once_and_counts_as_one(monkeypatch, caplog):
    from distributed import Scheduler, Worker

    monkeypatch.setattr(pool, "RECOUNT_SECONDS", -1)
    local = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    async with Scheduler(port=0, **local) as scheduler:
        workers = pool.Cluster(scheduler.address)
        try:
            async with Worker(scheduler.address, nthreads=1, **local):
                assert await workers.count() == 1
                assert "--nthreads 1" not in caplog.text
                async with Worker(scheduler.address, nthreads=3, **local):
                    assert [await workers.count(), await workers.count()] == [2, 2]
        finally:
            await asyncio.to_thread(workers.close)
    assert caplog.text.count("has 3 threads") == 1


ON_SIXTEEN_CORES = """
import dask.system
dask.system.CPU_COUNT = 16
from distributed.cli import dask_worker

class Nanny:  # says what Dask would start, and connects nowhere
    def __init__(self, *address, nthreads, **options):
        print(nthreads)
    def __await__(self):
        raise SystemExit

dask_worker.Nanny = Nanny
dask_worker.main()
"""


def test_the_manuals_line_starts_a_worker_of_one_thread_for_each_core():
    (line,) = re.findall(r"(?m)^dask worker \S+ ([^#\n]*)", (ROOT / "docs/hosting.md").read_text())
    command = [sys.executable, "-c", ON_SIXTEEN_CORES, f"127.0.0.1:{free_port()}", *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.stdout.split() == ["1"] * 16, done.stderr

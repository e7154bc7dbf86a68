"""A real Dask scheduler and two worker processes."""

import asyncio
import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from dataclasses import asdict

import pytest

from simplerace_errors import UserError
from simplerace_league.play import cluster
from simplerace_league.sandbox.hosted_bot import HostFault
from tests.league.harness import CHASER, Season, needs_sandbox, standings
from tests.support import SCRIPTS


def league_of_three(folder, **keys):
    league = Season(folder, step_ms=1000, **keys)
    for limit in (3, 5, 7):
        league.enter(
            f"team {limit}", CHASER + f"run(lambda s: (s.speed < {limit}, chase(s).steer))"
        )
    return league


def test_a_cluster_gives_the_local_standings_though_a_worker_is_killed_halfway(tmp_path):
    needs_sandbox()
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
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="no Dask scheduler answers at tcp:"):
            await cluster.Cluster(f"tcp://127.0.0.1:{unused.getsockname()[1]}").count()


def test_a_worker_of_another_version_plays_nothing():
    with pytest.raises(HostFault, match="a worker has simplerace"):
        cluster._work("0.0.0", None)

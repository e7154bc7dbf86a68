"""No process outlives its job, and a test run notices one that does."""

import asyncio
import os
import select
import subprocess
import sys
from contextlib import AsyncExitStack

import pytest

from simplerace_league.sandbox.bubblewrap import Host
from simplerace_league.sandbox.hosted_bot import HostedBot, Source
from simplerace_league.settings import Limits
from simplerace_server.clock import run_loop
from simplerace_server.launch.bundle import Manifest
from simplerace_server.launch.starting import Program
from tests.league.sheets import zipped
from tests.support import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the sandbox")

ARCHIVE = zipped({"bot.toml": 'run = "true"'})
LEAVES_AN_ORPHAN = """
import subprocess, tests.strays

def test_passes():
    tests.strays.ENDING_SECONDS = 0
    subprocess.run(["sh", "-c", "sleep 61 &"], env={}, start_new_session=True)
"""


def test_a_run_that_leaves_a_process_fails_and_names_it(tmp_path):
    (tmp_path / "test_it.py").write_text(LEAVES_AN_ORPHAN)
    command = [sys.executable, "-m", "pytest", "-p", "tests.strays"]
    variables = os.environ | {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    run = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert run.returncode == 1
    assert "1 passed" in run.stdout and "sleep 61" in run.stdout


@pytest.mark.parametrize("turns", [1, 2, 3, 50], ids="after-{}-turns-of-the-loop".format)
def test_a_sandbox_that_is_cancelled_half_started_leaves_nothing(tmp_path, monkeypatch, turns):
    """Like bwrap's child in its first milliseconds, this one does not die with its parent."""
    alive, bwrap = tmp_path / "alive", tmp_path / "bwrap"
    os.mkfifo(alive)
    bwrap.write_text(f"#!/bin/sh\n(echo started; exec sleep 20) > {alive} &\nwait\n")
    bwrap.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    reader = os.open(alive, os.O_RDONLY | os.O_NONBLOCK)

    async def start():
        async with AsyncExitStack() as stack:
            bot = HostedBot(Source(archive=ARCHIVE), Host(True, None, Limits(), tmp_path), stack)
            await bot._start_in_sandbox(Program.of("", Manifest(run="true"), "simplerace"))

    async def cancel():
        task = asyncio.create_task(start())
        for _ in range(turns):
            await asyncio.sleep(0)
        select.select([reader], [], [], 0.5)  # holds the loop, so that no more turns pass
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()

    run_loop(cancel())
    with os.fdopen(reader, "rb", buffering=0) as pipe:
        pipe.read()
        select.select([pipe], [], [], 0.5)
        assert pipe.read() == b""  # and not None, as it is while a writer lives

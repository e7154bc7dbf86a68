"""However the league's processes end, a restart gives the standings of an undisturbed run."""

import asyncio
import json
import os
import random
import secrets
import shlex
import shutil
import signal
import subprocess
import time
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace

import pytest

from simplerace_bots import builtin
from simplerace_league.play import coordinator, jobs
from simplerace_league.play.coordinator import RepeatedHostFault
from simplerace_league.service import running
from simplerace_server.clock import Clock
from simplerace_server.launch import workers
from tests.league import ops
from tests.league.harness import (
    CHASER,
    SENSIBLE,
    Season,
    coordinate,
    needs_sandbox,
    processes_with,
    standings,
)
from tests.support import SCRIPTS, needs, simplerace, skip_outside_ci, wait_until

MARK = f"60.{secrets.randbelow(10**9)}"


def closed_league(folder, teams, **keys):
    league = Season(folder, step_ms=1000, **keys)
    for number in range(teams):
        child = f"import subprocess; subprocess.Popen(['setsid', 'sleep', '{MARK}'])\n"
        driver = f"run(lambda s: (s.speed < {3 + number}, chase(s).steer))"
        league.enter(f"team {number}", child * ("sandbox" not in keys) + CHASER + driver)
    league.do(ops.close)
    return league


def undisturbed(league, tmp_path):
    copy = tmp_path / "undisturbed"
    simplerace("league", "backup", league.folder, copy)
    simplerace("league", "run", copy)
    return json.loads(simplerace("league", "standings", copy, "--json").stdout)


def jobs_stored(league):
    return league.db.value("SELECT count(*) FROM jobs")


def descendants(pid):
    children = []
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            children += (task / "children").read_text().split()
    return [each for child in children for each in [child, *descendants(child)]]


def is_running(pid):
    with suppress(OSError):
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    return False


@pytest.mark.timeout(400)  # twenty cold starts
@pytest.mark.slow
def test_kill_9_at_twenty_points_changes_nothing_and_leaves_no_process(tmp_path):
    needs_sandbox()
    chance = random.Random(1)
    with closing(closed_league(tmp_path / "league", 5, finalists=5, steps=60, workers=2)) as league:
        expected = undisturbed(league, tmp_path)
        for _ in range(20):
            before = jobs_stored(league)
            command = [SCRIPTS / "simplerace", "league", "run", league.folder]
            with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
                if chance.random() < 0.5:  # while jobs are played and stored
                    wait_until(lambda: jobs_stored(league) > before)  # noqa: B023
                    time.sleep(chance.uniform(0, 0.1))
                else:  # while it starts, plans or launches its workers
                    until = time.monotonic() + chance.uniform(0.2, 1)
                    wait_until(lambda: time.monotonic() > until or jobs_stored(league) > before)  # noqa: B023
                family = descendants(process.pid)
                process.kill()
            assert process.returncode == -signal.SIGKILL
            wait_until(lambda: not any(map(is_running, family)))  # noqa: B023
        assert not processes_with(MARK)
        assert league.due()
        simplerace("league", "run", league.folder)
        assert asdict(standings(league)) == expected
        assert expected["champion"]


@pytest.mark.slow
def test_a_full_disk_stops_the_league_with_a_sentence_and_loses_nothing(tmp_path):
    needs("unshare")
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        skip_outside_ci("a disk of our own needs user namespaces")
    with closing(closed_league(tmp_path / "league", 2, sandbox="none")) as league:
        expected = undisturbed(league, tmp_path)
    (tmp_path / "disk").mkdir()
    league_command = f"{shlex.quote(str(SCRIPTS / 'simplerace'))} league"
    script = f"""
        mount -t tmpfs -o size=4m tmpfs disk && cp -r league disk/ || exit 1
        cat /dev/zero > disk/filler 2> /dev/null
        truncate -s -150K disk/filler
        {league_command} run disk/league > /dev/null && exit 2
        rm disk/filler
        {league_command} run disk/league > /dev/null || exit 3
        {league_command} standings disk/league --json
    """
    result = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert "disk is full" in result.stderr and "Traceback" not in result.stderr
    assert json.loads(result.stdout) == expected


async def test_a_dead_worker_costs_no_team_anything(tmp_path, caplog, monkeypatch):
    result = workers._Worker.result

    def kill_it_at_work(worker, *arguments):  # an idle one would simply be replaced
        if "will be played again" not in caplog.text:
            os.kill(worker._process.pid, signal.SIGKILL)
        return result(worker, *arguments)

    monkeypatch.setattr(workers._Worker, "result", kill_it_at_work)
    with closing(closed_league(tmp_path / "league", 2, sandbox="none")) as league:
        await coordinate(league)
        table = standings(league)
    assert "will be played again" in caplog.text
    assert [(row.verdict, row.trials) for row in table.qualifying] == [("ok", 12)] * 2


async def test_a_lasting_fault_of_the_host_is_reported_and_charged_to_nobody(season):
    entry = season.enter("a", SENSIBLE)
    archive = season.folder / "entries" / f"{entry.content}.zip"
    shutil.move(archive, season.folder / "elsewhere")
    with pytest.raises(RepeatedHostFault, match="no fault of the team"):
        await coordinate(season)
    assert jobs_stored(season) == 0
    assert season.entries()[0].started is None


async def test_a_server_plays_on_under_its_old_settings_after_a_wrong_edit(season, caplog):
    season.enter("a", "gp")
    (season.folder / "league.toml").write_text("trails = 5")
    async with running(season, builtin.command) as service, asyncio.timeout(60):
        serving = asyncio.create_task(service.play_until_cancelled())
        while jobs_stored(season) < 3:
            await asyncio.sleep(0.02)
        serving.cancel()
        await asyncio.wait([serving])
    assert standings(season).qualifying[0].trials == 6
    assert caplog.text.count("unknown key 'trails'") == 1


async def test_the_workers_are_shared_by_wall_time(season, monkeypatch):
    order, seconds = [], {"gp": 10, "greedy": 1, "sensible": 1}

    async def in_this_loop(self, job):
        order.append(job.sources[0].house)
        season.time += seconds[order[-1]]
        return await jobs.play_job(job, {}, Clock())

    monkeypatch.setattr(coordinator, "play", in_this_loop)
    monkeypatch.setattr(
        coordinator, "time", SimpleNamespace(monotonic=season.now, thread_time=time.thread_time)
    )
    season.configure(workers=1)
    for bot in seconds:
        season.enter(bot, bot)
    await coordinate(season)
    assert order == ["gp", *["sensible"] * 3, *["greedy"] * 3, "gp", "gp"]

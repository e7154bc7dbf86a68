"""Building once, and the CPU time of builds, starts and children, under the real bubblewrap."""

import os
from contextlib import closing

import pytest

from simplerace_league.sandbox import builds, seccomp
from simplerace_league.sandbox.hosted_bot import HostFault
from simplerace_league.store import erasing
from simplerace_league.store.folder import League
from simplerace_server.launch.process_tree import ProcessTree
from simplerace_server.launch.starting import Allowance
from tests.league.harness import CHASER, SENSIBLE, Season, play_hosted, verdicts


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMPLERACE_CACHE", str(tmp_path / "cache"))


def built_by(command, script=""):
    return {"bot.toml": f"build = '{command}'\nrun = 'python bot.py'", "bot.py": script + SENSIBLE}


def keep(key):
    assert builds.can_keep()
    with builds.draft(key) as draft:
        draft.file.write(bytes(100))
        draft.keep(b"log")


def kept():
    return {path.name for path in builds.folder().glob("*")}


async def test_a_later_start_gets_the_build_and_its_log_but_nothing_from_play(tmp_path):
    script = "print(open('made').read(), end=''); open('made', 'a').write('played')"
    bot = built_by("date +%N | tee made", script)
    (first,) = await play_hosted(tmp_path, bot)
    (second,) = await play_hosted(tmp_path, bot)
    assert verdicts(first) == verdicts(second) == {"ok"}
    assert first.build_log == first.run_log == second.build_log == second.run_log != ""
    (other_limits,) = await play_hosted(tmp_path, bot, memory_mb=900)
    assert other_limits.build_log != first.build_log


async def test_a_link_that_a_build_made_stays_a_link(tmp_path):
    (secret := tmp_path / "secret").write_text("swordfish")
    script = "import os; print(os.readlink('link'), os.path.exists('link'))"
    for _ in range(2):
        (side,) = await play_hosted(tmp_path, built_by(f"ln -s {secret} link", script))
        assert side.run_log == f"{secret} False\n"
    (build,) = builds.folder().iterdir()
    assert b"swordfish" not in build.read_bytes()


@pytest.mark.parametrize(
    ("command", "verdict"), [("false", "build_failed"), ("truncate -s 9G sparse", "ok")]
)
async def test_a_failed_or_huge_build_is_not_kept(tmp_path, command, verdict):
    (side,) = await play_hosted(tmp_path, built_by(command))
    assert verdicts(side) == {verdict} and not kept()


def test_the_least_recently_used_build_goes_first(monkeypatch):
    monkeypatch.setattr(builds, "MAX_BYTES", 250)
    for seconds, key in enumerate("ab"):
        keep(key)
        os.utime(builds.folder() / key, (seconds, seconds))
    with builds.find("a") as build:
        assert build.log == b"log"
    keep("c")
    assert kept() == {"a", "c"}


def test_erasing_removes_builds_and_those_in_the_making(tmp_path):
    Season(tmp_path / "league", sandbox="none").close()
    keep("a")
    with builds.draft("b") as draft, closing(League(tmp_path / "league")) as league:
        draft.file.write(b"code")
        erasing.purge(league)
        assert builds.can_keep()
        draft.keep(b"log")
    assert not kept()


def test_erasing_reaches_a_clusters_workers(tmp_path):
    from distributed import LocalCluster

    keep("a")
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        builds.forget_on_cluster(cluster.scheduler_address)
    assert not kept()


@pytest.mark.slow
async def test_simulate_on_arrays_is_not_compiled_by_a_bot(tmp_path):
    script = """
import numpy, sys
from simplerace import Action, Sensors, _model, simulate
simulate(Sensors._make([1.0] * len(Sensors._fields)), Action(numpy.array([0, 1]), 0))
print(len(_model._kernel().entries), "numba" in sys.modules)
"""
    (side,) = await play_hosted(tmp_path, script + SENSIBLE)
    assert side.run_log == "1 False\n"


async def test_the_sandbox_needs_no_memfd_create(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    seccomp.program.cache_clear()
    (side,) = await play_hosted(tmp_path, SENSIBLE)
    assert verdicts(side) == {"ok"}


class Readings:
    def __init__(self, share, runnable):
        self.share, self.runnable, self.seconds = share, runnable, 0

    def scan(self):
        pass

    def cpu_seconds(self):
        return self.seconds

    def is_runnable(self):
        return self.runnable


@pytest.mark.parametrize(
    ("share", "runnable", "wall_seconds", "limit"),
    [
        pytest.param(1, True, 30, 30, id="a-whole-core"),
        pytest.param(0.25, True, 120, 30, id="a-quarter-of-a-core"),
        pytest.param(0, False, 60, 60, id="asleep"),
    ],
)
def test_the_time_to_start_is_cpu_time(share, runnable, wall_seconds, limit):
    tree = Readings(share, runnable)
    allowance, wall = Allowance(30, "start", tree), 0
    while (passed := allowance.count_wait()) is None:
        wall += 0.05
        tree.seconds = share * wall
    assert (round(wall), passed) == (wall_seconds, limit)


@pytest.mark.parametrize(
    ("manifest", "limit"),
    [('run = "sleep 60"', "start_seconds"), ('build = "sleep 60"\nrun = "true"', "build_seconds")],
)
async def test_a_starved_bot_is_the_hosts_fault(tmp_path, monkeypatch, manifest, limit):
    monkeypatch.setattr(ProcessTree, "cpu_seconds", lambda _: 0)
    monkeypatch.setattr(ProcessTree, "is_runnable", lambda _: True)
    with pytest.raises(HostFault, match="too busy"):
        await play_hosted(tmp_path, {"bot.toml": manifest}, **{limit: 0.05})


CHILD_WORKS = """
import contextlib, ctypes, os, signal, struct, time
{setup}
def act(s):
    if not os.fork():
        while time.process_time() < 0.008: pass
        os.kill(os.getpid(), signal.SIGKILL)
    with contextlib.suppress(ChildProcessError):
        os.wait()
    return chase(s)
run(act)
"""
SETUPS = {
    "ignored": "signal.signal(signal.SIGCHLD, signal.SIG_IGN)",
    "SA_NOCLDWAIT": "ctypes.CDLL(None).sigaction(17, struct.pack('P128xiP', 0, 2, 0), None)",
}


@pytest.mark.parametrize("setup", SETUPS.values(), ids=SETUPS)
async def test_children_that_nobody_waits_for_are_charged(tmp_path, setup):
    bot = CHASER + CHILD_WORKS.format(setup=setup)
    (side,) = await play_hosted(tmp_path, bot, trials=1, steps=40)
    assert verdicts(side) == {"ok"} and side.ms_a_step > 7.5


async def test_signals_and_job_control_work_as_outside(tmp_path):
    command = "sleep 9 & kill -STOP $!; kill -CONT $!; kill $!; wait $!; echo $?"
    (side,) = await play_hosted(tmp_path, built_by(command))
    assert side.build_log.endswith("143\n")

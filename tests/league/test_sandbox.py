"""Hosted bots under the real bubblewrap."""

import asyncio
import json
import os
import pickle
import secrets
import signal
import socket
import sys
import tempfile
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from simplerace_bots.builtin import shipped_path
from simplerace_league.play import jobs
from simplerace_league.play.pool import play
from simplerace_league.sandbox import probe
from simplerace_league.sandbox.hosted_bot import HostFault
from simplerace_server.clock import Clock
from simplerace_server.launch import bundle
from simplerace_server.launch.workers import Workers
from tests.league.harness import (
    CHASER,
    SENSIBLE,
    job_for,
    play_hosted,
    processes_with,
    verdicts,
)
from tests.support import ROOT

LOOK_AROUND = """
import ctypes, json, os, socket

def works(attempt):
    try:
        attempt()
    except OSError:
        return False
    return True

print(json.dumps({{
    "can": [name for name, attempt in {{
        "write its own folder": lambda: open("notes", "w"),
        "read the league": lambda: open({secret!r}),
        "read the checkout": lambda: open({checkout!r}),
        "write the SDK": lambda: open("/sdk/python/simplerace/extra.py", "w"),
        "write /": lambda: open("/extra", "w"),
        "write /dev": lambda: open("/dev/extra", "w"),
        "reach a TCP port": lambda: socket.create_connection({address!r}, 1),
        "reach a socket file": lambda: socket.socket(socket.AF_UNIX).connect({file!r}),
        "reach an abstract socket": lambda: socket.socket(socket.AF_UNIX).connect({abstract!r}),
        "make a vsock": lambda: socket.socket(socket.AF_VSOCK),
        "keep memory in a file": lambda: os.fstat(ctypes.CDLL(None).memfd_create(b"a", 0)),
        "become root": lambda: os.setuid(0),
    }}.items() if works(attempt)],
    "user namespace": ctypes.CDLL(None).unshare(0x10000000) == 0,
    "interfaces": [name for _, name in socket.if_nameindex()],
    "environment": dict(os.environ),
}}))
"""


async def test_a_bot_reaches_nothing_but_its_own_folder_and_match(tmp_path, monkeypatch):
    monkeypatch.setenv("TEACHERS_SECRET", "swordfish")
    (tmp_path / "league.sqlite").write_text("secret")
    abstract = "\0" + secrets.token_hex(8)
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.create_server(str(tmp_path / "s"), family=socket.AF_UNIX),
        socket.create_server(abstract, family=socket.AF_UNIX),
    ):
        script = LOOK_AROUND.format(
            secret=str(tmp_path / "league.sqlite"),
            checkout=str(ROOT / "pyproject.toml"),
            address=tcp.getsockname(),
            file=str(tmp_path / "s"),
            abstract=abstract,
        )
        (side,) = await play_hosted(tmp_path, script + SENSIBLE)
    seen = json.loads(side.run_log)
    assert verdicts(side) == {"ok"}
    assert seen["can"] == ["write its own folder"]
    assert not seen["user namespace"]
    assert "lo" in seen["interfaces"] and not any("eth" in name for name in seen["interfaces"])
    assert "swordfish" not in side.run_log


async def test_a_bot_inherits_nothing_that_its_worker_has_open(tmp_path, monkeypatch):
    """uvloop closes no descriptor for a child, and a worker's pipes to the league are inherited."""
    monkeypatch.undo()  # so that the worker is started as a league starts it
    listing = "import os; print(*sorted(os.listdir('/proc/self/fd')))" + SENSIBLE
    with closing(Workers(1)) as workers:
        (side,) = (await play(workers, job_for(tmp_path, listing))).sides
    assert side.run_log == "0 1 2 3\n"  # the last is the listing's own


async def test_a_league_inside_the_interpreters_folder_is_hidden_too():
    with tempfile.TemporaryDirectory(dir=Path(sys.prefix, "lib")) as name:
        Path(name).chmod(0o755)
        Path(name, "league.toml").touch()
        (side,) = await play_hosted(Path(name), f"import os; print(os.listdir({name!r}))")
    assert side.run_log == "[]\n"


async def test_rivals_do_not_see_each_others_files(tmp_path):
    listing = "import glob; print(glob.glob('/tmp/**/*.own', recursive=True))" + SENSIBLE
    bots = [{"bot.py": listing, f"{name}.own": ""} for name in ("one", "other")]
    logs = [side.run_log for side in await play_hosted(tmp_path, *bots)]
    assert logs == ["['/tmp/bot/one.own']\n", "['/tmp/bot/other.own']\n"]


WAIT = "\nimport time; time.sleep(60)"
FAILURES = {
    "one-huge-request": ("data = bytearray(1 << 40)", "memory_limit"),
    "growing-memory": ("data = b'x' * (300 << 20)" + WAIT, "memory_limit"),
    "memory-in-children": (
        "import os\nos.fork(); os.fork()\ndata = b'x' * (70 << 20)" + WAIT,
        "memory_limit",
    ),
    "many-processes": (
        "import os, time\nfor _ in range(99): os.fork() or time.sleep(60)" + WAIT,
        "process_limit",
    ),
    "many-threads": (
        "import threading, time\n"
        "for _ in range(99): threading.Thread(target=time.sleep, args=[60]).start()",
        "process_limit",
    ),
    "full-disk": ("open('big', 'wb').write(bytes(20 << 20))", "disk_limit"),
    "crash-at-start": ("1 / 0", "start_failed"),
    "no-such-command": ({"bot.toml": 'run = "./missing"'}, "start_failed"),
    "failing-build": ({"bot.toml": 'build = "echo oops >&2; false"\nrun = "true"'}, "build_failed"),
    "exits-halfway": (CHASER + "run(lambda s: exit() if s.speed > 2 else chase(s))", "closed"),
    "bad-action": (CHASER + "run(lambda s: (5, 0))", "bad_action"),
}


@pytest.mark.parametrize(("bot", "verdict"), FAILURES.values(), ids=FAILURES)
async def test_a_failing_bot_gets_its_own_verdict_and_its_rival_finishes(tmp_path, bot, verdict):
    limits = {"memory_mb": 200, "processes": 16, "disk_mb": 10}
    failed, rival = await play_hosted(tmp_path, bot, SENSIBLE, steps=200, **limits)
    assert verdicts(failed) == {verdict}
    assert failed.problem
    assert sum(trial.score for trial in failed.trials) == 0
    assert verdicts(rival) == {"ok"}
    assert sum(trial.score for trial in rival.trials) > 0


@pytest.mark.parametrize(
    ("manifest", "verdict"),
    [('run = "sleep 60"', "never_connected"), ('build = "sleep 60"\nrun = "true"', "build_failed")],
)
@pytest.mark.slow
async def test_a_bot_that_hangs_before_hello_is_given_up(tmp_path, manifest, verdict):
    limit = {"start_seconds" if verdict == "never_connected" else "build_seconds": 0.3}
    (side,) = await play_hosted(tmp_path, {"bot.toml": manifest}, **limit)
    assert (verdicts(side), side.started) == ({verdict}, False)


async def test_a_weights_file_has_time_to_compile_whatever_the_limit(tmp_path):
    weights = bundle.read_bot(shipped_path("neat"), lambda data: data)
    (side,) = await play_hosted(tmp_path, weights, steps=5, start_seconds=0.3, any_bot=True)
    assert verdicts(side) == {"ok"}, side.problem


async def test_a_zip_from_windows_or_a_mac_runs(tmp_path):
    with zipfile.ZipFile(tmp_path / "bot.zip", "w") as archive:
        archive.writestr("mine\\bot.toml", '\ufeffrun = "bin/start"\r\n')
        archive.writestr("mine\\bin\\start", "#!/bin/sh\r\nexec python bot.py\r\n")
        archive.writestr("mine\\bot.py", SENSIBLE)
        archive.writestr("__MACOSX/mine/._bot.py", "")
    (side,) = await play_hosted(tmp_path, bundle.read_bot(tmp_path / "bot.zip"))
    assert verdicts(side) == {"ok"}, side.run_log


async def test_the_seed_is_in_nothing_that_a_hosted_bot_is_given(tmp_path):
    spy = """
import glob, os, simplerace._connection as wire
receive = wire.ServerConnection.receive
wire.ServerConnection.receive = lambda self: print(message := receive(self)) or message
print(os.environ, [open(path).read() for path in glob.glob("/proc/*/cmdline")])
"""
    job = replace(job_for(tmp_path, spy + SENSIBLE, trials=1, steps=2), seed=0x5EC2E75EC2E7)
    (side,) = (await jobs.play_job(job, {}, Clock())).sides
    assert "'type': 'done'" in side.run_log and "launcher.py" in side.run_log
    assert f"{job.seed:x}" not in side.run_log and str(job.seed) not in side.run_log


async def test_build_and_run_have_their_own_logs_and_100_mb_of_output_is_capped(tmp_path):
    bot = {
        "bot.toml": 'build = "echo building >&2 && echo made > made.txt"\nrun = "python bot.py"',
        "bot.py": CHASER + "print(open('made.txt').read())\n"
        "run(lambda s: print('x' * 2_500_000) or chase(s))",
    }
    (side,) = await play_hosted(tmp_path, bot)
    assert verdicts(side) == {"ok"}
    assert side.build_log == "building\n"
    assert side.run_log.startswith("made\n") and "bytes left out" in side.run_log
    assert len(side.run_log) < 70_000


@pytest.mark.parametrize("ending", ["run(chase)", "1 / 0", "run(lambda s: (9, 9))"])
async def test_no_child_outlives_its_match(tmp_path, ending):
    mark = f"60.{secrets.randbelow(10**9)}"
    bot = f"import subprocess; subprocess.Popen(['setsid', 'sleep', '{mark}']){CHASER}{ending}"
    (side,) = await play_hosted(tmp_path, bot)
    assert "FileNotFoundError" not in side.run_log
    assert not processes_with(mark)


async def test_a_bot_killed_from_outside_is_played_again_but_not_for_ever(tmp_path):
    mark = secrets.token_hex(8)
    job = job_for(tmp_path, {"bot.toml": f'run = "exec python bot.py {mark}"', "bot.py": WAIT})

    async def killed(job):
        playing = asyncio.create_task(jobs.play_job(job, {}, Clock()))
        while not (pids := processes_with(f"bot.py\0{mark}")):
            await asyncio.sleep(0.01)
        os.kill(pids[-1], signal.SIGKILL)
        return await playing

    with pytest.raises(HostFault):
        await killed(job)
    result = await killed(replace(job, attempt=jobs.RETRIES_AFTER_KILL))
    assert verdicts(result.sides[0]) == {"start_failed"}


async def test_a_sandbox_that_does_not_start_is_the_hosts_fault(tmp_path, monkeypatch):
    job = job_for(tmp_path, SENSIBLE)
    assert await probe.sandbox_problem(job.host) is None
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(HostFault, match="No permissions"):
        await jobs.play_job(job, {}, Clock())
    assert "No permissions" in await probe.sandbox_problem(job.host)
    assert await probe.sandbox_problem(job.host._replace(sandboxed=False)) is None


@pytest.mark.slow
async def test_a_scikit_learn_bot_loads_its_model_and_qualifies_under_the_default_cap(tmp_path):
    from sklearn.tree import DecisionTreeClassifier

    model = DecisionTreeClassifier().fit([[-1.0], [1.0]], [1, -1])
    bot = """
import pickle
from simplerace import Action, run
model = pickle.load(open("model.pickle", "rb"))
run(lambda s: Action(s.speed < 7, model.predict(s.angle_to_waypoint[:, None])), arrays=True)
"""
    files = {"bot.py": bot, "model.pickle": pickle.dumps(model)}
    options = {"trials": 10, "steps": 200, "step_ms": 1}
    (side,) = await play_hosted(tmp_path, files, **options)
    (by_hand,) = await play_hosted(tmp_path, SENSIBLE, **options)
    assert side.trials == by_hand.trials
    assert verdicts(side) == {"ok"}

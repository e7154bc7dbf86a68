"""`--jobs`, and house bots without a process: faster, and otherwise the same."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simplerace_cli.practice import jobs
from simplerace_games import GAMES
from simplerace_server.launch import workers
from simplerace_server.play.match import Block
from tests.cli.harness import JSON_BOT, SHORT, is_free
from tests.support import SCRIPTS, wait_until

# Every process of the bot holds this lock, which is free only when all are gone.
LOCKS = 'import fcntl; lock = open("lock", "w"); fcntl.flock(lock, fcntl.LOCK_SH)'


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 4)), min_size=1), st.integers(1, 40))
def test_shares_hold_every_trial_once_and_in_order(sizes, count):
    blocks, first = [], 0
    for trials, seats in sizes:
        blocks.append(Block(range(first, first := first + trials), tuple(range(seats))))
    shares = jobs.share(blocks, count)
    assert len(shares) <= count
    shared = [(trial, block.lineup) for own in shares for block in own for trial in block.trials]
    assert shared == [(trial, block.lineup) for block in blocks for trial in block.trials]


@pytest.mark.parametrize(
    ("line", "forks"),
    [
        (f"score bot.py --trials 3 {SHORT} --csv", True),
        (f"race gp bot.py --trials 5 {SHORT}", True),
        (f"score sensible --trials 3 {SHORT} --json", False),
        ("race driver cruiser driver --game circuit --trials 4 --seed 1 --rule steps=30", True),
    ],
)
@pytest.mark.slow
def test_any_number_of_jobs_gives_the_same_output_and_replay(
    cli, write_bot, monkeypatch, line, forks
):
    monkeypatch.setattr(workers, "FORKS", forks)
    write_bot()
    one, two = (cli(f"{line} --jobs {count} --replay {count}") for count in (1, 2))
    assert one.stdout == two.stdout != ""
    assert "differently" not in two.stderr
    assert Path("1").read_bytes() == Path("2").read_bytes()
    assert "Confirmed" in cli("replay 2").stdout


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.slow
def test_a_house_bot_plays_as_it_does_through_a_socket(cli, server, game):
    line = f"score {GAMES[game].sample_bots[0]} --game {game} --trials 1 --seed 1 --rule steps=300"
    assert cli(f"{line} --json").stdout == cli(f"{line} --json --server {server.address}").stdout


@pytest.mark.parametrize(
    ("flags", "processes"),
    [("", 1), ("--jobs 3", 3), ("--jobs 3 --debug", 1), ("--jobs 3 --realtime", 1)],
)
def test_one_build_serves_a_process_for_each_job(cli, flags, processes):
    Path("raw.py").write_text("open('log', 'a').write('run ')" + JSON_BOT)
    Path("bot.toml").write_text('build = "echo build >> log"\nrun = "python raw.py"')
    cli(f"race . --trials 3 --rule steps=2 {flags}")
    assert Path("log").read_text().split() == ["build", *["run"] * processes]


def test_bots_that_share_a_core_get_more_time(cli, monkeypatch):
    monkeypatch.setattr(jobs, "cores", lambda: 1)
    Path("raw.py").write_text(JSON_BOT + "    assert message.get('step_ms', 100) == 100")
    done = json.loads(cli("race raw.py --trials 2 --rule steps=2 --jobs 2 --json").stdout)
    assert done["trials"] == 2


def test_a_failure_is_told_as_with_one_job(cli, write_bot, monkeypatch):
    monkeypatch.setenv("LOCK", str(Path("lock").resolve()))  # `score` plays in another folder
    write_bot("assert self.trial < 4", before=LOCKS.replace('"lock"', 'os.environ["LOCK"]'))
    one, three = (cli(f"score bot.py --trials 3 {SHORT} --jobs {n}", code=1) for n in (1, 3))
    assert one.stderr == three.stderr
    assert "--trial 4 --debug" in three.stderr
    assert is_free(Path("lock"))


def test_a_global_variable_is_warned_of(cli, write_bot):
    write_bot("calls.append(1); return 1, len(calls) % 2", before="calls = []")
    said = cli("score bot.py --trials 4 --rule steps=5 --jobs 2").stderr
    assert "global or class variable" in said


@pytest.mark.parametrize(
    ("send", "name"), [(os.killpg, "SIGINT"), (os.kill, "SIGTERM"), (os.kill, "SIGKILL")]
)
def test_a_signal_ends_every_job_quietly(write_bot, tmp_path, send, name):
    bot = write_bot("open(f'stuck{self.trial}', 'w'); time.sleep(60)", before=LOCKS)
    with subprocess.Popen(
        [SCRIPTS / "simplerace", "race", bot, "--trials", "2", "--jobs", "2"],
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until(lambda: len([*tmp_path.glob("stuck*")]) == 2)
        send(process.pid, signal.Signals[name])
        assert process.communicate(timeout=20)[1].strip() == b""  # the workers hold it open too
    assert process.returncode != 0
    wait_until(lambda: is_free(tmp_path / "lock"))

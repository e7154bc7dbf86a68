"""Mistakes in a command or a bot, and what their author is told."""

import signal
import socket
import subprocess
from pathlib import Path

import pytest

from simplerace_cli.practice import launching
from tests.cli.harness import is_free
from tests.support import SCRIPTS, wait_until


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("score sensibel", "did you mean sensible?"),
        ("score notes.txt", "give a .py file"),
        ("score .", "no bot.toml"),
        ("score cut.zip", "make it again"),
        ("score gp --json --csv", "not both"),
        ("score gp --trials 0", "trials was 0"),
        ("score gp --seed x", "is not a seed"),
        ("score gp --trial 3", "--seed"),
        ("score gp --seed 1 --trial 1500", "use 0 to 1499"),
        ("score gp --seed 1 --trial -1", "a value of trial was -1; use 0 or more"),
        ("score gp --game chess", "choose from simplerace"),
        ("score gp --rule mass", "KEY=NUMBER"),
        ("race gp --room a", "--server"),
        ("race gp --replay no/r", "no folder"),
        ("race gp --server http://", "HOST:PORT"),
        ("replay missing", "No such file"),
        ("replay notes.txt", "not a replay"),
    ],
)
def test_a_mistake_is_one_sentence(cli, line, words):
    Path("notes.txt").write_text("notes")
    Path("cut.zip").write_text("PK")
    result = cli(line, code=1)
    (sentence,) = result.stderr.splitlines()
    assert words in sentence
    assert not sentence.endswith("?.")
    assert result.stdout == ""


def test_a_server_that_is_not_there(cli):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        result = cli(f"race gp --server 127.0.0.1:{reserved.getsockname()[1]}", code=1)
    (sentence,) = result.stderr.splitlines()
    assert "cannot connect" in sentence


@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        ("bot.py", "class Bot: pass", "must call run"),
        ("bot.py", "def act(:", "SyntaxError"),
        ("bot.toml", 'rum = "x"', "'rum'; did you mean run?"),
        ("bot.toml", 'run = "no-such-program"', "no-such-program"),
        (
            "bot.toml",
            'run = "x"\nbuild = "echo line 7; exit 3"',
            "its build failed, with exit code 3",
        ),
    ],
)
def test_a_bot_that_never_plays(cli, file, text, words):
    Path(file).write_text(text)
    assert words in cli("race .", code=1).stderr


@pytest.mark.parametrize(
    ("command", "mistake", "words"),
    [
        ("score bot.py", "1 / 0", "ZeroDivisionError"),
        ("race other.py bot.py --lanes=2", "1 / 0", "ZeroDivisionError"),
        ("score bot.py --server {}", "1 / 0", "ZeroDivisionError"),
        ("score bot.py", "return 2, 0", "motor was 2"),
        ("race bot.py", "os._exit(7)", "exited with code 7"),
    ],
)
def test_a_failure_comes_with_a_command_that_repeats_it(
    cli, server, write_bot, command, mistake, words
):
    write_bot(name="other.py")
    write_bot(f"if self.trial == 3: print('at', s.waypoint_x, flush=True); {mistake}")
    line = f"{command.format(server.address)} --trials 5 --rule steps=4 --json"
    first = cli(line, code=1)
    assert first.stdout == ""
    assert words in first.stderr
    if "--server" not in command:
        assert "--trial 3 --debug" in first.stderr
    if mistake == "1 / 0":
        frames = [line for line in first.stderr.splitlines() if line.startswith("  File")]
        assert [frame.rpartition("/")[2] for frame in frames] == ['bot.py", line 10, in act']
        assert "failed in trial 3" in first.stderr
    repeat = first.stderr.partition(": simplerace ")[2].splitlines()[0]
    again = cli(repeat, code=1).stderr
    assert words in again
    assert first.stderr.splitlines()[0] == again.splitlines()[0] != ""


def test_a_bot_of_another_game_is_told_the_flag(cli):
    cli("new python bot --game hockey")
    said = cli("race bot", code=1).stderr
    assert "use --game hockey" in said and "To repeat it" not in said
    assert cli("race bot --game hockey --rule steps=2").stderr == ""


def test_a_slow_bot_is_warned(cli, write_bot):
    write_bot("time.sleep(0.002)")
    assert "above a league's default cap" in cli("score bot.py --trials 1 --rule steps=5").stderr


def test_a_global_variable_is_warned_of(cli, write_bot):
    write_bot("calls.append(1); return 1, len(calls) % 2", before="calls = []")
    assert "global or class variable" in cli("score bot.py --trials 2 --rule steps=5").stderr


def test_a_bot_that_prints_100_mb_finishes(cli, write_bot):
    write_bot("print('x' * 99_999)")
    result = cli("race bot.py")
    assert "printed 100,000,000 bytes" in result.stderr
    assert len(result.stdout + result.stderr) < 1000


# The bot and its child share a lock, which is free only when both are gone.
WITH_A_CHILD = """
import fcntl
lock = open("lock", "w")
fcntl.flock(lock, fcntl.LOCK_EX)
if not os.fork():
    os.closerange(0, 3)
    time.sleep(60)
    os._exit(0)
"""


@pytest.mark.parametrize(("body", "code"), [("pass", 0), ("1 / 0", 1)])
def test_no_child_outlives_the_command(cli, write_bot, body, code):
    write_bot(body, before=WITH_A_CHILD)
    cli("race bot.py --rule steps=2", code)
    wait_until(lambda: is_free(Path("lock")))


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_ends_the_command_quietly_with_its_stuck_bot(write_bot, tmp_path, name):
    bot = write_bot("open('stuck', 'w'); time.sleep(60)", before=WITH_A_CHILD)
    number = signal.Signals[name]
    with subprocess.Popen(
        [SCRIPTS / "simplerace", "race", bot],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # a background job ignores some
    ) as process:
        wait_until((tmp_path / "stuck").exists)
        process.send_signal(number)
        assert process.communicate(timeout=20)[1].strip() == b""
    assert process.returncode != 0
    wait_until(lambda: is_free(tmp_path / "lock"))


def test_a_built_in_bot_may_take_any_time_to_start(cli, write_bot, monkeypatch):
    monkeypatch.setattr(launching, "CONNECT_SECONDS", 0)
    short = "--trials 1 --rule steps=5"
    silent = write_bot(before="time.sleep(60)")
    assert "did not connect" in cli(f"race {silent} {short}", code=1).stderr
    assert "neat" in cli(f"race neat {short}").stdout

"""`simplerace replay` with --notes and with --bot."""

import os
import pty
import select
import subprocess
import sys
import zlib
from pathlib import Path

import msgpack
import pytest

from simplerace_server.play.replay import Replay
from tests.cli.harness import JSON_BOT, SHORT
from tests.support import ROOT

NOTING = "from simplerace import Circle, draw, note, plot"
TELLS = "note(f'{self.trial} {self.step} {s.x}')"


def change_first_seat(**keys):
    replay = Replay.from_bytes(Path("r").read_bytes())
    fields = msgpack.unpackb(replay.to_bytes())
    fields["trials"][0]["seats"][0] |= keys
    Path("r").write_bytes(msgpack.packb(fields))


def test_notes_are_printed_one_a_line_and_without_control_codes(cli, write_bot):
    body = r"print('a'); note('b\n\x1b[2J'); plot('v', 1.5); draw(Circle(1, 2, 3, 'red'))"
    write_bot(body, before=NOTING)
    cli("race bot.py --seed 1 --trials 22 --rule steps=1 --replay r")
    printed = cli("replay r --notes --trial 3 --trial 21")
    lines = ["a", r"b\n\x1b[2J", "plot v 1.5", "circle 1 2 3 red"]
    assert printed.stdout.splitlines() == [f"trial 3 step 0 bot: {line}" for line in lines]
    assert "no notes for trial 21" in printed.stderr
    assert "trial 21 step 0 bot: a" in cli("replay r --notes --bot bot.py").stdout
    assert "no trial 22" in cli("replay r --trial 3 --trial 22", 1).stderr


@pytest.mark.parametrize("command", ["score bot.py", "race bot.py greedy"])
def test_any_single_trial_has_notes(cli, write_bot, command):
    write_bot(TELLS, before=NOTING)
    cli(f"{command} {SHORT} --trial 777 --replay r")
    assert "trial 777 step 59 bot: 777 59 " in cli("replay r --notes").stdout


def test_a_bot_can_ask_whether_it_is_watched(cli, write_bot):
    write_bot(
        "assert is_watched() == (self.trial < 20)", before="from simplerace import is_watched"
    )
    cli("race bot.py --seed 1 --trials 22 --rule steps=1 --replay r")


def test_an_array_bots_notes_go_to_their_lanes(cli, write_bot):
    write_bot("plot('x', s.waypoint_x)", before=NOTING)
    Path("all.py").write_text(
        "from simplerace import plot, run\n"
        "run(lambda s: plot('x', s.waypoint_x) or (0, 0), arrays=True)"
    )
    cli(f"race bot.py {SHORT} --trials 3 --replay r")
    recorded = cli("replay r --notes").stdout
    assert len({line.split()[-1] for line in recorded.splitlines()}) >= 3
    assert cli("replay r --notes --bot all.py").stdout == recorded


def test_wrong_and_oversize_notes_change_no_score(cli, write_bot):
    write_bot(name="plain.py")
    body = (
        "draw(5); plot(1, 10**5000); draw(Circle(0, 'x', 1)); [note('é' * 9999) for _ in 'x' * 9]"
    )
    write_bot(body, before=NOTING)
    scores = [
        cli(f"race {bot} {SHORT} --trials 21 --csv --replay r").stdout
        for bot in ("plain.py", "bot.py")
    ]
    assert scores[0] == scores[1]
    assert "Some notes are left out" in cli("replay r --notes --trial 0").stdout


@pytest.mark.parametrize("side", ["one", "two"])
def test_the_bot_gets_its_sides_sensors_in_either_seat(cli, write_bot, side):
    for name in ("one.py", "two.py", "bot.py"):
        write_bot(TELLS, name, NOTING)
    cli(f"race one.py two.py {SHORT} --trials 4 --replay r")
    printed = cli(f"replay r --bot bot.py --side {side} --notes")
    assert printed.stdout == cli("replay r --notes").stdout
    assert printed.stderr.count(f"bot decides as {side} did throughout") == 4


def test_a_changed_bot_moves_nothing_and_its_first_difference_is_named(cli, write_bot):
    write_bot(f"{TELLS}; return 1, 0", before=NOTING)
    cli(f"race bot.py greedy {SHORT} --trials 3 --replay r")
    write_bot(f"{TELLS}; return 1, -(self.trial == 1 and self.step >= 7)", before=NOTING)
    printed = cli("replay r --bot bot.py --notes")
    assert printed.stdout == cli("replay r --notes").stdout
    assert printed.stderr.splitlines() == [
        "Trial 0: bot decides as bot did throughout.",
        "Trial 1: bot first decides otherwise at step 7, with motor=1 steer=-1 where bot had "
        "motor=1 steer=0.",
        "Trial 2: bot decides as bot did throughout.",
    ]


@pytest.mark.parametrize(
    ("game", "action"),
    [
        ("hockey", "0.1234567, -0.2, 0.07, 0.01"),
        ("circuit", "0.7654321, 0, 1, 0.0123, 0, 360, self.step == 5 + self.trial"),
        ("rover", "1, 0"),
    ],
)
def test_rounding_and_ended_lanes_make_no_difference(cli, write_bot, game, action):
    write_bot(f"return {action}")
    cli(f"race bot.py --game {game} --seed 1 --rule steps=30 --trials 3 --replay r")
    assert cli("replay r --bot bot.py").stdout.count("throughout") == 3


def test_a_bot_without_the_sdk_shadows_too(cli):
    Path("raw.py").write_text(JSON_BOT)
    cli(f"race raw.py {SHORT} --trials 2 --replay r")
    assert cli("replay r --bot raw.py").stdout.count("throughout") == 2


@pytest.mark.parametrize(
    ("neutral", "keys", "told"),
    [
        ("self.step in (4, 5)", {"late_steps": [4, 5]}, "throughout. This leaves out 2 late steps"),
        ("self.step in (4, 5)", {"late_steps": [4]}, "otherwise at step 5"),
        ("self.step >= 9", {"verdict": "closed", "score": 0}, "acted. bot failed, and has no "
         "action from step 9 on"),
    ],
)  # fmt: skip
def test_steps_that_the_side_did_not_decide_are_not_compared(cli, write_bot, neutral, keys, told):
    write_bot(f"return (0, 0) if {neutral} else (1, 1)")
    cli(f"race bot.py {SHORT} --replay r")
    change_first_seat(**keys)
    write_bot("return 1, 1")
    assert told in cli("replay r --bot bot.py").stdout


def test_a_crash_shows_the_notes_before_it(cli, write_bot):
    write_bot()
    cli(f"race bot.py {SHORT} --trials 3 --replay r")
    write_bot(f"{TELLS}; 1 / ((self.trial, self.step) != (1, 8))", before=NOTING)
    printed = cli("replay r --bot bot.py --notes --html page.html", 1)
    notes = [line for line in printed.stdout.splitlines() if line.startswith("trial")]
    assert len(notes) == 60 + 8 and notes[-1].startswith("trial 1 step 7 ")
    assert "Trial 1: bot decides as bot did, until it fails." in printed.stderr
    assert "ZeroDivisionError" in printed.stderr
    assert "replay r --bot bot.py --trial 1 --debug" in printed.stderr
    assert "1 7 " in Path("page.html").read_text()


def test_a_breakpoint_stops_on_a_terminal_and_makes_no_notes(cli, write_bot):
    write_bot()
    cli(f"race bot.py {SHORT} --replay r")
    write_bot("if self.step == 3: breakpoint()\n        if self.step == 3: print('mine')")
    ours, theirs = pty.openpty()
    command = [Path(sys.executable).with_name("simplerace"), "replay", "r", "--bot", "bot.py"]
    with subprocess.Popen(
        [*command, "--debug", "--notes"], stdin=theirs, stderr=theirs, stdout=subprocess.PIPE
    ) as process:
        try:
            for awaited, typed in ((b"(Pdb)", b"p self.step * 1111\n"), (b"3333", b"c\n")):
                seen = b""
                while awaited not in seen:
                    assert select.select([ours], [], [], 30)[0], seen
                    seen += os.read(ours, 4096)
                os.write(ours, typed)
            assert process.communicate(timeout=30)[0] == b"trial 0 step 3 bot: mine\n"
        finally:
            process.terminate()
            os.close(ours)
            os.close(theirs)


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        ("--debug", "add --bot"),
        ("r --bot gp", "one replay"),
        ("--bot gp --side nobody", "no side called"),
        ("--bot gp --side greedy", "house bot"),
    ],
)
def test_wrong_options_are_refused(cli, flags, told):
    cli(f"race sensible greedy {SHORT} --replay r")
    assert told in cli(f"replay r {flags}", 1).stderr


def test_damaged_notes_are_refused_and_the_scores_still_confirmed(cli):
    cli(f"race sensible {SHORT} --replay r")
    change_first_seat(notes=zlib.compress(b"\xc1"))
    assert "notes are damaged" in cli("replay r --notes", 1).stderr
    assert "Confirmed" in cli("replay r").stdout


def test_an_older_replay_has_no_notes(cli):
    printed = cli(f"replay {ROOT}/tests/stored/v1/simplerace.replay --notes")
    assert not printed.stdout and "has no notes" in printed.stderr
    assert "first 20" not in printed.stderr  # a league's provisional run keeps fewer

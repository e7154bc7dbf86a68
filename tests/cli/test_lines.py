"""Bots whose bot.toml names a protocol, played by the commands."""

import json
import socket
from dataclasses import replace

import pytest

from simplerace_games import find_game
from simplerace_server.launch import legacy
from tests.line_bots import (
    CLIENT_OF_2007,
    CLIENT_OF_SCR,
    MISTAKES,
    SENSIBLE,
    TWO_SENSORS,
    answering,
    old_client,
    perl,
    write,
)
from tests.support import ROOT, free_port, needs, server_process

PLAY = "--seed 3 --trials 3 --rule steps=150 --csv"
ALWAYS_NOTES = """
import json, os, socket
link = socket.create_connection(os.environ["SIMPLERACE_SERVER"].split(":"))
def send(**message):
    link.sendall(json.dumps(message).encode() + b"\\n")
send(type="hello", protocol=1, name="raw", token=os.environ["SIMPLERACE_TOKEN"])
for m in map(json.loads, link.makefile()):
    if m["type"] == "frame":
        send(type="act", tick=m["tick"], motor=1, steer=1, notes=[[0, "note", "x" * 999]] * 7)
    elif m["type"] == "done":
        break
"""


@pytest.fixture
def bot(tmp_path):
    needs("perl")
    return lambda files: write(files, tmp_path / "mine")


@pytest.mark.parametrize(
    ("files", "flags"),
    [
        pytest.param(perl(), "", id="lines"),
        pytest.param(perl(keys=TWO_SENSORS + "lanes = 1"), "--jobs 2", id="one-lane"),
        pytest.param(old_client(), "--jobs 2", id="legacy"),
    ],
)
def test_a_bot_that_drives_like_sensible_gets_exactly_its_results(cli, bot, files, flags):
    bot(files)
    result = cli(f"score mine {PLAY} {flags}")
    assert result.stdout == cli(f"score sensible {PLAY}").stdout
    assert "differently" not in result.stderr


def test_it_plays_on_another_server_and_is_told_its_mistake_there(cli, bot, tmp_path):
    bot(perl())
    write(perl(MISTAKES["too few"][0]), tmp_path / "wrong")
    with server_process() as server:
        there = cli(f"score mine {PLAY} --server {server.address}").stdout
        assert "too few numbers" in cli(f"race wrong --server {server.address}", code=1).stderr
    assert there == cli(f"score sensible {PLAY}").stdout


@pytest.mark.slow
def test_its_notes_pass_check_and_the_relay(cli, bot, tmp_path):
    bot(perl(SENSIBLE.replace("split;", 'split; print "note ", "x" x 999, "\\n" for 1..6;')))
    assert "ok  lines of many trials" in cli("check mine --step-ms 50").stdout
    (tmp_path / "raw.py").write_text(ALWAYS_NOTES)
    with server_process() as server:
        there = cli(f"race raw.py {PLAY} --server {server.address}").stdout
    assert there == cli(f"race raw.py {PLAY}").stdout


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_named(cli, bot, mistake):
    script, told = MISTAKES[mistake]
    bot(perl(script))
    assert told in cli(f"race mine {PLAY}", code=1).stderr


def test_standard_error_is_the_log_which_a_failure_shows(cli, bot):
    bot(perl(answering('warn "got $_"; exit 1')))
    assert "got 0 0 " in cli(f"race mine {PLAY}", code=1).stderr


@pytest.mark.parametrize(
    ("keys", "game", "told"),
    [
        (
            'sensors = ["sped"]',
            "simplerace",
            "'sped' is not a sensor of simplerace; did you mean speed?",
        ),
        ('sensors = ["step"]', "simplerace", "every line begins with trial and step"),
        ('sensors = ["x", "x"]', "simplerace", "has x twice"),
        ("lanes = 0", "simplerace", "lanes"),
        ("", "rover", 'rover has no protocol = "lines"'),
    ],
)
def test_a_bot_toml_that_cannot_play_is_refused(cli, bot, keys, game, told):
    bot(perl(keys=keys))
    assert told in cli(f"race mine --game {game}", code=1).stderr


def test_a_trial_that_has_ended_gets_no_more_lines(cli, bot, tmp_path):
    """Each trial gives up at a step of its own, with the action `meta`."""
    script = """
        $| = 1; open my $seen, ">", "seen"; print $seen scalar <STDIN>;
        while (<STDIN>) { my ($trial, $step) = split; print $seen "$trial:$step ";
            print "1 0 1 0 0 0 ", $step == $trial ? 1 : 0, "\\n" }
    """
    bot(perl(script, keys=""))
    cli("race mine --game circuit --trials 3 --rule steps=50")
    header, seen = (tmp_path / "mine/seen").read_text().splitlines()
    assert header.split() == ["trial", "step", *find_game("circuit").sensors]
    assert seen.split() == ["0:0", "1:0", "2:0", "1:1", "2:1", "2:2"]


def test_hockey_is_played_over_lines(cli, bot):
    bot(perl(answering(f'print "{" 0.1" * len(find_game("hockey").actions)}\\n"'), keys=""))
    assert cli(f"score mine --game hockey {PLAY}").stdout.count(",ok,ok,") >= 3


def test_check_passes_good_bots_and_finds_state_that_trials_share(cli, bot, tmp_path):
    bot(perl())
    assert "ok  lines of many trials" in cli("check mine --step-ms 1000").stdout
    counting = answering('$n = 0 unless (split)[1]; print "1 ", $n++ % 3 - 1, "\\n"')
    write(perl(counting), tmp_path / "shared")
    assert "say lanes = 1" in cli("check shared", code=1).stdout
    write(perl(SENSIBLE.removeprefix("$| = 1;")), tmp_path / "unflushed")
    assert "flush standard output" in cli("check unflushed", code=1).stdout


def test_check_passes_an_old_client(cli, bot):
    bot(old_client())
    assert "ok  speed" in cli("check mine --step-ms 1000").stdout


def test_a_client_of_scr_is_started_with_its_gateway(cli, bot):
    bot(old_client(CLIENT_OF_SCR))
    result = cli("race mine --game circuit --trials 1 --rule steps=50 --csv")
    assert ",ok," in result.stdout


@pytest.mark.parametrize(
    ("script", "game", "told"),
    [
        (CLIENT_OF_2007.replace("$command\\n", "9\\n"), "simplerace", "send a line with one digit"),
        (CLIENT_OF_2007.replace("    print", "exit 3 if $. > 9; print"), "simplerace", "code 3"),
        (CLIENT_OF_SCR.replace("!/shutdown/", "$n++ < 9"), "circuit", "exited with code 0"),
        ("exit 5", "simplerace", "code 5, and did not connect to port $SIMPLERACE_PORT"),
        ("", "hockey", "hockey has no older protocol"),
    ],
    ids=["wrong command", "exits early", "exits early over UDP", "never comes", "wrong game"],
)
@pytest.mark.slow
def test_an_old_clients_mistake_is_named(cli, bot, script, game, told):
    bot(old_client(script))
    assert told in cli(f"race mine --game {game}", code=1).stderr


def test_a_client_with_a_fixed_port_gets_one_job_or_is_told_that_it_is_taken(cli, bot, monkeypatch):
    game, port = find_game("simplerace"), free_port()
    moved = replace(game, older_protocol=game.older_protocol._replace(port=port))
    monkeypatch.setattr(legacy, "find_game", lambda _: moved)
    bot(old_client(port=port))
    assert json.loads(cli("score mine --trials 2 --rule steps=20 --jobs 2 --json").stdout)
    with socket.create_server(("127.0.0.1", port)):
        assert f"port {port} is in use" in cli("race mine", code=1).stderr


def test_the_bot_in_the_docs_is_the_one_that_is_tested():
    page = (ROOT / "docs/languages.md").read_text()
    assert all(text in page for text in perl().values())

"""The starters that are made from templates. tests/clients/test_kits.py has the others."""

import dataclasses
import re
import sys
from pathlib import Path
from subprocess import check_output
from types import SimpleNamespace
from typing import Annotated, NamedTuple

import pytest

from simplerace_cli.new import DEBIAN_JAR, Language
from simplerace_games import GAMES
from simplerace_games.columns import Column
from simplerace_server.launch.starters import fill_templates, kits, standalone_files, starter_files
from simplerace_server.play.replay import Replay, notes_of, playback
from tests.league.harness import job_for, verdicts, work
from tests.line_bots import write
from tests.support import needs, skip_outside_ci

TOOLS = {"java": ["javac"], "javascript": ["npm"], "c": ["cc"], "rust": ["rustc"], "go": ["go"]}
LIBRARIES = {"java": DEBIAN_JAR, "c": Path("/usr/include/msgpack.h")}
TOOLCHAINS = {"rust": "rustc --print sysroot", "go": "go env GOROOT"}
PYTHONS_RACES = {}


def needs_language(language):
    needs(*TOOLS.get(language, []))
    if language in LIBRARIES and not LIBRARIES[language].exists():
        skip_outside_ci("install libmsgpack-java and libmsgpack-dev")


def race(cli, bot, game):
    """Each trial's score, and the actions at each step."""
    flags = f"--game {game} --seed 3 --trials 2 --rule steps=300 --csv --replay {bot}.replay"
    scores = cli(f"race {bot} {flags}").stdout
    replay = Replay.from_bytes(Path(f"{bot}.replay").read_bytes())
    return scores, [each.actions[0].tolist() for each in playback(replay, replay.trials[1:])]


def pythons_race(cli, game):
    if game not in PYTHONS_RACES:
        cli(f"new python written --game {game}")
        PYTHONS_RACES[game] = race(cli, "written", game)
    return PYTHONS_RACES[game]


@pytest.mark.parametrize("game", [name for name, each in GAMES.items() if each.starter])
def test_a_games_starter_drives_as_its_written_one_does(cli, game):
    made = fill_templates(kits() / "python/template", "python", GAMES[game])
    Path("made.py").write_bytes(made["bot.py"])
    assert race(cli, "made.py", game) == pythons_race(cli, game)


@pytest.mark.parametrize("language", TOOLS)
@pytest.mark.slow
def test_it_drives_on_the_circuit_as_pythons_does(cli, language):
    needs_language(language)
    assert cli(f"new {language} bot --game circuit").stderr == ""
    assert race(cli, "bot", "circuit") == pythons_race(cli, "circuit")


SHOWING = {
    "go": 'show("plot trial " + strconv.Itoa(int(s.get("trial"))))',
    "rust": 'show(&format!("plot trial {}", s["trial"]));',
    "java": 'show("plot trial " + s.get("trial"));',
    "javascript": 'show("plot trial " + s.trial);',
    "c": 'printf("plot trial %g\\n", sr_sensor(s, "trial"));',
}


@pytest.mark.parametrize("language", SHOWING)
@pytest.mark.slow
def test_a_starter_that_prints_lines_keeps_its_notes_with_their_trial(cli, language):
    needs(*TOOLS[language])
    files = {
        name: re.sub(
            r"\bact\(.*\{\n",
            lambda head: head[0] + SHOWING[language] + "\n",
            text.decode(),
            count=1,
        )
        for name, text in standalone_files("simplerace", language).items()
    }
    write(files, Path("bot"))
    cli("race bot --trials 3 --rule steps=20 --replay noted")
    trials = Replay.from_bytes(Path("noted").read_bytes()).trials
    assert [notes_of(each.seats[0]) for each in trials] == [
        [[step, "plot", "trial", trial] for step in range(20)] for trial in range(3)
    ]


class Awkward(NamedTuple):
    """Each name is a keyword somewhere, and each meaning could break a comment."""

    const: Annotated[float, Column("costs $5 /* or so */", "m/s²", -1, 1)] = 0
    static: Annotated[float, Column("has no bounds")] = 0
    go: Annotated[float, Column("two\nlines", "", 0, 1, "flag")] = 0
    this: Annotated[float, Column("{braces}", "", 0, 3, "whole")] = 0


@pytest.mark.parametrize("language", Language)
@pytest.mark.slow
def test_a_game_that_says_nothing_of_starters_gets_one_that_plays(
    cli, monkeypatch, install, language
):
    needs_language(language)
    game = dataclasses.replace(GAMES["hockey"], name="rink", action_type=Awkward, starter=())
    game = dataclasses.replace(game, python_starter=None)
    install("rink", "")
    monkeypatch.setitem(sys.modules, "rink_game", SimpleNamespace(GAME=game, __spec__=None))
    cli(f"new {language} bot --game rink")
    cli("race bot --game rink --rule steps=5 --replay played")
    replay = Replay.from_bytes(Path("played").read_bytes())
    assert [each.actions[0].tolist() for each in playback(replay, replay.trials)] == [[0] * 4] * 6


@pytest.mark.parametrize("language", TOOLCHAINS)
def test_it_is_built_in_the_sandbox_and_drives_as_pythons_does(language, tmp_path):
    needs_language(language)
    toolchain = check_output(TOOLCHAINS[language].split(), text=True).strip()

    def hosted(language):
        job = job_for(tmp_path, starter_files("simplerace", language), trials=3, steps=500)
        job = dataclasses.replace(job, host=job.host._replace(toolchains=(toolchain,)))
        return work(job).sides[0]

    own = hosted(language)
    assert verdicts(own) == {"ok"}, own.build_log + own.run_log
    assert own.trials == hosted("python").trials


def test_a_game_with_a_list_of_objects_has_only_pythons(cli):
    assert "only Python has a starter for rover" in cli("new go bot --game rover", code=1).stderr
    assert not Path("bot").exists()

"""The commands that the pages show, run in their order on few and short trials."""

import re
import shlex
import sys

import pytest
from typer.main import get_command

from simplerace_cli import main, serve
from simplerace_games.circuit.tracks import public_track
from tests.docs.harness import examples, read
from tests.docs.test_pages import PAGES
from tests.support import ROOT

# These need a server, a client, a toolchain or minutes. They are parsed here, and run elsewhere.
RUN_ELSEWHERE = (
    "^simplerace-server|legacy:|submit|challenge|mybot|mygame|cec2007|course|finals|--debug"
    "|explain|compare|download|run-57"
)
SHORTER = {
    "score": "--trials 1 --rule steps=20",
    "race": "--trials 1 --rule steps=12",
    "train": "--generations 1",
}


def commands(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", read(page), re.DOTALL | re.MULTILINE)
    lines = "".join(blocks).replace("\\\n", " ").splitlines()
    return [line.partition(" >")[0] for line in lines if line.startswith("simplerace")]


def parse(command, words):
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    command.make_context("simplerace", words)


@pytest.mark.parametrize("page", [*filter(commands, PAGES)], ids=lambda page: page.name)
@pytest.mark.slow
def test_a_pages_commands_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "chaser.py").write_text(examples("README.md")[0])
    (tmp_path / "my.wrld").write_text(read("docs/rover.md").split("```json")[1].split("```")[0])
    for line in commands(page):
        program, *words = shlex.split(line.replace(" bots/", f" {ROOT}/bots/"), comments=True)
        if re.search(RUN_ELSEWHERE, line):
            parse(get_command(main.app if program == "simplerace" else serve.app), words)
            continue
        is_rematch = words[-1].endswith(".replay") and "--replay" not in words  # short already
        shorter = "" if is_rematch else SHORTER.get(words[0], "")
        monkeypatch.setattr(sys, "argv", [program, *words, *shorter.split()])
        with pytest.raises(SystemExit) as ended:
            main.main()
        assert ended.value.code == 0, line


def test_the_pages_tracks_are_tracks():
    tracks = re.findall(r"^```json\n(.*?)^```", read("docs/circuit.md"), re.DOTALL | re.MULTILINE)
    assert [public_track(track)["width"] for track in tracks] == [14, 12]

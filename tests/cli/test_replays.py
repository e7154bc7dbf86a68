"""What replays call their bots, and what the commands that write files leave alone."""

import pytest

from simplerace_cli.outputs import check_output
from simplerace_protocol.errors import UserError
from simplerace_server.play.match import distinct_names
from simplerace_server.play.replay import Replay
from tests.cli.harness import JSON_BOT, SHORT
from tests.support import simplerace


@pytest.mark.parametrize(
    ("names", "distinct"),
    [
        (["a", "b"], ["a", "b"]),
        (["a", "b", "a"], ["a (1)", "b", "a (2)"]),
        (["a", "a", "a (1)"], ["a (2)", "a (3)", "a (1)"]),
        (["x" * 64] * 2, ["x" * 60 + " (1)", "x" * 60 + " (2)"]),
    ],
)
def test_players_of_one_name_are_numbered(names, distinct):
    assert distinct_names(names) == distinct


@pytest.mark.parametrize(
    ("bots", "names"),
    [
        ("one.py two.py", ["one", "two"]),
        ("one.py one.py", ["one (1)", "one (2)"]),
        ("gp gp", ["gp (1)", "gp (2)"]),
    ],
)
def test_a_replay_names_bots_as_race_does(bots, names, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("one.py", "two.py"):
        (tmp_path / name).write_text(JSON_BOT)
    printed = simplerace(*f"race {bots} {SHORT} --replay r".split()).stdout
    [trial] = Replay.from_bytes((tmp_path / "r").read_bytes()).trials
    assert [seat.name for seat in trial.seats] == names
    assert f"Trial {' '.join(names)} Late" in " ".join(printed.split())


@pytest.mark.parametrize(
    "command",
    [
        "replay own/in-b --html own/in-b",
        "replay other own/in-b --html own/../own/in-b",
        "score own/in-b --replay own/in-b",
        "score own --replay own/in-b",
        "race gp own/in-b --replay own/in-b",
        "race driver --game circuit --map own/in-b --replay own/in-b",
        "compare gp own/in-b --replay own/in",
        "explain own/in-b --html own/in-b",
    ],
)
def test_no_command_overwrites_its_input(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own").mkdir()
    (file := tmp_path / "own/in-b").write_text("mine")
    assert "would overwrite" in simplerace(*command.split(), check=False).stderr
    assert file.read_text() == "mine"


def test_only_an_earlier_output_of_the_same_kind_is_replaced(tmp_path):
    replay, page, link = tmp_path / "r", tmp_path / "p.html", tmp_path / "link"
    simplerace("race", "gp", *SHORT.split(), "--replay", replay)
    simplerace("replay", replay, "--html", page)
    check_output(replay, "replay", [tmp_path])
    check_output(page, "page", [tmp_path])
    link.hardlink_to(replay)
    with pytest.raises(UserError) as refusal:
        check_output(link, "page", [replay])
    assert refusal.value.code == "output_is_input"

"""A replay as the opponent, several chosen trials, and a round robin."""

import csv
import json

import pytest

from simplerace_games import GAMES
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import MAX_CHOSEN_TRIALS, Play
from simplerace_server.play.replay import Replay, own_seats, recompute
from tests.cli.harness import SHORT


def rows(result):
    return list(csv.DictReader(result.stdout.splitlines()))


def read(path):
    return Replay.from_bytes(path.read_bytes())


def is_as_recorded(row):
    return all(row[key] == row[f"recorded_{key}"] for key in ("score", "opponent_score"))


@pytest.fixture
def match(cli, write_bot, tmp_path):
    """Six trials of `mine` and `rival`, which swap seats after three."""
    write_bot(name="mine.py")
    write_bot("if self.step % 7 == 0: return (1, 1)", name="rival.py")
    cli(f"race mine.py rival.py --trials 6 {SHORT} --replay match.replay")
    return tmp_path / "match.replay"


def test_the_unchanged_bot_repeats_the_recording_on_any_jobs(cli, match, tmp_path):
    shown = cli("race mine.py match.replay --jobs 2 --replay again")
    assert read(tmp_path / "again") == read(match)
    assert "no longer reacts" in shown.stderr
    assert "Trial mine Recorded Opponent Recorded" in " ".join(shown.stdout.split())
    chosen = rows(cli("race rival.py again --trial 4 --trial 1 --debug --csv"))
    assert [row["trial"] for row in chosen] == ["1", "4"]
    assert all(map(is_as_recorded, chosen))


def test_a_changed_bot_gets_its_own_scores_and_a_command_for_its_failure(cli, match, write_bot):
    write_bot("return (0, 0)", name="still.py")
    found = json.loads(cli("race still.py match.replay --side rival --json").stdout)
    assert found["recorded"]["side"] == "rival"
    assert found["mean"] < found["recorded"]["mean"]
    write_bot("assert self.trial != 4", name="broken.py")
    failure = cli("race broken.py match.replay", code=1).stderr
    assert "simplerace race broken.py match.replay --trial 4 --debug" in failure


def test_the_side_is_the_named_then_the_downloaded_then_the_bots_then_the_first(match):
    replay, first, second = read(match), [0, 0, 0, 1, 1, 1], [1, 1, 1, 0, 0, 0]
    downloaded = replay.model_copy(update={"own": "rival"})
    assert own_seats(downloaded, "mine", bot="rival") == first
    assert own_seats(downloaded, bot="mine") == second
    assert own_seats(replay, bot="rival") == second
    assert own_seats(replay, bot="other") == first
    with pytest.raises(UserError) as refused:
        own_seats(replay, "other")
    assert refused.value.code == "no_such_side"


def test_an_opponent_that_failed_acts_and_fails_as_recorded(cli, write_bot, tmp_path):
    write_bot(name="mine.py")
    write_bot(name="rival.py")
    path = tmp_path / "match.replay"
    cli(f"race mine.py rival.py --trials 26 {SHORT} --replay match.replay")
    replay = read(path)
    for trial in replay.trials[:12] + replay.trials[20:21]:
        trial.seats[:] = [
            seat.model_copy(update={"verdict": "crashed", "score": 0})
            if seat.name == "rival"
            else seat
            for seat in trial.seats
        ]
    path.write_bytes(replay.to_bytes())
    shown = cli("race mine.py match.replay --lanes 5 --replay again")
    assert read(tmp_path / "again") == replay
    assert "failed in the recording" in shown.stdout


@pytest.mark.parametrize("game", GAMES.values(), ids=GAMES)
def test_a_score_with_house_bots_is_repeated_in_every_game(cli, game, tmp_path):
    bot = next(iter(game.house_bots))
    cli(f"score {bot} --game {game.name} --trials 2 --rule steps=40 --replay r")
    shown = cli(f"race {bot} r --csv --replay again")
    assert len(rows(shown)) == 2 * len(game.conditions)
    assert all(map(is_as_recorded, rows(shown)))
    assert "no longer reacts" not in shown.stderr
    for trial, scores in recompute(read(tmp_path / "again")):
        assert scores == [seat.score for seat in trial.seats]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("gp r --seed 1 --trials 2", "leave out --seed and --trials"),
        ("gp r --rule steps=5", "leave out --rule"),
        ("gp r --game hockey", "leave out --game"),
        ("gp r --server 127.0.0.1:1", "leave out --server"),
        ("gp r --round-robin", "leave out --round-robin"),
        ("gp r --trial 9", "no trial 9"),
        ("gp r --side nobody", "'greedy' or 'sensible'"),
        ("gp r --replay r", "would overwrite r"),
        ("r gp", "then the replay"),
        ("gp gp r", "then the replay"),
        ("gp missing.replay", "missing.replay"),
        ("gp gp --side gp", "leave out --side"),
        ("gp --round-robin", "2 to 32"),
        ("gp gp --round-robin --replay x", "leave out --replay"),
    ],
)
def test_what_does_not_fit_is_refused(cli, words, said):
    cli(f"race greedy sensible {SHORT} --replay r")
    assert said in cli(f"race {words}", code=1).stderr


@pytest.mark.parametrize("command", ["score sensible", "race gp greedy", "compare sensible greedy"])
def test_every_chosen_trial_is_played_once_as_in_the_whole_run(cli, command):
    whole = rows(cli(f"{command} --trials 6 {SHORT} --csv"))
    chosen = "--trial 5 --trial 0 --trial 2 --trial 3 --trial 5"
    assert rows(cli(f"{command} --trials 6 {SHORT} --csv {chosen}")) == [
        whole[trial] for trial in (0, 2, 3, 5)
    ]


def test_the_protocol_takes_one_trial_or_a_limited_list():
    assert Play.parse({"trial": 0}).trial == [0]
    assert Play.parse({"trial": [3, 1.0]}).trial == [1, 3]
    for wrong in ([], [-1], "1", True, list(range(MAX_CHOSEN_TRIALS + 1))):
        with pytest.raises(UserError) as refused:
            Play.parse({"trial": wrong})
        assert refused.value.code == "bad_value"


def test_a_round_robin_has_the_race_of_each_pair(cli, write_bot):
    write_bot(name="=a.py")
    write_bot("return (1, 0)", name="b.py")
    command = f"race =a.py b.py greedy --round-robin --trials 4 {SHORT}"
    pairs = json.loads(cli(f"{command} --json").stdout)["pairs"]
    names = [(each["bot"], each["opponent"]) for each in pairs]
    assert names == [("=a", "b"), ("=a", "greedy"), ("b", "greedy")]
    alone = json.loads(cli(f"race =a.py b.py --trials 4 {SHORT} --json").stdout)
    assert (pairs[0]["mean"], pairs[0]["opponent_mean"]) == (alone["mean"], alone["opponent_mean"])
    assert f"{alone['opponent_mean']:.1f}/{alone['mean']:.1f}" in cli(command).stdout
    assert rows(cli(f"{command} --csv"))[0]["bot"] == "'=a"

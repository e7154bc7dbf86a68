"""`simplerace compare`, and two runs in one viewer."""

import json
import random
import re

import pytest

from simplerace_games import GAMES
from simplerace_server.play.comparison import Paired, compare_trials

SHORT = "--trials 6 --rule steps=200"


def test_a_bot_differs_from_itself_by_nothing(cli, write_bot):
    write_bot()
    found = json.loads(cli(f"compare bot.py sensible {SHORT} --json").stdout)
    assert [found[key] for key in ("difference", "ci95", "verdict")] == [0, 0, "same"]
    assert found["most_different"] == []


def test_the_difference_is_that_of_the_two_scores_and_each_command_shows_its_trial(cli, tmp_path):
    found = json.loads(cli(f"compare gp greedy {SHORT} --seed 3 --json").stdout)
    a, b = (
        json.loads(cli(f"score {bot} {SHORT} --seed 3 --json").stdout) for bot in ("gp", "greedy")
    )
    assert (found["a"], found["b"]) == (a, b)
    assert found["difference"] == pytest.approx(a["mean"] - b["mean"])
    solo = a["conditions"]["solo"]["mean"] - b["conditions"]["solo"]["mean"]
    assert found["conditions"]["solo"]["difference"] == pytest.approx(solo)
    first = found["most_different"][0]
    shown = cli(first["command"].removeprefix("simplerace ")).stdout
    assert re.search(rf"{first['condition']} +1 +{first['a']:.2f} +{first['b']:.2f}", shown)
    page = tmp_path / re.search(r"The viewer is in (\S+)", shown)[1]
    assert '"labels":["gp","greedy"]' in page.read_text()


def test_the_verdict_says_in_words_which_is_better(cli):
    assert "gp is better than greedy" in cli("compare greedy gp --trials 12 --seed 1").stdout
    assert "too few trials" in cli("compare greedy gp --trials 1 --seed 1").stdout


@pytest.mark.parametrize(("higher_wins", "verdict"), [(True, "a"), (False, "b")])
def test_the_better_bot_follows_the_games_direction(higher_wins, verdict):
    trials = [Paired(n, "solo", 5 + n % 2, 1) for n in range(9)]
    assert compare_trials(trials, higher_wins=higher_wins).verdict == verdict


@pytest.mark.slow
def test_the_interval_covers_the_truth_about_95_times_in_100():
    """The truth is the difference over 4,500 real trials, of which each run takes 90."""
    game = GAMES["simplerace"]
    game.compile()

    def scores(bot, opponent):
        batch = game.batch(game.rules({}), 5, range(1500), [bot, opponent] if opponent else [bot])
        while batch.step():
            pass
        return batch.scores(0)

    everything = {
        name: [
            Paired(0, name, a, b)
            for a, b in zip(scores("gp", rival), scores("combined", rival), strict=True)
        ]
        for name, rival in game.conditions.items()
    }
    truth = sum(each.difference for trials in everything.values() for each in trials) / 4500
    draw, covered = random.Random(1), 0
    for _ in range(2000):
        run = [each for trials in everything.values() for each in draw.choices(trials, k=30)]
        found = compare_trials(run, higher_wins=True).difference
        covered += abs(found.mean - truth) <= found.ci95
    assert 0.935 <= covered / 2000 <= 0.97


def test_replays_of_different_trials_are_not_drawn_together(cli):
    cli(f"compare gp greedy {SHORT} --seed 1 --replay one.replay")
    cli(f"score gp {SHORT} --seed 2 --replay two.replay")
    assert "both.html" in cli("replay one.replay one-b.replay --html both.html").stdout
    assert "differ in their seed" in cli("replay one.replay two.replay", code=1).stderr


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("greedy gp --fail-if-worse", 3),
        ("greedy gp --fail-if-worse --json", 3),
        ("greedy gp --fail-if-worse --csv", 3),
        ("greedy gp", 0),
        ("gp greedy --fail-if-worse", 0),
        ("gp gp --fail-if-worse", 0),
        ("greedy gp --fail-if-worse --trials 1", 0),
    ],
)
def test_only_a_bot_that_is_clearly_worse_fails_the_job(cli, words, code):
    assert "difference" in cli(f"compare --trials 8 --seed 1 {words}", code=code).stdout

"""The shipped bots of simplerace, and the parts that make each its method."""

import re

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simplerace_bots import method
from simplerace_bots.method import check_fit, find_method
from simplerace_bots.policy import competition_scores
from simplerace_bots.race import fuzzy, modular, neat
from simplerace_bots.weights import shipped_weights
from simplerace_cli.league import demos
from simplerace_cli.league.demos import TABLE_4
from simplerace_games import GAMES


def score(name, trials):
    weights = numpy.array([shipped_weights(name).weights])
    return competition_scores(find_method(name).policy, weights, 2027, trials)[0]


@pytest.mark.parametrize(
    "name", [name for name in GAMES["simplerace"].shipped_bots if name in TABLE_4]
)
@pytest.mark.slow
def test_an_entry_is_within_one_of_its_published_score(name):
    assert score(name, 60) >= TABLE_4[name][1] - 1


def test_the_champion_is_above_them_all():
    assert score("champion", 15) >= 25


@pytest.mark.parametrize(
    "name", [name for game in GAMES.values() for name in game.shipped_bots if name != "planner"]
)
def test_a_shipped_file_fits_its_method_and_names_its_command(name):
    file = shipped_weights(name)
    check_fit(file)
    assert f"{file.method} --seed {file.seed} --generations {len(file.curve)}" in file.command


@pytest.mark.parametrize("name", ["neat", "incremental", "ctrnn", "force-field", "fuzzy-mlp"])
def test_the_recorded_command_begins_as_the_shipped_run_did(name):
    file = shipped_weights(name)
    (first,) = method.train(name, find_method(name), file.seed, 1, None)
    assert first.curve == pytest.approx(file.curve[:1], abs=0.5)


@pytest.mark.slow
def test_the_rerun_prints_both_tables(monkeypatch, capfd):
    few = {name: TABLE_4[name] for name in ("force-field", "gp", "greedy")}
    monkeypatch.setattr("simplerace_cli.league.demos.TABLE_4", few)
    demos.cec2007(trials=2)
    output = capfd.readouterr().out
    assert re.search(r"force-field +Chin Hiong Tan +19.1 +\d+\.\d\d ±", output)
    assert re.search(r"force-field +critic +19.4/19.4 +-", output)
    assert re.search(r"force-field +greedy +- +\d+\.\d/\d+\.\d", output)


def test_neat_grows_nodes_from_minimal_networks_when_they_pay():
    random, rows = numpy.random.default_rng(1), neat.minimal(numpy.random.default_rng(1), 3)

    def hidden_nodes(rows, random=None):
        tables = rows.reshape(len(rows), neat.NODES, -1)
        return 1.0 + tables[:, : neat.HIDDEN].any(axis=2).sum(axis=1)

    assert hidden_nodes(rows).max() == 1
    for generation in range(12):
        rows = neat.evolution(hidden_nodes)(rows, random, generation)
    assert hidden_nodes(rows)[0] >= 4
    assert 1 < len(neat._speciate(rows)) < len(rows)


def test_strikes_change_only_the_chooser():
    first = numpy.array([shipped_weights("modular").weights])
    rows = modular._strikes_out(first, numpy.random.default_rng(1), 1)
    assert (rows[:, : modular.CHOOSER] == first[0, : modular.CHOOSER]).all()
    assert len(numpy.unique(rows[:, modular.CHOOSER])) > 1
    assert rows[:, modular.STRIKES].max() < modular.OUT


@given(st.floats(-50, 50), st.floats(-50, 50))
def test_a_fuzzy_system_blends_its_rules_and_is_flat_on_a_set(first, second):
    layout = fuzzy.Layout()
    system = layout.system([0, 10], [0, 1, 2], [[1, 2, 3], [5, 6, 7]], 0)
    weights = numpy.array(layout.values, float)
    assert 1 - 1e-9 <= fuzzy.infer(weights, system, first, second) <= 7 + 1e-9
    assert fuzzy.infer(weights, system, 0.9, 1.05) == 2
    assert fuzzy.infer(weights, system, 5, 1.5) == pytest.approx(4.5)

import json

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simplerace import Rules, Sensors
from simplerace_bots import method
from simplerace_bots.method import find_method
from simplerace_bots.policy import competition_scores
from simplerace_bots.race import networks, temporal, trees
from simplerace_bots.weights import read_weights
from simplerace_cli.practice.launching import files_to_hand_in
from simplerace_cli.train import load_weights
from simplerace_games.simplerace.car import Car, Point
from simplerace_protocol.errors import UserError
from tests.league.harness import play_hosted, verdicts
from tests.support import simplerace

BLANK = Sensors._make([0.0] * len(Sensors._fields))


def trained_for(name, generations):
    return [*method.train(name, find_method(name), 1, generations, None)][-1]


def act(policy, weights, memory=None, **sensors):
    row = numpy.zeros(policy.size)
    for at, weight in weights.items():
        row[at] = weight
    memory = numpy.zeros(policy.memory) if memory is None else memory
    return tuple(policy.act(BLANK._replace(**sensors), row, memory, Rules()))


@pytest.mark.parametrize(
    ("policy", "weights", "action"),
    [
        pytest.param(networks.PERCEPTRON, {0: 0.31, 10: -1}, (1, -1), id="perceptron"),
        pytest.param(networks.PERCEPTRON, {0: 0.3, 10: -0.3}, (0, 0), id="dead-zone"),
        pytest.param(networks.MLP, {10: 9, 33: -1, 37: 1}, (-1, 1), id="mlp"),
        pytest.param(networks.VALUE_PERCEPTRON, {6 * 8 + 2: 1}, (1, -1), id="best-of-nine"),
        pytest.param(networks.VALUE_MLP, {2: 1, 32 + 2 * 4: 1}, (-1, 1), id="best-of-nine-mlp"),
        pytest.param(trees.TREES, {0: trees.SUBTRACT, 3: 0.5, 4: 2, 31: 2}, (-1, 1), id="trees"),
    ],
)
def test_a_policy_computes_what_its_weights_say(policy, weights, action):
    assert act(policy, weights, angle_to_waypoint=1) == action


def test_a_recurrent_network_remembers():
    weights, memory = {2: 9, 8: 9, 48: 1}, numpy.zeros(networks.RECURRENT.memory)
    motors = [act(networks.RECURRENT, weights, memory, angle_to_waypoint=a)[0] for a in (0, 1, 0)]
    assert motors == [0, 1, 1]


@given(st.tuples(*[st.floats(-2000, 2000)] * 6))
def test_any_state_lies_within_the_grid_of_values(car):
    corners = [temporal._corner(temporal._place(Car(*car), Point(50, 50)), n) for n in range(8)]
    assert all(0 <= index < temporal.GRID and share >= 0 for index, share in corners)
    assert sum(share for _, share in corners) == pytest.approx(1)


@pytest.mark.slow
def test_temporal_differences_learn_to_drive():
    assert trained_for("td", 3).curve[-1] > 8


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Stopped after three generations, and resumed."""
    out = tmp_path_factory.mktemp("trained") / "bot.json"
    out.write_text(trained_for("perceptron", 3).model_dump_json())
    assert (
        "simplerace score"
        in simplerace("train", "perceptron", "--out", out, "--generations", 12).stdout
    )
    return out


@pytest.mark.slow
async def test_a_resumed_run_equals_an_unbroken_one_and_its_file_is_a_bot(trained, tmp_path):
    file = load_weights(trained)
    assert file == trained_for("perceptron", 12)
    assert file.command == "simplerace train perceptron --seed 1 --generations 12"
    assert trained.with_name("bot.json.png").read_bytes().startswith(b"\x89PNG")

    done = json.loads(simplerace("score", trained, "--seed", 5, "--trials", 10, "--json").stdout)
    (in_training,) = competition_scores(networks.PERCEPTRON, numpy.array([file.weights]), 5, 10)
    assert done["competition_score"] == pytest.approx(in_training)
    assert in_training > 11.66
    (side,) = await play_hosted(
        tmp_path, files_to_hand_in(trained), steps=200, step_ms=1, any_bot=True
    )
    assert verdicts(side) == {"ok"}, side.run_log

    other = simplerace("train", "mlp", "--out", trained, check=False)
    assert "holds perceptron with seed 1" in other.stderr
    assert load_weights(trained) == file


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "newer simplerace"),
        ({"method": "os.system"}, "no method 'os.system'"),
        ({"weights": [0.0] * 15}, "do not fit perceptron"),
        ({"weights": [float("nan")] * 16}, "a value of weights was nan"),
        ({"format": "pickle"}, "not a weights file"),
    ],
)
def test_a_wrong_weights_file_is_refused_with_its_cause(tmp_path, change, cause):
    rows = {"weights": [0.0] * 16, "rivals": [[0.0] * 16] * 14, "curve": [1.0], "seed": 1}
    good = {"format": "simplerace-weights", "version": 1, "method": "perceptron", "command": ""}
    (tmp_path / "w").write_text(json.dumps(good | rows))
    assert load_weights(tmp_path / "w").method == "perceptron"
    (tmp_path / "w").write_text(json.dumps(good | rows | change))
    with pytest.raises(UserError, match=cause):
        load_weights(tmp_path / "w")


@given(st.binary(max_size=40))
def test_any_other_bytes_are_refused(data):
    with pytest.raises(UserError, match="not a weights file"):
        read_weights(data)

"""`evaluate`, `from_policy`, and `simulate` on arrays."""

import json

import gymnasium
import numpy
import pytest

from simplerace import Action, Rules, Sensors, SimpleraceError, evaluate, from_policy, simulate
from simplerace.envs import RaceVectorEnv
from simplerace_games import GAMES
from tests.learning.harness import IDS, sensible
from tests.support import refused, simplerace

SHORT = {"trials": 4, "seed": 5, "rules": {"steps": 150}}
BOT = """
from simplerace import Action, run, simulate

class Bot:
    def start(self, trial):
        self.limit = 5 + trial.number % 3 + trial.rules["mass"] / 10

    def act(self, s):
        s = simulate(s, Action(1, 0))
        return Action(s.speed < self.limit, -1 if s.angle_to_waypoint > 0 else 1)

if __name__ == "__main__":
    run(Bot)
"""


async def test_it_returns_what_score_prints_even_inside_an_event_loop(tmp_path):
    (tmp_path / "bot.py").write_text(BOT)
    flags = "--trials", 4, "--seed", 5, "--rule", "steps=150", "--rule", "mass=20", "--json"
    printed = json.loads(simplerace("score", tmp_path / "bot.py", *flags).stdout)
    exec(BOT, names := {"__name__": "notebook"})
    wishes = SHORT | {"rules": {"steps": 150, "mass": 20}}
    assert evaluate(names["Bot"], **wishes) == printed == evaluate(names["Bot"], lanes=1, **wishes)
    s = Sensors(*[0.0] * 29)
    assert simulate(s, Action(1, 0)).vx == 0.4  # the standard mass again


@pytest.mark.parametrize("game", GAMES.values(), ids=GAMES)
def test_a_house_bot_scores_the_same_by_name_and_as_a_function(game):
    name, bot = next(iter(game.house_bots.items()))
    assert evaluate(bot, game=game.name, **SHORT) == evaluate(name, game=game.name, **SHORT)


def test_a_bot_may_take_arrays_or_be_a_policy():
    def act(s):
        return 1.0 * (s.speed <= 7) - (s.speed > 14), numpy.where(s.angle_to_waypoint > 0, -1, 1)

    expected = evaluate("sensible", **SHORT)
    assert evaluate(act, arrays=True, **SHORT) == expected
    assert evaluate(from_policy(sensible), **SHORT) == expected
    assert evaluate(from_policy(lambda seen: sensible(seen) @ [3, 1]), **SHORT) == expected
    assert evaluate("ctrnn", **SHORT)["mean"] > expected["mean"]


@pytest.mark.parametrize("name", IDS)
def test_a_policy_sees_as_a_bot_what_it_saw_in_training(name):
    env, as_a_bot = gymnasium.make_vec(name, 1, rules={"steps": 40}), []
    env.action_space.seed(1)
    actions = [env.action_space.sample() for _ in range(40)]
    in_training = [env.reset(seed=5)[0], *(env.step(each)[0] for each in actions[:-1])]

    def policy(seen):
        as_a_bot.append(seen)
        return actions[(len(as_a_bot) - 1) % 40]

    game = env.spec.kwargs.get("game", "simplerace")
    evaluate(from_policy(policy, game=game), game=game, trials=1, seed=5, rules={"steps": 40})
    assert numpy.array_equal(as_a_bot[:40], in_training)


def test_a_mistake_is_named():
    with pytest.raises(SimpleraceError, match="motor was 2"):
        evaluate(lambda s: (2, 0), **SHORT)
    with pytest.raises(ZeroDivisionError, match="failed in trial 0, step 0"):
        evaluate(lambda s: 1 / s.speed, **SHORT)
    with refused("bad_action"):
        evaluate(from_policy(lambda seen: (sensible(seen), None)), **SHORT)
    with refused("no_such_bot"):
        evaluate("sensibel")


def test_simulate_on_arrays_is_simulate_on_each():
    env = RaceVectorEnv(5, version=1, opponent="combined")
    env.reset(seed=1)
    for _ in range(12):
        rows = env.step([[2, 0]] * 5)[0].astype(float)
    choices, rules = numpy.array([(m, s) for m in (-1, 0, 1) for s in (-1, 0, 1)]), Rules(grip=1)
    futures = simulate(Sensors(*rows.T[:, :, None]), Action(*choices.T), Action(1, 1), rules=rules)
    assert futures.x.shape == (5, 9)
    for lane, choice in numpy.ndindex(5, 9):
        s, action = Sensors(*rows[lane].tolist()), Action(*choices[choice])
        expected = simulate(s, action, Action(1, 1), rules=rules)
        assert tuple(column[lane, choice] for column in futures) == expected

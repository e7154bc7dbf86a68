"""The environments on raw sensors, which are `Race-v1`."""

import hashlib

import gymnasium
import numpy
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test

from simplerace import hockey
from simplerace.envs import RaceEnv, RaceParallelEnv, RaceVectorEnv
from simplerace_games.hockey.house import striker
from simplerace_games.simplerace.batch import RaceBatch
from simplerace_games.simplerace.rows import Rules
from tests.support import refused

ID = "simplerace.envs:simplerace/Race-v1"
RULES = {"steps": 300}


def greedy(observations):
    steer = numpy.where(observations[..., 1] > 0, 0, 2)
    return numpy.stack([numpy.full_like(steer, 2), steer], axis=-1)


def scores_on_a_server(trials, house, seat=0):
    races = RaceBatch(Rules(**RULES), 7, trials, house)
    while races.step():
        pass
    return races.scores(seat)


def totals(env, observations):
    total = 0
    for step in range(1, 301):
        observations, reward, terminated, truncated, _ = env.step(greedy(observations))
        assert not numpy.any(terminated) and numpy.all(truncated == (step == 300))
        total += reward
    assert observations in env.observation_space
    return numpy.ravel(total).tolist()


# Positions really have no bound, and Gymnasium advises v2.
@pytest.mark.filterwarnings("error", "ignore:.*infinity", "ignore:.*out of date")
def test_the_libraries_checkers_pass():
    check_env(gymnasium.make(ID, opponent="gp").unwrapped)
    parallel_api_test(RaceParallelEnv(version=1, rules=RULES))
    parallel_seed_test(lambda: RaceParallelEnv(version=1))


@pytest.mark.filterwarnings("error", "ignore:.*(infinity|symmetric and normalized|out of date)")
@pytest.mark.parametrize("game", ["hockey", "circuit"])
def test_the_checkers_pass_on_the_other_games(game):
    check_env(gymnasium.make(ID, game=game).unwrapped)
    parallel_api_test(RaceParallelEnv(version=1, game=game, rules=RULES))


def test_a_learner_cannot_give_up_a_circuit_by_chance():
    env = RaceEnv(version=1, game="circuit")
    env.reset(seed=1)
    assert not any(env.step(env.action_space.sample())[2] for _ in range(50))


def test_each_hockey_lane_ends_and_restarts_by_itself():
    env = RaceVectorEnv(8, version=1, game="hockey", rules={"steps": 600})
    observations, goals, timeouts = env.reset(seed=1)[0], 0, 0
    ended = numpy.zeros(8, bool)
    for _ in range(1300):
        actions = [striker(hockey.Sensors(*row)) for row in observations.tolist()]
        observations, rewards, terminated, truncated, _ = env.step(numpy.float32(actions))
        assert (terminated == (rewards != 0)).all()
        assert not (ended & (terminated | truncated)).any()
        assert not observations[ended, 6:12].any()  # at rest again
        ended = terminated | truncated
        goals, timeouts = goals + terminated.sum(), timeouts + truncated.sum()
    assert goals > 3 and timeouts > 3


def test_episodes_are_the_seeds_trials_in_order():
    env = RaceEnv(version=1, opponent="sensible", rules=RULES)
    played = totals(env, env.reset(seed=7)[0]) + totals(env, env.reset()[0])
    assert played == scores_on_a_server(range(2), ["greedy", "sensible"])
    with pytest.raises(ResetNeeded):
        env.step([1, 1])


def test_the_vector_environment_is_native_and_resets_at_its_next_step():
    env = gymnasium.make_vec(ID, num_envs=5, rules=RULES)
    assert type(env) is RaceVectorEnv
    first = totals(env, env.reset(seed=7)[0])
    observations, rewards, _, truncated, _ = env.step(env.action_space.sample())
    assert not rewards.any() and not truncated.any()
    assert first + totals(env, observations) == scores_on_a_server(range(10), ["greedy"])


def test_each_of_two_learners_gets_its_own_sensors_and_rewards():
    env, total = RaceParallelEnv(version=1, rules=RULES), numpy.zeros(2)
    observations, _ = env.reset(seed=7)
    while env.agents:
        actions = {agent: greedy(seen) for agent, seen in observations.items()}
        observations, rewards, *_ = env.step(actions)
        total += rewards["red"], rewards["blue"]
    assert list(total) == [scores_on_a_server(range(1), ["greedy"] * 2, seat)[0] for seat in (0, 1)]


@pytest.mark.parametrize(
    "make", [RaceEnv, RaceParallelEnv, lambda **keys: RaceVectorEnv(2, **keys)]
)
def test_an_unknown_render_mode_is_a_type_error(make):
    assert make(render_mode=None).render_mode is None
    with pytest.raises(TypeError, match="rgb_array"):
        make(render_mode="human")


def test_a_wrong_action_is_refused():
    env = RaceEnv(version=1)
    env.reset()
    for action in ([-1, 0], [0.5, 1], [3, 0]):
        with refused("bad_action"):
            env.step(action)
    with refused("bad_action"):
        env.step([1])


@pytest.mark.parametrize(
    ("game", "opponent", "expected"),
    [
        ("simplerace", "combined", "b0f2533478d7"),
        ("hockey", None, "96afd553e95a"),
        ("circuit", "driver", "e3871caef69d"),
    ],
)
def test_it_gives_what_release_1_gave(game, opponent, expected):
    env = RaceVectorEnv(6, version=1, game=game, opponent=opponent, rules={"steps": 150})
    env.action_space.seed(1)
    digest = hashlib.sha256(env.reset(seed=7)[0].round(2) + 0)
    for _ in range(400):
        *arrays, info = env.step(env.action_space.sample())
        assert info == {}
        for each in arrays:
            digest.update(each.dtype.str.encode() + (numpy.round(each * 1.0, 2) + 0).tobytes())
    assert digest.hexdigest()[:12] == expected

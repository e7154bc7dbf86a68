"""The scaled environments, their options, opponents, pictures and copies."""

import copy
import math
import pickle

import gymnasium
import numpy
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test

from simplerace import evaluate
from simplerace.envs import RaceEnv, RaceParallelEnv, RaceVectorEnv
from simplerace_bots.builtin import shipped_path
from tests.learning.harness import IDS, sensible
from tests.support import refused

RULES = {"steps": 200}


def episode(env, seed=7, policy=sensible):
    """The last observations, the sum of the rewards, and the last info."""
    (seen, _), total, truncated = env.reset(seed=seed), 0, False
    while not numpy.all(truncated):
        seen, reward, _, truncated, info = env.step(policy(seen))
        total += reward
    return seen, total, info


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", IDS)
def test_gymnasiums_checker_passes(name):
    check_env(gymnasium.make(name, shaped=True, render_mode="rgb_array").unwrapped)


@pytest.mark.filterwarnings("error")
def test_pettingzoos_checkers_pass():
    parallel_api_test(RaceParallelEnv(rules=RULES, discrete=True))
    parallel_api_test(RaceParallelEnv(rules=RULES, game="hockey"))
    parallel_seed_test(RaceParallelEnv)


def test_angles_come_as_sine_and_cosine_and_little_is_clipped():
    raw, scaled = (RaceVectorEnv(20, opponent="gp", version=number) for number in (1, 2))
    raw.reset(seed=1)
    seen, clipped = scaled.reset(seed=1)[0], 0
    for _ in range(200):
        actions = sensible(seen)
        sensors, seen = raw.step(actions)[0], scaled.step(actions)[0]
        angles = sensors[:, [1, 3, 5]]
        assert numpy.allclose(seen[:, [3, 7, 12]], numpy.sin(angles), atol=1e-6)
        assert numpy.allclose(seen[:, [4, 8, 13]], numpy.cos(angles), atol=1e-6)
        clipped += numpy.mean(abs(numpy.delete(seen, 11, axis=1)) == 1) / 200
    assert clipped < 0.02


def test_a_shaped_reward_adds_the_way_made_good_and_leaves_the_score_true():
    _, plain, info = episode(RaceEnv(rules=RULES))
    env = RaceEnv(rules=RULES, shaped=True)
    first = env.reset(seed=7)[0]
    last, shaped, shaped_info = episode(env)
    assert info == shaped_info == {"score": plain} and plain > 0
    assert shaped - plain == pytest.approx((first[5] - last[5]) * 400 / 565, abs=1e-6)


def test_a_flat_action_counts_through_motor_and_steer():
    flat = gymnasium.make_vec(IDS[0], 9, discrete=True)
    assert flat.single_action_space == gymnasium.spaces.Discrete(9)
    pairs = numpy.array([(motor, steer) for motor in range(3) for steer in range(3)])
    seen = episode(flat, policy=lambda _: numpy.arange(9))[0]
    assert (seen == episode(gymnasium.make_vec(IDS[0], 9), policy=lambda _: pairs)[0]).all()
    flat.reset()
    for wrong in (9, -1, 0.5):
        with refused("bad_action"):
            flat.step([wrong] * 9)


@pytest.mark.parametrize("lanes", [None, 5])
def test_a_function_plays_the_second_seat_as_the_learner_would(lanes):
    def played(opponent):
        options = {"rules": RULES, "opponent": opponent}
        return episode(RaceVectorEnv(lanes, **options) if lanes else RaceEnv(**options))[0]

    assert (played(sensible) == played("sensible")).all()
    assert (played(sensible) != played("greedy")).any()


def test_a_built_in_bot_or_its_file_is_an_opponent():
    def scores(opponent):
        return episode(RaceVectorEnv(12, rules=RULES, opponent=opponent))[1].tolist()

    assert scores("ctrnn") == scores(shipped_path("ctrnn"))
    assert sum(scores("ctrnn")) < 0.8 * sum(scores(lambda seen: numpy.ones((len(seen), 2))))


def test_the_mix_takes_the_scores_opponents_in_turn():
    def scores(opponent):
        return episode(RaceVectorEnv(7, rules=RULES, opponent=opponent))[1]

    each = [scores(opponent) for opponent in (None, "sensible", "combined")]
    expected = [each[trial % 3][trial] for trial in range(7)]
    single = RaceEnv(rules=RULES, opponent="mix")
    assert scores("mix").tolist() == expected
    assert [episode(single, None if trial else 7)[1] for trial in range(7)] == expected


def test_the_rewards_add_up_to_what_a_score_gives():
    total = episode(RaceVectorEnv(9, rules=RULES))[1]
    done = evaluate("sensible", trials=9, seed=7, rules=RULES)
    assert total.mean() == pytest.approx(done["conditions"]["solo"]["mean"])


@pytest.mark.parametrize(
    ("name", "opponent"),
    [(IDS[0], "ctrnn"), (IDS[0], "combined"), (IDS[1], None), (IDS[2], None), (IDS[3], None)],
)
def test_the_vector_environment_is_gymnasiums_own_over_single_ones(name, opponent):
    """With a list of seeds, a step limit, and masks that put the lanes out of step."""
    options = {"opponent": opponent, "shaped": True, "max_episode_steps": 130}
    ours = gymnasium.make_vec(name, 3, **options)
    theirs = gymnasium.make_vec(name, 3, vectorization_mode="sync", **options)
    assert type(ours) is RaceVectorEnv
    resets = {0: ([5, 9, 5], None), 20: (None, [0, 1, 0]), 45: ([1, 2, None], [1, 0, 1])}
    ours.action_space.seed(1)
    for step in range(300):
        if step in resets:
            seeds, mask = resets[step]
            wish = {"reset_mask": numpy.array(mask, bool)} if mask else {}
            seen, expected = (env.reset(seed=seeds, options={**wish})[0] for env in (ours, theirs))
            assert (seen == expected).all()
        actions = sensible(seen) if name == IDS[0] else ours.action_space.sample()
        (seen, *rest, info), (*expected, their_info) = ours.step(actions), theirs.step(actions)
        assert all(map(numpy.array_equal, [seen, *rest], expected)), step
        assert (info["score"] == their_info["score"]).all()


def test_a_restarted_lane_breaks_ties_as_a_new_trial_does():
    """With so large a waypoint, both cars reach it at every step, and a coin decides."""
    options = {"version": 1, "opponent": "greedy", "rules": {"steps": 60, "waypoint_radius": 150}}
    env, single = RaceVectorEnv(2, **options), RaceEnv(**options)
    env.reset(seed=1)
    for _ in range(17):
        env.step([[2, 0]] * 2)
    env.reset(seed=4, options={"reset_mask": numpy.array([False, True])})
    single.reset(seed=4)
    for _ in range(60):
        assert (env.step([[2, 0]] * 2)[0][1] == single.step([2, 0])[0]).all()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize(
    "make",
    [
        lambda: gymnasium.make("simplerace/Race-v1", opponent="ctrnn", rules={"steps": 40}),
        lambda: gymnasium.make_vec(IDS[0], 4, opponent="mix", max_episode_steps=40),
        *(lambda name=name: gymnasium.make_vec(name, 2, max_episode_steps=40) for name in IDS[1:]),
    ],
)
def test_a_copy_in_mid_episode_goes_on_alike_and_apart(make, clone):
    env = make()
    env.reset(seed=3)
    actions = [env.action_space.sample() for _ in range(40)]
    for action in actions[:15]:
        env.step(action)
    other = clone(env)
    runs = [
        [*(each.step(action)[0] for action in actions[15:]), each.reset()[0]]
        for each in (env, other)
    ]
    assert numpy.array_equal(*runs)


def test_the_picture_shows_both_cars_where_they_are():
    env = RaceEnv(version=1, opponent="sensible", render_mode="rgb_array")
    env.reset(seed=1)
    for _ in range(30):
        s = env.step([2, 1])[0]
    image = env.render()
    assert image.shape == (480, 480, 3) and image.dtype == numpy.uint8
    for colour, place in (((0xD2, 0x30, 0x3A), s[11:13]), ((0x1F, 0x62, 0xD6), s[17:19])):
        ys, xs = numpy.nonzero((image[60:] == colour).all(axis=2))  # below the scores
        assert math.dist((xs.mean(), ys.mean() + 60), 240 + (place - 200) / 0.9) < 5


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"version": 3}, "bad_option"),
        ({"game": "hockey", "discrete": True}, "bad_option"),
        ({"game": "rover", "version": 1}, "bad_option"),
        ({"game": "rover", "opponent": "planner"}, "bad_opponent"),
        ({"opponent": "nobody"}, "no_such_bot"),
        ({"opponent": shipped_path("elman")}, "wrong_game"),
        ({"max_episode_steps": 0}, "bad_option"),
    ],
)
def test_a_wrong_option_is_refused(options, code):
    with refused(code):
        RaceVectorEnv(2, **options)


def test_an_opponent_that_is_no_weights_file_is_named():
    with pytest.raises(ValueError, match=r"test_environments\.py.*not a weights file"):
        RaceVectorEnv(2, opponent=__file__)


@pytest.mark.parametrize(("version", "width"), [({}, 17), ({"version": 1}, 29)])
def test_the_classes_scale_their_observations_by_default(version, width):
    assert RaceEnv(**version).observation_space.shape == (width,)
    assert RaceVectorEnv(2, **version).single_observation_space.shape == (width,)
    assert RaceParallelEnv(**version).observation_space("red").shape == (width,)


def test_a_wrong_reset_is_named_and_changes_nothing():
    env = RaceVectorEnv(2)
    env.reset(seed=1)
    for wish, code in [
        ({"seed": [1, 2, 3]}, "bad_seed"),
        ({"seed": [1, -2]}, "bad_seed"),
        ({"options": {"reset_mask": [1, 0]}}, "bad_reset_mask"),
    ]:
        with refused(code):
            env.reset(**wish)
    assert (env.reset()[0] == RaceVectorEnv(4).reset(seed=1)[0][2:]).all()


def test_lanes_that_threads_share_play_as_any_others():
    options = {"opponent": "combined", "shaped": True, "rules": {"steps": 150}}
    few = RaceVectorEnv(1001, **options)
    halves = zip(episode(few)[:2], episode(few, seed=None)[:2], strict=True)
    whole = episode(RaceVectorEnv(2002, **options))[:2]
    assert all(map(numpy.array_equal, whole, map(numpy.concatenate, halves)))


def test_lanes_that_threads_share_are_observed_as_their_sensors_say(monkeypatch):
    monkeypatch.setattr("simplerace_games.jit.cores", lambda: 3)
    many, few = (RaceVectorEnv(lanes, opponent="combined") for lanes in (1500, 900))
    many.action_space.seed(1)
    many.reset(seed=1)
    few.reset(seed=1)
    for _ in range(60):
        actions = many.action_space.sample()
        seen = many.step(actions)[0]
        assert (seen[:900] == few.step(actions[:900])[0]).all()
    episodes = many._episodes
    assert (seen == episodes._encoding.observe(episodes._groups[0].batch.sensors[0])).all()
    restarted = many.reset(options={"reset_mask": numpy.arange(1500) == 0})[0]
    assert (restarted[0] != seen[0]).any() and (restarted[1:] == seen[1:]).all()

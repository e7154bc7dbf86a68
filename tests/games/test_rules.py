"""The rules of simplerace, against figures worked out by hand."""

import math
from array import array
from itertools import cycle, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simplerace_games import find_game
from simplerace_games.columns import columns_of
from simplerace_games.game import wrap
from simplerace_games.jit import fastest, load
from simplerace_games.simplerace import GAME
from simplerace_games.simplerace.batch import NOBODY, RaceBatch, step_lanes
from simplerace_games.simplerace.car import (
    Car,
    Point,
    bounce,
    contact,
    corners,
    facing,
    is_inside,
    move,
    slip,
)
from simplerace_games.simplerace.house import HOUSE_BOTS
from simplerace_games.simplerace.rows import Action, Rules, Sensors
from simplerace_games.simplerace.world import World, advance, racer, sense
from tests.support import refused

ZEROS = Sensors._make([0.0] * len(Sensors._fields))
FAR = Point(370, 370)
PI = math.pi


def parked(x, y, heading=0.0):
    return Car(x, y, 0, 0, heading, 0)


def sensors(own, other=None, waypoint=FAR, next_waypoint=FAR):
    opponent = racer(other) if other else NOBODY
    return sense(World(racer(own), opponent, bool(other), False, waypoint, next_waypoint))


def test_a_solo_drive_matches_the_2007_engine():
    expected = {
        1: (200.4, 180, 0.4, 0, 0, 0),
        20: (274.255812, 180, 6.647841, 0, 0, 0),
        60: (343.090969, 61.190899, -4.135868, -0.032289, 2.221152, -0.097131),
    }
    races, seen = RaceBatch(Rules(), 0, range(1), [None]), {}
    for step in range(1, 61):
        races.actions[0][:] = array("d", [1, 0 if step <= 20 else -1])
        races.step()
        seen[step] = load(ZEROS, races.sensors[0], 0)[11:17]
    for step, car in expected.items():
        assert seen[step] == pytest.approx(car, abs=1e-6)


@pytest.mark.parametrize(
    ("velocity", "action", "after"),
    [
        pytest.param((0, 0), (-1, 0), (-0.2, 0, 0), id="reverse-is-half-as-strong"),
        pytest.param((5, 0), (0, 0), (4.9, 0, 0), id="drag"),
        pytest.param((0, 0), (0, 1), (0, 0, 0), id="no-turning-at-rest"),
        pytest.param((2, 0), (0, 1), (1.96, 0, 0.04), id="half-the-wanted-spin"),
        pytest.param((10, 0), (0, -1), (9.8, 0, -0.1), id="traction-limits-spin"),
        pytest.param((-2, 0), (0, 1), (-1.96, 0, -0.04), id="steering-flips-in-reverse"),
        pytest.param((5, 5), (0, 0), (4.9, 4.7, 0), id="grip-is-limited"),
        pytest.param((-5, 5), (0, 0), (-4.9, 4.4, 0), id="grip-in-reverse-is-not"),
    ],
)
def test_moving(velocity, action, after):
    vx, vy, spin = after
    moved = move(Car(0, 0, *velocity, 0, 0), Action(*action), Rules())
    assert moved == pytest.approx((vx, vy, vx, vy, spin, spin))


@pytest.mark.parametrize(("angle", "wrapped"), [(PI, PI), (-PI, -PI), (7, 7 - 2 * PI), (-4, 2.283)])
def test_wrap(angle, wrapped):
    assert wrap(angle) == pytest.approx(wrapped, abs=1e-3)


@pytest.mark.parametrize(
    ("x", "y", "inside"),
    [(90, 100, True), (100, 95, True), (110, 100, False), (100, 105, False)],
    ids=["left", "top", "right", "bottom"],
)
def test_which_borders_are_inside(x, y, inside):
    assert is_inside(x, y, corners(100.9, 100.9, 0)) == inside


@pytest.mark.parametrize(("still_touching", "spin"), [(False, 0.35), (True, 0)])
def test_a_collision_swaps_velocities_and_kicks_once(still_touching, spin):
    one, other = Car(100, 100, 4, 0, 0, 0), Car(118, 108, -3, 0, 0, 0)
    touching, point = contact(one, other)
    assert (touching, point) == (True, (109, 104))
    away = math.hypot(9, 4)
    after = bounce(one, other, point, 4, still_touching)
    # The nearest corner is the second, so the kick of (3 + 4) / 20 is added.
    assert after == pytest.approx((100 - 9 / away, 100 - 4 / away, -3, 0, 0, spin))


@pytest.mark.parametrize(
    ("other", "waypoints", "opponent_first", "scores"),
    [
        pytest.param(None, [(120, 100), FAR], False, (1, 0), id="on-the-radius"),
        pytest.param(None, [(120.01, 100), FAR], False, (0, 0), id="just-outside"),
        pytest.param(None, [FAR, (100, 100)], False, (0, 0), id="only-the-current-one"),
        pytest.param(None, [(100, 100)] * 2, False, (1, 0), id="one-a-step"),
        pytest.param(None, [(1, 1), FAR], True, (0, 0), id="nobody-scores-for-no-opponent"),
        pytest.param((100, 130), [(100, 115), FAR], False, (1, 0), id="coin-for-us"),
        pytest.param((100, 130), [(100, 115), FAR], True, (0, 1), id="coin-for-them"),
        pytest.param((100, 130), [(100, 115)] * 2, True, (1, 1), id="second-car-gets-the-next"),
    ],
)
def test_waypoints(other, waypoints, opponent_first, scores):
    s = sensors(parked(100, 100), other and parked(*other), *(Point(*each) for each in waypoints))
    ahead = facing(s.heading), facing(s.opponent_heading)
    world = advance(s, Action(), Action(), Rules(), (FAR, FAR), opponent_first, ahead)
    assert (world.own.score, world.opponent.score) == scores
    assert world.waypoint == [*waypoints, FAR][sum(scores)]


def test_left_is_positive_and_distances_are_in_565_pixels():
    s = sensors(parked(200, 200), None, Point(200, 87), Point(200, 313))
    assert s[:8] == pytest.approx((0, PI / 2, 0.2, -PI / 2, 0.2, 0, 1, 0))


def test_waypoints_depend_on_the_seed_and_the_trial_alone():
    def first_waypoints(seed, trials):
        rows = RaceBatch(Rules(steps=1), seed, trials, [None]).sensors[0]
        return [load(ZEROS, rows, lane)[23:27] for lane in range(len(trials))]

    drawn = [each for seed in (0, 1, 2**64) for each in first_waypoints(seed, range(200))]
    assert len(set(drawn)) == 600
    assert 30 <= min(map(min, drawn)) < 31
    assert 369 < max(map(max, drawn)) <= 370
    assert first_waypoints(0, range(7, 9)) == drawn[7:9]


@pytest.mark.parametrize(
    ("house", "changes"),
    [
        (["gp"], {}),
        (["greedy", "sensible"], {}),
        (["combined", "gp"], {"waypoint_radius": 150, "mass": 7}),
    ],
)
def test_plain_and_compiled_agree_bit_for_bit(house, changes, monkeypatch):
    GAME.compile()
    plain, compiled = (RaceBatch(GAME.rules(changes), 5, range(3), house) for _ in range(2))
    assert fastest(step_lanes) is not step_lanes
    for _ in range(1000):
        with monkeypatch.context() as patch:
            patch.setattr("simplerace_games.simplerace.batch.fastest", lambda kernel: kernel)
            playing = plain.step()
        assert playing == compiled.step()
        assert [bytes(rows) for rows in plain.sensors] == [bytes(r) for r in compiled.sensors]
    assert min(plain.scores(0)) > 0


ALLOWED = {
    name: st.sampled_from([column.low, column.high]) | st.floats(column.low, column.high)
    for name, column in columns_of(Rules).items()
    if name != "steps"
}


@given(st.fixed_dictionaries(ALLOWED), st.integers(1, 200), st.sampled_from(list(HOUSE_BOTS)))
def test_no_allowed_rules_diverge(changes, period, opponent):
    GAME.compile()
    moves = [(motor, steer) for motor in (-1, 0, 1) for steer in (-1, 0, 1)]
    steady = [value for move in moves for value in move]
    weaving = [value for motor, steer in moves for value in (motor, -steer)]
    races = RaceBatch(GAME.rules(changes | {"steps": 2000}), 1, range(18), [None, opponent])
    patterns = cycle([array("d", steady + steady), array("d", steady + weaving)])
    for step in range(2000):
        if step % period == 0:
            races.actions[0][:] = next(patterns)
        races.step()
    for lane in range(18):
        s = load(ZEROS, races.sensors[0], lane)
        assert all(map(math.isfinite, s))
        # The strongest motor against the least drag reaches 200.
        assert max(math.hypot(s.vx, s.vy), math.hypot(s.opponent_vx, s.opponent_vy)) < 1000


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"masss": 10}, "no_such_rule"),
        ({"mass": 0}, "bad_rule"),
        ({"drag": math.nan}, "bad_rule"),
        ({"steps": 1.5}, "bad_rule"),
        ({"steps": True}, "bad_rule"),
    ],
)
def test_wrong_rules_are_named(changes, code):
    with refused(code):
        find_game("simplerace").rules(changes)


@pytest.mark.parametrize("forward", [True, False])
def test_the_slope_decides_a_slip_as_the_angle_does_even_at_the_limits(forward):
    limits = [0, math.pi / 16, -math.pi / 16, math.pi, 15 * math.pi / 16, -15 * math.pi / 16, 2]
    nudges = [0, 2e-16, -2e-16, 1e-12, -1e-12, 1e-8, -1e-8, 0.1, -0.1]
    for heading, limit, nudge, speed in product(
        [0, 1, -3.2, math.pi], limits, nudges, [0, 1e-300, 7]
    ):
        vx, vy = (speed * f(heading + limit + nudge) for f in (math.cos, math.sin))
        angle = wrap(math.atan2(vy, vx) - heading - (0 if forward else math.pi))
        slips, side = slip(vx, vy, heading, (math.cos(heading), math.sin(heading)), forward)
        assert slips == (abs(angle) > math.pi / 16)
        assert not slips or (side > 0) == (angle > 0)

from array import array
from math import cos, sin

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simplerace_games.game import column
from simplerace_games.hockey import GAME, Action, Rules, Sensors
from simplerace_games.hockey.batch import HockeyBatch
from simplerace_games.hockey.contacts import PLAYER_INERTIA, Player, Puck
from simplerace_games.hockey.rink import NOBODY, Rink, advance, face_off, from_other_end, goal
from simplerace_server.play.scoring import estimate

SMOOTH = Rules(player_drag=0.0, puck_drag=0.0, friction=0.0, goal_width=0.0)
IDLE = Action()
FAR_PUCK = Puck(0.4, 0.7, 0.0, 0.0)
angles, offsets, speeds = st.floats(0, 6.3), st.floats(-0.06, 0.06), st.floats(0.3, 1.2)


def player(x, y, vx=0.0, vy=0.0, turn=0.0, spin=0.0):
    return Player(x, y, vx, vy, cos(turn), sin(turn), spin)


def after(rink, steps, rules=SMOOTH, red=IDLE, blue=IDLE):
    for _ in range(steps):
        rink = advance(rink, red, blue, rules)
    return rink


def momenta(rink):
    bodies = [(0.1, rink.puck, 0), (0.5, rink.red, rink.red.spin), (0.5, rink.blue, rink.blue.spin)]
    return [
        sum(mass * body.vx for mass, body, _ in bodies),
        sum(mass * body.vy for mass, body, _ in bodies),
        sum(m * (b.x * b.vy - b.y * b.vx) + PLAYER_INERTIA * spin for m, b, spin in bodies),
    ]


def energy(rink):
    players = sum(
        0.5 * (p.vx**2 + p.vy**2) + PLAYER_INERTIA * p.spin**2 for p in (rink.red, rink.blue)
    )
    return (players + 0.1 * (rink.puck.vx**2 + rink.puck.vy**2)) / 2


@given(st.booleans(), angles, angles, offsets, speeds)
def test_collisions_keep_momentum_exactly_and_energy_within_5_percent(two, a, b, offset, speed):
    red = player(offset, -0.17, vy=speed, turn=a)
    before = Rink(Puck(0.0, 0.0, 0.0, 0.0), red, NOBODY, False)
    if two:
        before = Rink(FAR_PUCK, red, player(0.0, 0.0, turn=b), True)
    now = after(before, round(30 / speed))
    while now.red.vy == speed and now.red.y < 0:
        now = after(now, 1)
    assert momenta(now) == pytest.approx(momenta(before), abs=1e-9)
    # Take the best of a few steps, as a spring may hold some of it in any one.
    errors = [abs(energy(after(now, steps)) / energy(before) - 1) for steps in range(5)]
    assert min(errors) < 0.05


def test_a_blade_strikes_the_puck_as_elastic_bodies_do():
    now = after(Rink(Puck(0.0, 0.0, 0.0, 0.0), player(0, -0.1, vy=0.6), NOBODY, False), 20)
    assert (now.red.vy, now.puck.vy) == pytest.approx((0.4, 1.0), rel=0.01)


def test_a_wall_returns_the_puck_and_rubs_on_a_player():
    rink = Rink(Puck(0.4, 0.0, 1.0, 0.5), player(-0.35, -0.5, -0.5, 0.5, turn=1.2), NOBODY, False)
    smooth, rough = after(rink, 30), after(rink, 30, SMOOTH._replace(friction=0.2))
    assert rough.puck[2:] == pytest.approx((-1.0, 0.5), rel=0.01)
    assert smooth.red.vy == 0.5 > rough.red.vy + 0.02


def test_both_skates_share_one_limit():
    rink = Rink(FAR_PUCK, player(0, 0), NOBODY, False)
    assert after(rink, 1, red=Action(0, 0.2, 0, 0.2)).red.vy == pytest.approx(0.2 * 2**0.5 / 50)
    assert after(rink, 1, red=Action(0, 0.05, 0, 0.05)).red.vy == pytest.approx(0.1 / 50)
    assert after(rink, 1, red=Action(0, -0.1, 0, 0.1)).red.spin > 0


@given(st.floats(-0.47, 0.47), angles, st.floats(1, 30))
def test_a_puck_at_any_speed_leaves_only_through_a_goal(x, angle, speed):
    puck = Puck(x, 0.3, speed * cos(angle), speed * sin(angle))
    rink, rules = Rink(puck, player(0, -0.5), NOBODY, False), Rules()
    for _ in range(150):
        rink = advance(rink, IDLE, IDLE, rules)
        if goal(rink.puck, rules):
            return
        depth = 0.008 * speed  # of a spring that takes all its energy, and some
        assert abs(rink.puck.x) < 0.475 + depth and abs(rink.puck.y) < 0.75 + depth


def test_in_rough_play_every_centre_stays_on_the_rink():
    GAME.compile()
    games = HockeyBatch(Rules(puck_drag=0.1, friction=0.0), 1, range(100), [None, "chaser"])
    for step in range(1000):
        push = [0.2, -0.2, 0.2, 0.2] if step % 400 < 250 else [-0.1, 0.2, 0.0, 0.2]
        games.actions[0][:] = array("d", push * 100)
        games.step()
        pucks, players = games._pucks, games._players
        assert max(map(abs, pucks[0::4] + players[0::7])) < 0.5
        assert max(map(abs, players[1::7])) < 0.75
        assert all(abs(y) < 0.75 or abs(x) < 0.075 for x, y in zip(pucks[::4], pucks[1::4]))  # noqa: B905


def played(house, trials, starts=None):
    games = HockeyBatch(Rules(), 3, trials, house)
    for lane, rink in enumerate(starts or []):
        games.place(lane, rink)
    while games.step():
        pass
    return games


def test_mirrored_players_tie():
    GAME.compile()
    starts = [face_off([(n * 0.37 + k * 0.61) % 1 for k in range(8)], True) for n in range(40)]
    swapped = [from_other_end(rink) for rink in starts]
    one = played(["striker", "chaser"], range(40), starts)
    other = played(["chaser", "striker"], range(40), swapped)
    assert one.sensors[0] == other.sensors[1] and any(one.scores(0))

    even = [Rink(Puck(0.0, 0.0, 0.0, 0.0), a.red, b.blue, True) for a, b in zip(starts, swapped)]  # noqa: B905
    assert played(["striker"] * 2, range(40), even).scores(0) == [0] * 40
    lead = estimate(played(["striker"] * 2, range(1000)).scores(0))
    assert abs(lead.mean) < lead.ci95


@given(st.tuples(*[st.floats(0, 1, exclude_max=True)] * 8), st.booleans())
def test_each_begins_in_its_own_third(fractions, two):
    puck, red, blue, _ = face_off(fractions, two)
    assert -0.75 < red.y < -0.25 < puck.y < (0.25 if two else 0.75)
    assert 0.25 < blue.y < 0.75 or not two


def test_trials_end_apart_and_are_the_same_on_any_lanes_and_at_either_speed(monkeypatch):
    GAME.compile()
    games = HockeyBatch(Rules(), 3, range(20), ["striker"])
    while games.step() and all(column(games.sensors[0], Sensors, "playing")):
        pass
    lane = column(games.sensors[0], Sensors, "playing").index(0)
    assert games.scores(0)[lane] == 1 and games.step()
    monkeypatch.setattr("simplerace_games.hockey.batch.fastest", lambda kernel: kernel)
    alone, width = played(["striker"], [lane]), len(Sensors._fields)
    assert alone.sensors[0] == games.sensors[0][lane * width : (lane + 1) * width]

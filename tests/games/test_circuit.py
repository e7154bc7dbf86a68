import json
from array import array
from math import cos, degrees, pi, radians, sin
from statistics import fmean, stdev

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simplerace_bots.gateways import circuit as gateway
from simplerace_games.circuit import GAME, Action, Rules, Sensors
from simplerace_games.circuit.batch import CircuitBatch
from simplerace_games.circuit.car import bump, drive, parked
from simplerace_games.circuit.road import length_of, locate, point_at, range_to_edge
from simplerace_games.circuit.tracks import TRACKS, public_track, road_of
from tests.support import refused

ROAD = road_of(public_track("speedway"))
RING = {"width": 10, "segments": [{"left": 360, "radius": 100}]}


def seen(races, seat=0, lane=0):
    width = len(Sensors._fields)
    return Sensors(*races.sensors[seat][lane * width : (lane + 1) * width])


def driven(action, steps, **rules):
    races = CircuitBatch(Rules(**rules), 1, [0], [None])
    for _ in range(steps):
        races.actions[0][:] = array("d", action)
        races.step()
    return seen(races)


def test_the_range_finders_match_a_packet_from_torcs():
    angles = [-90, -75, -60, -45, -30, -20, -15, -10, -5, 0, 5, 10, 15, 20, 30, 45, 60, 75, 90]
    captured = [
        7.49, 7.79, 8.85, 11.37, 20.02, 64.58, 55.67, 47.27, 39.66, 33.05,
        27.55, 23.13, 19.66, 16.97, 13.25, 10.13, 8.52, 7.75, 7.51,
    ]  # fmt: skip
    s = seen(CircuitBatch(Rules(), 1, [0], [None]))
    assert (s.dist_from_start, length_of(ROAD)) == pytest.approx((1957.56, 2057.56), abs=0.01)
    near = point_at(ROAD, s.dist_from_start, 0)[0]
    ours = [range_to_edge(ROAD, near, s.x, s.y, s.heading - radians(each)) for each in angles]
    assert ours == pytest.approx(captured, abs=0.5)
    assert [s.track[at] for at in (0, 6, 9, 12)] == [ours[at] for at in (0, 4, 9, 14)]


@given(st.sampled_from(list(TRACKS)), st.floats(0, 0.999), st.floats(-5.5, 5.5), st.floats(-pi, pi))
def test_any_ray_ends_on_the_edge_of_the_road(name, share, offset, bearing):
    road = road_of(public_track(name))
    near, x, y, _ = point_at(road, share * length_of(road), offset)
    place = locate(road, near, x, y)
    assert place.offset == pytest.approx(offset, abs=0.05)
    distance = range_to_edge(road, int(place.section), x, y, bearing)
    for step in range(1, 101):
        along = distance * step / 100
        place = locate(road, int(place.section), x + along * cos(bearing), y + along * sin(bearing))
        assert abs(place.offset) < TRACKS[name]["width"] / 2 + 0.1
    assert distance == 200 or abs(place.offset) == pytest.approx(TRACKS[name]["width"] / 2, abs=0.1)


@pytest.mark.parametrize(("gear", "limit"), [(1, 84), (2, 132), (-1, -63)])
def test_each_gear_ends_at_the_limiter(gear, limit):
    car, place = parked(0, 0, 0), locate(ROAD, 0, 0, 0)
    for _ in range(1000):
        car = drive(car._replace(x=100, y=0), place, Action(accel=1, gear=gear), ROAD)[0]
    assert 3.6 * car.speed == pytest.approx(limit, abs=1.5)


def test_neutral_revs_freely_and_left_is_positive():
    idle, revving = driven(Action(), 20), driven(Action(accel=1), 50)
    assert (round(idle.rpm, 3), idle.fuel <= 94) == (942.478, True)
    assert (revving.rpm > 9000, revving.speed_x) == (True, 0)
    left = driven(Action(accel=1, gear=1, steer=0.5), 100)
    assert left.track_pos > 0 > left.angle and left.wheel_spin_vel[0] > 0


def test_a_wall_turns_the_car_back_and_damages_it():
    car = parked(100, 12.4, radians(30))._replace(speed=40)
    car, place = drive(car, locate(ROAD, 0, 100, 12.4), Action(), ROAD)
    assert (car.y, degrees(car.heading)) == pytest.approx((12.53, -16.1), abs=0.1)
    assert car.damage == pytest.approx(4 * (20**2 / 40) ** 2, rel=0.02)
    assert car.speed < 10 and place.offset == pytest.approx(12.53)
    assert set(driven(Action(accel=1, gear=1), 220).track) == {-1}


def test_contact_keeps_momentum_and_damages_both():
    one, other = bump(parked(0, 0, 0)._replace(speed=30), parked(4.4, 0, 0)._replace(speed=20))
    assert (one.speed, other.speed, other.x - one.x) == pytest.approx((22.5, 27.5, 4.52))
    assert one.damage > 0 < other.damage


def test_ten_cars_stand_on_the_grid_and_sense_each_other():
    races = CircuitBatch(Rules(), 1, [0], [None] * 10)
    cars = [seen(races, seat) for seat in range(10)]
    assert [s.race_pos for s in cars] == list(range(1, 11))
    assert [s.track_pos for s in cars[:2]] == pytest.approx([1 / 3, -1 / 3], abs=0.01)
    assert cars[9].dist_from_start == pytest.approx(2057.56 - 115, abs=0.01)
    near = {at: round(metres) for at, metres in enumerate(cars[0].opponents) if metres < 15}
    assert near == {33: 11}  # behind, and to the right


def test_focus_reads_when_asked_and_then_rests():
    assert min(driven(Action(focus=0), 1).focus) > 25
    assert driven(Action(focus=0), 2).focus == driven(Action(focus=360), 1).focus == (-1,) * 5


def test_noise_has_its_deviation_and_follows_the_trial():
    races, exact = CircuitBatch(Rules(noise=1.0), 1, [*range(300), 0], [None]), driven(Action(), 0)
    ratios = [seen(races, 0, lane).track_9 / exact.track_9 for lane in range(301)]
    assert (fmean(ratios), stdev(ratios)) == pytest.approx((1, 0.1), abs=0.015)
    assert ratios[0] == ratios[300] != ratios[1]


@pytest.mark.parametrize("name", TRACKS)
def test_the_house_driver_laps_every_track_cleanly(name):
    GAME.compile()
    races = CircuitBatch(GAME.rules({"map": name}), 1, [0], ["driver"])
    while races.step():
        pass
    s = seen(races)
    assert (s.damage, s.playing) == (0, 0) and s.laps >= 3 and 30 < s.best_lap_time < 60


def test_plain_and_compiled_agree(monkeypatch):
    GAME.compile()
    fast, plain = (CircuitBatch(Rules(noise=1.0), 1, [0], ["cruiser", "driver"]) for _ in range(2))
    for _ in range(300):
        fast.step()
    monkeypatch.setattr("simplerace_games.circuit.batch.fastest", lambda kernel: kernel)
    for _ in range(300):
        plain.step()
    assert fast.sensors == plain.sensors


def test_a_track_of_points_is_the_track_of_segments():
    points = [[100 * sin(n * pi / 12), 100 - 100 * cos(n * pi / 12)] for n in range(25)]
    points[-1] = points[0]
    for track in (RING, {"width": 10, "points": points}):
        s = driven(Action(), 0, map=json.dumps(track))
        assert (s.dist_from_start, s.track_9) == pytest.approx((528.3, 32), abs=0.5)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"width": "wide"}, "width was 'wide'"),
        ({"widht": 10}, "widht is no field"),
        ({"segments": [{"left": 350, "radius": 100}]}, "end at (-17.4, 1.5), heading -10.0°"),
        ({"segments": [{"left": 360}]}, "segments.0 needs"),
        ({"segments": [{"straight": 200}, {"left": 180, "radius": 9}] * 2}, "near (200, 0) is too"),
        ({"segments": [{"left": 360, "radius": 19_000}]}, "over 25000 m"),
        ({"points": [[0, 0]] * 5}, "either segments or points"),
        ({"segments": [], "points": [[0, 0], [1]]}, "points.1 was [1]"),
        ({"version": 2}, "a newer simplerace wrote it"),
    ],
)
def test_a_broken_track_is_refused_with_its_cause(change, cause):
    with refused("bad_map") as caught:
        GAME.rules({"map": json.dumps(RING | change)})
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("datagram", "action"),
    [
        (
            b"(accel 1)(brake 0)(gear 1)(steer -0.454728)(clutch 0)(focus 0)(meta 0)\0",
            Action(1, 0, 1, -0.454728),
        ),
        (
            b"(accel 1.0) (brake 0.0) (clutch 0.0) (gear 1) (steer -0.4547280967235565) (meta 0) "
            b"(focus 360)",
            Action(1, 0, 1, -0.4547280967235565, focus=360),
        ),
        (
            b"(accel 1.000)(brake 0.000)(clutch 0.000)(gear 1.000)(steer -0.033)"
            b"(focus -90 -45 0 45 90)(meta 0.000)",
            Action(1, 0, 1, -0.033, focus=-90),
        ),
        (b"(meta 1)", Action(gear=1, meta=1)),
        (b"x(turbo 1)(steer 7)(steer 0)(accel nan)(gear 9)", Action(gear=4, steer=1)),
        (b"(gear 2.9)(brake -inf)", Action(gear=2)),
        (b"(accel fast)", None),
        (b"(accel 1", None),
        (b"SCR(init 0)", None),
    ],
)
def test_actions_parse_as_in_scr(datagram, action):
    assert gateway.parse_action(datagram, gear=4) == action


@given(st.lists(st.sampled_from([*b"( ) accel gear focus meta 1e308 -9 .5 \0 \xff".split(), b" "])))
def test_any_datagram_is_a_legal_action_or_nothing(words):
    if action := gateway.parse_action(b"".join(words), 1):
        GAME.check_actions(array("d", action))


def test_a_handshake_gives_its_angles_or_the_usual_ones():
    assert gateway.parse_init(b"SCR-3001(init " + b"-.5 " * 19 + b")") == [-0.5] * 19
    assert gateway.parse_init(b"SCR(init 1 2)") == list(range(-90, 91, 10))
    assert gateway.parse_init(b"(init 1 2)") is None

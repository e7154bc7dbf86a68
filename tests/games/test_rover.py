import json
import re
from array import array
from itertools import combinations
from math import dist

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simplerace_bots.gateways import rover as gateway
from simplerace_games.rover import GAME, Action, Sensors, Thing
from simplerace_games.rover.motion import Vehicle, Vision, off_boulder, off_edge
from simplerace_games.rover.worlds import generate, generated_fields
from tests.games.harness import PARAMS, world
from tests.support import refused


def frames(text, drive=lambda s: Action(1, 0)):
    trial, playing = GAME.batch(GAME.rules({"map": text}), 1, [0], [None]), True
    while playing:
        s = Sensors(*trial.sensors[0])
        s.objects = trial.sensors[0].objects
        yield s
        trial.actions[0][:] = array("d", drive(s))
        playing = trial.step()


def transcript(text, drive=lambda s: Action(1, 0)):
    said = (gateway.messages(s, Action(s.pedal, s.steering)) for s in frames(text, drive))
    return b"".join(said).decode()


def test_motion_and_messages_are_the_contest_servers_to_the_last_digit():
    assert gateway.init_message(next(frames(world()))) == (
        b"I 400.000 400.000 3000 30.000 60.000 20.000 20.0 60.0 ;"
    )
    said = transcript(world(), lambda s: Action(1, 2 if s.time >= 1000 else 0))
    assert said.startswith(
        "T 0 -- -100.000 100.000 170.0 0.000 ;T 100 a- -100.012 100.002 170.0 0.500 ;"
    )
    assert ";T 1000 a- -104.289 100.756 170.0 8.853 ;" in said
    assert ";T 1300 aL -107.255 101.217 173.9 11.105 ;" in said
    assert ";T 1600 aL -110.871 101.187 -171.7 13.012 ;" in said
    assert re.search(r";T 3000 [^;]*;E 3000 3100 ;$", said)


def test_a_bounce_is_told_with_the_state_after_it():
    said = transcript(world(-113, 100, 0, boulders=[{"x": -100, "y": 100, "r": 5}]))
    time, speed = re.search(
        r"B (\d+0) ;T \1 a- -105.600 100.000 180.0 (\S+) b -100.000 100.000 5.000 ;T", said
    ).groups()
    assert 1200 < int(time) < 1500 and 5 < float(speed) < 6.5


def test_bounces_halve_the_speed_into_the_surface():
    assert off_edge(Vehicle(199.6, 0, 45, 10, 7), 0.5, 400) == pytest.approx(
        (199.4, 0, 116.6, 7.9, 7), abs=0.05
    )
    assert off_boulder(Vehicle(-5.02, 0, 0, 10, 0), 0.5, 0, 0, 5) == pytest.approx(
        (-5.6, 0, 180, 5, 0)
    )
    assert off_boulder(Vehicle(-5.03, 0, 0, 10, 0), 0.5, 0, 0, 5) is None


@pytest.mark.parametrize(
    ("changes", "letter", "penalty"),
    [
        ({}, "S", None),
        ({"craters": [{"x": -10, "y": 0, "r": 2}]}, "C", 1000),
        (
            {"enemies": [{"x": 10, "y": 0, "dir": 180, "speed": 5, "view": 300, "mood": 1}]},
            "K",
            600,
        ),
    ],
)
def test_how_a_run_ends_and_what_it_scores(changes, letter, penalty):
    said = transcript(world(-25, 0, 0, **changes))
    time, score = map(int, re.search(rf";{letter} (\d+) ;E \1 (\d+) ;$", said).groups())
    assert score == (6000 - time + penalty if penalty else time)


def test_the_three_best_runs_count_and_each_follows_a_second_of_rest():
    seen = list(frames(world(-25, 0, 0, runs=5), lambda s: Action(s.runs in (1, 3), 0)))
    scores = [s.run_score for s in seen if s.outcome]
    assert scores[::2] == [3100] * 3 and seen[-1].score == 3100 + 2 * scores[1] < 9300
    pattern = "".join(str(int(s.running)) for s in seen)
    assert re.fullmatch("(0{10}1+){5}0", pattern)
    assert GAME.worst_score(GAME.rules({"map": world(runs=5)})) == 3 * 7000


def test_vision_is_an_ellipse_that_lists_things_in_the_contests_order():
    vision = Vision.of(Vehicle(0, 0, 90, 0, 0), 60, 30)
    inside, outside = [(0, 60.9), (0, -30.9), (43.3, 15)], [(0, 61.1), (0, -31.1), (43.5, 15)]
    things = [Thing("boulder", *point, 1) for point in inside + outside]
    assert vision.seen(things) == things[:3]
    circle, enemy = (
        {"x": -20, "y": 9, "r": 1},
        {"x": -9, "y": -9, "dir": 400, "speed": 0, "view": 0},
    )
    text = world(-30, 0, 0, [enemy], craters=[circle], boulders=[circle | {"x": 99}, circle])
    assert next(s for s in frames(text) if s.running).objects == [
        Thing("martian", -9, -9, 0.4, 40, 0),
        Thing("home", 0, 0, 5),
        Thing("crater", -20, 9, 1),
        Thing("boulder", -20, 9, 1),
    ]


@pytest.mark.parametrize("trial", range(3))
def test_a_generated_map_is_open_and_nothing_drives_through_its_boulders(trial):
    made = generate(1, trial)
    assert made == generate(1, trial) != generate(2, trial)
    for a, b in combinations(made.boulders + made.craters, 2):
        assert dist((a.x, a.y), (b.x, b.y)) >= a.r + b.r + 3
    for s in frames(json.dumps(generated_fields(1, trial)), GAME.house_bots["beeline"]):
        movers = [(s.x, s.y), *(t[1:3] for t in s.objects if t.kind == "martian")]
        for boulder in (t for t in s.objects if t.kind == "boulder"):
            assert all(dist(each, boulder[1:3]) > boulder.radius for each in movers)


@pytest.mark.parametrize(
    ("stream", "controls"),
    [
        (b"al;al;al;", (1, 2)),
        (b"a;b;b;r;;", (-1, -1)),
        (b"x;la;a\n;a ;aall;", (0, 0)),
        (b"x" * 9999 + b"a;br;", (-1, -1)),
        (b"l;" * 801 + b"r", (0, 2)),
    ],
    ids=["ends-of-the-ladders", "steps", "illegal", "endless", "unfinished"],
)
@given(size=st.integers(1, 40))
def test_commands_count_the_same_however_they_are_split(stream, controls, size):
    now, rest = Action(), b""
    for at in range(0, len(stream), size * (1 + len(stream) // 100)):
        now, rest = gateway.apply_commands(
            now, rest + stream[at : at + size * (1 + len(stream) // 100)]
        )
    assert now == controls and len(rest) <= 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (world(size="big"), "size was 'big'"),
        (world(vehicleParams=PARAMS | {"accel": -1}), "vehicleParams.accel was -1"),
        (world().replace("craters", "crater"), "craters is missing"),
        (world().replace("enemies", "Enemies"), "runs.0.enemies is missing"),
        (world(timeLimit=3_600_000, runs=5), "over 240 minutes in all"),
        (world(size="400"), "size was '400'; write a number, without quotes"),
        (f"// mine\n{world()}", "in line 1, near '// mine'"),
        (f"\n{world()[:-1]}", "in line 2"),
        (world(craters=[{"x": 1, "y": 2}]), "craters.0.r is missing"),
        (world(enemies=[3]), "runs.0.enemies.0 should be an object"),
        (world().replace("timeLimit", "timelimit"), "timeLimit is missing"),
        (world(x=900), "runs.0.vehicle is outside"),
        (world()[:-9], "not JSON"),
        (world().replace("400", "9" * 5000), "not JSON"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_map_is_refused_with_its_field(text, cause):
    with refused("bad_map") as caught:
        GAME.rules({"map": text})
    assert cause in str(caught.value)


def test_an_unknown_map_is_refused():
    with refused("no_such_map"):
        GAME.rules({"map": "mars"})


MARTIAN_NEARBY = {"x": -90, "y": 100, "dir": 0, "speed": 0, "view": 0}


def test_martians_need_no_view():
    blind = world(enemies=[MARTIAN_NEARBY], martianParams=PARAMS | {"frontView": 0, "rearView": 0})
    assert list(frames(blind)) == list(frames(world(enemies=[MARTIAN_NEARBY])))


@pytest.mark.parametrize("zeros", [*([key] for key in PARAMS), list(PARAMS)], ids="-".join)
def test_any_parameter_may_be_zero(zeros):
    params, point = PARAMS | dict.fromkeys(zeros, 0), {"x": -100, "y": 100, "r": 0}
    text = world(
        enemies=[MARTIAN_NEARBY] * 2,
        vehicleParams=params,
        martianParams=params,
        craters=[point],
        boulders=[point, point],
    )
    seen = list(frames(text, lambda s: Action(1, 2)))
    assert max(s.time for s in seen) == 3000
    assert any(s.speed for s in seen) == {"maxSpeed", "accel"}.isdisjoint(zeros)


def test_a_missing_list_is_empty():
    short = re.sub(r', "\w+": \[\]', "", world())
    assert "[]" not in short and list(frames(short)) == list(frames(world()))


def test_bots_are_not_told_the_map():
    assert GAME.public_rules(GAME.rules({"map": world()})) == {
        "rules": {"steps": 42, "delay_ms": 50},
        "map": None,
    }


def test_a_time_limit_may_be_written_with_a_point():
    pointed, whole = (GAME.rules({"map": world(timeLimit=limit)}) for limit in (3000.0, 3000))
    assert pointed.steps == whole.steps
    with refused("bad_map"):
        GAME.rules({"map": world(timeLimit=3000.5)})


@pytest.mark.parametrize("delay", [0, 35, 90])
def test_playing_a_frame_in_one_move_changes_nothing(monkeypatch, delay):
    def seen():
        batch = GAME.batch(GAME.rules({"delay_ms": delay, "steps": 400}), 3, [delay], ["beeline"])
        return [(batch.seen, batch.seen.objects) for _ in iter(batch.step, False)]

    quick = seen()
    monkeypatch.setattr("simplerace_games.rover.run._Mover.keeps_off", lambda *_: False)
    assert seen() == quick

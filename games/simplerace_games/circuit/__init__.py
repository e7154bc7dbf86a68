"""Circuit racing by range finders, with the sensors and actions of the SCR championship."""

from collections.abc import Sequence
from math import cos, sin, sqrt
from pathlib import Path
from typing import Any

from simplerace_games.circuit.batch import CircuitBatch, move_seat, sense_seat, touch
from simplerace_games.circuit.car import RATE, WRECKED
from simplerace_games.circuit.house import HOUSE_BOTS
from simplerace_games.circuit.rows import OPPONENTS, RANGE, TRACK, Action, Rules, Sensors
from simplerace_games.circuit.torcs import from_torcs
from simplerace_games.circuit.tracks import TRACKS, check_track, public_track
from simplerace_games.game import (
    Assignment,
    Batch,
    Game,
    Learning,
    Maps,
    OlderProtocol,
    Words,
    counted,
    first_lane,
)
from simplerace_games.jit import jitable

__all__ = ["GAME", "Action", "Rules", "Sensors"]


def _read(name_or_text: str) -> dict[str, Any]:
    check_track(name_or_text)
    return {}


def _amount(score: float) -> str:
    return f"{score:,.0f} m"


def _race_of(name: str, s: Sensors) -> str:
    line = f"{name} covered {_amount(s.dist_raced)} and finished {counted(s.laps, 'lap')}"
    if s.laps:
        line += f", the best in {s.best_lap_time:.2f} s"
    if s.damage > WRECKED:
        return f"{line}. The car was then wrecked."
    return f"{line}. The fuel then ran out." if s.fuel <= 0 else f"{line}."


def _ending(batch: Batch, names: Sequence[str]) -> list[str]:
    return list(map(_race_of, names, first_lane(batch, Sensors)))


WORDS = Words(
    title="Circuit racing",
    headline=["Six gears.", "Nineteen rays."],
    aim="Cover the most track before the time is up. "
    "The cars have the sensors of the TORCS championship.",
    key={
        "Large picture": "the road around one car; each car has the colour of its name",
        "Small loop": "the whole track, with a dot for each car",
        "Yellow dashes": "the edge of the road, with a wall beyond the verge",
    },
    driving="Up accelerates. Down brakes, and then reverses. The gears change by themselves.",
    score_label="Distance covered",
    total_label="Metres covered",
    amount=_amount,
    ending=_ending,
    front_bots=["driver", "cruiser"],
)


# How the bots that `simplerace new` writes play, which is as Python's starter does.
STARTER = (
    Assignment("speed", "speed_x"),
    Assignment("wanted", "70 + track_9", note="In km/h. That ray looks straight ahead."),
    Assignment("accel", "1", when="speed < wanted"),
    Assignment("brake", "0.3", when="speed > wanted + 10"),
    Assignment("gear", "1 + floor(max(speed, 0) / 60)"),
    Assignment("steer", "2.5 * angle - track_pos", note="Along the road, and back to its middle."),
)


@jitable
def _ray(s: Sensors, number: int) -> float:
    """Scale a ray by its root, which favours near distances. Off the road it is -1."""
    metres = s[TRACK + number]
    return sqrt(metres / RANGE) if metres >= 0 else -1.0


@jitable
def _nearest_car(s: Sensors, sixth: int) -> float:
    at = OPPONENTS + 6 * sixth
    return float(min(s[at], s[at + 1], s[at + 2], s[at + 3], s[at + 4], s[at + 5]) / RANGE)


@jitable
def observe(s: Sensors) -> tuple[float, ...]:
    """Scale what a learner sees."""
    return (
        sin(s.angle), cos(s.angle), s.track_pos / 2,
        s.speed_x / 300, s.rpm / 10_000, s.gear / 6, s.damage / WRECKED,
        _ray(s, 0), _ray(s, 3), _ray(s, 5), _ray(s, 7), _ray(s, 8), _ray(s, 9),
        _ray(s, 10), _ray(s, 11), _ray(s, 13), _ray(s, 15), _ray(s, 18),
        _nearest_car(s, 0), _nearest_car(s, 1), _nearest_car(s, 2),
        _nearest_car(s, 3), _nearest_car(s, 4), _nearest_car(s, 5),
    )  # fmt: skip


@jitable
def potential(s: Sensors) -> tuple[float]:
    return (-5 * abs(s.track_pos),)


LEARNING = Learning(observe, potential)


GAME = Game(
    name="circuit",
    words=WORDS,
    learning=LEARNING,
    script=Path(__file__).with_name("viewer.js"),
    python_starter=Path(__file__).parent / "python_starter/bot.py",
    rules_version=1,
    steps_per_second=RATE,
    seats=10,
    higher_wins=True,
    worst_score=lambda rules: 0,
    sensor_type=Sensors,
    action_type=Action,
    rules_type=Rules,
    house_bots=HOUSE_BOTS,
    conditions={"solo": None},
    standard_trials=2,
    older_protocol=OlderProtocol(
        "SCR, over UDP", "simplerace_bots.gateways.circuit", 3001, is_udp=True
    ),
    batch=CircuitBatch,
    kernels=[move_seat, touch, sense_seat],
    maps=Maps(list(TRACKS), _read, public_track, from_torcs),
    starter=STARTER,
    bots_module="simplerace_bots.circuit",
    weights_module="simplerace_bots.playing",
    standard_scores={
        "cruiser": 3828.75,
        "driver": 7244.24,
        "q-iterative": 8885.78,
        "differential": 9315.14,
    },
    shipped_bots={
        "differential": "A network from differential evolution, which drives by range finders.",
        "q-iterative": "A racing line, with a throttle learned segment by segment. For speedway.",
        "q-traditional": "The same, learned over whole episodes.",
    },
)

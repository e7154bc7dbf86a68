"""Where a driver's time goes. Every step of a trial is put down to one fault, or to none."""

from collections.abc import Sequence
from itertools import groupby, pairwise
from math import atan2, hypot, sqrt, tau
from typing import NamedTuple

from simplerace_games.game import DrivingFault, DrivingFaults, Rows, column, wrap
from simplerace_games.simplerace.rows import Sensors

STANDING_SPEED = 0.5  # px/step
LONG_LEG = 60  # px to the waypoint
GOOD_SPEED = 0.9  # times the root of the distance; from that the car can still brake in time
SPEEDING_UP = 0.4  # px/step gained in the last few steps
FEW_STEPS = 4
WIDEST_CIRCLE = 220  # px from the waypoint
OVERSHOOT = 50  # px beyond the nearest that the car has been
WAITING_DISTANCE = 60  # px from the next waypoint
STRAIGHT_AT = 0.8  # the share of the velocity that is towards a point

KINDS = {
    "circling": DrivingFault(
        "Circling a waypoint",
        "The car drives round the waypoint, because it cannot turn tightly enough to reach it. "
        "Brake or reverse when the waypoint is near and to one side.",
    ),
    "overshooting": DrivingFault(
        "Overshooting",
        "The car flies past a waypoint, and takes a long way back. "
        "Brake before you arrive, and back up when the waypoint is behind you.",
    ),
    "slow": DrivingFault(
        "Too slow on long legs",
        "The car takes its time although the waypoint is far ahead. "
        "Let the speed limit grow with the distance.",
    ),
    "chasing": DrivingFault(
        "Chasing a waypoint that the opponent took",
        "The car heads for a waypoint that the opponent is nearer to, and loses it. "
        "Give such a waypoint up, and head for the next one.",
    ),
    "idle": DrivingFault(
        "Standing idle",
        "The car hardly moves, and is not waiting at the next waypoint. "
        "Look for a case in which the motor stays at 0, or keeps changing direction.",
    ),
}


class _Step(NamedTuple):
    speed: float
    distance: float  # to the waypoint
    bearing: float  # of the car, seen from the waypoint
    is_approaching: bool
    is_behind: bool  # the opponent is nearer to the waypoint
    is_for_next: bool  # it heads for the next waypoint, or waits there


def classify(rows: Rows) -> list[str | None]:
    """Find each step's fault, from one car's sensors at the start and after each step."""
    names = "x y vx vy waypoint_x waypoint_y next_waypoint_x next_waypoint_y opponent_x opponent_y"
    has_opponent = bool(column(rows, Sensors, "opponent_present")[0])
    columns = [column(rows, Sensors, name) for name in names.split()]
    steps = [_step(has_opponent, *values) for values in zip(*columns, strict=True)][:-1]
    own, theirs = (column(rows, Sensors, name) for name in ("passed", "opponent_passed"))
    ends = [at for at in range(1, len(steps)) if own[at] or theirs[at]]
    faults: list[str | None] = []
    for start, end in pairwise([0, *ends, len(steps)]):
        faults += _of_leg(steps[start:end], is_lost=bool(theirs[end] and not own[end]))
    return faults


def _step(has_opponent: bool, *values: float) -> _Step:
    x, y, vx, vy, to_x, to_y, next_x, next_y, other_x, other_y = values
    speed, distance, to_next = (
        hypot(vx, vy),
        hypot(to_x - x, to_y - y),
        hypot(next_x - x, next_y - y),
    )
    is_approaching = vx * (to_x - x) + vy * (to_y - y) > STRAIGHT_AT * speed * distance
    is_behind = has_opponent and hypot(to_x - other_x, to_y - other_y) < distance
    towards_next = vx * (next_x - x) + vy * (next_y - y) > STRAIGHT_AT * speed * to_next
    is_for_next = is_behind and (
        to_next < WAITING_DISTANCE or (towards_next and not is_approaching)
    )
    return _Step(speed, distance, atan2(y - to_y, x - to_x), is_approaching, is_behind, is_for_next)


def _of_leg(steps: Sequence[_Step], *, is_lost: bool) -> list[str | None]:
    """Find the faults of a leg, which lasts from a waypoint's appearing until it is taken."""
    faults: list[str | None] = []
    for before, step in pairwise([steps[0], *steps]):
        if max(before.speed, step.speed) < STANDING_SPEED:
            faults.append(None if is_lost and step.is_for_next else "idle")
        else:
            faults.append(
                "chasing" if is_lost and step.is_behind and not step.is_for_next else None
            )
    for fault, stretches in (
        ("slow", _holding_back(steps)),
        ("overshooting", _excursions(steps)),
        ("circling", _circles(steps)),
    ):
        for at in (at for stretch in stretches for at in stretch):
            if faults[at] != "idle" and not (is_lost and steps[at].is_for_next):
                faults[at] = fault
    return faults


def _holding_back(steps: Sequence[_Step]) -> list[range]:
    """Of each stretch that is driven too slowly, as many steps as a good speed would save."""

    def wasted(at: int) -> float:
        step, earlier = steps[at], steps[max(0, at - FEW_STEPS)]
        is_far = step.is_approaching and step.distance > LONG_LEG
        if not is_far or step.speed - earlier.speed > SPEEDING_UP:
            return 0
        return max(0, 1 - step.speed / (GOOD_SPEED * sqrt(step.distance)))

    found = []
    for is_slow, group in groupby(
        enumerate(map(wasted, range(len(steps)))), lambda each: each[1] > 0
    ):
        places, shares = zip(*group, strict=True)
        found += [range(places[0], places[0] + round(sum(shares)))] * is_slow
    return found


def _excursions(steps: Sequence[_Step]) -> list[range]:
    """The stretches in which the car is much farther away than it has already been."""
    found, nearest, since, farthest = [], steps[0].distance, 0, 0.0
    for at, step in enumerate(steps):
        farthest = max(farthest, step.distance)
        if step.distance <= nearest or at == len(steps) - 1:
            if farthest - nearest > OVERSHOOT:
                found.append(range(since, at))
            nearest, since, farthest = step.distance, at, 0
    return found


def _circles(steps: Sequence[_Step]) -> list[range]:
    """The stretches in which the car stays near the waypoint, and goes all the way round it."""
    found = []
    for is_near, group in groupby(range(len(steps)), lambda at: steps[at].distance < WIDEST_CIRCLE):
        own = list(group)
        turns = (wrap(steps[b].bearing - steps[a].bearing) for a, b in pairwise(own))
        if is_near and abs(sum(turns)) > 1.25 * tau:
            found.append(range(own[0], own[-1] + 1))
    return found


FAULTS = DrivingFaults(KINDS, classify, house_rival="gp", strong_rival="champion")

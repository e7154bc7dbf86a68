"""The datagrams of the Simulated Car Racing championship's protocol, SCR."""

import re
from collections.abc import Sequence
from math import isfinite

from simplerace_games.circuit.rows import TRACK_ANGLES, Action, Sensors

IDENTIFIED, RESTART, SHUTDOWN = b"***identified***\0", b"***restart***\0", b"***shutdown***\0"

_GROUP = re.compile(rb"\(\s*(\w+)([^()]*)\)")
_MISSING = Action(gear=1)


def parse_init(datagram: bytes) -> list[float] | None:
    """The range finders' angles, or None if this is no handshake."""
    if not datagram.startswith(b"SCR"):
        return None
    try:
        angles = [float(word) for word in dict(_GROUP.findall(datagram))[b"init"].split()[:19]]
    except (KeyError, ValueError):
        angles = []
    return angles if len(angles) == 19 and all(map(isfinite, angles)) else [*TRACK_ANGLES]


def parse_action(datagram: bytes, gear: float) -> Action | None:
    """Read a client's controls.

    None if it sets no control, or one to no number. `gear` stays if the new one is none.
    """
    given: dict[str, float] = {}
    for name, words in _GROUP.findall(datagram):
        if name.decode() in Action._fields and name.decode() not in given:
            try:
                value = float(words.split()[0])
            except (IndexError, ValueError):
                return None
            given[name.decode()] = value if isfinite(value) else 0.0
    if not given:
        return None
    a = _MISSING._replace(**given)
    return Action(
        accel=min(max(a.accel, 0), 1),
        brake=min(max(a.brake, 0), 1),
        gear=int(a.gear) if -1 <= int(a.gear) <= 6 else gear,
        steer=min(max(a.steer, -1), 1),
        clutch=min(max(a.clutch, 0), 1),
        focus=int(a.focus) if abs(int(a.focus)) <= 90 else 360,
        meta=int(int(a.meta) == 1),
    )


def sensor_datagram(s: Sensors, track: Sequence[float]) -> bytes:
    groups = {
        "angle": [s.angle], "curLapTime": [s.cur_lap_time], "damage": [s.damage],
        "distFromStart": [s.dist_from_start], "distRaced": [s.dist_raced], "fuel": [s.fuel],
        "gear": [s.gear], "lastLapTime": [s.last_lap_time], "opponents": s.opponents,
        "racePos": [s.race_pos], "rpm": [s.rpm], "speedX": [s.speed_x], "speedY": [s.speed_y],
        "speedZ": [s.speed_z], "track": track, "trackPos": [s.track_pos],
        "wheelSpinVel": s.wheel_spin_vel, "z": [s.z], "focus": s.focus,
    }  # fmt: skip
    text = (
        f"({name} {' '.join(f'{x + 0.0:g}' for x in values)})" for name, values in groups.items()
    )
    return f"{''.join(text)}\0".encode()

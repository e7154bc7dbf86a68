"""A gateway for a client of SCR."""

import random
import re
import select
import socket
import time
from collections.abc import Sequence
from math import inf, isfinite, radians

from simplerace import Trial, run
from simplerace_bots.gateways import main
from simplerace_games.circuit import Action, Sensors
from simplerace_games.circuit.batch import TRACK_NOISE
from simplerace_games.circuit.road import locate, point_at, range_to_edge
from simplerace_games.circuit.rows import TRACK_ANGLES
from simplerace_games.circuit.tracks import road_of
from simplerace_protocol.errors import UserError

COUNTDOWN = 50  # ticks
TICK_SECONDS = 0.25  # for an answer, after which the controls stay as they were
SILENT_TICKS = 40
HANDSHAKE_SECONDS = 3  # after a restart; some clients just go on listening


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


class Client:
    def __init__(self, udp: socket.socket) -> None:
        self._socket, self._address = udp, ("", 0)
        self.angles: list[float] = []
        self.last_sensors = b""
        self.controls = Action()
        self.is_restarting = False
        self._silent = 0
        self._outlives_restarts = False
        self._may_have_quit = False  # from a restart until it identifies or acts

    def _receive(self, deadline: float) -> tuple[bytes, tuple[str, int]] | None:
        wait = None if deadline == inf else max(0, deadline - time.monotonic())
        while select.select([self._socket], [], [], wait)[0]:
            try:
                return self._socket.recvfrom(2048)
            except ConnectionResetError:  # on Windows, an earlier datagram found nobody
                continue
        return None

    def send(self, datagram: bytes) -> None:
        self._socket.sendto(datagram, self._address)

    def identify(self, seconds: float) -> bool:
        deadline, self.controls, self.is_restarting = time.monotonic() + seconds, Action(), False
        while time.monotonic() < deadline and (received := self._receive(deadline)):
            if self._shake_hands(*received):
                return True
        return False

    def _shake_hands(self, datagram: bytes, sender: tuple[str, int]) -> bool:
        """Answer a handshake, and say whether it was one.

        After the first time, only the same machine may; its port may be a new one.
        """
        angles = parse_init(datagram)
        if not angles or self._address[0] not in ("", sender[0]):
            return False
        self.angles, self._address = angles, sender
        self._silent = 0
        self._may_have_quit = False
        self.send(IDENTIFIED)
        return True

    def _listen(self, seconds: float) -> bool:
        """Read until a whole action comes from our client. Late ones are read with no wait."""
        deadline, heard = time.monotonic() + seconds, False
        while time.monotonic() < deadline + TICK_SECONDS:  # also under a flood
            if not (received := self._receive(0 if heard else deadline)):
                break
            datagram, sender = received
            if self._may_have_quit:
                self._shake_hands(datagram, sender)
            action = parse_action(datagram, self.controls.gear)
            if action and sender == self._address and not self.controls.meta:
                self.controls, heard = action, True
                self._may_have_quit = False
                # Of the usual clients only the C++ one ends actions so, and only it comes back.
                self._outlives_restarts = datagram.endswith(b"\0")
        return heard

    def ask(self, datagram: bytes) -> Action:
        self._listen(0)
        if not self.controls.meta:
            self.last_sensors = datagram
            self.send(datagram)
            self._silent = 0 if self._listen(TICK_SECONDS) else self._silent + 1
        if self._silent >= SILENT_TICKS and self._may_have_quit:
            raise UserError(
                "silent_client",
                "the client did not come back after a restart",
                "set its maxEpisodes to the number of trials, or use --trials 1",
            )
        if self._silent >= SILENT_TICKS:
            raise UserError(
                "silent_client",
                f"the client has not answered for {SILENT_TICKS * TICK_SECONDS:g} s",
            )
        if self.controls.meta:
            self.restart()
        return self.controls

    def restart(self) -> None:
        if not self.is_restarting:
            self.send(RESTART)
        self.is_restarting = self._may_have_quit = True

    def begin_next_trial(self) -> None:
        """Carry the client over to the next trial.

        TORCS sends a restart only when asked, and most clients quit at one. They drive on.
        """
        if not self.is_restarting:
            self._listen(0)  # a late request belongs to the trial that is over
        if self.controls.meta or self._outlives_restarts:
            self.restart()
            self.identify(HANDSHAKE_SECONDS)
        else:
            self.controls = Action()


def serve(name: str, udp: socket.socket) -> None:
    client = Client(udp)
    client.identify(inf)

    class Gateway:
        def start(self, trial: Trial) -> None:
            assert trial.map
            self.road, self.noise = road_of(trial.map), trial.rules["noise"] * TRACK_NOISE
            self.random = random.Random(trial.number)
            self.countdown = range(-COUNTDOWN, 0)
            if client.last_sensors:
                client.begin_next_trial()

        def act(self, s: Sensors) -> Action:
            countdown, self.countdown = self.countdown, range(0)
            if countdown:
                self.section = point_at(self.road, s.dist_from_start, 0)[0]
            waiting = [s._replace(cur_lap_time=tick / COUNTDOWN) for tick in countdown]
            for each in [*waiting, s]:
                if s.playing and not client.is_restarting:
                    client.ask(sensor_datagram(each, self.ranges(s)))
            return client.controls

        def ranges(self, s: Sensors) -> list[float]:
            """Cast the rays that the client chose, since the game has fixed angles."""
            if client.angles == [*TRACK_ANGLES] or abs(s.track_pos) > 1:
                return list(s.track)
            self.section = int(locate(self.road, self.section, s.x, s.y).section)
            return [
                range_to_edge(self.road, self.section, s.x, s.y, s.heading - radians(angle))
                * max(self.random.gauss(1, self.noise), 0)
                for angle in client.angles
            ]

    try:
        run(Gateway, name=name, lanes=1)
    finally:
        # One that asked for another race than there is must be let in, to be sent home.
        if client.is_restarting and client.identify(HANDSHAKE_SECONDS / 2):
            client.send(client.last_sensors)
        client.send(SHUTDOWN)


if __name__ == "__main__":
    main(serve, udp=True)

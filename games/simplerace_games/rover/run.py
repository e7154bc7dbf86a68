"""One run: the rover and the Martians, a frame at a time."""

from math import dist

from simplerace_games.rover.motion import (
    FRAME_MS,
    HOME_RADIUS,
    MARTIAN_RADIUS,
    ROVER_RADIUS,
    TICK,
    TICK_MS,
    Vehicle,
    Vision,
    bearing,
    move,
    off_boulder,
    off_edge,
    steering_for,
    wrapped,
)
from simplerace_games.rover.rows import CRATER, HOME, MARTIAN, NO_OUTCOME, TIMEOUT, Action, Thing
from simplerace_games.rover.world import Start, World

CAUGHT_WITHIN = (ROVER_RADIUS**2 + MARTIAN_RADIUS**2) ** 0.5
PENALTIES = {MARTIAN: 600, CRATER: 1000}


def score_of(outcome: int, time: int, limit: int) -> int:
    if outcome in PENALTIES:
        return 2 * limit - time + PENALTIES[outcome]
    return time if outcome == HOME else limit + 100


class _Mover:
    def __init__(self, vehicle: Vehicle, radius: float, view: float = 0) -> None:
        self.vehicle, self.radius, self.view = vehicle, radius, view
        self.action = Action()
        self.has_fallen = False
        self._near: list[Thing] = []
        self._looked_from = vehicle
        self._looked_within = -1.0

    def look_around(self, terrain: list[Thing], reach: float) -> None:
        """Finds what it could touch in this frame, so that few circles are tested at each tick."""
        here = self.vehicle.place
        if dist(here, self._looked_from.place) + reach > self._looked_within:
            self._looked_from, self._looked_within = self.vehicle, 3 * reach
            self._near = [t for t in terrain if dist(here, (t.x, t.y)) < t.radius + 3 * reach]

    def touch(self, size: float) -> bool:
        """Bounce off boulders and edges, fall into craters, and say whether it bounced."""
        before = self.vehicle
        for thing in self._near:
            if thing.kind == "boulder":
                bounced = off_boulder(self.vehicle, self.radius, thing.x, thing.y, thing.radius)
                self.vehicle = bounced or self.vehicle
            elif dist(self.vehicle.place, (thing.x, thing.y)) < thing.radius:
                self.has_fallen = True
        self.vehicle = off_edge(self.vehicle, self.radius, size) or self.vehicle
        return self.vehicle is not before


class RunInProgress:
    def __init__(self, world: World, run: Start, randomness: bytes) -> None:
        """`randomness` has a byte for each Martian and frame."""
        self._world, self._randomness = world, iter(randomness)
        self._terrain = [Thing("crater", c.x, c.y, c.r) for c in world.craters]
        self._terrain += [Thing("boulder", b.x, b.y, b.r) for b in world.boulders]
        start = run.vehicle
        self.rover = _Mover(Vehicle(start.x, start.y, wrapped(start.dir), 0.0, 0.0), ROVER_RADIUS)
        self._martians = [
            _Mover(Vehicle(e.x, e.y, wrapped(e.dir), e.speed, 0.0), MARTIAN_RADIUS, e.view)
            for e in run.enemies
        ]
        self.time, self.outcome = 0, NO_OUTCOME
        self.bounce: tuple[int, Vehicle] | None = None  # the last since the frame before

    def play_frame(self, action: Action, delay_ms: int) -> None:
        world, rover, began, self.bounce = self._world, self.rover, self.time, None
        own, theirs = world.vehicle_params.handling, world.martian_params.handling
        for mover, handling in ((rover, own), *((each, theirs) for each in self._martians)):
            speed = max(mover.vehicle.speed, handling.max_speed)
            mover.look_around(self._terrain, speed * FRAME_MS / 1000 + 3)
        for martian in self._martians:
            self._decide(martian)
        while self.time < began + FRAME_MS and not self.outcome:
            if self.time >= world.time_limit:
                self.time, self.outcome = world.time_limit, TIMEOUT
                return
            if self.time >= began + delay_ms:
                rover.action = action
            self.time += TICK_MS
            rover.vehicle = move(rover.vehicle, *rover.action, own, TICK)
            if rover.touch(world.size):
                self.bounce = self.time, rover.vehicle
            for martian in self._martians:
                martian.vehicle = move(martian.vehicle, *martian.action, theirs, TICK)
                martian.touch(world.size)
            self._martians = [each for each in self._martians if not each.has_fallen]
            self.outcome = self._fate()

    def _decide(self, martian: _Mover) -> None:
        """Let a Martian charge a rover within its view, or else wander."""
        random_byte, target = next(self._randomness), self.rover.vehicle.place
        if dist(martian.vehicle.place, target) <= martian.view:
            martian.action = Action(1, steering_for(bearing(martian.vehicle, *target)))
        elif random_byte < 27 or abs(martian.action.steering) == 2:
            martian.action = Action(random_byte % 3 - 1, random_byte // 3 % 3 - 1)

    def _fate(self) -> int:
        here = self.rover.vehicle.place
        if dist(here, (0, 0)) < HOME_RADIUS:
            return HOME
        if self.rover.has_fallen:
            return CRATER
        is_caught = any(dist(here, each.vehicle.place) < CAUGHT_WITHIN for each in self._martians)
        return MARTIAN if is_caught else NO_OUTCOME

    def visible(self) -> list[Thing]:
        """List what the rover sees, in the contest's order and to its decimals."""
        params = self._world.vehicle_params
        vision = Vision.of(self.rover.vehicle, params.front_view, params.rear_view)
        martians = (each.vehicle for each in self._martians)
        everything = [
            *(Thing("martian", v.x, v.y, MARTIAN_RADIUS, v.heading, v.speed) for v in martians),
            Thing("home", 0.0, 0.0, HOME_RADIUS),
            *self._terrain,
        ]
        return [
            Thing(
                kind, round(x, 3), round(y, 3), round(radius, 3), round(heading, 1), round(speed, 3)
            )
            for kind, x, y, radius, heading, speed in everything
            if vision.sees(x, y, radius)
        ]

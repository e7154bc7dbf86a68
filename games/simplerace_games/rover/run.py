"""One run: the rover and the Martians, a frame at a time."""

from math import ceil, dist

from simplerace_games.rover.motion import (
    CLEARANCE,
    FRAME_MS,
    HOME_RADIUS,
    MARTIAN_RADIUS,
    ROVER_RADIUS,
    TICK,
    TICK_MS,
    Handling,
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

FRAME = FRAME_MS / 1000
HOME_CIRCLE = Thing("home", 0.0, 0.0, HOME_RADIUS)
CAUGHT_WITHIN = (ROVER_RADIUS**2 + MARTIAN_RADIUS**2) ** 0.5
PENALTIES = {MARTIAN: 600, CRATER: 1000}


def score_of(outcome: int, time: int, limit: int) -> int:
    if outcome in PENALTIES:
        return 2 * limit - time + PENALTIES[outcome]
    return time if outcome == HOME else limit + 100


def _rounded(t: Thing) -> Thing:
    return Thing(
        t.kind, round(t.x, 3), round(t.y, 3), round(t.radius, 3),
        round(t.heading, 1), round(t.speed, 3),
    )  # fmt: skip


class _Nearby:
    """The things near a point that moves, which are sought again only once it has gone far."""

    def __init__(self, things: list[Thing]) -> None:
        self._things = things
        self._near: list[Thing] = []
        self._centre, self._radius = (0.0, 0.0), -1.0

    def within(self, place: tuple[float, float], reach: float, sought: float) -> list[Thing]:
        """List in order all whose edge is within reach. A new search goes as far as `sought`."""
        if dist(place, self._centre) + reach > self._radius:
            self._centre, self._radius = place, sought
            self._near = [t for t in self._things if dist(place, (t.x, t.y)) < t.radius + sought]
        return self._near


class _Mover:
    def __init__(
        self, vehicle: Vehicle, radius: float, terrain: list[Thing], view: float = 0
    ) -> None:
        self.vehicle, self.radius, self.view = vehicle, radius, view
        self.action = Action()
        self.has_fallen = False
        self.reach = 0.0  # of its edge in this frame, unless it bounces
        self.is_clear = False  # whether it can touch no terrain in this frame
        self._near: list[Thing] = []
        self._terrain = _Nearby(terrain)

    def look_around(self, handling: Handling, size: float) -> None:
        """Finds what it could touch in this frame, so that few circles are tested at each tick."""
        here, speed = self.vehicle.place, abs(self.vehicle.speed)
        sight = max(self.vehicle.speed, handling.max_speed) * FRAME_MS / 1000 + 3
        self._near = self._terrain.within(here, sight, 3 * sight)
        self.reach = reach = (speed + handling.accel * FRAME) * FRAME + self.radius + CLEARANCE
        self.is_clear = max(abs(here[0]), abs(here[1])) + reach < size / 2
        for thing in self._near:
            if dist(here, (thing.x, thing.y)) < thing.radius + reach:
                self.is_clear = False

    def keeps_off(self, place: tuple[float, float], radius: float) -> bool:
        """Say whether it is sure to touch neither terrain nor this circle in this frame."""
        return self.is_clear and dist(self.vehicle.place, place) > self.reach + radius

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
        self._in_sight = _Nearby([HOME_CIRCLE, *self._terrain])
        self._reported = {each: _rounded(each) for each in (HOME_CIRCLE, *self._terrain)}
        start = run.vehicle
        parked = Vehicle(start.x, start.y, wrapped(start.dir), 0.0, 0.0)
        self.rover = _Mover(parked, ROVER_RADIUS, self._terrain)
        self._martians = [
            _Mover(
                Vehicle(e.x, e.y, wrapped(e.dir), e.speed, 0.0),
                MARTIAN_RADIUS,
                self._terrain,
                e.view,
            )
            for e in run.enemies
        ]
        self.time, self.outcome = 0, NO_OUTCOME
        self.bounce: tuple[int, Vehicle] | None = None  # the last since the frame before

    def play_frame(self, action: Action, delay_ms: int) -> None:
        world, rover, began, self.bounce = self._world, self.rover, self.time, None
        own, theirs = world.vehicle_params.handling, world.martian_params.handling
        rover.look_around(own, world.size)
        watched = []  # tick by tick; the others can meet nothing, and play the frame in one move
        for martian in self._martians:
            martian.look_around(theirs, world.size)
            self._decide(martian)
            if martian.keeps_off(rover.vehicle.place, rover.reach) and rover.is_clear:
                ticks = FRAME_MS // TICK_MS
                martian.vehicle = move(martian.vehicle, *martian.action, theirs, TICK, ticks)
            else:
                watched.append(martian)
        is_quiet = not watched and rover.keeps_off((0, 0), HOME_RADIUS)
        while self.time < began + FRAME_MS and not self.outcome:
            if self.time >= world.time_limit:
                self.time, self.outcome = world.time_limit, TIMEOUT
                return
            if self.time >= began + delay_ms:
                rover.action = action
            until = began + (delay_ms if self.time < began + delay_ms else FRAME_MS)
            ticks = ceil((min(until, world.time_limit) - self.time) / TICK_MS) if is_quiet else 1
            self.time += ticks * TICK_MS
            rover.vehicle = move(rover.vehicle, *rover.action, own, TICK, ticks)
            if is_quiet:
                continue
            if rover.touch(world.size):
                self.bounce = self.time, rover.vehicle
            for martian in watched:
                martian.vehicle = move(martian.vehicle, *martian.action, theirs, TICK)
                martian.touch(world.size)
            watched = [each for each in watched if not each.has_fallen]
            self.outcome = self._fate(watched)
        self._martians = [each for each in self._martians if not each.has_fallen]

    def _decide(self, martian: _Mover) -> None:
        """Let a Martian charge a rover within its view, or else wander."""
        random_byte, target = next(self._randomness), self.rover.vehicle.place
        if dist(martian.vehicle.place, target) <= martian.view:
            martian.action = Action(1, steering_for(bearing(martian.vehicle, *target)))
        elif random_byte < 27 or abs(martian.action.steering) == 2:
            martian.action = Action(random_byte % 3 - 1, random_byte // 3 % 3 - 1)

    def _fate(self, martians: list[_Mover]) -> int:
        here = self.rover.vehicle.place
        if dist(here, (0, 0)) < HOME_RADIUS:
            return HOME
        if self.rover.has_fallen:
            return CRATER
        is_caught = any(dist(here, each.vehicle.place) < CAUGHT_WITHIN for each in martians)
        return MARTIAN if is_caught else NO_OUTCOME

    def visible(self) -> list[Thing]:
        """List what the rover sees, in the contest's order and to its decimals."""
        params = self._world.vehicle_params
        vision = Vision.of(self.rover.vehicle, params.front_view, params.rear_view)
        martians = [
            Thing("martian", v.x, v.y, MARTIAN_RADIUS, v.heading, v.speed)
            for v in (each.vehicle for each in self._martians)
        ]
        near = self._in_sight.within((vision.x, vision.y), vision.long + 1, vision.long + 15)
        return [
            *map(_rounded, vision.seen(martians)),
            *map(self._reported.__getitem__, vision.seen(near)),
        ]

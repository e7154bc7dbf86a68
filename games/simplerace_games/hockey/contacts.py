"""The bodies, and the springs that push them apart where they overlap. Metres and seconds."""

from math import copysign, sqrt
from typing import NamedTuple

from simplerace_games.jit import jitable

HALF_WIDTH, HALF_LENGTH = 0.5, 0.75  # of the rink
HALF_BLADE, HALF_DEPTH, PLAYER_MASS = 0.075, 0.025, 0.5
PLAYER_INERTIA = PLAYER_MASS * (HALF_BLADE * HALF_BLADE + HALF_DEPTH * HALF_DEPTH) / 3
RADIUS, PUCK_MASS = 0.025, 0.1
STIFFNESS = 4000.0  # N/m
CREEP = 0.05  # m/s; below it sliding friction fades, or it would chatter


class Puck(NamedTuple):
    x: float
    y: float
    vx: float
    vy: float


class Player(NamedTuple):
    x: float
    y: float
    vx: float
    vy: float
    along_x: float  # a unit vector, from the left skate to the right
    along_y: float
    spin: float


class Push(NamedTuple):
    x: float
    y: float
    torque: float


NO_PUSH = Push(0.0, 0.0, 0.0)


@jitable
def both(one: Push, other: Push) -> Push:
    return Push(one.x + other.x, one.y + other.y, one.torque + other.torque)


@jitable
def _push_at(player: Player, x: float, y: float, fx: float, fy: float) -> Push:
    return Push(fx, fy, (x - player.x) * fy - (y - player.y) * fx)


@jitable
def _velocity_at(player: Player, x: float, y: float) -> tuple[float, float]:
    return player.vx - player.spin * (y - player.y), player.vy + player.spin * (x - player.x)


@jitable
def _farthest(player: Player, dx: float, dy: float) -> tuple[float, float]:
    """The corner that lies farthest in a direction."""
    ax, ay = player.along_x, player.along_y
    along, across = copysign(HALF_BLADE, ax * dx + ay * dy), copysign(HALF_DEPTH, ax * dy - ay * dx)
    return player.x + along * ax - across * ay, player.y + along * ay + across * ax


@jitable
def _spring(
    depth: float, nx: float, ny: float, slide: tuple[float, float], friction: float
) -> tuple[float, float]:
    """The force along the normal, with friction against the sliding."""
    force, speed = STIFFNESS * depth, slide[1] * nx - slide[0] * ny
    rubbing = -friction * force * speed / max(abs(speed), CREEP)
    return force * nx - rubbing * ny, force * ny + rubbing * nx


@jitable
def walls_on_puck(puck: Puck, goal_width: float) -> Push:
    """Find the walls' push. They push back from any depth, so nothing passes through."""
    fx = -copysign(max(abs(puck.x) + RADIUS - HALF_WIDTH, 0.0), puck.x)
    to_post, to_line = max(goal_width / 2 - abs(puck.x), 0.0), HALF_LENGTH - abs(puck.y)
    if to_post == 0 or to_line >= RADIUS:
        return Push(STIFFNESS * fx, -STIFFNESS * copysign(max(RADIUS - to_line, 0.0), puck.y), 0.0)
    distance = sqrt(to_post * to_post + to_line * to_line)
    force = -STIFFNESS * max(RADIUS - distance, 0.0) / distance
    return Push(force * to_post * copysign(1, puck.x), force * to_line * copysign(1, puck.y), 0.0)


@jitable
def clearance_of_walls(player: Player) -> tuple[float, float]:
    ax, ay = abs(player.along_x), abs(player.along_y)
    return (
        HALF_WIDTH - abs(player.x) - HALF_BLADE * ax - HALF_DEPTH * ay,
        HALF_LENGTH - abs(player.y) - HALF_BLADE * ay - HALF_DEPTH * ax,
    )


@jitable
def walls_on_player(player: Player, friction: float) -> Push:
    side, end = clearance_of_walls(player)
    return both(
        _wall(player, -side, -copysign(1, player.x), 0.0, friction),
        _wall(player, -end, 0.0, -copysign(1, player.y), friction),
    )


@jitable
def _wall(player: Player, depth: float, nx: float, ny: float, friction: float) -> Push:
    if depth <= 0:
        return NO_PUSH
    x, y = _farthest(player, -nx, -ny)
    fx, fy = _spring(depth, nx, ny, _velocity_at(player, x, y), friction)
    return _push_at(player, x, y, fx, fy)


@jitable
def in_frame_of(player: Player, x: float, y: float) -> tuple[float, float]:
    dx, dy = x - player.x, y - player.y
    return dx * player.along_x + dy * player.along_y, dy * player.along_x - dx * player.along_y


@jitable
def puck_on_player(puck: Puck, player: Player) -> Push:
    """Find the puck's push on a player.

    The puck feels the opposite force. There is no friction, so it never spins.
    """
    along, across = in_frame_of(player, puck.x, puck.y)
    past_end, past_face = abs(along) - HALF_BLADE, abs(across) - HALF_DEPTH
    distance = max(past_end, past_face)
    if distance >= RADIUS:
        return NO_PUSH
    u, v = (1.0, 0.0) if past_end > past_face else (0.0, 1.0)
    if past_end > 0 and past_face > 0:
        distance = sqrt(past_end * past_end + past_face * past_face)
        u, v = past_end / distance, past_face / distance
    force = -STIFFNESS * max(RADIUS - distance, 0.0)
    u, v, ax, ay = copysign(u, along), copysign(v, across), player.along_x, player.along_y
    return _push_at(player, puck.x, puck.y, force * (u * ax - v * ay), force * (u * ay + v * ax))


@jitable
def _shallowest_face(player: Player, other: Player) -> tuple[float, float, float]:
    """How deep the other is behind the face through which it would leave, and that normal."""
    along, across = in_frame_of(player, other.x, other.y)
    ax, ay = player.along_x, player.along_y
    aligned = abs(ax * other.along_x + ay * other.along_y)
    crossed = abs(ax * other.along_y - ay * other.along_x)
    at_end = HALF_BLADE * (1 + aligned) + HALF_DEPTH * crossed - abs(along)
    at_face = HALF_DEPTH * (1 + aligned) + HALF_BLADE * crossed - abs(across)
    if at_end < at_face:
        return at_end, copysign(1, along) * ax, copysign(1, along) * ay
    return at_face, -copysign(1, across) * ay, copysign(1, across) * ax


@jitable
def _face_on_corner(player: Player, other: Player, friction: float) -> tuple[Push, Push]:
    """Find the push on each of two, if their overlap is least through a face of the first."""
    depth, nx, ny = _shallowest_face(player, other)
    other_depth = _shallowest_face(other, player)[0]
    if depth <= 0 or depth > other_depth:
        return NO_PUSH, NO_PUSH
    x, y = _farthest(other, -nx, -ny)
    (vx, vy), (other_vx, other_vy) = _velocity_at(player, x, y), _velocity_at(other, x, y)
    share = 0.5 if depth == other_depth else 1.0  # so that no seat is favoured
    fx, fy = _spring(share * depth, nx, ny, (other_vx - vx, other_vy - vy), friction)
    return _push_at(player, x, y, -fx, -fy), _push_at(other, x, y, fx, fy)


@jitable
def between_players(red: Player, blue: Player, friction: float) -> tuple[Push, Push]:
    reds, blues = _face_on_corner(red, blue, friction), _face_on_corner(blue, red, friction)
    return both(reds[0], blues[1]), both(blues[0], reds[1])

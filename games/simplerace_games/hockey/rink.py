"""One step of a game, as red sees it: its own goal is at negative y."""

from collections.abc import Sequence
from math import cos, pi, sin, sqrt
from typing import NamedTuple

from simplerace_games.hockey.contacts import (
    HALF_BLADE,
    HALF_DEPTH,
    HALF_LENGTH,
    HALF_WIDTH,
    NO_PUSH,
    PLAYER_INERTIA,
    PLAYER_MASS,
    PUCK_MASS,
    RADIUS,
    Player,
    Puck,
    Push,
    between_players,
    both,
    clearance_of_walls,
    in_frame_of,
    puck_on_player,
    walls_on_player,
    walls_on_puck,
)
from simplerace_games.hockey.rows import Action, Rules, Sensors
from simplerace_games.jit import jitable

STEP = 0.01  # s
CUTS = 10  # of a step in which something may touch
REACH = 0.08  # from a player's centre, past its corners
FRACTIONS = 8  # random numbers for a start
NOBODY = Player(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


class Rink(NamedTuple):
    puck: Puck
    red: Player
    blue: Player
    two_players: bool


@jitable
def _placed(across: float, up: float, turn: float) -> Player:
    """Place a player wholly inside the third nearest its own goal."""
    x = (HALF_WIDTH - REACH) * (2 * across - 1)
    y = REACH - HALF_LENGTH + up * (2 * HALF_LENGTH / 3 - 2 * REACH)
    return Player(x, y, 0.0, 0.0, cos(2 * pi * turn), sin(2 * pi * turn), 0.0)


@jitable
def face_off(f: Sequence[float], two_players: bool) -> Rink:
    """Set up a game.

    From fractions in [0, 1). The puck lies in the middle third or, solo, in the far two.
    """
    near, far = RADIUS - HALF_LENGTH / 3, HALF_LENGTH / (3 if two_players else 1) - RADIUS
    puck = Puck((HALF_WIDTH - RADIUS) * (2 * f[0] - 1), near + f[1] * (far - near), 0.0, 0.0)
    blue = _turned(_placed(f[5], f[6], f[7])) if two_players else NOBODY
    return Rink(puck, _placed(f[2], f[3], f[4]), blue, two_players)


@jitable
def _turned(p: Player) -> Player:
    return Player(-p.x, -p.y, -p.vx, -p.vy, -p.along_x, -p.along_y, p.spin)


@jitable
def from_other_end(rink: Rink) -> Rink:
    puck = Puck(-rink.puck.x, -rink.puck.y, -rink.puck.vx, -rink.puck.vy)
    return Rink(puck, _turned(rink.blue), _turned(rink.red), rink.two_players)


@jitable
def _skating(player: Player, action: Action, end: float, rules: Rules) -> Push:
    """Find the push of a player's skates.

    Too much force is scaled down. The rink's drag acts on the skates, so it brakes spin too.
    """
    lx, ly, rx, ry = action
    scale = end * rules.force / max(sqrt(lx * lx + ly * ly + rx * rx + ry * ry), rules.force)
    twist = player.along_x * (ry - ly) - player.along_y * (rx - lx)
    drag = PLAYER_MASS * rules.player_drag
    return Push(
        scale * (lx + rx) - drag * player.vx,
        scale * (ly + ry) - drag * player.vy,
        HALF_BLADE * (scale * twist - drag * HALF_BLADE * player.spin),
    )


@jitable
def _moved(p: Player, push: Push, seconds: float) -> Player:
    vx, vy = p.vx + push.x * (seconds / PLAYER_MASS), p.vy + push.y * (seconds / PLAYER_MASS)
    spin = p.spin + push.torque * (seconds / PLAYER_INERTIA)
    half = spin * seconds / 2  # a turn by rational functions keeps the length, and is quick
    shrink = 1 / (1 + half * half)
    c, s = (1 - half * half) * shrink, 2 * half * shrink
    ax, ay = c * p.along_x - s * p.along_y, s * p.along_x + c * p.along_y
    return Player(p.x + vx * seconds, p.y + vy * seconds, vx, vy, ax, ay, spin)


@jitable
def _travel(player: Player) -> float:
    """The most that any point of it moves in a step."""
    return STEP * (abs(player.vx) + abs(player.vy) + REACH * abs(player.spin) + 0.02)


@jitable
def _may_touch(puck: Puck, player: Player) -> bool:
    along, across = in_frame_of(player, puck.x, puck.y)
    gap = max(abs(along) - HALF_BLADE, abs(across) - HALF_DEPTH) - RADIUS
    gap -= STEP * (abs(puck.vx) + abs(puck.vy))
    side, end = clearance_of_walls(player)
    return min(gap, side, end) < _travel(player)


@jitable
def _is_calm(rink: Rink) -> bool:
    puck, red, blue, two_players = rink
    if abs(puck.x + STEP * puck.vx) > HALF_WIDTH - RADIUS or abs(puck.x) > HALF_WIDTH - RADIUS:
        return False
    if max(abs(puck.y + STEP * puck.vy), abs(puck.y)) > HALF_LENGTH - RADIUS:
        return False
    if two_players:
        gap = max(abs(red.x - blue.x), abs(red.y - blue.y)) - 2 * REACH
        if gap < _travel(red) + _travel(blue) or _may_touch(puck, blue):
            return False
    return not _may_touch(puck, red)


@jitable
def advance(rink: Rink, red_action: Action, blue_action: Action, rules: Rules) -> Rink:
    """Play one step.

    Each action is as its own player sees the rink. The skates' forces hold for the step.
    """
    puck, red, blue, two_players = rink
    red_skates, blue_skates = _skating(red, red_action, 1.0, rules), NO_PUSH
    if two_players:
        blue_skates = _skating(blue, blue_action, -1.0, rules)
    cuts, seconds = (1, STEP) if _is_calm(rink) else (CUTS, STEP / CUTS)
    for _ in range(cuts):
        on_red, on_blue, fx, fy = red_skates, blue_skates, 0.0, 0.0
        if cuts > 1:
            red_hit, blue_hit = puck_on_player(puck, red), NO_PUSH
            on_red = both(both(on_red, red_hit), walls_on_player(red, rules.friction))
            if two_players:
                blue_hit, clash = (
                    puck_on_player(puck, blue),
                    between_players(red, blue, rules.friction),
                )
                on_blue = both(both(on_blue, blue_hit), walls_on_player(blue, rules.friction))
                on_red, on_blue = both(on_red, clash[0]), both(on_blue, clash[1])
            walls = walls_on_puck(puck, rules.goal_width)
            fx, fy = walls.x - (red_hit.x + blue_hit.x), walls.y - (red_hit.y + blue_hit.y)
        kept = 1 - rules.puck_drag * seconds
        vx, vy = (
            kept * puck.vx + fx * (seconds / PUCK_MASS),
            kept * puck.vy + fy * (seconds / PUCK_MASS),
        )
        puck, red = (
            Puck(puck.x + vx * seconds, puck.y + vy * seconds, vx, vy),
            _moved(red, on_red, seconds),
        )
        if two_players:
            blue = _moved(blue, on_blue, seconds)
        if goal(puck, rules):
            break
    return Rink(puck, red, blue, two_players)


@jitable
def goal(puck: Puck, rules: Rules) -> float:
    """1 for red, -1 for blue, or 0."""
    if abs(puck.y) <= HALF_LENGTH or abs(puck.x) >= rules.goal_width / 2:
        return 0.0
    return 1.0 if puck.y > 0 else -1.0


@jitable
def _skates(p: Player) -> tuple[float, float, float, float]:
    dx, dy = HALF_BLADE * p.along_x, HALF_BLADE * p.along_y
    return p.x - dx, p.y - dy, p.x + dx, p.y + dy


@jitable
def sense(before: Rink, now: Rink, rules: Rules) -> Sensors:
    (lx, ly, rx, ry), was, theirs = _skates(now.red), _skates(before.red), _skates(now.blue)
    puck, score, rate = now.puck, goal(now.puck, rules), 1 / STEP
    present, playing = 1.0 * now.two_players, 1.0 * (score == 0)
    return Sensors(
        puck.x, puck.y, lx, ly, rx, ry,
        (puck.x - before.puck.x) * rate, (puck.y - before.puck.y) * rate,
        (lx - was[0]) * rate, (ly - was[1]) * rate, (rx - was[2]) * rate, (ry - was[3]) * rate,
        theirs[0], theirs[1], theirs[2], theirs[3], present, score, playing,
    )  # fmt: skip

"""The house players. A docstring's first line describes its bot to users."""

from math import sqrt

from simplerace_games.hockey.contacts import HALF_BLADE, HALF_LENGTH
from simplerace_games.hockey.rows import Action, Sensors
from simplerace_games.jit import jitable


@jitable
def _skate_to(s: Sensors, x: float, y: float, aim_x: float, aim_y: float) -> Action:
    """Pull each skate to its place, with the blade across the aim."""
    dx, dy = HALF_BLADE * aim_y, -HALF_BLADE * aim_x
    if dx * (s.right_x - s.left_x) + dy * (s.right_y - s.left_y) < 0:
        dx, dy = -dx, -dy
    lx, ly = 2 * (x - dx - s.left_x) - s.left_vx, 2 * (y - dy - s.left_y) - s.left_vy
    rx, ry = 2 * (x + dx - s.right_x) - s.right_vx, 2 * (y + dy - s.right_y) - s.right_vy
    scale = 0.2 / max(sqrt(lx * lx + ly * ly + rx * rx + ry * ry), 0.2001)
    return Action(scale * lx, scale * ly, scale * rx, scale * ry)


@jitable
def chaser(s: Sensors) -> Action:
    """Skates straight at the puck, whichever way that sends it."""
    return _skate_to(s, s.puck_x, s.puck_y, 0.0, 1.0)


@jitable
def striker(s: Sensors) -> Action:
    """Gets behind the puck, and pushes it at the goal."""
    puck_x, puck_y = s.puck_x + 0.3 * s.puck_vx, s.puck_y + 0.3 * s.puck_vy
    aim_x, aim_y = -puck_x, HALF_LENGTH + 0.03 - min(puck_y, HALF_LENGTH)
    size = sqrt(aim_x * aim_x + aim_y * aim_y)
    aim_x, aim_y = aim_x / size, aim_y / size
    dx, dy = (s.left_x + s.right_x) / 2 - puck_x, (s.left_y + s.right_y) / 2 - puck_y
    ahead, aside = dx * aim_x + dy * aim_y, dx * aim_y - dy * aim_x
    forward, sideways = 0.1 if abs(aside) < 0.05 else -0.13, 0.0
    if ahead > -0.03:  # go round it
        forward, sideways = -0.15, 0.15 if aside > 0 else -0.15
    x, y = puck_x + forward * aim_x + sideways * aim_y, puck_y + forward * aim_y - sideways * aim_x
    return _skate_to(s, x, y, aim_x, aim_y)


HOUSE_BOTS = {"chaser": chaser, "striker": striker}


@jitable
def house_action(number: int, s: Sensors) -> Action:
    """The action of the bot at this position in HOUSE_BOTS, which compiled code cannot read."""
    return chaser(s) if number == 0 else striker(s)

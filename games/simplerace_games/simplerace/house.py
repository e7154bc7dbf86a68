"""The house bots. A docstring's first line describes its bot to users."""

from math import inf

from simplerace_games.jit import jitable
from simplerace_games.simplerace.car import length
from simplerace_games.simplerace.rows import Action, Sensors


@jitable
def chase(angle: float, speed: float, limit: float) -> Action:
    motor = -1.0 if speed > 2 * limit else 0.0 if speed > limit else 1.0
    return Action(motor, -1.0 if angle > 0 else 1.0)


@jitable
def greedy(s: Sensors) -> Action:
    """Full throttle at the waypoint, which it often orbits."""
    return chase(s.angle_to_waypoint, s.speed, inf)


@jitable
def sensible(s: Sensors) -> Action:
    """Heads for the waypoint at a moderate speed."""
    return chase(s.angle_to_waypoint, s.speed, 7.0)


@jitable
def combined(s: Sensors) -> Action:
    """Like sensible, but waits at the next waypoint when its opponent is nearer this one."""
    # Solo, this races a car at (0, 0). The published scores depend on that.
    theirs = length(s.waypoint_x - s.opponent_x, s.waypoint_y - s.opponent_y)
    if theirs >= length(s.waypoint_x - s.x, s.waypoint_y - s.y):
        return sensible(s)
    distance = s.distance_to_next_waypoint
    limit = 0.0 if distance < 0.04 else 1.0 if distance < 0.1 else 3.0 if distance < 0.2 else 7.0
    return chase(s.angle_to_next_waypoint, s.speed, limit)


@jitable
def gp(s: Sensors) -> Action:
    """Bob MacCallum's entry of 2007, evolved by genetic programming."""
    angle, distance = s.angle_to_waypoint, s.distance_to_waypoint
    constant = 0.3427 * 0.3427
    swerve = (s.vx * s.vx + s.vy * s.vy) * s.spin * s.spin
    drive = -inf
    if swerve > 0:
        drive = 3.9035 * (0.36 - abs(constant - angle * angle * distance / swerve) / 3.6375)
    turn = -0.123 if angle * s.speed < 0 else constant
    drive_threshold = abs(s.spin) / (1.985 * distance) if distance > 0 else inf
    return Action(_sign_beyond(drive, drive_threshold), _sign_beyond(turn, abs(s.spin)))


@jitable
def _sign_beyond(value: float, threshold: float) -> float:
    return 1.0 if value > threshold else -1.0 if value < -threshold else 0.0


HOUSE_BOTS = {"greedy": greedy, "sensible": sensible, "combined": combined, "gp": gp}
STEER_BY_SIGNS = ("greedy", "sensible", "combined")  # these read no more of an angle


@jitable
def house_action(number: int, s: Sensors) -> Action:
    """The action of the bot at this position in HOUSE_BOTS, which compiled code cannot read."""
    if number == 0:
        return greedy(s)
    if number == 1:
        return sensible(s)
    return combined(s) if number == 2 else gp(s)

"""What a learner sees."""

from math import sqrt

from simplerace_games.game import Learning
from simplerace_games.hockey.contacts import HALF_BLADE, HALF_LENGTH, HALF_WIDTH
from simplerace_games.hockey.rows import Sensors
from simplerace_games.jit import jitable

FAST = 2.0  # m/s


@jitable
def observe(s: Sensors) -> tuple[float, ...]:
    x, y = (s.left_x + s.right_x) / 2, (s.left_y + s.right_y) / 2
    blade = 2 * HALF_BLADE
    return (
        s.puck_x / HALF_WIDTH, s.puck_y / HALF_LENGTH, s.puck_vx / FAST, s.puck_vy / FAST,
        x / HALF_WIDTH, y / HALF_LENGTH, (s.puck_x - x) / HALF_WIDTH, (s.puck_y - y) / HALF_LENGTH,
        (s.right_y - s.left_y) / blade, (s.right_x - s.left_x) / blade,
        s.left_vx / FAST, s.left_vy / FAST, s.right_vx / FAST, s.right_vy / FAST,
        s.opponent_present, s.opponent_left_x / HALF_WIDTH, s.opponent_left_y / HALF_LENGTH,
        s.opponent_right_x / HALF_WIDTH, s.opponent_right_y / HALF_LENGTH,
    )  # fmt: skip


@jitable
def potential(s: Sensors) -> tuple[float]:
    dx, dy = s.puck_x - (s.left_x + s.right_x) / 2, s.puck_y - (s.left_y + s.right_y) / 2
    to_go = HALF_LENGTH - s.puck_y
    return (-0.2 * sqrt(dx * dx + dy * dy) - 0.5 * sqrt(s.puck_x * s.puck_x + to_go * to_go),)


LEARNING = Learning(observe, potential, score="score")

"""A starter bot, which pushes the puck towards the goal."""

from simplerace import run
from simplerace.hockey import Action, Sensors


def within_limit(force: float) -> float:
    return max(-0.2, min(0.2, force))


class Bot:
    """Every trial gets its own Bot, and many run at once: keep what changes on `self`."""

    def act(self, s: Sensors) -> Action:
        # Line up below the puck, and then drive up through it. The enemy goal is at (0, 0.75).
        middle_x = (s.left_x + s.right_x) / 2
        x, y = s.puck_x, s.puck_y + (0.1 if abs(middle_x - s.puck_x) < 0.03 else -0.15)
        # Each skate is pulled to its own place, which tilts the blade towards the goal.
        tilt = 0.07 * s.puck_x
        return Action(
            left_force_x=within_limit(2 * (x - 0.075 - s.left_x) - s.left_vx),
            left_force_y=within_limit(2 * (y - tilt - s.left_y) - s.left_vy),
            right_force_x=within_limit(2 * (x + 0.075 - s.right_x) - s.right_vx),
            right_force_y=within_limit(2 * (y + tilt - s.right_y) - s.right_vy),
        )


if __name__ == "__main__":
    run(Bot, game="hockey")

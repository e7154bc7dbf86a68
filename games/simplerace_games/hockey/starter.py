"""How the bots that `simplerace new` writes play, which is as Python's starter does."""

from simplerace_games.game import Assignment

STARTER = (
    Assignment(
        "middle",
        "(left_x + right_x) / 2",
        note="Line up below the puck, and then drive up through it. The goal is at (0, 0.75).",
    ),
    Assignment("aside", "abs(middle - puck_x)"),
    Assignment("ahead", "0.1", when="aside < 0.03", otherwise="-0.15"),
    Assignment("x", "puck_x"),
    Assignment("y", "puck_y + ahead"),
    Assignment(
        "tilt",
        "0.07 * x",
        note="Each skate is pulled to its own place, which tilts the blade towards the goal.",
    ),
    Assignment("left_force_x", "2 * (x - 0.075 - left_x) - left_vx"),
    Assignment("left_force_y", "2 * (y - tilt - left_y) - left_vy"),
    Assignment("right_force_x", "2 * (x + 0.075 - right_x) - right_vx"),
    Assignment("right_force_y", "2 * (y + tilt - right_y) - right_vy"),
)

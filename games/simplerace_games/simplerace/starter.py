"""How the bots that `simplerace new` writes drive, which is as Python's starter does."""

from simplerace_games.game import Assignment

STARTER = (
    Assignment("passes", "passed + opponent_passed"),
    Assignment("on_waypoint", "0", "passes > 0", "on_waypoint + 1", is_kept=True),
    Assignment(
        "limit",
        "7 / 3",
        when="on_waypoint > 100",
        otherwise="7",
        note="Too many steps on one waypoint mean that we circle it. Slowing tightens the turn.",
    ),
    Assignment("motor", "1", when="speed < limit"),
    Assignment("steer", "-1", when="angle_to_waypoint > 0", otherwise="1"),
)

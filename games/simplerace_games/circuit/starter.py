"""How the bots that `simplerace new` writes drive, which is as Python's starter does."""

from simplerace_games.game import Assignment

STARTER = (
    Assignment("speed", "speed_x"),
    Assignment("wanted", "70 + track_9", note="In km/h. That ray looks straight ahead."),
    Assignment("accel", "1", when="speed < wanted"),
    Assignment("brake", "0.3", when="speed > wanted + 10"),
    Assignment("gear", "1 + floor(max(speed, 0) / 60)"),
    Assignment("steer", "2.5 * angle - track_pos", note="Along the road, and back to its middle."),
)

"""A starter bot, which follows the middle of the road."""

from simplerace import run
from simplerace.circuit import Action, Sensors


class Bot:
    """Every trial gets its own Bot, and many run at once: keep what changes on `self`."""

    def act(self, s: Sensors) -> Action:
        wanted = 70 + s.track[9]  # km/h; that ray looks straight ahead
        steer = 2.5 * s.angle - s.track_pos  # along the road, and back to its middle
        return Action(
            accel=1 if s.speed_x < wanted else 0,
            brake=0.3 if s.speed_x > wanted + 10 else 0,
            gear=min(6, 1 + int(max(s.speed_x, 0) // 60)),
            steer=max(-1, min(1, steer)),
        )


if __name__ == "__main__":
    run(Bot, game="circuit")

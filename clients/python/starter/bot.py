"""A starter bot, which steers towards the waypoint."""

from simplerace import Action, Sensors, run

# All trials share what is out here, such as a model that you load, so they only read it.
SPEED_LIMIT = 7
PATIENCE = 100  # steps


class Bot:
    """Every trial gets its own Bot, and many run at once: keep what changes on `self`."""

    def __init__(self) -> None:
        self.steps_on_waypoint = 0

    def act(self, s: Sensors) -> Action:
        self.steps_on_waypoint = 0 if s.passed or s.opponent_passed else self.steps_on_waypoint + 1
        # Too long on one waypoint means that we circle it, and slowing down tightens the turn.
        limit = SPEED_LIMIT / 3 if self.steps_on_waypoint > PATIENCE else SPEED_LIMIT
        return Action(
            motor=1 if s.speed < limit else 0,  # -1 is backward
            steer=-1 if s.angle_to_waypoint > 0 else 1,  # -1 is left, as a positive angle is
        )


if __name__ == "__main__":
    run(Bot)

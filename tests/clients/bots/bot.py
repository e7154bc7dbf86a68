"""`sensible`, or with the argument `probe`, the bot of conversations.json."""

import sys

from simplerace import Action, run


def sensible(s):
    motor = -1 if s.speed > 14 else 0 if s.speed > 7 else 1
    return Action(motor, -1 if s.angle_to_waypoint > 0 else 1)


class Probe:
    def start(self, trial):
        self.calls, self.turn = 0, trial.number + trial.seat / 2 + trial.rules["steps"]

    def act(self, s):
        self.calls += 1
        assert s.depth != 13
        return {"turn": self.turn, "push": s.depth + 10 * s.wet + 100 * self.calls}


run(Probe if sys.argv[1:] else sensible)

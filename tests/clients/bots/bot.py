"""`sensible`; with an argument, `hockey`, `rover` or the `probe` of conversations.json."""

import sys

from simplerace import Action, run


def skate(s):
    x, y = (s.puck_x - s.left_x) / 8, (s.puck_y - s.left_y) / 8
    return {"left_force_x": x, "left_force_y": y, "right_force_x": x, "right_force_y": y}


def rove(s):
    return sum(each.x for each in s.objects if each.kind == "crater"), len(s.objects)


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


kind = "".join(sys.argv[1:])
bot = {"probe": Probe, "hockey": skate, "rover": rove}.get(kind, sensible)
run(bot, game="rover" if kind == "rover" else None)

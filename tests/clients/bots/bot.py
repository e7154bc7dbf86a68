"""`sensible`; with an argument, `hockey`, `rover` or the `probe` of conversations.json."""

import sys

from simplerace import Action, Circle, Line, Polygon, Rect, Text, draw, note, plot, run


def skate(s):
    x, y = (s.puck_x - s.left_x) / 8, (s.puck_y - s.left_y) / 8
    return {"left_force_x": x, "left_force_y": y, "right_force_x": x, "right_force_y": y}


def rove(s):
    return sum(each.x for each in s.objects if each.kind == "crater"), len(s.objects)


def sensible(s):
    motor = -1 if s.speed > 14 else 0 if s.speed > 7 else 1
    return Action(motor, -1 if s.angle_to_waypoint > 0 else 1)


def show(depth):
    if depth == 20:
        note("café 20")
        plot("depth", depth)
        draw(Circle(1, 2, 3))
        draw(Rect(1, 2, 3, 4, "red"))
        draw(Line([(1, 2), (3, 4)], 5, "#00ff00"))
        draw(Polygon([(1, 2), (3, 4)]))
        draw(Text(1, 2, "here", 3, "blue"))
    if depth == 21:
        note("a\ud800")
        note("é" * 100_000)
        plot("depth", float("nan"))
        draw(Polygon(None))
        draw(Polygon([(0, 0)] * 5000))
    for _ in range(3000 if depth == 22 else 0):
        note("x" * 100)


class Probe:
    def start(self, trial):
        self.calls, self.turn = 0, trial.number + trial.seat / 2 + trial.rules["steps"]

    def act(self, s):
        self.calls += 1
        assert s.depth != 13
        show(s.depth)
        return {"turn": self.turn, "push": s.depth + 10 * s.wet + 100 * self.calls}


kind = "".join(sys.argv[1:])
bot = {"probe": Probe, "hockey": skate, "rover": rove}.get(kind, sensible)
run(bot, game="rover" if kind == "rover" else None)

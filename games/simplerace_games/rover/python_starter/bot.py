"""A starter bot, which heads for home and steers round what is in its way."""

from math import atan2, degrees, hypot

from simplerace import run
from simplerace.rover import Action, Sensors


def angle_to(s: Sensors, x: float, y: float) -> float:
    """In degrees; positive is to the left."""
    return (degrees(atan2(y - s.y, x - s.x)) - s.heading + 180) % 360 - 180


class Bot:
    """Every trial gets its own Bot, which lasts through all its runs."""

    def act(self, s: Sensors) -> Action:
        angle = angle_to(s, 0, 0)  # home
        for thing in s.objects:
            side, distance = angle_to(s, thing.x, thing.y), hypot(thing.x - s.x, thing.y - s.y)
            if thing.kind != "home" and distance < thing.radius + 12 and abs(side) < 35:
                angle = -60 if side > 0 else 60
        steering = 2 if abs(angle) > 15 else 1
        return Action(pedal=1 if s.speed < 10 else 0, steering=steering if angle > 0 else -steering)


if __name__ == "__main__":
    run(Bot, game="rover")

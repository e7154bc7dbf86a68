"""A dozen different bots of the kind that students write, and five disguised copies."""

import json
import random

from simplerace_bots.builtin import shipped_path
from simplerace_server.launch.starters import kits

HEAD = """
from math import atan2, cos, hypot, pi, sin, sqrt
from simplerace import Action, run

def wrap(angle):
    return (angle + pi) % (2 * pi) - pi

def bearing(s, x, y):
    return wrap(s.heading - atan2(y - s.y, x - s.x))

def sign(value, dead=0):
    return (value > dead) - (value < -dead)

class Bot:
    count = 0
    before = 0

    def act(self, s):
        angle, distance = s.angle_to_waypoint, s.distance_to_waypoint
"""

HONEST = {
    "Steady": """
        return Action(1 if s.speed < 5 else 0, -sign(angle, 0.1))
    """,
    "Braker": """
        wanted = 2.5 + 22 * distance
        return Action(sign(wanted - s.speed, 0.5), -sign(angle, 0.05))
    """,
    "Cornering": """
        wanted = 9 if abs(angle) < 0.4 else 5 if abs(angle) < 1.2 else 3
        return Action(1 if s.speed < wanted else -1, -sign(angle))
    """,
    "Reverser": """
        behind = wrap(angle + pi)
        return Action(-1 if s.speed > -6 else 0, sign(behind, 0.08))
    """,
    "Both ways": """
        if abs(angle) > 1.9 and distance < 0.25:
            return Action(-1, sign(wrap(angle + pi), 0.15))
        return Action(1 if s.speed < 6.5 else 0, -sign(angle, 0.15))
    """,
    "Damped": """
        turn = angle + 4 * wrap(angle - self.before)
        self.before = angle
        return Action(1 if s.speed < 8 * cos(angle / 2) + 1 else 0, -sign(turn, 0.2))
    """,
    "Drift": """
        ahead = min(8, 30 * distance)
        aim = bearing(s, s.waypoint_x - ahead * s.vx, s.waypoint_y - ahead * s.vy)
        return Action(1 if abs(aim) < 1 or s.speed < 3 else 0, -sign(aim, 0.06))
    """,
    "Yielder": """
        theirs = hypot(s.waypoint_x - s.opponent_x, s.waypoint_y - s.opponent_y) / 565
        if s.opponent_present and theirs < 0.7 * distance:
            angle, distance = s.angle_to_next_waypoint, s.distance_to_next_waypoint
            return Action(sign(30 * distance - s.speed, 1), -sign(angle, 0.12))
        return Action(sign(4 + 12 * distance - s.speed, 0.3), -sign(angle, 0.12))
    """,
    "Cutter": """
        share = 0.35 if distance < 0.12 else 0
        aim = angle + share * wrap(s.angle_to_next_waypoint - angle)
        return Action(1 if s.speed < 7.5 - 2 * abs(aim) else 0, -sign(aim, 0.03))
    """,
    "Unstuck": """
        self.count = 0 if s.passed else self.count + 1
        if self.count % 70 > 55:
            return Action(-1, sign(angle))
        return Action(1 if s.speed < 8 else 0, -sign(angle))
    """,
    "Circle": """
        radius = 565 * distance / (2 * abs(sin(angle)) + 0.01)
        wanted = min(11, sqrt(0.45 * radius))
        return Action(sign(wanted - s.speed, 0.8), -sign(angle + 2 * s.spin, 0.1))
    """,
    "Lookahead": """
        def cost(motor, steer):
            speed = s.speed + 1.5 * motor
            heading = s.heading + 0.04 * steer * speed + s.spin
            x = s.x + 3 * s.vx + 4 * speed * cos(heading)
            y = s.y + 3 * s.vy + 4 * speed * sin(heading)
            return hypot(s.waypoint_x - x, s.waypoint_y - y) + 0.3 * speed * speed

        actions = [(motor, steer) for motor in (1, 0, -1) for steer in (0, 1, -1)]
        return Action(*min(actions, key=lambda action: cost(*action)))
    """,
}

# Renamed, rearranged, and with every constant moved by 3 to 10%.
YIELDER = """
import math
import simplerace

def three_way(x, gap):
    if abs(x) <= gap:
        return 0
    return 1 if x > 0 else -1

def think(car):
    rival = math.dist((car.waypoint_x, car.waypoint_y), (car.opponent_x, car.opponent_y))
    if not car.opponent_present or rival >= 410 * car.distance_to_waypoint:
        gas = three_way(4.2 + 11.5 * car.distance_to_waypoint - car.speed, 0.33)
        return simplerace.Action(gas, three_way(-car.angle_to_waypoint, 0.11))
    gas = three_way(28.5 * car.distance_to_next_waypoint - car.speed, 0.95)
    return simplerace.Action(gas, three_way(-car.angle_to_next_waypoint, 0.13))

simplerace.run(think)
"""

# In another language, and with other constants.
CIRCLE = """
#include <math.h>
#include "simplerace.h"

static int side(double x, double gap) { return fabs(x) <= gap ? 0 : x > 0 ? 1 : -1; }

static void drive(void *unused, const sr_sensors *in, sr_action *out) {
  double bend = 280 * in->distance_to_waypoint / (fabs(sin(in->angle_to_waypoint)) + 0.005);
  out->motor = side(fmin(11.5, 0.69 * sqrt(bend)) - in->speed, 0.75);
  out->steer = side(-in->angle_to_waypoint - 2.1 * in->spin, 0.095);
}

int main(void) {
  static sr_bot bot;
  bot.state_size = 1;
  bot.act = drive;
  return sr_run(&bot);
}
"""

# A house bot written out, with rounded constants.
GP = """
        swerve = (hypot(s.vx, s.vy) * s.spin) ** 2
        push = 1.4 - 1.07 * abs(0.12 - angle**2 * distance / swerve) if swerve else -1e9
        turn = -0.125 if angle * s.speed < 0 else 0.12
        return Action(sign(push, abs(s.spin) / (2 * distance + 1e-9)), sign(turn, abs(s.spin)))
"""

# One action in 30 is thrown away, to look different.
NOISE = """
        import random
        if random.random() < 1 / 30:
            return Action(random.randint(-1, 1), random.randint(-1, 1))
"""

COPIED = {
    "Renamed": "Yielder",
    "Translated": "Circle",
    "Rounded": "gp",
    "Noisy": "Lookahead",
    "Jittered": "fuzzy-mlp",
}


def python_bot(body: str) -> dict[str, bytes]:
    return {"bot.py": f"{HEAD}{body}\nrun(Bot)\n".encode()}


def honest_bots() -> dict[str, dict[str, bytes]]:
    return {name: python_bot(body) for name, body in HONEST.items()}


def disguised_copies() -> dict[str, dict[str, bytes]]:
    chance = random.Random(1)
    weights = json.loads(shipped_path("fuzzy-mlp").read_bytes())
    weights["weights"] = [each * chance.uniform(0.98, 1.02) for each in weights["weights"]]
    in_c = {each.name: each.read_bytes() for each in (kits() / "c/sdk").iterdir()}
    in_c["bot.toml"] = (kits() / "c/starter/bot.toml").read_bytes()
    return {
        "Renamed": {"bot.py": YIELDER.encode()},
        "Translated": in_c | {"bot.c": CIRCLE.encode()},
        "Rounded": python_bot(GP),
        "Noisy": python_bot(NOISE + HONEST["Lookahead"]),
        "Jittered": {
            "bot.toml": b'run = "python -m simplerace_bots mine.json"\n',
            "mine.json": json.dumps(weights).encode(),
        },
    }

"""Full CompetitionScores over TCP, against those of the 2007 engine."""

import numpy as np
import pytest

from simplerace import Sensors, run
from simplerace_games.simplerace.house import HOUSE_BOTS


def chase(angle, speed, limit):
    return 1.0 - (speed > limit) - (speed > 2 * limit), np.where(angle > 0, -1, 1)


def greedy(s):
    return chase(s.angle_to_waypoint, s.speed, np.inf)


def sensible(s):
    return chase(s.angle_to_waypoint, s.speed, 7)


def combined(s):
    theirs = np.hypot(s.waypoint_x - s.opponent_x, s.waypoint_y - s.opponent_y)
    beaten = theirs < np.hypot(s.waypoint_x - s.x, s.waypoint_y - s.y)
    limit = np.array([0, 1, 3, 7])[np.digitize(s.distance_to_next_waypoint, [0.04, 0.1, 0.2])]
    return np.where(beaten, chase(s.angle_to_next_waypoint, s.speed, limit), sensible(s))


def gp(s):
    a, d, m = s.angle_to_waypoint, s.distance_to_waypoint, 0.3427**2
    with np.errstate(divide="ignore"):
        drive = 3.9035 * (0.36 - abs(m - a * a * d / (np.hypot(s.vx, s.vy) * s.spin) ** 2) / 3.6375)
    turn = np.where(a * s.speed < 0, -0.123, m)
    return (
        np.sign(drive) * (abs(drive) > abs(s.spin) / (1.985 * d)),
        np.sign(turn) * (abs(turn) > abs(s.spin)),
    )


@pytest.mark.parametrize(
    ("bot", "published"), [(sensible, 11.66), (greedy, 10.83), (combined, 9.67), (gp, 16.85)]
)
def test_a_house_bot_gets_its_published_score(server, bot, published):
    sampled = iter(range(3000))

    def checked_against_the_house_bot(s):
        motor, steer = bot(s)
        lane = next(sampled) % 500
        own = Sensors._make(float(column[lane]) for column in s)
        assert (motor[lane], steer[lane]) == HOUSE_BOTS[bot.__name__](own)
        return motor, steer

    done = run(
        checked_against_the_house_bot, arrays=True, server=server.address, mode="score", seed=2007
    )
    assert (done["trials"], done["late_steps"], done["standard"]) == (1500, 0, True)
    assert done["competition_score"] == pytest.approx(published, abs=0.35)

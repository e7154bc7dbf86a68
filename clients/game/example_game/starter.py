"""A starter bot, which makes for the centre of the ring but never brakes."""

from typing import Any

from simplerace import run


def act(s: Any) -> dict[str, int]:
    # The sensors are x, y, vx, vy, opponent_x, opponent_y and ring.
    return {"push_x": -1 if s.x > 0 else 1, "push_y": -1 if s.y > 0 else 1}


if __name__ == "__main__":
    run(act, game="example")

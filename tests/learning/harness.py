"""What the tests of learning share."""

import numpy

IDS = [f"simplerace/{name}-v2" for name in ("Race", "Hockey", "Circuit", "Rover")]


def sensible(seen):
    """The house bot, from the speed and the sine of the angle to the waypoint."""
    speed = 15 * seen[..., 0]
    motor = numpy.where(speed > 14, 0, numpy.where(speed > 7, 1, 2))
    return numpy.stack([motor, numpy.where(seen[..., 3] > 0, 0, 2)], axis=-1)

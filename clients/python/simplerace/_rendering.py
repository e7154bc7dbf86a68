"""A picture's shapes as an array of pixels."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy

from simplerace._encoding import Array
from simplerace_games.shapes import COLOURS, Circle, Line, Polygon, Rect, Shape, bounds

PIXELS = 480  # of the longer side
MARGIN = 0.04
SMOOTHING = 2  # it is drawn this many times as large, and then shrunk


def check_mode(mode: str | None) -> str | None:
    """Refuse an unknown mode with a TypeError, after which libraries try without one."""
    if mode not in (None, "rgb_array"):
        raise TypeError(f'render_mode was {mode!r:.40}; use "rgb_array" or None')
    return mode


def rgb_array(shapes: Sequence[Shape]) -> Array:
    from PIL import Image, ImageDraw

    left, top, right, bottom = bounds(shapes[0])
    longer = max(right - left, bottom - top) or 1
    scale = SMOOTHING * PIXELS / (longer * (1 + 2 * MARGIN))
    width, height = (
        16 * SMOOTHING * max(1, round((side + 2 * MARGIN * longer) * scale / (16 * SMOOTHING)))
        for side in (right - left, bottom - top)
    )  # video encoders want multiples of 16

    def at(x: float, y: float) -> tuple[float, float]:
        return (
            width / 2 + scale * (x - (left + right) / 2),
            height / 2 + scale * (y - (top + bottom) / 2),
        )

    image = Image.new("RGB", (width, height), "white")
    pen = ImageDraw.Draw(image)
    for shape in shapes:
        colour = COLOURS.get(shape.colour, shape.colour)
        if isinstance(shape, Circle | Rect):
            x0, y0, x1, y1 = bounds(shape)
            draw = pen.ellipse if isinstance(shape, Circle) else pen.rectangle
            draw([at(x0, y0), at(x1, y1)], colour)
        elif isinstance(shape, Line):
            thickness = max(1, round(scale * shape.width))
            pen.line([at(*point) for point in shape.points], colour, thickness, "curve")
        elif isinstance(shape, Polygon):
            pen.polygon([at(*point) for point in shape.points], colour)
        else:
            font = _font(max(1, round(scale * shape.height)))
            pen.text(at(shape.x, shape.y), str(shape.text), colour, font, anchor="mm")
    return numpy.array(image.reduce(SMOOTHING))


@lru_cache
def _font(pixels: int) -> Any:
    """Load Matplotlib's font, since Pillow's own has no accents or symbols."""
    from matplotlib import get_data_path
    from PIL import ImageFont

    return ImageFont.truetype(f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf", pixels)

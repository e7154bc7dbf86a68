"""From a track's name or file to its road."""

import json
from array import array
from cmath import phase
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from math import ceil, cos, degrees, dist, radians, remainder, sin, tau
from typing import Any, NamedTuple

from simplerace_games.circuit.road import VERGE, Section
from simplerace_games.game import Rows
from simplerace_games.jit import jitable
from simplerace_protocol.errors import UserError

SHORTEST, LONGEST = 300, 25_000  # m
MOST_SECTIONS = 8000
TURN_A_SECTION, CURVE_A_SECTION = radians(2), 4.0  # at most; m
MISS_ALLOWED = 0.5  # m, and degrees

Track = dict[str, Any]  # with a file's keys


class Station(NamedTuple):
    """A point of the road's middle line."""

    x: float
    y: float
    direction: float
    along: float


def _of_pieces(width: float, *pieces: float | tuple[float, float]) -> Track:
    """Make a track of straights (a length) and bends (degrees to the left, and a radius)."""
    segments = [
        {"left" if each[0] > 0 else "right": abs(each[0]), "radius": each[1]}
        if isinstance(each, tuple)
        else {"straight": each}
        for each in pieces
    ]
    return {"width": width, "segments": segments}


TRACKS = {
    "speedway": _of_pieces(  # CG Speedway number 1, of TORCS
        15, 352.7079, (30, 100), 20, (90, 100), 10, (-90, 200), 25, (90, 60), 50, (140, 60), 50,
        (-40, 80), 408.8, (-10, 100), 120, (150, 70.01211),
    ),
    "oval": _of_pieces(18, 300, (180, 110), 450, (180, 110), 150),
    "harbour": {
        "width": 12,
        "points": [
            [0, 0], [160, 0], [290, -10], [350, -80], [300, -150], [200, -150], [150, -210],
            [190, -290], [130, -360], [20, -340], [-30, -250], [-110, -200], [-220, -230],
            [-310, -170], [-290, -50], [-160, 0],
        ],
    },
}  # fmt: skip


def _cuts(turn: float, length: float) -> int:
    return ceil(max(abs(turn) / TURN_A_SECTION, length / CURVE_A_SECTION))


def _along_segments(segments: Sequence[dict[str, float]]) -> Iterator[Station]:
    x = y = direction = along = 0.0
    yield Station(x, y, direction, along)
    for number, each in enumerate(segments):
        if sorted(each) not in (["straight"], ["left", "radius"], ["radius", "right"]):
            raise UserError(
                "bad_map", f"segments.{number} needs straight alone, or left or right with a radius"
            )
        turn = radians(each.get("left", 0) - each.get("right", 0))
        length = each.get("straight") or abs(turn) * each["radius"]
        cuts = _cuts(turn, length) if turn else 1
        bend, piece = turn / cuts, length / cuts
        chord = piece * sin(bend / 2) / (bend / 2) if turn else piece
        for _ in range(cuts):
            x, y = x + chord * cos(direction + bend / 2), y + chord * sin(direction + bend / 2)
            direction, along = direction + bend, along + piece
            yield Station(x, y, direction, along)


@jitable
def catmull_rom(
    a: complex, b: complex, c: complex, d: complex, t: float
) -> tuple[complex, complex]:
    """The point at t from 0 to 1 between b and c, and the velocity there."""
    linear, square, cube = (c - a) / 2, a - 2.5 * b + 2 * c - d / 2, (d - a) / 2 + 1.5 * (b - c)
    return b + t * (linear + t * (square + t * cube)), linear + t * (2 * square + 3 * t * cube)


def _along_spline(points: Sequence[Sequence[float]]) -> Iterator[Station]:
    knots = [complex(*point) for point in points]
    if knots[0] == knots[-1]:
        knots.pop()
    if len(set(knots)) < 4:
        raise UserError("bad_map", "points needs at least four different ones")
    last, direction, along = knots[0], 0.0, 0.0
    for number in range(len(knots) + 1):
        a, b, c, d = (knots[(number + step) % len(knots)] for step in range(-1, 3))
        if b == c:
            raise UserError("bad_map", f"points.{number} is given twice", "take one out")
        turn = abs(phase((c - a) * (c - b).conjugate())) + abs(phase((d - b) * (c - b).conjugate()))
        cuts = _cuts(2 * turn, abs(c - b)) if number < len(knots) else 1  # it turns unevenly
        for cut in range(cuts):
            point, velocity = catmull_rom(a, b, c, d, cut / cuts)
            direction += remainder(phase(velocity) - direction, tau)
            last, along = point, along + abs(point - last)
            yield Station(point.real, point.imag, direction, along)


def least_radius(width: float) -> float:
    """Find the tightest bend in which the inner wall does not run into itself."""
    return width / 2 + VERGE + 1


def _checked(rows: Iterator[Station], width: float) -> list[Station]:
    kept = []
    for row in rows:
        kept.append(row)
        if row.along > LONGEST or len(kept) > MOST_SECTIONS:
            raise UserError(
                "bad_map", f"the track is over {LONGEST} m, or has too many bends", "shorten it"
            )
    first, last = kept[0], kept[-1]
    if last.along < SHORTEST:
        raise UserError(
            "bad_map", f"the track is {last.along:.0f} m long", f"make it at least {SHORTEST} m"
        )
    gap, kink = (
        dist((first.x, first.y), (last.x, last.y)),
        remainder(last.direction - first.direction, tau),
    )
    if max(gap, abs(degrees(kink))) > MISS_ALLOWED:
        raise UserError(
            "bad_map",
            f"the segments end at ({last.x:.1f}, {last.y:.1f}), heading {degrees(kink):.1f}°",
            "make them close at (0, 0), heading 0°",
        )
    tightest = least_radius(width)
    for back, front in pairwise(kept):
        if front.along - back.along < tightest * abs(front.direction - back.direction):
            raise UserError(
                "bad_map",
                f"the bend near ({back.x:.0f}, {back.y:.0f}) is too tight",
                f"give it a radius of over {tightest:g} m",
            )
    return [*kept[:-1], first._replace(direction=last.direction - kink, along=last.along)]


def check_track(name_or_text: str) -> None:
    if name_or_text not in TRACKS:
        _check_fields(name_or_text)
    public_track(name_or_text)


@lru_cache(maxsize=16)
def _check_fields(text: str) -> None:
    # Imported here, as bots import this module, and may have no pydantic.
    from simplerace_games.circuit import track_file
    from simplerace_games.maps import parse_map

    parse_map(track_file.TrackFile, text)


def _from_file(text: str) -> Track:
    def without_nulls(fields: Track) -> Track:
        return {key: value for key, value in fields.items() if value is not None}

    track: Track = json.loads(text, parse_int=float, object_hook=without_nulls)
    return track


@lru_cache(maxsize=16)
def public_track(name_or_text: str) -> dict[str, Any]:
    """A checked track, as bots and the viewer are given it."""
    track = TRACKS.get(name_or_text) or _from_file(name_or_text)
    width, segments, points = track["width"], track.get("segments", []), track.get("points", [])
    try:
        if bool(segments) == bool(points):
            raise UserError("bad_map", "give either segments or points")
        rows = _along_spline(points) if points else _along_segments(segments)
        return {"width": width, "sections": [*map(tuple, _checked(rows, width))]}
    except UserError as error:
        raise error.within("in the map") from None


def road_of(surveyed: dict[str, Any]) -> Rows:
    half = surveyed["width"] / 2
    sections = (
        Section(x, y, direction, along, cos(direction), sin(direction), half)
        for x, y, direction, along in surveyed["sections"]
    )
    return array("d", [value for each in sections for value in each])

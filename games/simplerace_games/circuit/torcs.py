"""From the XML of a TORCS track to the text of an ordinary one."""

import json
from cmath import exp, phase
from collections.abc import Iterator
from math import degrees, pi, remainder, tau
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from simplerace_games.circuit.tracks import least_radius
from simplerace_protocol.errors import UserError

LENGTHS = {"": 1, "m": 1, "km": 1000, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "feet": 0.3048}
ANGLES = {"": 1, "rad": 1, "deg": pi / 180}
COUNTS = {"": 1.0}
MOST_DEPTH, MOST_PIECES = 30, 5000
GAP_MENDED, KINK_MENDED = 0.01, 3  # of the length; degrees


class Piece(NamedTuple):
    length: float
    turn: float  # to the left


def from_torcs(xml: bytes) -> str:
    root = _parse(xml)
    main = _section(root, "Main Track")
    width = _number(main, "width", LENGTHS, 15)
    step = _number(main, "profil steps length", LENGTHS, 0)
    pieces: list[Piece] = []
    for segment in _section(main, "Track Segments", "segments").iterfind("section"):
        pieces += _pieces(segment, step)
        if len(pieces) > MOST_PIECES:
            raise UserError("bad_map", f"the track has over {MOST_PIECES} pieces", "give it fewer")
    segments = [
        {
            "left" if turn > 0 else "right": round(abs(degrees(turn)), 6),
            "radius": round(length / abs(turn), 4),
        }
        if turn
        else {"straight": round(length, 4)}
        for length, turn in _closed(pieces, least_radius(width) + 0.01)
    ]
    return json.dumps({"width": width, "segments": segments}, separators=(",", ":"))


def _parse(xml: bytes) -> Element:
    """Parse the XML. Expat is given no handler for external entities, so reads no other file."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    depth = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > MOST_DEPTH:
            raise UserError(
                "bad_map", f"the XML is over {MOST_DEPTH} levels deep", "name a TORCS track's file"
            )
        builder.start(tag, attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    def declare_entity(name: str, is_parameter: bool, text: str | None, *rest: object) -> None:
        if text is not None:
            raise UserError(
                "bad_map", f"the entity {name!r:.40} is not expanded", "write its text in its place"
            )

    def declare_attribute(*details: object) -> None:
        raise UserError(
            "bad_map", "the DOCTYPE has an ATTLIST, which TORCS tracks do not", "take it out"
        )

    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.EntityDeclHandler = declare_entity
    parser.AttlistDeclHandler = declare_attribute  # a default would be copied to every element
    try:
        parser.Parse(xml, True)
    except UserError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two for an encoding
        raise UserError(
            "bad_map", f"the XML cannot be read ({error!s:.80})", "correct it there"
        ) from None
    return builder.close()


def _section(parent: Element, *names: str) -> Element:
    for each in parent.iterfind("section"):
        if each.get("name") in names:
            return each
    raise UserError("bad_map", f"the XML has no section {names[0]!r}", "name a TORCS track's file")


def _text(section: Element, name: str) -> str | None:
    found = section.find(f"attstr[@name='{name}']")
    return None if found is None else found.get("val")


def _number(
    section: Element, name: str, units: dict[str, float], default: float | None = None
) -> float:
    where = f"in the section {section.get('name')!r:.40}, {name}"
    found = section.findall(f"attnum[@name='{name}']")
    if not found:
        if default is None:
            raise UserError("bad_map", f"{where} is missing", "add it")
        return default
    text, unit = found[-1].get("val", ""), found[-1].get("unit", "")
    if unit not in units:
        raise UserError(
            "bad_map", f"{where} has the unit {unit!r:.20}", f"use one of {list(units)}"
        )
    try:
        value = float(text) * units[unit]
    except ValueError:
        value = -1
    if not (value == 0 or 1e-6 <= value <= 1e6):
        raise UserError(
            "bad_map", f"{where} was {text!r:.20}", "write a number from 0 to a million, like 12.5"
        )
    return value


def _pieces(segment: Element, usual_step: float) -> list[Piece]:
    name, kind = segment.get("name"), _text(segment, "type")
    if kind == "str":
        length = _number(segment, "lg", LENGTHS)
        return [Piece(length, 0)] if length else []
    if kind not in ("lft", "rgt"):
        raise UserError(
            "bad_map", f"the segment {name!r:.40} has the type {kind!r:.20}", "use str, lft or rgt"
        )
    arc, first = _number(segment, "arc", ANGLES), _number(segment, "radius", LENGTHS)
    last = _number(segment, "end radius", LENGTHS, first)
    if not (arc and first and last):
        raise UserError(
            "bad_map", f"the bend {name!r:.40} has an arc or a radius of 0", "make it larger"
        )
    side, length = 1 if kind == "lft" else -1, arc * (first + last) / 2
    count = 1 if first == last else _steps(segment, length, usual_step)
    if count == 1:
        return [Piece(length, side * length / first)]
    # TORCS makes a spiral of equally long arcs, whose radii change evenly.
    radii = [first + (last - first) * number / (count - 1) for number in range(count)]
    each = arc / sum(1 / radius for radius in radii)
    return [Piece(each, side * each / radius) for radius in radii]


def _steps(segment: Element, length: float, usual_step: float) -> int:
    """Count the arcs into which TORCS cuts a spiral, which the slope's settings decide."""
    if _text(segment, "profil") not in (None, "spline"):
        return 1
    count = int(_number(segment, "profil steps", COUNTS, 1))
    step = _number(segment, "profil steps length", LENGTHS, usual_step)
    if count <= 1:
        count = int(length / step) + 1 if step else 1
    return min(count, MOST_PIECES + 1)


def _chords(pieces: list[Piece]) -> Iterator[complex]:
    direction = 0.0
    for length, turn in pieces:
        yield length * exp(1j * direction) * ((exp(1j * turn) - 1) / (1j * turn) if turn else 1)
        direction += turn


def _closed(pieces: list[Piece], tightest: float) -> list[Piece]:
    """Close the lap by letting every piece give way, as TORCS allows a small miss.

    That also makes room to widen the bends that are too tight for our walls.
    """
    turning = sum(abs(each.turn) for each in pieces)
    kink = remainder(sum(each.turn for each in pieces), tau)
    gap = abs(sum(_chords(pieces)))
    whole = sum(each.length for each in pieces)
    if turning < pi or gap > GAP_MENDED * whole or abs(degrees(kink)) > KINK_MENDED:
        raise UserError(
            "bad_map",
            f"the track ends {gap:.1f} m and {abs(degrees(kink)):.1f}° from its start",
            "make it a closed lap",
        )
    pieces = [Piece(length, turn - kink * abs(turn) / turning) for length, turn in pieces]
    for _ in range(40):  # each round closes about half of what is left
        pieces = [Piece(max(length, tightest * abs(turn)), turn) for length, turn in pieces]
        chords = list(_chords(pieces))
        miss = sum(chords) / whole
        pieces = [
            Piece(length * (1 - (miss * exp(-1j * phase(chord))).real), turn)
            for (length, turn), chord in zip(pieces, chords, strict=True)
        ]
    return pieces

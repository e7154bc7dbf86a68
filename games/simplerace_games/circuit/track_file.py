"""What a track's file may hold."""

from typing import Annotated, Literal

from pydantic import Field

from simplerace_games.maps import Part

Coordinate = Annotated[float, Field(ge=-20_000, le=20_000)]
Size = Annotated[float, Field(ge=0.01, le=20_000)]
Arc = Annotated[float, Field(ge=0.01, le=360)]


class Segment(Part):
    straight: Size | None = None
    left: Arc | None = None
    right: Arc | None = None
    radius: Size | None = None


class TrackFile(Part):
    version: Literal[1] = 1
    name: str = ""
    width: float = Field(ge=8, le=30)
    segments: list[Segment] = Field(default=[], max_length=1000)
    points: list[Annotated[list[Coordinate], Field(min_length=2, max_length=2)]] = Field(
        default=[], max_length=1000
    )

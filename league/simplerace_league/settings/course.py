"""The tables [[milestones]] and [late] of league.toml."""

from datetime import datetime
from typing import Annotated, Any, Self, get_args

from pydantic import Field, field_validator, model_validator

from simplerace_league.course.milestones import Goal, GoalKind
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import MAX_TRIALS
from simplerace_protocol.text import is_printable
from simplerace_protocol.validation import Integer, Strict

MAX_POINTS = 1_000_000

Place = Annotated[Integer, Field(ge=1, le=1_000_000)]
Rival = Annotated[str, Field(min_length=1, max_length=200)]


class GoalSettings(Strict):
    points: float = Field(gt=0, le=MAX_POINTS)
    score: float | None = None
    between: list[float] | None = Field(default=None, min_length=2, max_length=2)
    above: Rival | None = None
    beats: Rival | None = None
    finals_place: Place | None = None
    ladder_place: Place | None = None

    @model_validator(mode="after")
    def _asks_for_one_thing(self) -> Self:
        if len(self._kinds) != 1:
            raise UserError(
                "tbd",
                f"a goal has {' and '.join(self._kinds) or 'only points'}",
                f"give each goal exactly one of {', '.join(get_args(GoalKind))}",
            )
        return self

    @property
    def goal(self) -> Goal:
        (kind,) = self._kinds
        value = getattr(self, kind)
        if isinstance(value, str):
            return Goal(kind, self.points, rival=value.strip())
        return Goal(kind, self.points, tuple(value) if isinstance(value, list) else (value,))

    @property
    def _kinds(self) -> list[GoalKind]:
        return [kind for kind in get_args(GoalKind) if getattr(self, kind) is not None]


class MilestoneSettings(Strict):
    name: str
    due: datetime
    goals: list[GoalSettings] = Field(min_length=1, max_length=50)
    trials: Integer | None = Field(default=None, ge=1, le=MAX_TRIALS)
    rules: dict[str, Any] = Field(default_factory=dict)
    secret: bool = True

    @field_validator("name")
    @classmethod
    def _clean(cls, name: str) -> str:
        name = " ".join(name.split())
        if not (0 < len(name) <= 64 and is_printable(name)):
            raise UserError("tbd", "use 1 to 64 printable characters")
        return name


class LateSettings(Strict):
    grace_days: Integer = Field(default=0, ge=0, le=365)
    penalty_percent: float = Field(default=100, ge=0, le=100)
    max_days: Integer = Field(default=7, ge=0, le=60)

    @field_validator("penalty_percent")
    @classmethod
    def _is_no_fraction(cls, percent: float) -> float:
        if 0 < percent < 1:
            raise UserError("tbd", f"{percent:g} is less than one percent", "write 10 for a tenth")
        return percent

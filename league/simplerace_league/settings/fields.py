"""How a setting is declared. The new file, the form and the manual read these declarations."""

from datetime import datetime
from enum import StrEnum
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin
from zoneinfo import ZoneInfo

from pydantic import (
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from pydantic.fields import FieldInfo

from simplerace_league.settings.deadlines import parse_moment
from simplerace_protocol.validation import Strict, model_in

Kind = Literal["flag", "number", "text", "date", "list", "rules", "table", "tables"]

_KINDS: dict[object, Kind] = {
    bool: "flag",
    int: "number",
    float: "number",
    str: "text",
    Literal: "text",
    datetime: "date",
    list: "list",
    dict: "rules",
}


class Section(StrEnum):
    """The sections of the form, in their order."""

    LEAGUE = "The league"
    SIGN_UP = "Signing up"
    INVITATIONS = "Teams by invitation"
    MILESTONES = "Milestones"
    LATE = "Late versions"
    LADDER = "The ladder"
    TRIALS = "Trials, time limits and the finals"
    CONNECTED = "Connected teams"
    RULES = "Rules of the game"
    FINALS_RULES = "Other rules for the finals"
    LIMITS = "Limits for each bot"


def setting(
    label: str,
    help: str,
    section: Section | None = None,
    *,
    choices: dict[str, str] | None = None,
    example: object = None,
    usually: str = "",
    see: str = "",
    **field: Any,
) -> Any:
    """Declare a setting. The pages may change it only if it has a `section`.

    `choices` gives each value a label. A new file shows an `example` as a comment. In the manual,
    `usually` describes a default that is no fixed value, and `see` is a link. `field` has the
    default and the limits, as pydantic's Field takes them.
    """
    extra: Any = {
        "section": section,
        "choices": choices or {},
        "example": example,
        "usually": usually,
        "see": see,
    }
    return Field(title=label, description=help, json_schema_extra=extra, **field)


class Setting(NamedTuple):
    key: str
    kind: Kind
    label: str
    help: str
    default: object  # None if it has no fixed one
    limits: str  # in words
    section: Section | None
    choices: dict[str, str]
    example: object
    usually: str
    see: str
    inner: dict[str, Any]  # the settings inside a table


@cache
def declared(table: type[Strict]) -> dict[str, Setting]:
    """List a table's settings by their keys."""
    found = {}
    for key, field in table.model_fields.items():
        inner = model_in(field.annotation)
        extra: Any = field.json_schema_extra
        found[key] = Setting(
            key=key,
            kind=_kind_of(field.annotation),
            label=field.title or key,
            help=field.description or "",
            default=None if field.is_required() or field.default_factory else field.default,
            limits=_limits_of(field),
            inner=declared(inner) if inner else {},
            **extra,
        )
    return found


def _kind_of(annotation: Any) -> Kind:
    origin = get_origin(annotation) or annotation
    if model_in(annotation):
        return "tables" if origin is list else "table"
    return _KINDS.get(origin) or _kind_of(get_args(annotation)[0])


def _limits_of(field: FieldInfo) -> str:
    words = {
        "ge": "from",
        "min_length": "from",
        "gt": "above",
        "le": "up to",
        "max_length": "up to",
    }
    bounds = {
        word: getattr(each, name)
        for name, word in words.items()
        for each in field.metadata
        if hasattr(each, name)
    }
    if "from" in bounds and bounds["from"] == bounds.get("up to"):
        bounds = {"exactly": bounds["from"]}
    limits = [f"{word} {bound:,}" for word, bound in bounds.items()]
    if limits and _kind_of(field.annotation) == "text":
        limits.append("characters")
    return " ".join(limits)


class Reading(NamedTuple):
    """The context in which settings are validated."""

    zone: ZoneInfo
    is_lenient: bool = False


def _is_lenient(info: ValidationInfo) -> bool:
    return isinstance(info.context, Reading) and info.context.is_lenient


def _in_the_zone(value: object, info: ValidationInfo) -> datetime:
    assert isinstance(info.context, Reading), "use Settings.parse, which finds the zone"
    return parse_moment(value, info.context.zone)


Deadline = Annotated[datetime, BeforeValidator(_in_the_zone)]


class Table(Strict):
    """A table of league.toml.

    A lenient reading gives each wrong key its default, or None if it has none. The other keys can
    then still be checked against each other, so that one refusal has every mistake.
    """

    @model_validator(mode="before")
    @classmethod
    def _with_fitting_keys(cls, keys: Any, info: ValidationInfo) -> Any:
        if not (_is_lenient(info) and isinstance(keys, dict)):
            return keys
        required = {key: ... for key, field in cls.model_fields.items() if field.is_required()}
        given = {key: keys[key] for key in cls.model_fields if keys.get(key) is not None}
        return required | given

    @field_validator("*", mode="wrap")
    @classmethod
    def _or_default(
        cls, value: object, validate: ValidatorFunctionWrapHandler, info: ValidationInfo
    ) -> Any:
        try:
            return validate(value)
        except ValidationError:
            if not _is_lenient(info):
                raise
        field = cls.model_fields[str(info.field_name)]
        return None if field.is_required() else field.get_default(call_default_factory=True)

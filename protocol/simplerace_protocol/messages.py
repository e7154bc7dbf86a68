"""Every message as a model. Those sent each step are here for the schema: too hot to validate."""

import reprlib
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    TypeAdapter,
    model_validator,
)

from simplerace_protocol import MAX_LANES, PROTOCOL, Code, Fault
from simplerace_protocol.errors import UserError
from simplerace_protocol.framing import Message
from simplerace_protocol.records import MAX_NAME, Estimate, TrialResult, parse_seed
from simplerace_protocol.text import is_printable
from simplerace_protocol.validation import WHOLE, Integer, Strict

MAX_TRIALS = 10_000
MAX_CHOSEN_TRIALS = 200  # so that their indexes fit in a hello
MAX_STEP_MS = 600_000


def _printable(text: str) -> str:
    if not is_printable(text):
        raise UserError(
            "control_character", "it has a control character", "use printable characters only"
        )
    return text


Seed = Annotated[int, PlainValidator(parse_seed, json_schema_input_type=int | str)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME), AfterValidator(_printable)]
Clock = Literal["lockstep", "realtime"]
_Index = Annotated[int, Field(ge=0, lt=10 * MAX_TRIALS), WHOLE]
_Indexes = Annotated[list[_Index], Field(min_length=1, max_length=MAX_CHOSEN_TRIALS)]
ChosenTrials = Annotated[
    _Indexes,
    BeforeValidator(
        lambda given: given if isinstance(given, list) else [given],
        json_schema_input_type=_Index | _Indexes,
    ),
    AfterValidator(lambda indexes: sorted(set(indexes))),
]

_PRACTICE_KEYS = {"trials", "trial", "seed", "step_ms", "reserve_ms", "rules"}
_KEYS_OF_MODE = {
    "race": _PRACTICE_KEYS | {"opponent", "room", "clock"},
    "score": _PRACTICE_KEYS,
    "qualify": set(),
    "standby": set(),
}


class Play(Strict):
    """What to play. `qualify` and `standby` take no other key."""

    mode: Literal["race", "score", "qualify", "standby"] = "race"
    opponent: Name | None = Field(default=None, description="A house bot to race.")
    room: Name | None = Field(default=None, description="Race the other bot that names this room.")
    clock: Clock = "lockstep"
    trials: Annotated[int, Field(ge=1, le=MAX_TRIALS), WHOLE] | None = Field(
        default=None, description="1 for a race; for a score, 500 for each condition."
    )
    trial: ChosenTrials | None = Field(
        default=None, description="Play just the trial with this index, or those in this list."
    )
    seed: Seed | None = None
    step_ms: float = Field(default=50, ge=0.01, le=MAX_STEP_MS)
    reserve_ms: float = Field(default=1000, ge=0, le=MAX_STEP_MS)
    rules: dict[str, Any] = Field(default_factory=dict, description="The rules to change.")

    @model_validator(mode="after")
    def _keys_fit_the_mode(self) -> Self:
        if stray := self.model_fields_set - _KEYS_OF_MODE[self.mode] - {"mode"}:
            raise UserError(
                "conflicting_keys", f"mode {self.mode} takes no {min(stray)}", "leave that key out"
            )
        if self.opponent and self.room:
            raise UserError(
                "conflicting_keys", "it names both an opponent and a room", "give one, not both"
            )
        return self


class Hello(Strict):
    """The client's first message."""

    type: Literal["hello"]
    protocol: Integer = Field(ge=PROTOCOL, le=PROTOCOL)
    name: Name
    token: str | None = None
    game: str = "simplerace"
    lanes: Integer = Field(
        default=1,
        ge=1,
        le=MAX_LANES,
        description="How many trials the bot can play at once. The server may use fewer.",
    )
    play: Play = Field(default_factory=Play)


def parse_hello(message: Message) -> Hello:
    if message["type"] != "hello":
        raise Fault("bad_message", f"the first message was {message['type']!r:.40}", "send hello")
    version = message.get("protocol")
    if type(version) in (int, float) and version != PROTOCOL:  # its other keys may be new ones
        raise Fault(
            "unsupported_protocol",
            f"this server speaks protocol {PROTOCOL}, not {reprlib.repr(version)}",
            "use a client that does, or update the server",
        )
    try:
        return Hello.parse(message)
    except UserError as error:
        raise Fault("bad_message", f"in hello, {error.cause}", error.remedy) from None


class Model(BaseModel):
    model_config = ConfigDict(defer_build=True)


_NOTES = "Lines, numbers and shapes to show at this step. Each has its lane, kind and values."


class Act(Model):
    """The answer to a frame: its tick, and a number for each of the game's actions."""

    type: Literal["act"]
    tick: int
    notes: list[list[Any]] | None = Field(default=None, description=_NOTES)


class Acts(Model):
    """The answer to frames."""

    type: Literal["acts"]
    tick: int
    rows: bytes = Field(
        description="Little-endian float64: one row a lane, one column for each action."
    )
    notes: list[list[Any]] | None = Field(default=None, description=_NOTES)


class Welcome(Model):
    type: Literal["welcome"] = "welcome"
    protocol: int = PROTOCOL
    server: str
    game: str
    sensors: list[str]
    actions: list[str]


class Waiting(Model):
    type: Literal["waiting"] = "waiting"
    reason: str


class Start(Model):
    """A batch of trials begins, and the bot resets its state."""

    type: Literal["start"] = "start"
    trial: int = Field(description="The index of the first lane's trial.")
    lanes: int
    seat: int
    steps: int
    clock: Clock
    step_ms: float
    reserve_ms: float
    rules: dict[str, Any]
    map: dict[str, Any] | None = Field(
        default=None, description="In a game whose map bots may know."
    )
    notes: list[int] | None = Field(
        default=None, description="The lanes whose notes somebody will see."
    )


class Frame(Model):
    type: Literal["frame"] = "frame"
    tick: int
    step: int
    first_person: dict[str, float | bool]
    third_person: dict[str, float | bool]
    objects: list[dict[str, float | str]] | None = Field(
        default=None, description="In a game whose players see a list of objects."
    )


class Frames(Model):
    type: Literal["frames"] = "frames"
    tick: int
    step: int
    rows: bytes = Field(
        description="Little-endian float64: one row a lane, one column for each sensor."
    )


class End(Model):
    type: Literal["end"] = "end"
    trials: list[TrialResult]


class Done(Model):
    type: Literal["done"] = "done"
    trials: int
    mean: float
    ci95: float | None
    opponent_mean: float | None
    late_steps: int
    rules_version: int
    standard: bool = Field(description="False if a rule or the number of trials was changed.")
    seed: str | None = None
    competition_score: float | None = None
    conditions: dict[str, Estimate] | None = None


class Error(Model):
    type: Literal["error"] = "error"
    code: Code
    message: str


def to_wire(model: BaseModel) -> Message:
    """The model as a message. Optional keys that it lacks are left out."""
    fields = type(model).model_fields
    return {
        key: value
        for key, value in model.model_dump().items()
        if value is not None or fields[key].is_required()
    }


def json_schema() -> dict[str, Any]:
    client = Hello | Act | Acts
    server = Welcome | Waiting | Start | Frame | Frames | End | Done | Error
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"simplerace protocol {PROTOCOL}",
        **TypeAdapter(client | server).json_schema(),
    }

"""An operation is declared once. Its command, route, form and reference are made from that.

It is a function of the league and the caller. The parameters before its `*` are a command's
arguments, and those after it are options. Its docstring is its help.
"""

import inspect
import pkgutil
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from enum import Enum
from functools import cache, cached_property, wraps
from importlib import import_module
from pathlib import Path
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    ParamSpec,
    Protocol,
    TypeVar,
    get_args,
    get_origin,
)

from pydantic import (
    Field,
    GetPydanticSchema,
    PlainSerializer,
    TypeAdapter,
    computed_field,
    create_model,
)
from pydantic_core.core_schema import any_schema

from simplerace_league.history import WORDS, Event
from simplerace_league.people.callers import Caller, Role
from simplerace_league.records import Decision, DecisionKind
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError
from simplerace_protocol.validation import Strict

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
# A change is one transaction, and a read sees one state of the league. A slow change makes its
# own transaction, so that it holds up no other. A task is a read that takes long.
Kind = Literal["change", "slow change", "read", "task"]
# What a front gives in its own way, and not as a plain value. Only a command has a local path.
Source = Literal[
    "value",
    "confirm",
    "file",
    "bot",
    "received",
    "address",
    "folder",
    "local",
    "progress",
    "deliver",
]


class Group(Enum):
    """The heading in the command's help, and the title and path of the staff page."""

    SETUP = "Setting up", "Settings", "/staff/settings"
    CLASS_LIST = "The class list", "Class list", "/staff/roster"
    TEAMS = "Teams and their entries", "Teams", "/staff/teams"
    MARKS = "Marks", "Marks", "/staff/marks"
    RESULTS = "Playing, and the results", "Results", "/staff/results"
    STAFF = "The staff", "Staff and news", "/staff/people"
    FILES = "Files and checks", "Downloads", "/staff/downloads"
    OWN_TEAM = "A team's own", "Hand in", "/team"

    def __init__(self, heading: str, page: str, path: str) -> None:
        self.heading, self.page, self.path = heading, page, path


@dataclass(frozen=True)
class Help:
    """Describes a parameter, inside its `Annotated`."""

    text: str
    metavar: str = ""
    source: Source = "value"
    flag: str = ""  # its option, unless that is the parameter's name
    is_long: bool = False  # a text that may have several lines
    keys: Sequence[str] = ()  # it is a list of pairs, each of which begins with one of these
    read: Callable[[League, str], object] | None = None  # it is typed as text, which this reads


Confirm = Annotated[bool, Help("Do not ask for confirmation.", source="confirm", flag="--yes")]
Progress = Annotated[Callable[[int, int], None], Help("", source="progress")]  # done, and total
# It is given secrets before they are stored, so that none is lost if it cannot take them.
Deliver = Annotated[Callable[[str], None], Help("", source="deliver")]
NewFolder = Annotated[
    Path, Help("The new or empty folder to write, or a name that ends in .zip.", "OUT", "folder")
]
NameOfTeam = Annotated[str, Help("The team's name or alias.", "TEAM")]
MilestoneName = Annotated[str, Help("The milestone's name.", "MILESTONE")]
ForMilestone = Annotated[str | None, Help("The milestone that this is for.", "MILESTONE")]
Reason = Annotated[str, Field(max_length=1000), Help("The reason. It is kept for appeals.", "TEXT")]
ShownReason = Annotated[
    str, Field(max_length=1000), Help("The reason. The students concerned can read it.", "TEXT")
]


# A field of a result that is no part of its JSON.
Internal = Annotated[Result, GetPydanticSchema(lambda *_: any_schema()), Field(exclude=True)]
# The path of a page, which in JSON begins with the server's sub-path.
Link = Annotated[str, PlainSerializer(lambda path, info: info.context["root"] + path, str)]


SHOWN_ONCE = "It is shown just this once, and any earlier one has stopped working."
CHANGES = "changes", 20  # the limit that a team's small operations share


def ignore(*_: object) -> None:
    """Take progress or secrets, and do nothing with them."""


@dataclass
class Said:
    """What an operation did, for people."""

    sentences: Internal[list[str]]
    warnings: list[str] = field(default_factory=list, kw_only=True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def message(self) -> str:
        return " ".join(self.sentences)


@dataclass
class Created(Said):
    """Its route answers 201."""


@dataclass
class Token(Said):
    token: str


@dataclass
class File(Said):
    name: str
    data: Internal[bytes | Path]
    marker: Internal[bytes] = b""  # it may replace a file that holds this

    def read(self) -> bytes:
        return self.data if isinstance(self.data, bytes) else self.data.read_bytes()


class Unconfirmed(UserError):
    """The operation asks first. `will` says what it would do."""

    def __init__(self, *will: str, is_routine: bool = False) -> None:
        super().__init__("unconfirmed", " ".join(will))
        self.will, self.is_routine = will, is_routine


def ask_first(confirm: bool, *will: str, routine: bool = False) -> None:
    """Stop, and so store nothing, if there is something to ask that has not been confirmed.

    A routine question only says what the operation is for, so a shell script is not asked it.
    """
    if will and not confirm:
        raise Unconfirmed(*will, is_routine=routine)


class Argument(NamedTuple):
    name: str
    annotation: Any  # of what a front passes on
    help: Help
    default: Any  # `...` if it is required
    is_positional: bool

    @property
    def is_required(self) -> bool:
        return self.default is ...

    @property
    def options(self) -> tuple[str, ...]:
        """The values that it may have, if there are only a few."""
        return get_args(self.type) if get_origin(self.type) is Literal else ()

    @property
    def flag(self) -> str:
        """What the command line calls it."""
        if self.is_positional:
            return self.help.metavar
        return self.help.flag or f"--{self.name.replace('_', '-')}"

    @property
    def type(self) -> Any:
        """The plain type, such as `str` or `list[str]`, without None and any limits."""
        found = self.annotation
        while get_origin(found) not in (None, list, dict, Literal):
            found = get_args(found)[0]
        return found


@dataclass(frozen=True)
class Operation:
    name: str
    kind: Kind
    group: Group
    roles: tuple[Role, ...]  # with none, anyone may ask
    function: Callable[..., Any]
    command: str | None  # such as "token --revoke", where the flag selects it
    path: str  # of its route
    limit: tuple[str, int] | None  # what is counted for each team, and how many a minute
    then_plays: bool  # it makes trials due, which a command plays at once
    recorded_as: str  # in the history, when its file is downloaded

    @property
    def help(self) -> str:
        return inspect.cleandoc(self.function.__doc__ or "")

    @property
    def summary(self) -> str:
        return " ".join(self.help.partition("\n\n")[0].split())

    @property
    def needs_service(self) -> bool:
        """It is a coroutine, which takes the running service in place of the league."""
        return inspect.iscoroutinefunction(self.function)

    @cached_property
    def arguments(self) -> list[Argument]:
        found = []
        for each in list(inspect.signature(self.function).parameters.values())[2:]:
            about = next(part for part in get_args(each.annotation) if isinstance(part, Help))
            annotation = Annotated[str, about] if about.read else each.annotation
            default = ... if each.default is each.empty else each.default
            is_positional = each.kind != each.KEYWORD_ONLY
            found.append(Argument(each.name, annotation, about, default, is_positional))
        return found

    def argument_from(self, source: Source) -> Argument | None:
        return next((each for each in self.arguments if each.help.source == source), None)

    @cached_property
    def model(self) -> type[Strict]:
        """The plain values that it takes."""
        fields: dict[str, Any] = {
            each.name: (each.annotation, Field(each.default, description=each.help.text))
            for each in self.arguments
            if each.help.source in ("value", "confirm")
        }
        return create_model(self.name, __base__=Strict, **fields)

    @property
    def result_type(self) -> Any:
        return inspect.signature(self.function).return_annotation

    @cached_property
    def result(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.result_type)

    def checked(self, league: League, values: object) -> dict[str, Any]:
        """Check the plain values that a front was given, and return them as the function wants."""
        found = dict(self.model.parse(values))
        for each in self.arguments:
            try:
                if each.help.read:
                    found[each.name] = each.help.read(league, found[each.name])
            except UserError as error:
                error.fields = {each.name: str(error)}
                raise
        return found

    def as_json(self, league: League, result: object, root: str = "") -> bytes:
        """`root` is the sub-path of the pages."""
        return self.result.dump_json(result, context={"zone": league.settings.zone, "root": root})


_DECLARED: dict[str, Operation] = {}


class Decorator(Protocol):
    def __call__(self, function: Callable[Parameters, Result]) -> Callable[Parameters, Result]: ...


def guarded(kind: Kind, *roles: Role) -> Decorator:
    """Make a function of the league and the caller check the caller, and run in a transaction."""

    def decorate(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        if inspect.iscoroutinefunction(function):

            @wraps(function)
            async def wait(service: Any, caller: Caller, *args: Any, **kwargs: Any) -> Any:
                caller.require(*roles)
                return await function(service, caller, *args, **kwargs)  # type: ignore[arg-type]

            return wait  # type: ignore[return-value]

        @wraps(function)
        def run(league: League, caller: Caller, *args: Any, **kwargs: Any) -> Result:
            caller.require(*roles)
            transaction = league.db.writing if kind == "change" else league.db.reading
            with nullcontext() if kind == "slow change" else transaction():
                return function(league, caller, *args, **kwargs)  # type: ignore[arg-type]

        return run  # type: ignore[return-value]

    return decorate


def operation(
    name: str,
    kind: Kind,
    group: Group,
    *roles: Role,
    command: str | None = "",
    path: str = "",
    limit: tuple[str, int] | None = None,
    then_plays: bool = False,
    recorded_as: str = "",
) -> Decorator:
    """Declare an operation. Its name is also its command's, and the end of its route's path."""
    if command == "":
        command = None if group == Group.OWN_TEAM else name
    path = path or f"/api/staff/{'tasks/' if kind == 'task' else ''}{name}"

    def decorate(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        run: Callable[Parameters, Result] = guarded(kind, *roles)(function)
        _DECLARED[name] = Operation(
            name, kind, group, roles, run, command, path, limit, then_plays, recorded_as
        )
        return run

    return decorate


@cache
def _import_features() -> None:
    for feature in ("contest", "copies", "course", "ladder", "people", "settings"):
        package = import_module(f"{__package__}.{feature}")
        for module in pkgutil.iter_modules(package.__path__):
            import_module(f"{package.__name__}.{module.name}")
    import_module(f"{__package__}.overview")


def operations() -> dict[str, Operation]:
    """Every operation, by name."""
    _import_features()
    return dict(sorted(_DECLARED.items()))


def record(
    league: League,
    caller: Caller,
    action: str,
    team: int | None = None,
    *,
    about: int | None = None,
    name: str = "",
    new_name: str = "",
    reason: str = "",
    **details: object,
) -> None:
    """Add to the history. Nothing personal may go into `details`, which erasing leaves alone."""
    assert action in WORDS
    who = caller.role if caller.person else caller.name
    texts = name, new_name, reason
    league.write.add_event(
        Event(league.now(), action, who, caller.person, team, about, *texts, details)
    )


def decide(
    league: League,
    caller: Caller,
    team: int,
    kind: DecisionKind,
    milestone: str,
    value: float | None,
    reason: str = "",
) -> None:
    """Add a decision for a team. `milestone` is a key, or empty for the competition."""
    decision = Decision(0, kind, milestone, value, league.now(), reason)
    league.write.add_decision(decision, caller, team=team)

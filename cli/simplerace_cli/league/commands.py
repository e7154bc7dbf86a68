"""How operations become a command. Several may share one, in which a flag selects each."""

import sys
import tempfile
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from enum import StrEnum
from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer

from simplerace_cli.league import tables
from simplerace_cli.league.folders import (
    find_entry,
    new_folder,
    new_zip,
    opened,
    save,
    with_service,
)
from simplerace_cli.league.playing import play_what_is_due
from simplerace_cli.terminal import note, progress_bar, say, warn
from simplerace_league.contest.phases import create
from simplerace_league.contest.results import standings
from simplerace_league.operations import Argument, File, Help, Operation, Said, Unconfirmed
from simplerace_league.people.callers import ORGANISER
from simplerace_league.people.class_list import MAX_BYTES
from simplerace_league.settings import Settings
from simplerace_league.store.folder import League
from simplerace_protocol.address import parse_url
from simplerace_protocol.errors import UserError

_TYPED_AS = {
    "file": Path,
    "folder": Path,
    "local": Path,
    "bot": str,
    "address": str,
    "confirm": bool,
}
_DIR = Argument("folder", Path, Help("The league's folder.", "DIR"), ..., True)
_ANY_DIR = _DIR._replace(
    default=None, help=Help("The league's folder. Without one, the default settings apply.", "DIR")
)
_FILE = Argument(
    "file", Path, Help("The new file to write. Without one, it is printed.", "FILE"), None, True
)
_JSON = Argument("as_json", bool, Help("Print everything as JSON.", flag="--json"), False, False)
_CSV = Argument(
    "as_csv", bool, Help("Print a CSV table with a row for each team.", flag="--csv"), False, False
)


def command_for(operations: list[Operation]) -> Callable[..., None]:
    """Make the function for Typer. The first of the operations is the one that needs no flag."""
    arguments: dict[str, Argument] = {}
    for each in (argument for operation in operations for argument in _arguments(operation)):
        arguments.setdefault(each.name, each)
    for name, each in arguments.items():
        if any(all(own.name != name for own in _arguments(other)) for other in operations):
            arguments[name] = each._replace(default=None if each.default is ... else each.default)

    def command(**given: Any) -> None:
        given = {name: value for name, value in given.items() if _is_given(value)}
        selected = [each for each in operations[1:] if _selector(each) in given] or operations
        own = {each.name for each in _arguments(selected[0])}
        for name in given.keys() - own:
            _refuse_stray(arguments[name], selected[0], operations)
        _run(selected[0], given)

    parameters = [_parameter(each) for each in arguments.values()]
    command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    others = (f"With {arguments[_selector(each)].flag}: {each.summary}" for each in operations[1:])
    command.__doc__ = "\n\n".join([operations[0].help, *others])
    return command


def _is_given(value: object) -> bool:
    return value is not None and value is not False and value != []


def _selector(operation: Operation) -> str:
    return (operation.command or "").partition(" --")[2]


def _arguments(operation: Operation) -> Iterator[Argument]:
    yield _ANY_DIR if operation.name == "doctor" else _DIR
    own = [each for each in operation.arguments if each.help.text]
    yield from own
    if operation.result_type is File:
        yield _FILE
    if operation.result_type in tables.TABLES:
        yield _JSON
    if operation.result_type in tables.CSV_TABLES:
        yield _CSV
    if (name := _selector(operation)) and all(each.name != name for each in own):
        yield Argument(name, bool, Help(operation.summary), False, False)


def _parameter(argument: Argument) -> Parameter:
    kind, text = _TYPED_AS.get(argument.help.source, argument.type), argument.help.text
    if argument.options:
        kind = _choice_of(argument)
    if get_origin(kind) is list:
        text += " You can repeat this option."
    about: dict[str, Any] = {"metavar": argument.help.metavar or None, "help": text}
    how = (
        typer.Argument(**about) if argument.is_positional else typer.Option(argument.flag, **about)
    )
    default = Parameter.empty if argument.default is ... else argument.default
    annotation = Annotated[kind | None if default is None else kind, how]  # type: ignore[valid-type]
    return Parameter(argument.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _choice_of(argument: Argument) -> Any:
    return StrEnum(argument.name, argument.options)


def _refuse_stray(argument: Argument, selected: Operation, operations: list[Operation]) -> None:
    if selected is not operations[0]:
        raise UserError(
            "bad_arguments",
            f"{argument.flag} does not go with --{_selector(selected)}",
            "leave one out",
        )
    takers = (
        each for each in operations if any(own.name == argument.name for own in _arguments(each))
    )
    flags = " or ".join(f"--{_selector(each)}" for each in takers)
    raise UserError("bad_arguments", f"{argument.flag} needs another option", f"add {flags}")


def _run(operation: Operation, given: dict[str, Any]) -> None:
    if given.get("as_json") and given.get("as_csv"):
        raise UserError("bad_arguments", "--json does not go with --csv", "leave one out")
    with ExitStack() as stack:
        if "folder" not in given:
            given["folder"] = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            create(given["folder"], Settings())
        league = stack.enter_context(opened(given["folder"]))
        champion = standings(league, ORGANISER).champion if operation.then_plays else None
        with ExitStack() as while_it_runs:
            result = _confirmed(operation, league, _values(operation, league, given, while_it_runs))
        _print(operation, league, result, given)
        if operation.then_plays:
            play_what_is_due(league)
            if champion and (now := standings(league, ORGANISER).champion) != champion:
                warn(f"the champion was {champion}, and is now {now or 'undecided'}.")


def _values(
    operation: Operation, league: League, given: dict[str, Any], stack: ExitStack
) -> dict[str, Any]:
    plain = {name: given[name] for name in operation.model.model_fields if name in given}
    plain |= {name: value.value for name, value in plain.items() if isinstance(value, StrEnum)}
    values, began = operation.checked(league, plain), league.now()
    for argument in operation.arguments:
        name, source = argument.name, argument.help.source
        if source == "received":
            values[name] = began
        elif source == "deliver":
            values[name] = _print_as_it_is
        elif source == "progress":
            bar = stack.enter_context(progress_bar())
            task = bar.add_task("Working")
            values[name] = lambda done, total, bar=bar, task=task: bar.update(
                task, completed=done, total=total
            )
        elif name not in given:
            continue
        elif source == "file":
            with given[name].open("rb") as file:
                values[name] = file.read(MAX_BYTES + 1)
        elif source == "folder":
            new = new_zip if given[name].suffix.lower() == ".zip" else new_folder
            values[name] = stack.enter_context(new(given[name]))
        elif source == "bot":
            values[name] = find_entry(league, given[name])
        elif source == "address":
            values[name] = str(parse_url(given[name])).rstrip("/")
        elif source == "local":
            values[name] = given[name]
    return values


def _confirmed(operation: Operation, league: League, values: dict[str, Any]) -> Any:
    """Run it. If it asks first, ask the person at the terminal."""

    def call() -> Any:
        if operation.needs_service:
            return with_service(league, lambda service: service.run(operation, ORGANISER, values))
        return operation.function(league, ORGANISER, **values)

    try:
        return call()
    except Unconfirmed as question:
        if sys.stdin.isatty() or not question.is_routine:
            for line in question.will:
                note(line)
            if not sys.stdin.isatty():
                raise UserError(
                    "unconfirmed", "nothing has changed", "add --yes to go ahead"
                ) from None
            if not typer.confirm("Go ahead?", err=True):
                raise UserError("unconfirmed", "nothing has changed") from None
    values["confirm"] = True
    return call()


def _print(operation: Operation, league: League, result: Any, given: dict[str, Any]) -> None:
    """Results go to stdout. If that is a token or a file, the sentences go to stderr."""
    tell = note if operation.argument_from("deliver") else say
    if isinstance(result, File) and "file" not in given:
        _print_as_it_is(result.read())
        tell = note
    elif isinstance(result, File):
        say(f"Wrote {save(result, given['file'])}.")
    elif out := operation.argument_from("folder"):
        say(f"Wrote {given[out.name]}.")
    if given.get("as_json"):
        _print_as_it_is(operation.as_json(league, result).decode() + "\n")
    elif given.get("as_csv"):
        _print_as_it_is(tables.CSV_TABLES[type(result)](result))
    elif operation.name == "marks" and "explain" in given:
        tables.print_explanations(league, result)
    elif type(result) in tables.TABLES:
        tables.TABLES[type(result)](league, result)
    elif isinstance(result, Said):
        for sentence in result.sentences:
            tell(sentence)
    for warning in getattr(result, "warnings", []):
        warn(warning)


def _print_as_it_is(data: str | bytes) -> None:
    """Only a spreadsheet that opens a file needs the mark before UTF-8."""
    sys.stdout.flush()
    sys.stdout.buffer.write(data.encode() if isinstance(data, str) else data.removeprefix(BOM_UTF8))
    sys.stdout.buffer.flush()

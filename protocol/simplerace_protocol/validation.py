"""Reading what people type: TOML, and models that are strict about keys and types."""

import re
import reprlib
import tomllib
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Annotated, Any, Self, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from simplerace_protocol.errors import UserError
from simplerace_protocol.text import printable

MAX_TOML_BYTES = 64 * 1024
MAX_MISTAKES = 200  # in one refusal

# By the type of pydantic's error. Each reads well beside a field, and after a key and its value.
_REMEDIES = {
    "missing": "give it a value",
    "greater_than": "use a number above {gt:.15g}",
    "greater_than_equal": "use {ge:.15g} or more",
    "less_than": "use a number below {lt:.15g}",
    "less_than_equal": "use {le:.15g} or less",
    "int_type": "use a whole number",
    "float_type": "use a number",
    "finite_number": "use a finite number",
    "bool_type": "use true or false",
    "string_type": "use a text",
    "string_too_short": "use {min_length} or more characters",
    "string_too_long": "use at most {max_length} characters",
    "list_type": "use a list",
    "too_short": "give at least {min_length}",
    "too_long": "give at most {max_length}",
    "dict_type": "it should be a map",
    "model_type": "it should be a map",
    "literal_error": "use {expected}",
}

# TOML takes the \b of ".\bot.exe" for a backspace, and reports nothing.
_PATH_WITH_ESCAPE = re.compile(
    r"""[\w\s]+=\s*"[^"]*?(\b[A-Z]:\\[bfnrt]\w|\.\\[bfrt]\w|\w\\[bfrt][\w-]{0,99}\.\w)"""
)

Parsed = TypeVar("Parsed")


def _whole_float_to_int(value: object) -> object:
    return int(value) if type(value) is float and value.is_integer() else value


WHOLE = BeforeValidator(_whole_float_to_int)  # after any bounds, or the schema loses them
Integer = Annotated[int, WHOLE]


class Strict(BaseModel):
    """Unknown keys are refused by name, and a null means the same as a missing key."""

    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        kept = {}
        for key, value in data.items():
            if key not in cls.model_fields:
                kept[printable(str(key)[:40])] = value  # so that pydantic can name it
            elif value is not None:
                kept[key] = value
        return kept

    @classmethod
    def parse(cls, data: object, context: object = None) -> Self:
        """Validate the data, or raise one UserError whose `fields` has every wrong key.

        A validator of several keys says which is wrong by the `field` of its own UserError.
        """
        try:
            return cls.model_validate(data, context=context)
        except ValidationError as failure:
            errors = failure.errors(include_url=False)
        # A misspelt key comes first, since it is why another is missing.
        errors.sort(key=lambda error: error["type"] != "extra_forbidden")
        raise together(_mistake(cls, error) for error in errors[:MAX_MISTAKES])


def together(mistakes: Iterable[UserError]) -> UserError:
    """Make one error that says the first mistake, and has the fields of them all."""
    first, *others = mistakes
    fields = dict(first.fields)
    for other in others:
        fields |= {key: text for key, text in other.fields.items() if key not in fields}
    first.fields = fields
    return first


def mistake_at(key: str, error: UserError) -> UserError:
    """Make the same error about this key. Its message in `fields` does not repeat the key."""
    if not key:
        return error
    found = UserError(error.code, f"{key}: {error.cause}", error.remedy, operation=error.operation)
    inner = {f"{key}.{field}": text for field, text in error.fields.items()}
    found.fields = inner or {key: str(error)}
    return found


def unknown_key(key: object, known: Iterable[str]) -> UserError:
    close = get_close_matches(str(key)[:40].lower(), list(known), n=1)
    remedy = f"did you mean {close[0]}?" if close else f"use {', '.join(known)}"
    return UserError("unknown_key", f"unknown key {key!r:.40}", remedy)


def model_in(annotation: Any) -> type[Strict] | None:
    """Find the model in a type such as `list[Goal] | None`."""
    if arguments := get_args(annotation):
        return next(filter(None, map(model_in, arguments)), None)
    return annotation if isinstance(annotation, type) and issubclass(annotation, Strict) else None


def _key(path: Iterable[object]) -> str:
    return ".".join(ascii(str(part)[:40])[1:-1] for part in path)


def _subject(error: Any) -> str:
    """Name what was wrong. A number in a list is easier to find by its value than by its index."""
    match error["loc"], error["input"]:
        case [*path, int()], int() | float() if path:
            return f"a value of {_key(path)}"
    return _key(error["loc"]) or "it"


def _mistake(model: type[Strict], error: Any) -> UserError:
    """Put one of pydantic's errors into our words."""
    kind, key, value = error["type"], _key(error["loc"]), error["input"]
    details = error.get("ctx", {})
    if isinstance(details.get("error"), UserError):
        return mistake_at(key, details["error"])
    if kind == "extra_forbidden":
        return _unknown_key_in(model, error["loc"], value)
    remedy = _REMEDIES[kind].format(**details) if kind in _REMEDIES else error["msg"]
    if kind == "missing":
        found = UserError("missing_key", f"{key} is missing", remedy)
    else:
        found = UserError("bad_value", f"{_subject(error)} was {reprlib.repr(value)}", remedy)
    if kind in ("int_type", "float_type", "bool_type") and isinstance(value, str):
        found.remedy += ", without quotes"
    found.fields = {key: remedy} if key else {}
    return found


def _unknown_key_in(model: type[Strict], path: tuple[str | int, ...], value: object) -> UserError:
    *tables, key = path
    for table in tables:
        if isinstance(table, str) and table in model.model_fields:
            model = model_in(model.model_fields[table].annotation) or model
    error = unknown_key(key, model.model_fields)
    if isinstance(value, dict) and value.keys() & model.model_fields.keys():
        error.remedy = "delete that heading, so that its keys are at the top level"
    found = mistake_at(_key(tables), error)
    found.fields = {_key(path): str(error)}
    return found


def read_toml(
    name: str, data: bytes, loads: Callable[[str], dict[str, Any]] = tomllib.loads
) -> dict[str, Any]:
    """Read a file's keys. Another `loads` raises a SyntaxError for a text that it refuses."""
    lines = _lines_of(name, data)
    try:
        keys = loads("\n".join(lines))
        repr(keys)  # a hexadecimal number can be read, and yet be too long for a message to show
    except (tomllib.TOMLDecodeError, SyntaxError) as error:
        cause = f"{name} is not valid TOML: {error!s:.120}"
        # Before Python 3.14, only the message has the line.
        if place := re.search(r"at line (\d+)|at end of document", str(error)):
            number = min(int(place[1] or len(lines)), len(lines))
            cause += f", in {lines[number - 1]!r:.80}"
        raise UserError(
            "bad_toml", cause, 'write each key once, as key = "text" or key = 5'
        ) from None
    except (RecursionError, ValueError):  # Python limits the digits of a number
        cause = f"{name} is not valid TOML: a value is too long or too deeply nested"
        raise UserError("bad_toml", cause, "shorten it") from None
    for number, line in enumerate(lines, 1):
        if _PATH_WITH_ESCAPE.match(line[:1000]):
            raise UserError(
                "bad_toml",
                f"in {name}, a backslash starts an escape in line {number}, {line!r:.80}",
                "write paths with /, as in bin/bot",
            )
    return keys


def _lines_of(name: str, data: bytes) -> list[str]:
    if len(data) > MAX_TOML_BYTES:
        cause = f"{name} is over {MAX_TOML_BYTES} bytes"
        raise UserError("file_too_large", cause, "keep only its settings")
    remedy = "save it as UTF-8 (in Notepad, choose that encoding under Save As)"
    if b"\0" in data:
        raise UserError("bad_encoding", f"{name} is not UTF-8 text, but perhaps UTF-16", remedy)
    try:
        return re.split(r"\r\n?|\n", data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        number = error.object.count(b"\n", 0, error.start) + 1
        cause = f"{name} is not UTF-8 text in line {number}"
        raise UserError("bad_encoding", cause, remedy) from None


def parse_toml(name: str, data: bytes, parse: Callable[[dict[str, Any]], Parsed]) -> Parsed:
    """Read a file and parse its keys. An error names the file."""
    keys = read_toml(name, data)
    try:
        return parse(keys)
    except UserError as error:
        raise error.within(f"in {name}") from None


def newer_format() -> UserError:
    return UserError("newer_format", "a newer simplerace wrote it", "update simplerace to open it")


def stored_fields(decode: Callable[[bytes], Any], data: bytes, kind: str, otherwise: str) -> Any:
    """Decode a file of ours, which must have this `format` and a `version` that we can read."""
    try:
        fields = decode(data)
    except (ValueError, TypeError, RecursionError):
        fields = None
    if not isinstance(fields, dict) or fields.get("format") != kind:
        raise UserError("bad_file", otherwise)
    if fields.get("version") != 1:
        raise newer_format()
    return fields

"""TOML that a person typed: what it holds, or the line that is wrong and how to correct it."""

import re
import tomllib
from typing import Any

from simplerace_protocol.errors import UserError

MAX_TOML_BYTES = 64 * 1024

_SAVE = "save it as UTF-8 (in Notepad, choose that encoding under Save As)"
_BACKSLASH = "a backslash in double quotes starts an escape; write paths with /, as in bin/bot"

# TOML takes the \b of ".\bot.exe" for a backspace, and reports nothing.
_PATH_WITH_ESCAPE = re.compile(
    r"""[\w\s]+=\s*"[^"]*?(\b[A-Z]:\\[bfnrt]\w|\.\\[bfrt]\w|\w\\[bfrt][\w-]{0,99}\.\w)"""
)

# For a line that TOML refuses. The first pattern that is found in it gives the remedy.
_REMEDIES = {
    r"^\s*(```|~~~)": "that line marks code in Markdown; delete it",
    r"^\{\\rtf": "the file is rich text; save it as plain text",
    r"^\s*(//|;)": "start a comment with #",
    r"^\s*\{": 'that is JSON; write one key = "value" on each line, with no braces',
    r"^[^\"#]*[\u2018-\u201f«»]|^[^\"]*\"[^\"]*[\u201c-\u201f][^\"]*$": (
        'it has curly quotes; type straight ones (") in a plain text editor'
    ),
    r"^[^\"'#]*[\xa0\u2000-\u200f\u202f\u2060\u3000\ufeff]|[\xa0\u200b\u202f]\s*(#|$)": (
        "it has a non-breaking or invisible space; type the line again"
    ),
    r"^\s*[\w-]+\s*:": "write = after the key, in place of the colon",
    r"^\s*\w+ +\w[\w ]*=": "a key has no spaces; join its words with _",
    r"^[^=]*=\s*(#|$)": "the value is missing; give one, or delete the line",
    r"^[^=]*=\s*(?i:true|false|yes|no|on|off)\s*(#|$)": "write true or false, in small letters",
    r"^[^=]*=\s*(\d+[-/.]\d+[-/.]\d|\d+:\d)": (
        "write a date that exists, with the year first, as in 2027-03-01 or 2027-03-01T17:00"
    ),
    r"^[^=]*=\s*-?\d+[,' ]\d": "write a number as 1500 or 1.5, with no comma or space in it",
    r"^[^=]*=\s*[-\u2212]?\.?\d": "write just the number, as in 5 or 0.5, with no unit",
    r"^[^=]*=\s*\"[^\"]*\\[^\"\\]": _BACKSLASH,
    r"^[^=]*=\s*\"[^\"]*$": 'the closing quote (") is missing',
    r"^[^=]*=\s*\"[^\"]*\"\s*[,;]\s*$": "delete the mark after the closing quote",
    r"^[^=]*=\s*\".*\".*\"": "to have double quotes in a text, put single quotes around it",
    r"^[^=]*=\s*[^\s\"'\[{]": 'put text in double quotes, as in key = "text"',
}


def read_toml(name: str, data: bytes) -> dict[str, Any]:
    if len(data) > MAX_TOML_BYTES:
        raise UserError("tbd", f"{name} is over {MAX_TOML_BYTES} bytes", "keep only its settings")
    if b"\0" in data:
        raise UserError("tbd", f"{name} is not UTF-8 text, but perhaps UTF-16", f"{_SAVE}")
    try:
        lines = re.split(r"\r\n?|\n", data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        number = error.object.count(b"\n", 0, error.start) + 1
        raise UserError("tbd", f"{name} is not UTF-8 text in line {number}", f"{_SAVE}") from None
    try:
        keys = tomllib.loads("\n".join(lines))
        repr(keys)  # a hexadecimal number can be read, and yet be too long for a message to show
    except tomllib.TOMLDecodeError as error:
        raise UserError("tbd", f"{name} is not valid TOML{_explain(str(error), lines)}") from None
    except (RecursionError, ValueError):  # Python limits the digits of a number
        raise UserError(
            "tbd",
            f"{name} is not valid TOML: a value is too long or too deeply nested",
            "shorten it",
        ) from None
    for number, line in enumerate(lines, 1):
        if _PATH_WITH_ESCAPE.match(line[:1000]):
            raise UserError("tbd", f"in {name}, line {number} is {line!r:.80}: {_BACKSLASH}")
    return keys


def _explain(error: str, lines: list[str]) -> str:
    place = re.search(r"\(at line (\d+), column \d+\)$", error)
    number = int(place[1]) if place else len(lines)
    line = lines[number - 1][:1000]
    if error.startswith(("Cannot overwrite", "Cannot declare")):
        remedy = "an earlier line has the same key or heading; keep just one of them"
    else:
        fitting = (remedy for pattern, remedy in _REMEDIES.items() if re.search(pattern, line))
        remedy = next(fitting, f'{error:.200}; write each setting as key = "text" or key = 5')
    return f" in line {number}, {line!r:.80}: {remedy}"

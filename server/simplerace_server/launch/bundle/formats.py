"""What people hand in that is no bot: what it is, and what to hand in instead."""

import ast
import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from simplerace_protocol.errors import UserError

CURL_HINT = "send the whole file as the body, as curl --data-binary @FILE does"
GIVE_A_BOT = "give a .py file, weights, or your bot's folder as a zip"
HEAD_BYTES = 256 * 1024  # how much of a file is looked at, to tell what it is

_REPACK = "unpack it, and hand in the bot's folder as a zip"
_EXPORT = "export it as a Python script, and hand in that .py file"
_ADD_MANIFEST = "hand in a zip of its folder, with a bot.toml that says how to run it"


class Format(NamedTuple):
    what: str
    remedy: str
    suffixes: str = ""
    pattern: bytes = rb"(?!)"

    def refusal(self, subject: str) -> UserError:
        return UserError("tbd", f"{subject} is {self.what}, which cannot be run", f"{self.remedy}")


def _source(what: str, kit: str, line: bytes) -> Format:
    remedy = f"hand in a zip of its whole folder, with the bot.toml from `simplerace new {kit}`"
    return Format(f"a single {what} file", remedy, "", rb"(?m)^[ \t]{0,40}(?:%b)" % line)


_OFFICE = Format("an office document", GIVE_A_BOT, ".doc .docx .odt .pptx .xlsx", rb"\xd0\xcf\x11")
_JAR = Format("a Java archive", 'zip it with a bot.toml that has run = "java -jar NAME.jar"')

# Known by how they start.
_FILES = [
    Format("a zip inside a zip or folder", "hand in that zip itself", ".zip"),
    Format("a RAR archive", _REPACK, ".rar", rb"Rar!"),
    Format("a 7z archive", _REPACK, ".7z", rb"7z\xbc\xaf"),
    Format("a gzip archive", _REPACK, ".gz .tgz", rb"\x1f\x8b"),
    Format("a bzip2 archive", _REPACK, ".bz2", rb"BZh\d1AY"),
    Format("an xz archive", _REPACK, ".xz", rb"\xfd7zXZ"),
    Format("a Zstandard archive", _REPACK, ".zst", rb"\x28\xb5\x2f\xfd"),
    Format("a tar archive", _REPACK, ".tar", rb"(?s).{257}ustar(\0|  \0)"),
    Format("a Jupyter notebook", _EXPORT, ".ipynb", rb'(?s)\s*\{\s*"(cells|nbformat|metadata)"'),
    Format("a PDF", GIVE_A_BOT, ".pdf", rb"%PDF-"),
    _OFFICE,
    Format("rich text", "save the code as plain text, in a .py file", ".rtf", rb"\{\\rtf"),
    Format("a web page", GIVE_A_BOT, ".html", rb"(?i)\s*<(!doctype html|html)"),
    Format("a picture", GIVE_A_BOT, ".png .jpg", rb"\x89PNG|\xff\xd8\xff"),
    Format(
        "a compiled program on its own", _ADD_MANIFEST, "", rb"\x7fELF|\xca\xfe\xba\xbe|MZ\x90\0"
    ),
    Format("text in UTF-16", "save it as UTF-8", "", rb"\xff\xfe|\xfe\xff"),
]
# Known by a line, which counts only in a file that is not valid Python.
_TEXTS = [
    Format("a Markdown text", GIVE_A_BOT, "", rb"(?m)^```"),
    _source("C or C++", "c", rb'#include ?[<"]'),
    _source("Java", "java", rb"(public |final ){1,2}class \w|import \w+\.[\w.*]{1,200};"),
    _source(
        "JavaScript",
        "javascript",
        rb"""import .{1,200} from ["']|(const|let|var) .{1,200}require\(""",
    ),
]
_HOW_TO_START = {
    ".java": "like that from `simplerace new java`",
    ".c": "like that from `simplerace new c`",
    ".js": 'with the line run = "node {}"',
    ".mjs": 'with the line run = "node {}"',
    ".jar": 'with the line run = "java -jar {}"',
}


def is_weights(head: bytes) -> bool:
    return head.lstrip().startswith(b"{") and b"simplerace-weights" in head[:200]


def looks_like_python(data: bytes) -> bool:
    if len(data) > HEAD_BYTES:  # a pattern would hold up the whole server for seconds
        return b"\0" not in data and b"import" in data and b"\n" in data
    # curl sends a file's name without @, and with -d drops its line ends.
    statement = rb"(^|[\n\r;:]|\xef\xbb\xbf)[ \t]{0,80}(import\s|from [\w. ]{1,200} import\b)"
    has_import = re.search(statement, data) or b"__import__" in data
    return bool(has_import and b"\0" not in data and re.search(rb"[\n\r;]", data))


def refuse_other_formats(subject: str, data: bytes) -> None:
    """A file's name is not trusted, and an upload has none."""
    head = data[:HEAD_BYTES].removeprefix(b"\xef\xbb\xbf")
    for each in _FILES:
        if re.match(each.pattern, head):
            raise each.refusal(subject)
    for each in _TEXTS:
        if len(data) <= HEAD_BYTES and re.search(each.pattern, head) and not _parses(data):
            raise each.refusal(subject)
    if re.search(rb"(?m)^run ?= ?[\"']", head) and b"import" not in data:
        raise UserError(
            "tbd", f"{subject} is a bot.toml alone", "hand in a zip of its whole folder"
        )


def _parses(data: bytes) -> bool:
    try:
        ast.parse(data)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def listed(names: Iterable[str]) -> str:
    ordered = sorted(names)
    shown = ", ".join(f"{name!r:.60}" for name in ordered[:5])
    return shown + (f" and {len(ordered) - 5} more" if len(ordered) > 5 else "")


def why_no_bot(subject: str, names: list[str]) -> UserError:
    """For a zip or a folder with these files, among which none was found."""
    if "[Content_Types].xml" in names or {"mimetype", "content.xml"} <= set(names):
        return _OFFICE.refusal(subject)
    if "META-INF/MANIFEST.MF" in names:
        return _JAR.refusal(subject)
    by_suffix: dict[str, list[str]] = {}
    for name in names:
        by_suffix.setdefault(PurePosixPath(name).suffix.lower(), []).append(name)
    missing = f"{subject} has no bot.toml"
    for suffix, hint in _HOW_TO_START.items():
        if code := by_suffix.get(suffix):
            name = code[0] if len(code) == 1 and re.fullmatch(r"[\w./-]{1,60}", code[0]) else "FILE"
            return UserError(
                "tbd",
                f"{missing} to say how to start {listed(code)}",
                f"add one {hint.format(name)}",
            )
    if scripts := by_suffix.get(".py"):
        return UserError(
            "tbd",
            f"{missing}, and it is not clear which of {listed(scripts)} starts the bot",
            "name that file bot.py",
        )
    for each in _FILES:
        if found := by_suffix.keys() & each.suffixes.split():
            return each.refusal(f"{missing} or .py file, and {min(by_suffix[min(found)])!r:.60}")
    if not names:
        return UserError("tbd", f"{subject} holds none of your own files", f"{GIVE_A_BOT}")
    return UserError(
        "tbd",
        f"{missing} and no .py file, only {listed(names)}",
        f"add a bot.toml that says how to run your bot, or {GIVE_A_BOT}",
    )

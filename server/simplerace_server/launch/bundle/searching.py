"""Which of many files is the bot: the choice that a person would make, or a refusal."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from simplerace_protocol.errors import UserError
from simplerace_server.launch.bundle.listing import Listing
from simplerace_server.launch.bundle.manifest import MANIFEST, parse_manifest

MAX_FILES_READ = 200  # to see what they do
HEAD_BYTES = 256 * 1024  # how much of each is looked at
GIVE_A_BOT = (
    "give a .py file of plain UTF-8 text, a weights file, or a zip of your bot's folder, which "
    "needs a bot.toml unless it is in Python"
)
# Scripts that lie beside a bot's folder and mention it, but do not start it.
_TOOL = re.compile(r"(setup|conftest|noxfile|tasks|tests?|train|evaluate|plot)(_\w+)?\.py")


class Start(NamedTuple):
    folder: str  # empty, or with a slash at its end
    name: str  # of a manifest, a Python file or weights


def is_manifest(name: str) -> bool:
    """Say whether this name means bot.toml. Editors add .txt, and Windows then hides it."""
    return bool(re.fullmatch(r"bot(\.toml){1,2}(\.txt)?", name.lower()))


def search(subject: str, listing: Listing) -> Start:
    if MANIFEST in listing:
        return Start("", MANIFEST)
    names = [name for name in listing if not re.search(r"(^|/)(\.|node_modules/)", name)]
    names.sort(key=lambda name: (name.count("/"), name))
    readable = [name for name in names if name.lower().endswith((".py", ".json"))]
    heads = {name: listing[name].read(HEAD_BYTES) for name in readable[:MAX_FILES_READ]}
    folders: dict[str, list[str]] = {"": []}
    for name in names:
        cut = name.rfind("/") + 1
        folders.setdefault(name[:cut], []).append(name[cut:])
    starts = [
        Start(folder, name)
        for folder, held in folders.items()
        for name in _starts_in(folder, held, heads)
    ]
    if script := _obvious_script(folders[""], starts, listing):
        return Start("", script)
    if not starts:
        starts = [Start("", name) for name, head in heads.items() if is_weights(head)]
    if not starts:
        raise why_no_bot(subject, names)
    # What lies inside a bot's folder is a part of that bot.
    outer = {start.folder for start in starts}
    starts = [start for start in starts if outer.isdisjoint(_parents(start.folder))]
    if len(starts) > 1:
        paths = listed(start.folder + start.name for start in starts)
        remedy = "hand in only the one that is to play"
        if len({start.folder for start in starts}) == 1 and starts[0].name.endswith(".py"):
            remedy = "it has no bot.toml, so name the one that is to play bot.py"
        raise UserError("several_bots", f"{subject} holds several bots: {paths}", remedy)
    return starts[0]


def _parents(folder: str) -> list[str]:
    return ["", *(folder[: slash.end()] for slash in re.finditer("/", folder))][:-1]


def _starts_in(folder: str, names: list[str], heads: dict[str, bytes]) -> list[str]:
    if MANIFEST in names:
        return [MANIFEST]
    if manifests := [name for name in names if is_manifest(name)]:
        return manifests
    if "bot.py" in names:
        return ["bot.py"]
    code = {name: heads.get(folder + name, b"") for name in names if name.lower().endswith(".py")}
    usual = [name for name in code if name.lower() in ("main.py", "bot.py", "__main__.py")]
    if len(usual) == 1 and any(
        path.startswith(folder) and b"simplerace" in head.lower() for path, head in heads.items()
    ):
        return usual
    return [
        name
        for name, head in code.items()
        if b"simplerace" in head and re.search(rb"(?<![\w.])(?<!def )(simplerace\.)?run\(", head)
    ]


def _obvious_script(names: list[str], starts: list[Start], listing: Listing) -> str | None:
    """bot.py or the only Python file at the top, unless the rest shows that it is not the bot."""
    scripts = [name for name in names if name.lower().endswith(".py")]
    if "bot.py" not in scripts and len(scripts) != 1:
        return None
    script = "bot.py" if "bot.py" in scripts else scripts[0]
    if manifest := next(filter(is_manifest, names), None):
        return (
            script if parse_manifest(listing[manifest].read(HEAD_BYTES)).script == script else None
        )
    if not starts or Start("", script) in starts:
        return script
    if _TOOL.fullmatch(script):
        return None
    # It may start a bot that lies in a folder, or be just the script that draws a report's plots.
    code = listing[script].read(HEAD_BYTES)
    tops = {start.folder.split("/")[0].encode() for start in starts}
    is_bot = b"simplerace" in code.lower() or not tops.isdisjoint(re.findall(rb"[\w-]+", code))
    return script if is_bot else None


def is_weights(head: bytes) -> bool:
    return head.lstrip().startswith(b"{") and b"simplerace-weights" in head[:200]


def listed(names: Iterable[str]) -> str:
    ordered = sorted(names)
    shown = ", ".join(f"{name!r:.60}" for name in ordered[:5])
    return shown + (f" and {len(ordered) - 5} more" if len(ordered) > 5 else "")


def why_no_bot(subject: str, names: list[str]) -> UserError:
    """Make the refusal for a zip or a folder with these files, among which no bot was found."""
    if not names:
        return UserError("not_a_bot", f"{subject} holds none of your own files", GIVE_A_BOT)
    if scripts := [name for name in names if name.lower().endswith(".py")]:
        return UserError(
            "unclear_script",
            f"{subject} has no bot.toml, and it is not clear which of {listed(scripts)} starts "
            "the bot",
            "name that file bot.py",
        )
    cause = f"{subject} has no bot.toml and no .py file, only {listed(names)}"
    return UserError("not_a_bot", cause, GIVE_A_BOT)

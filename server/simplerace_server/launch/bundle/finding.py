"""Finding the bot in a file, a folder, a zip or an upload, for every command and page."""

import ast
import io
import json
import posixpath
import re
import sys
from codecs import BOM_UTF8
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from simplerace_protocol.errors import UserError
from simplerace_server.launch.bundle import layout, listing
from simplerace_server.launch.bundle.listing import Files, Listing, check_limits, inside, list_files
from simplerace_server.launch.bundle.manifest import (
    MANIFEST,
    Manifest,
    manifest_for,
    parse_manifest,
)
from simplerace_server.launch.bundle.searching import (
    GIVE_A_BOT,
    HEAD_BYTES,
    is_manifest,
    is_weights,
    listed,
    search,
    why_no_bot,
)

CURL_HINT = "send the whole file as the body, as curl --data-binary @FILE does"
RUN_WEIGHTS = "python -m simplerace_bots weights.json"

CheckWeights = Callable[[bytes], bytes]  # refuses a weights file, or gives its standard form

_MARK = re.compile(r"(.*/)?(pyvenv\.cfg|conda-meta/[^/]+)")
_PARTS_OF_A_VENV = re.compile(
    r"pyvenv\.cfg$|lib64($|/)|lib/python\d|Lib/site-packages/|(bin|Scripts|[Ii]nclude|share)/"
)


class Found(NamedTuple):
    manifest: Manifest
    listing: Listing  # with a bot.toml
    place: Path | None = None  # its folder or its one Python file, unless it is in a zip

    def files(self) -> Files:
        """All that it needs on another machine."""
        script = self.manifest.script
        if script and script not in self.listing:
            others = [name for name in self.listing if name.lower().endswith(".py")]
            remedy = f"correct it to one of {listed(others)}" if others else "add that file"
            raise UserError(
                "missing_script", f"{MANIFEST} runs {script!r:.60}, which is not there", remedy
            )
        if self.place and self.place.is_file():
            _refuse_without_its_modules(self.place)
        return listing.read_all(without_environments(self.listing, self.manifest))


def find_bot(source: Path | bytes, check_weights: CheckWeights | None = None) -> Found:
    """Find the bot in a file, a folder, or the body of a request."""
    if isinstance(source, bytes):
        if source.count(b"PK\1\2") > listing.MAX_LISTED:
            raise UserError(
                "bot_too_large", "the zip has far too many files", "leave out .git and environments"
            )
        return _in_file("the upload", source, None, check_weights)
    subject = f"{source.resolve().name!r:.80}"
    if source.is_dir():
        return _in_listing(subject, listing.list_folder(source), source, check_weights)
    listing.check_size(1, source.stat().st_size)
    return _in_file(subject, source.read_bytes(), source, check_weights)


def read_bot(source: Path | bytes, check_weights: CheckWeights | None = None) -> Files:
    return find_bot(source, check_weights).files()


def _in_file(subject: str, data: bytes, path: Path | None, check: CheckWeights | None) -> Found:
    suffix = path.suffix.lower() if path else ""
    is_zip = data.startswith((b"PK\3\4", b"PK\5\6"))
    if is_zip and not path and b"PK\5\6" not in data:
        raise UserError("damaged_zip", "the zip cannot be read, as its end is missing", CURL_HINT)
    if check and is_weights(data[:HEAD_BYTES]):
        return _of_weights(data, check)
    if is_zip or suffix == ".zip":
        return _in_listing(subject, listing.list_zip(io.BytesIO(data)), None, check)
    if suffix == ".py":
        _require_source(subject, data[:HEAD_BYTES])
    if suffix == ".py" or _is_python(data):
        return _with_manifest(list_files({"bot.py": data}), manifest_for("bot.py"), path)
    # A body that has line ends was not spoilt by curl.
    remedy = GIVE_A_BOT if path or b"\n" in data else f"{GIVE_A_BOT}. With curl, {CURL_HINT}"
    raise UserError("not_a_bot", f"{subject} is neither a zip nor a Python bot", remedy)


def _in_listing(
    subject: str, members: Listing, folder: Path | None, check: CheckWeights | None
) -> Found:
    installed = environments(members)
    own = {name: member for name, member in members.items() if name not in installed}
    wrapper = listing.wrapper_of(own)
    start = search(subject, inside(own, wrapper))
    everything, members = members, inside(members, wrapper + start.folder)
    place = folder / wrapper / start.folder if folder else None
    member = members[start.name]
    if is_manifest(start.name):
        if start.name != MANIFEST:
            del members[start.name]
        manifest = member.read(HEAD_BYTES)
    elif start.name.lower().endswith(".py"):
        manifest = manifest_for(start.name)
    elif check:
        return _of_weights(member.read(min(member.size, listing.MAX_BYTES)), check)
    else:
        raise why_no_bot(subject, list(own))
    found = _with_manifest(members, manifest, place)
    script = found.manifest.script or start.name
    if script in members and script.lower().endswith(".py"):
        _require_source(f"{script!r:.80}", members[script].read(HEAD_BYTES))
    if working := found.manifest.folder:
        if not any(PurePosixPath(working) in PurePosixPath(name).parents for name in members):
            raise UserError(
                "bad_folder",
                f"{MANIFEST} names the folder {working!r:.60}, which is not there",
                "correct it, or delete that line",
            )
        return found
    # What was given may itself be a package, which needs a name.
    top = folder.resolve().name if folder else "bot"
    around = {f"{top}/{name}": each for name, each in everything.items() if name not in installed}
    path = PurePosixPath(top, wrapper, start.folder, start.name)
    return _with_surroundings(path, manifest, around, folder and folder.resolve().parent) or found


def _with_surroundings(
    start: PurePosixPath, manifest: bytes, around: Listing, base: Path | None
) -> Found | None:
    """The bot with its package and the files around it that it names, if it needs either."""
    package = None if is_manifest(start.name) else layout.package_of(start, around)
    home = working = start.parent
    if package:
        home, working = package, package.parent
        module = ".".join(start.relative_to(working).with_suffix("").parts)
        if not re.fullmatch(r"\w[\w.-]*", module):
            raise UserError(
                "bad_package",
                f"the bot is a package, and Python cannot import {module!r:.80}",
                "use only letters, digits and _ in those names",
            )
        manifest = f'run = "python -m {module.removesuffix(".__main__")}"\n'.encode()
    own = {name: each for name, each in around.items() if name.startswith(f"{home}/")}
    extra = layout.neighbours(home, around, is_package=bool(package))
    try:
        check_limits(extra and own | extra)
    except UserError:
        extra = {}  # the code may only happen to have a large folder's name in it
    if not (package or extra):
        return None
    root = PurePosixPath(posixpath.commonpath([str(working), *map(posixpath.dirname, extra)]))
    if root != working:
        line = f"folder = {json.dumps(str(working.relative_to(root)), ensure_ascii=False)}\n"
        manifest = line.encode() + manifest.removeprefix(BOM_UTF8)
    members = inside(own | extra, f"{root}/" if root.name else "")
    return _with_manifest(members, manifest, base and base / root)


def _is_python(data: bytes) -> bool:
    """Say whether a file with no telling name is a Python program that imports something."""
    data = data.removeprefix(BOM_UTF8)
    if len(data) > HEAD_BYTES:  # parsing it would hold up the whole server for seconds
        has_import = data.startswith((b"import ", b"from ")) or b"\nimport " in data
        return b"\0" not in data and (has_import or b"\nfrom " in data)
    if _parses(data):
        return bool(re.search(rb"(?m)(^|[\r;:])[ \t]{0,80}(import|from)\s|__import__", data))
    # A mistake further down is shown when it runs. The semicolon is how Java's imports differ.
    first_import = re.search(rb"(?m)^(import|from) [^;\n]{1,200}\n", data)
    return bool(first_import and _parses(data[: first_import.end()]))


def _parses(data: bytes) -> bool:
    try:
        ast.parse(data)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _require_source(subject: str, head: bytes) -> None:
    """Refuse a document or a binary file that was only given the ending .py."""
    if b"\0" in head or head.lstrip().startswith((b"{", b"<")):
        raise UserError("not_a_bot", f"{subject} is not plain Python text", GIVE_A_BOT)


def _with_manifest(members: Listing, manifest: bytes, place: Path | None) -> Found:
    return Found(parse_manifest(manifest), list_files({MANIFEST: manifest}) | members, place)


def _of_weights(data: bytes, check: CheckWeights) -> Found:
    manifest = f'run = "{RUN_WEIGHTS}"\n'.encode()
    return _with_manifest(list_files({"weights.json": check(data)}), manifest, None)


def _refuse_without_its_modules(script: Path) -> None:
    imported = re.findall(rb"(?m)^(?:import|from) (\w{1,100})", script.read_bytes())
    known = {"simplerace", script.stem, *sys.stdlib_module_names}
    for name in sorted({each.decode() for each in imported} - known):
        if script.with_name(f"{name}.py").is_file():
            raise UserError(
                "missing_module",
                f"{script.name!r:.80} imports {name}.py, which would be left behind",
                "give the folder that holds both",
            )


def environments(listing: Listing) -> dict[str, str]:
    """For each file that belongs to a virtual or conda environment, that environment's folder."""
    roots = {found[1] or "" for name in listing if (found := _MARK.fullmatch(name))}
    # After `python -m venv .` the bot's own files lie among the environment's.
    own = (name for name in listing if name.endswith((".py", MANIFEST)))
    mixed = {name[: name.rfind("/") + 1] for name in own}
    mixed = {root for root in roots & mixed if f"{root}pyvenv.cfg" in listing}
    found_in = {}
    for name in listing if roots else ():
        for end in (0, *(slash.end() for slash in re.finditer("/", name))):
            root = name[:end]
            if root in roots and (root not in mixed or _PARTS_OF_A_VENV.match(name, end)):
                found_in[name] = root
                break
    return found_in


def without_environments(listing: Listing, manifest: Manifest) -> Listing:
    """What is to be handed in. An environment stays only if bot.toml uses it."""
    roots = environments(listing)
    used = {
        root
        for root in set(roots.values())
        if manifest.mentions(rf"(?<![\w.-]){re.escape((root or 'bin/')[:-1])}[/\\]")
    }
    kept = {}
    for name, member in listing.items():
        if roots.get(name) in used and member.is_link:
            raise UserError(
                "local_environment",
                f"{MANIFEST} uses the environment in {roots[name] or '.'!r:.60}, which works "
                "only on your machine",
                'start the bot with plain "python" instead',
            )
        is_npm_link = member.is_link and "node_modules/.bin/" in name
        if (name not in roots or roots[name] in used) and not is_npm_link:
            kept[name] = member
    return _without_unused_modules(kept, manifest)


def _without_unused_modules(listing: Listing, manifest: Manifest) -> Listing:
    """Drop node_modules if it is too large and cannot be needed.

    A league builds with no network, so it stays otherwise.
    """
    own = {name: each for name, each in listing.items() if "node_modules" not in name.split("/")}
    has_javascript = any(PurePosixPath(name).suffix in (".js", ".mjs", ".cjs") for name in own)
    if manifest.script and not has_javascript:
        try:
            check_limits(listing)
        except UserError:
            return own
    return listing

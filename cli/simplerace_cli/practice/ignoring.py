"""Which of a bot's files stay on its author's machine: `.env`, and what `.gitignore` names."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from simplerace_cli import logins
from simplerace_protocol.errors import UserError
from simplerace_server.launch import bundle
from simplerace_server.launch.bundle.ignored import OWN_FILE, secrets_in

HEAD_BYTES = 256 * 1024
SOURCES = (".py", ".js", ".mjs", ".cjs", ".java", ".c", ".h", ".cc", ".cpp", ".go", ".rs", ".php")
SOURCES_AND_SETTINGS = (*SOURCES, ".pl", ".sh", ".json", ".toml", ".yaml", ".yml")
_OUTPUT = ("", ".exe", ".o", ".class", ".log")  # the endings of what a build or a run makes
_STRING_OR_IMPORT = re.compile(r"""(?m)["'`][^"'`\n]{1,300}["'`]|^[ \t]{0,80}(?:from|import) .*""")
_WORD = re.compile(r"[\w.-]+")


class Selection(NamedTuple):
    found: bundle.Found  # without what is left out
    left_out: list[str]
    needed: list[str]  # those that the code names, and that the author has not decided on

    def why_incomplete(self) -> UserError | None:
        if not self.needed:
            return None
        return UserError(
            "ignored_file_needed",
            f"your code names {bundle.listed(self.needed)}, which is ignored and so left out",
            f"in the file {Path(self.found.place or '', OWN_FILE)}, write the line "
            f"!{self.needed[0]} to hand that in, or the same line without ! to leave it out",
        )


class _Rules(NamedTuple):
    folder: Path
    patterns: GitIgnoreSpec

    def ignores(self, path: Path, *, is_folder: bool = False) -> bool | None:
        """None if no line is about this path."""
        if self.folder not in path.parents:
            return None
        name = path.relative_to(self.folder).as_posix()
        return self.patterns.check_file(f"{name}/" if is_folder else name).include


def select(found: bundle.Found) -> Selection:
    """Choose what is handed in. Of a zip, which was packed on purpose, only `.env` is left out."""
    listing = bundle.without_environments(found.listing, found.manifest)
    place = found.place.resolve() if found.place and found.place.is_dir() else None
    own = _patterns(place / OWN_FILE) if place else GitIgnoreSpec.from_lines([])
    rules = [*_git_rules(place, [*listing])] if place else []
    tokens = logins.path().resolve()
    secrets = set(secrets_in(listing))
    left_out: list[str] = []
    undecided: list[str] = []
    for name in sorted(listing.keys() - {bundle.MANIFEST, OWN_FILE}):  # the league reads both
        decided = own.check_file(name).include
        if decided or (place and place / name == tokens):
            left_out.append(name)
        elif name in secrets:
            (undecided if place else left_out).append(name)
        # A league has no network, so it could not get node_modules for itself.
        elif place and decided is None and "node_modules" not in name.split("/"):
            said = (each.ignores(place / name) for each in reversed(rules))
            if next((each for each in said if each is not None), False):
                undecided.append(name)
    gone = {*left_out, *undecided}
    kept = found._replace(listing={name: listing[name] for name in listing if name not in gone})
    return Selection(kept, sorted(gone), _named_by(kept, undecided) if undecided else [])


def without_classes(found: bundle.Found) -> bundle.Found:
    """Leave out the classes that the Java starter's build makes again from their sources."""
    if not re.match(r"javac .*-d classes ", found.manifest.build or ""):
        return found

    def is_rebuilt(name: str) -> bool:
        compiled = re.fullmatch(r"classes/([^$]+)(\$.*)?\.class", name)
        return compiled is not None and f"{compiled[1]}.java" in found.listing

    kept = {name: member for name, member in found.listing.items() if not is_rebuilt(name)}
    return found._replace(listing=kept)


def is_output(name: str) -> bool:
    return PurePosixPath(name).suffix in _OUTPUT


def _patterns(path: Path) -> GitIgnoreSpec:
    data = path.read_bytes() if path.is_file() else b""
    patterns = GitIgnoreSpec.from_lines([])
    for line in bundle.text_of(data).splitlines():
        try:
            # A row of stars means what two do, but each more would multiply the time to match.
            patterns += GitIgnoreSpec.from_lines([re.sub(r"\*{3,}", "**", line)])
        except (ValueError, re.error):
            continue  # as git does with a line that is no pattern
    return patterns


def _git_rules(place: Path, names: list[str]) -> Iterator[_Rules]:
    """Read each .gitignore, from the top of the repository downwards."""
    top = next((each for each in (place, *place.parents) if os.path.lexists(each / ".git")), place)
    above = [each for each in place.parents if each.is_relative_to(top)]
    inside = [(place / name).parent for name in names if PurePosixPath(name).name == ".gitignore"]
    for folder in sorted([*above, *inside]):
        rules = _Rules(folder, _patterns(folder / ".gitignore"))
        # Rules that name the whole bot say nothing of its files. `python -m venv .` writes such.
        if not (rules.ignores(place, is_folder=True) or (folder / "pyvenv.cfg").exists()):
            yield rules


def _named_by(found: bundle.Found, ignored: list[str]) -> list[str]:
    """The ignored files that the code names, or whose folders or endings it names."""
    manifest = found.manifest
    words = set(_WORD.findall(f"{manifest.build or ''} {manifest.run}"))
    if manifest.build:
        words = {word for word in words if not is_output(word)}
    for name, member in found.listing.items():
        is_own = name != bundle.MANIFEST and "node_modules" not in name.split("/")
        if is_own and name.endswith(SOURCES_AND_SETTINGS):
            for text in _STRING_OR_IMPORT.findall(member.read(HEAD_BYTES).decode(errors="replace")):
                words.update(_WORD.findall(text.replace(".", " ") if "import " in text else text))
    if "dotenv" in words:  # that library reads the file without naming it
        words.add(".env")
    kept_folders = {folder for name in found.listing for folder in PurePosixPath(name).parents}

    def is_named(path: PurePosixPath) -> bool:
        names = {path.name, *(each.name for each in path.parents if each not in kept_folders)}
        if not is_output(path.name):
            names |= {path.stem, path.suffix, path.name.partition(".")[0]}
        return path.suffix != ".log" and not words.isdisjoint(names)

    return [name for name in ignored if is_named(PurePosixPath(name))]

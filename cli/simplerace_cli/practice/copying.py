"""Playing a copy of what would be handed in, while speaking of the author's own files."""

import logging
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from simplerace_cli.practice.ignoring import is_output
from simplerace_server.launch import bundle
from simplerace_server.launch.starting import Program

log = logging.getLogger(__name__)
_ABSOLUTE_PATH = re.compile(rb"""["']((?:~?/|[A-Za-z]:[/\\])[^"'\n\0]{1,200})["']""")
_QUOTED = re.compile(r"""['"]([^'"\n]{1,200})['"]""")
_WORD = re.compile(r"[\w./\\-]{1,200}\.\w{1,20}")


@contextmanager
def copy_of(files: bundle.Files, original: Path | None) -> Iterator[Path]:
    """Make a temporary folder with these files. What is written there is kept in `original`."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch).resolve() / "bot"
        bundle.write_files(files, folder)
        own = {name: _modified(original / name) for name in files} if original else {}
        for name, modified in own.items():
            if modified is not None:  # `make` goes by these times
                os.utime(folder / name, ns=(modified, modified))
        copied = {name: _modified(folder / name) for name in files}
        builds = bundle.MANIFEST in files and bundle.parse_manifest(files[bundle.MANIFEST]).build
        try:
            yield folder
        finally:
            if original:
                for name in bundle.list_folder(folder):
                    # An ignored product of the build is made again each time, which is no news.
                    is_rebuilt = builds and is_output(name) and name not in files
                    if is_rebuilt and (original / name).exists():
                        continue
                    if _modified(folder / name) != copied.get(name):
                        _keep(folder / name, original / name, own.get(name))


def _modified(path: Path) -> int | None:
    return path.lstat().st_mtime_ns if os.path.lexists(path) else None


def _keep(written: Path, own: Path, modified: int | None) -> None:
    """Keep a file that the bot wrote, but never in place of one that it did not see."""
    if _modified(own) != modified:
        log.warning("%s was not replaced, as the bot wrote its own without seeing it.", own)
        return
    try:
        own.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(written, own)
    except OSError as error:
        log.warning("The bot wrote %s, which could not be kept: %s.", own, error.strerror)


def warn_of_full_paths(files: bundle.Files, original: Path) -> None:
    """Warn of the author's files that the code names by a full path, as even a copy finds those."""
    for name, data in files.items():
        if not name.endswith((".py", ".js", ".java", ".c", ".cpp", ".go", ".rs", ".php")):
            continue
        for text in sorted(set(_ABSOLUTE_PATH.findall(data))):
            path = Path(os.path.expanduser(text.decode(errors="replace")))  # noqa: PTH111
            is_own = path.is_relative_to(Path.home()) or path.is_relative_to(original.parent)
            if is_own and os.path.isfile(path):  # noqa: PTH113, as Path raises for a long name
                log.warning(
                    "%s names %s, which a league does not have. Keep that file in the bot's "
                    "folder, and name it by a path from there.",
                    name,
                    path,
                )


def with_own_paths(output: str, program: Program) -> str:
    """Name the author's files in a bot's output, in place of their copies."""
    if not (program.original and program.folder):
        return output
    return output.replace(str(program.folder), str(program.original))


def file_left_out(output: str, program: Program) -> Path | None:
    """A file that the end of the output names, which the author has and the copy lacks."""
    if not (program.original and program.folder and program.working_folder):
        return None
    end = output[-2000:].replace("\\\\", "\\")
    modules = re.findall(r"No module named '(\w+)", end)
    for name in (*(f"{each}.py" for each in modules), *_QUOTED.findall(end), *_WORD.findall(end)):
        copy = program.working_folder / name
        if copy.is_relative_to(program.folder.parent):
            own = os.path.normpath(program.original / os.path.relpath(copy, program.folder))
            if os.path.exists(own) and not os.path.exists(copy):  # noqa: PTH110, as above
                return Path(own)
    return None

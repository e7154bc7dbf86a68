"""A bot as its author hands it over: a .py file, or a folder or zip with a bot.toml."""

import hashlib
import io
import os
import re
import shlex
import stat
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import BinaryIO

from pydantic import Field

from simplerace_errors import UserError
from simplerace_protocol.validation import Strict, parse_toml

MANIFEST = "bot.toml"
MAX_BYTES = 200 * 1024 * 1024  # unpacked
MAX_FILES = 5000
MAX_DEPTH = 32
MAX_ZIP_MEMBERS = 100_000  # clutter included: merely listing them takes memory
CURL_HINT = "send the whole file as the body, as curl --data-binary @FILE does"
CLUTTER = {"__MACOSX", ".DS_Store", "Thumbs.db", "__pycache__", ".git", ".venv"}

Files = dict[str, bytes]  # by relative path, with forward slashes


class Manifest(Strict):
    build: str | None = None
    run: str = Field(min_length=1)


def parse_manifest(data: bytes) -> Manifest:
    return parse_toml(MANIFEST, data, Manifest.parse)


def default_manifest(names: list[str]) -> bytes:
    """With no bot.toml, bot.py or a lone .py file is the bot."""
    scripts = [name for name in names if name.lower().endswith(".py") and "/" not in name]
    if "bot.py" not in scripts and len(scripts) != 1:
        example = "python " + min(scripts)[:40] if scripts else "java Bot"
        raise UserError(
            f"there is no {MANIFEST} and no bot.py; name one .py file, or add a {MANIFEST} beside "
            f'the code, with a line such as run = "{example}"'
        )
    script = "bot.py" if "bot.py" in scripts else scripts[0]
    # Windows knows only double quotes, inside which a POSIX shell still reads these four.
    quoted = shlex.quote(f"./{script}") if set(script) & set('"$`\\') else f'"./{script}"'
    command = f"python {quoted}".replace("\\", "\\\\").replace('"', '\\"')
    return f'run = "{command}"\n'.encode()


def read_zip(path: Path | BinaryIO) -> Files:
    """The files of a zip, without its wrapper folder or what archivers add."""
    files: Files = {}
    try:
        with zipfile.ZipFile(path) as archive:
            for name, member in _members(archive):
                if member.header_offset < 0:
                    raise zipfile.BadZipFile("a file lies before its start")
                with archive.open(member) as stream:
                    files[name] = stream.read(member.file_size)  # never more than it declares
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError, OSError) as error:
        if isinstance(error, OSError) and error.filename:  # not opened; the rest are bad offsets
            raise
        raise UserError(
            f"the zip cannot be read ({error!s:.100}); make it again, with no password"
        ) from None
    while files and all("/" in name for name in files):
        if len({name.partition("/")[0] for name in files}) > 1:
            break
        files = {name.partition("/")[2]: data for name, data in files.items()}
    if clash := {str(folder) for name in files for folder in PurePosixPath(name).parents} & {
        *files
    }:
        raise UserError(f"the zip has both a file and a folder named {min(clash)!r:.80}")
    return files


def _members(archive: zipfile.ZipFile) -> Iterator[tuple[str, zipfile.ZipInfo]]:
    count = size = 0
    for member in archive.infolist():
        text = member.filename.replace("\\", "/")
        name = PurePosixPath(text)
        if text.endswith("/") or not name.parts or CLUTTER & set(name.parts):
            continue
        has_drive = any(PureWindowsPath(part).drive for part in name.parts)
        if name.is_absolute() or ".." in name.parts or has_drive:
            raise UserError(f"{text!r:.80} in the zip points outside it; zip the bot's folder")
        if len(name.parts) > MAX_DEPTH or max(len(part.encode()) for part in name.parts) > 255:
            raise UserError(f"the path {text!r:.80} in the zip is too long; shorten it")
        if stat.S_ISLNK(member.external_attr >> 16):
            raise UserError(f"{text!r:.80} in the zip is a link; put the file itself in")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise UserError("the zip uses an unusual compression; make it again with deflate")
        count, size = count + 1, size + member.file_size
        check_size(count, size)
        yield str(name), member


def check_size(count: int, size: int) -> None:
    if count > MAX_FILES or size > MAX_BYTES:
        raise UserError(
            f"a bot may have {MAX_FILES} files and {MAX_BYTES >> 20} MB; "
            "leave out data and environments that it does not need to play"
        )


def read_bot(path: Path) -> Files:
    """The files of a .py file, a zip or a folder."""
    if path.is_dir():
        return _read_folder(path)
    check_size(1, path.stat().st_size)
    if path.suffix.lower() == ".zip":
        return read_zip(path)
    if path.suffix.lower() == ".py":
        return {"bot.py": path.read_bytes()}
    raise UserError(f"{path.name!r:.80} is not a bot; hand in a .py file, weights, zip or folder")


def read_upload(data: bytes) -> Files:
    """The files of a request's body, which is a zip or a Python file."""
    if data.startswith((b"PK\3\4", b"PK\5\6")):
        if data.count(b"PK\1\2") > MAX_ZIP_MEMBERS:
            raise UserError("the zip has far too many files; leave out .git and environments")
        if b"PK\5\6" not in data:
            raise UserError(f"the zip cannot be read, as its end is missing; {CURL_HINT}")
        return read_zip(io.BytesIO(data))
    # curl sends a file's name without @, and with -d drops its line ends.
    if b"\0" in data or b"import" not in data or not re.search(rb"[\n\r;]", data):
        raise UserError(f"that is neither a zip nor a Python bot in UTF-8; {CURL_HINT}")
    return {"bot.py": data}


def _read_folder(folder: Path) -> Files:
    files: Files = {}
    size = 0
    for parent, folders, names in os.walk(folder):
        folders[:] = set(folders) - CLUTTER
        for name in {*folders, *names} - CLUTTER:
            path = Path(parent, name)
            if path.is_symlink():  # it could point at the league's own files
                raise UserError(f"{path} is a link; put the file itself in")
            if path.is_file():
                size += path.stat().st_size
                check_size(len(files) + 1, size)
                files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return files


def pack(files: Files) -> tuple[str, bytes]:
    """The hash of an entry's names and contents, and a zip that is sure to have a bot.toml."""
    if MANIFEST not in files:
        files = files | {MANIFEST: default_manifest(list(files))}
    parse_manifest(files[MANIFEST])
    listing, packed = hashlib.sha256(), io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name in sorted(files):
            data = runnable(name, files[name])
            listing.update(f"{hashlib.sha256(data).hexdigest()}  {name}\n".encode())
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return listing.hexdigest(), packed.getvalue()


def runnable(name: str, data: bytes) -> bytes:
    """A script that was saved on Windows does not run until it has Unix line ends."""
    is_script = name.endswith(".sh") or (data.startswith(b"#!") and b"\0" not in data)
    return data.replace(b"\r\n", b"\n") if is_script else data


def write_files(files: Files, folder: Path) -> None:
    for name, data in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(runnable(name, data))
        path.chmod(0o755)  # zips lose the run bit

"""A bot's files in a zip or a folder. They are listed first, and read only if they are needed."""

import hashlib
import io
import os
import posixpath
import stat
import unicodedata
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import BinaryIO, NamedTuple

from simplerace_protocol.errors import UserError
from simplerace_server.launch.bundle.manifest import MANIFEST, manifest_for, parse_manifest

MAX_BYTES = 200 * 1024 * 1024  # unpacked
MAX_FILES = 5000
MAX_DEPTH = 32
MAX_LISTED = 100_000  # environments included: merely listing them takes memory
CLUTTER = {"__MACOSX", ".DS_Store", "Thumbs.db", "__pycache__", ".git", ".venv"}
UTF8_FLAG = 0x800


class ListedFile(NamedTuple):
    size: int
    is_link: bool
    read: Callable[[int], bytes]  # takes the most bytes to give


# Both are by relative path, with forward slashes.
Files = dict[str, bytes]
Listing = dict[str, ListedFile]


def list_files(files: Files) -> Listing:
    def member(data: bytes) -> ListedFile:
        return ListedFile(len(data), False, lambda most: data[:most])

    return {name: member(data) for name, data in files.items()}


def list_folder(folder: Path) -> Listing:
    """List a folder's files.

    Upper levels come first, so a bot is found even if the listing is cut short.
    """
    listing: Listing = {}
    waiting = deque([folder])
    while waiting and len(listing) < MAX_LISTED:
        with suppress(PermissionError), os.scandir(waiting.popleft()) as entries:
            for entry in (each for each in entries if each.name not in CLUTTER):
                path = Path(entry)
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(path)
                elif entry.is_symlink() or entry.is_file():
                    size = entry.stat(follow_symlinks=False).st_size
                    member = ListedFile(size, entry.is_symlink(), partial(_read_file, path))
                    listing[path.relative_to(folder).as_posix()] = member
    # What was not listed can be played where it is, but counts as too large to hand in.
    for path in waiting:
        listing[path.relative_to(folder).as_posix()] = ListedFile(
            MAX_BYTES + 1, False, lambda _: b""
        )
    return listing


def _read_file(path: Path, most: int) -> bytes:
    if not path.is_file():  # a link to a folder, or to nothing
        return b""
    with path.open("rb") as file:
        return file.read(most)


def list_zip(file: BinaryIO) -> Listing:
    with _explaining_damage():
        archive = zipfile.ZipFile(file)
    listing: Listing = {}
    for member in archive.infolist():
        text = _name_of(member).replace("\\", "/")
        name = PurePosixPath(text)
        if text.endswith("/") or not name.parts or CLUTTER & set(name.parts):
            continue
        has_drive = any(PureWindowsPath(part).drive for part in name.parts)
        if name.is_absolute() or ".." in name.parts or has_drive:
            raise UserError(
                "path_outside_zip",
                f"{text!r:.80} in the zip points outside it",
                "zip the bot's folder",
            )
        if len(name.parts) > MAX_DEPTH or max(len(part.encode()) for part in name.parts) > 255:
            raise UserError(
                "path_too_long", f"the path {text!r:.80} in the zip is too long", "shorten it"
            )
        is_link = stat.S_ISLNK(member.external_attr >> 16)
        listing[str(name)] = ListedFile(member.file_size, is_link, partial(_unzip, archive, member))
    return listing


def _name_of(member: zipfile.ZipInfo) -> str:
    """Decode a member's name.

    macOS writes UTF-8 without saying so, and writes an accent apart from its letter.
    """
    if not member.flag_bits & UTF8_FLAG:
        with suppress(UnicodeError):
            return unicodedata.normalize("NFC", member.filename.encode("cp437").decode())
    return member.filename


def _unzip(archive: zipfile.ZipFile, member: zipfile.ZipInfo, most: int) -> bytes:
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise UserError(
            "unsupported_zip", "the zip uses an unusual compression", "make it again with deflate"
        )
    if member.flag_bits & 1:
        raise UserError("unsupported_zip", "the zip has a password", "make it again without one")
    with _explaining_damage():
        if not 0 <= member.header_offset < archive.start_dir:
            raise zipfile.BadZipFile("a file lies outside it")
        with archive.open(member) as stream:
            return stream.read(min(most, member.file_size))  # never more than it declares


@contextmanager
def _explaining_damage() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError, OSError) as error:
        raise UserError(
            "damaged_zip", f"the zip cannot be read ({error!s:.100})", "make it again"
        ) from None


def inside(listing: Listing, folder: str) -> Listing:
    """Keep what lies in a folder, whose name is empty or ends with a slash."""
    return {name[len(folder) :]: each for name, each in listing.items() if name.startswith(folder)}


def wrapper_of(listing: Listing) -> str:
    """The folders that hold everything."""
    folders = [posixpath.dirname(name) for name in listing]
    shared = posixpath.commonpath(folders) if folders else ""
    return f"{shared}/" if shared else ""


def check_size(count: int, size: int) -> None:
    if count > MAX_FILES or size > MAX_BYTES:
        raise UserError(
            "bot_too_large",
            f"the bot is too large, as it may have {MAX_FILES} files and {MAX_BYTES >> 20} MB",
            "leave out what it does not need to play",
        )


def check_limits(listing: Listing) -> None:
    for name, member in listing.items():
        if member.is_link:  # it could point at the league's own files
            raise UserError(
                "link_in_bot", f"{name!r:.80} is a link", "remove it, or put the file itself in"
            )
    check_size(len(listing), sum(member.size for member in listing.values()))
    folders = {str(folder) for name in listing for folder in PurePosixPath(name).parents}
    if clash := folders & listing.keys():
        raise UserError(
            "path_clash",
            f"the zip has both a file and a folder named {min(clash)!r:.80}",
            "rename one of them",
        )


def read_all(listing: Listing) -> Files:
    check_limits(listing)
    return {name: member.read(member.size) for name, member in listing.items()}


def read_zip(source: Path | BinaryIO) -> Files:
    """A zip's files, without looking for the bot. A stored entry must run just as it was taken."""
    if isinstance(source, Path):
        with source.open("rb") as file:
            return read_zip(file)
    listing = list_zip(source)
    return read_all(inside(listing, wrapper_of(listing)))


class Packed(NamedTuple):
    sha256: str
    archive: bytes


def pack(files: Files) -> Packed:
    """The hash of an entry's names and contents, and a zip that is sure to have a bot.toml."""
    if MANIFEST not in files:
        files = files | {MANIFEST: manifest_for("bot.py")}
    parse_manifest(files[MANIFEST])
    listing, packed = hashlib.sha256(), io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name in sorted(files):
            data = runnable(name, files[name])
            listing.update(f"{hashlib.sha256(data).hexdigest()}  {name}\n".encode())
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return Packed(listing.hexdigest(), packed.getvalue())


def runnable(name: str, data: bytes) -> bytes:
    """Give a script Unix line ends, without which one from Windows does not run."""
    is_script = name.endswith(".sh") or (data.startswith(b"#!") and b"\0" not in data)
    return data.replace(b"\r\n", b"\n") if is_script else data


def text_of(data: bytes) -> str:
    """Decode a file of text, which is UTF-16 if PowerShell's > wrote it."""
    is_wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    return data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")


def write_files(files: Files, folder: Path) -> None:
    for name, data in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(runnable(name, data))
        path.chmod(0o755)  # zips lose the run bit

"""A bot's files as a hash and a zip, and on disk."""

import hashlib
import io
import zipfile
from pathlib import Path

from simplerace_server.launch.bundle.listing import Files
from simplerace_server.launch.bundle.manifest import MANIFEST, manifest_for, parse_manifest


def pack(files: Files) -> tuple[str, bytes]:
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

"""Building a bot, unless its files are exactly what its last build left."""

import hashlib
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from simplerace_protocol.files import write_atomically
from simplerace_protocol.machine import cache_folder
from simplerace_server.launch import starting
from simplerace_server.launch.starting import Program

# One call that names no other folder. Any other build may read files that we do not know of.
_PLAIN_JAVAC = re.compile(r"javac( [\w.:=+-]+)+")


async def build(program: Program) -> None:
    is_plain = _PLAIN_JAVAC.fullmatch(program.build or "") and not os.environ.get("CLASSPATH")
    javac = shutil.which("javac") if is_plain else None
    # Only a copy has no links, and nothing around it.
    if not (javac and program.original and program.folder):
        await starting.build(program)
        return
    record = cache_folder() / "javac" / hashlib.sha256(bytes(program.original)).hexdigest()
    with suppress(OSError):
        if record.read_bytes() == _digest(program.folder, Path(javac)):
            return
    await starting.build(program)
    with suppress(OSError):
        record.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(record, _digest(program.folder, Path(javac)))


def _digest(folder: Path, javac: Path) -> bytes:
    """Hash the sources, the classes and the compiler. A file's time can hide an edit."""
    files = [
        (path.relative_to(folder), hashlib.sha256(path.read_bytes()).digest())
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    ]
    compiler = (javac.resolve(), javac.stat().st_mtime_ns, os.environ.get("JAVA_HOME"))
    return hashlib.sha256(repr((files, compiler)).encode()).digest()

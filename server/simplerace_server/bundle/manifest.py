"""bot.toml, which says how to build and run a bot."""

import io
import re
import shlex
import tomllib
import zipfile

from pydantic import Field

from simplerace_errors import UserError
from simplerace_protocol.validation import Strict, parse_toml

MANIFEST = "bot.toml"


class Manifest(Strict):
    build: str | None = None
    run: str = Field(min_length=1)

    @property
    def script(self) -> str | None:
        """The Python file that it runs, if it does nothing else."""
        found = re.fullmatch(r'python3? ("?)(?:\./)?([\w.-]+\.py)\1', self.run.strip())
        return found[2] if found and not self.build else None

    def mentions(self, pattern: str) -> bool:
        return bool(re.search(pattern, f"{self.build or ''}\n{self.run}"))


def parse_manifest(data: bytes) -> Manifest:
    manifest = parse_toml(MANIFEST, data, Manifest.parse)
    for key, command in manifest:
        unquoted = re.sub(r"([\"']).*?\1", "", command or "")
        if re.search(r"[\xa0\u2000-\u200b\u202f\u3000]", unquoted):
            raise UserError(
                f"in {MANIFEST}, {key} has a non-breaking or invisible space; type that line again"
            )
    return manifest


def stored_manifest(archive: bytes) -> Manifest:
    """That of an entry with a receipt, which checks that were added since must not refuse."""
    with zipfile.ZipFile(io.BytesIO(archive)) as files, files.open(MANIFEST) as file:
        return Manifest.parse(tomllib.loads(io.TextIOWrapper(file, "utf-8-sig").read()))


def manifest_for(script: str) -> bytes:
    """These bytes are part of an entry's hash, so they must not change."""
    # Windows knows only double quotes, inside which a POSIX shell still reads these four.
    quoted = shlex.quote(f"./{script}") if set(script) & set('"$`\\') else f'"./{script}"'
    command = f"python {quoted}".replace("\\", "\\\\").replace('"', '\\"')
    return f'run = "{command}"\n'.encode()

"""bot.toml, which says how to build and run a bot."""

import re
import shlex

from pydantic import Field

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
    return parse_toml(MANIFEST, data, Manifest.parse)


def manifest_for(script: str) -> bytes:
    """These bytes are part of an entry's hash, so they must not change."""
    # Windows knows only double quotes, inside which a POSIX shell still reads these four.
    quoted = shlex.quote(f"./{script}") if set(script) & set('"$`\\') else f'"./{script}"'
    command = f"python {quoted}".replace("\\", "\\\\").replace('"', '\\"')
    return f'run = "{command}"\n'.encode()

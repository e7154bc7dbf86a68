"""The Python that hosted bots get: where it lives, and what it can import."""

import json
import shutil
import subprocess
import sys
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple

from simplerace_protocol.errors import UserError

_DESCRIBE = """
import json, sys
print(json.dumps([sys.version_info[:3], [sys.prefix, sys.base_prefix], sys.path]))
"""


class Interpreter(NamedTuple):
    executable: str
    version: str
    prefixes: list[str]
    package_folders: list[str]

    @property
    def packages(self) -> dict[str, str]:
        """Name to version. Only people ask for this, so no job waits for it."""
        return _packages_in(tuple(self.package_folders))


@cache
def _packages_in(folders: tuple[str, ...]) -> dict[str, str]:
    found = {each.name: each.version for each in distributions(path=list(folders))}
    return dict(sorted(found.items(), key=lambda each: str(each[0]).lower()))


@cache
def describe(python: str | None) -> Interpreter:
    """`python` is the setting: a path, or None for the league's own."""
    found = shutil.which(str(Path(python).expanduser())) if python else sys.executable
    remedy = "in league.toml, set python to the full path of Python 3.11 or later"
    if not found:
        raise UserError("bad_python", f"there is no program {python!r}", remedy)
    executable = str(Path(found).absolute())  # resolving a link would leave its venv
    try:
        output = subprocess.run(
            [executable, "-E", "-P", "-c", _DESCRIBE],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=60,
        ).stdout
        version, prefixes, paths = json.loads(output)
    except (OSError, ValueError, subprocess.SubprocessError):
        raise UserError(
            "bad_python", f"{executable} does not run as a recent Python", remedy
        ) from None
    folders = [path for path in paths if path.endswith(("site-packages", "dist-packages"))]
    return Interpreter(executable, ".".join(map(str, version)), prefixes, folders)

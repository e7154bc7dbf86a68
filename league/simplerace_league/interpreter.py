"""The Python that hosted bots get: where it lives, and what it can import."""

import json
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

_DESCRIBE = """
import importlib.metadata, json, sys
print(json.dumps([
    list(sys.version_info[:3]),
    [sys.prefix, sys.base_prefix],
    [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))],
    {each.metadata["Name"]: each.version for each in importlib.metadata.distributions()},
]))
"""


class Interpreter(NamedTuple):
    executable: str
    version: str
    prefixes: list[str]
    package_folders: list[str]
    packages: dict[str, str]  # name to version


@cache
def describe(python: str | None) -> Interpreter:
    """`python` is the setting: a path, or None for the league's own."""
    found = shutil.which(str(Path(python).expanduser())) if python else sys.executable
    remedy = "in league.toml, set python to the full path of Python 3.11 or later"
    if not found:
        raise ValueError(f"there is no program {python!r}; {remedy}")
    executable = str(Path(found).absolute())  # resolving a link would leave its venv
    try:
        output = subprocess.run(
            [executable, "-E", "-P", "-c", _DESCRIBE],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=60,
        ).stdout
        version, prefixes, folders, packages = json.loads(output)
    except (OSError, ValueError, subprocess.SubprocessError):
        raise ValueError(f"{executable} does not run as a recent Python; {remedy}") from None
    by_name = dict(sorted(packages.items(), key=lambda each: each[0].lower()))
    return Interpreter(executable, ".".join(map(str, version)), prefixes, folders, by_name)

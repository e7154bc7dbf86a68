"""Comparing a bot's requirements.txt with what a league has, as it installs nothing."""

import ast
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from simplerace_protocol.errors import UserError
from simplerace_server.launch import bundle

FILE = "requirements.txt"
MAX_BYTES = 64 * 1024  # of that file and of the bot's script, which are read at every upload
MAX_LINE = 300
_WITH_THE_SDK = ("simplerace", "msgpack")
_PACKAGE_OF_MODULE = {
    "cv2": "opencv-python",
    "PIL": "pillow",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}


@dataclass
class Python:
    """The Python that runs a league's bots."""

    version: str
    platform: str
    packages: dict[str, str]  # each with its version
    modules: list[str]  # that they let a bot import


def check_requirements(files: bundle.Listing, python: Python) -> list[str]:
    """Warn of each kind of unmet requirement, and refuse a bot that surely cannot start."""
    manifest = bundle.parse_manifest(_head(files, bundle.MANIFEST))
    data = _head(files, str(PurePosixPath(manifest.folder or "", FILE))) or _head(files, FILE)
    if len(data) > MAX_BYTES:
        return [f"{FILE} was not checked, as it is over {MAX_BYTES >> 10} KB."]
    installed = {canonicalize_name(name): each for name, each in python.packages.items()}
    missing: set[str] = set()
    different, unread = [], []
    for line in _lines(data):
        try:
            wanted = Requirement(line[:MAX_LINE])
            name = canonicalize_name(wanted.name)
            if name in _WITH_THE_SDK or not _applies(wanted, python):
                continue
            if name not in installed:
                missing.add(name)
            elif not wanted.specifier.contains(installed[name], prereleases=True):
                different.append(f"{name} {installed[name]}, not {wanted.specifier}")
        except (ValueError, KeyError, RecursionError):
            unread.append(line)
    for module in _first_imports(files, manifest) if missing else ():
        package = canonicalize_name(_PACKAGE_OF_MODULE.get(module, module))
        if package in missing and module not in python.modules:
            raise UserError(
                "missing_package",
                f"your bot imports {module:.60}, which this league does not have, and it "
                f"installs nothing from {FILE}",
                "use only the packages that the task names, or ask the organiser to install it",
            )
    warnings = []
    if missing:
        warnings.append(
            f"The league installs nothing from {FILE}, and lacks {bundle.listed(missing)}. "
            "That matters only if your bot imports one of them."
        )
    if different:
        warnings.append(f"The league has other versions than {FILE}: {bundle.listed(different)}.")
    if unread:
        warnings.append(f"These lines of {FILE} were not checked: {bundle.listed(unread)}.")
    return warnings


def _head(files: bundle.Listing, name: str) -> bytes:
    return files[name].read(MAX_BYTES + 1) if name in files else b""


def _lines(data: bytes) -> Iterator[str]:
    for line in bundle.text_of(data).splitlines():
        # Without its comment, its hashes and the mark that it goes on.
        if text := re.split(r"(?:^|\s)(?:#|--hash)", line)[0].strip().removesuffix("\\").strip():
            yield text


def _applies(wanted: Requirement, python: Python) -> bool:
    return not wanted.marker or wanted.marker.evaluate(
        {
            "python_full_version": python.version,
            "python_version": python.version.rpartition(".")[0],
            "sys_platform": python.platform,
            "os_name": "nt" if python.platform == "win32" else "posix",
            "platform_system": "Windows" if python.platform == "win32" else python.platform.title(),
        }
    )


def _first_imports(files: bundle.Listing, manifest: bundle.Manifest) -> list[str]:
    """The modules of others that the bot's script imports before it does anything else."""
    source = _head(files, manifest.script or "")
    try:
        statements = ast.parse(source).body if len(source) <= MAX_BYTES else []
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    names: list[str] = []
    for each in statements:
        if isinstance(each, ast.Import):
            names += [alias.name for alias in each.names]
        elif isinstance(each, ast.ImportFrom) and each.module and not each.level:
            names.append(each.module)
        elif not (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant)):
            break
    own = {re.split(r"[.-]", part)[0] for name in files for part in name.split("/")}
    return sorted({name.partition(".")[0] for name in names} - own - sys.stdlib_module_names)

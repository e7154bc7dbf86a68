"""The setting `toolchains`: folders of compilers that the sandbox shows beside /usr."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path

from simplerace_league.settings import FILE
from simplerace_protocol.errors import UserError

_OPEN_TO_ALL = stat.S_IROTH | stat.S_IXOTH


def toolchain_folders(names: Sequence[str], league_folder: Path) -> list[Path]:
    """They are checked at each launch, as a link can change and a worker has its own files."""
    folders = []
    for name in names:
        path = os.path.expanduser(name)  # noqa: PTH111, as Path raises for an unknown user
        _check_toolchain(name, Path(path), league_folder.resolve())
        folders.append(Path(path).resolve())
    return folders


def _check_toolchain(name: str, path: Path, league_folder: Path) -> None:
    def refusal(cause: str, remedy: str) -> UserError:
        return UserError("bad_toolchain", f"in {FILE}, the toolchain {name!r:.200} {cause}", remedy)

    if not path.is_absolute():
        raise refusal("is not a full path", "begin it with / or ~/")
    if not os.access(path, os.R_OK | os.X_OK) or not path.is_dir():
        raise refusal(
            "is not a folder that the league can read", "correct the path, or take it out"
        )
    folder = path.resolve()
    if league_folder.is_relative_to(folder) or folder.is_relative_to(league_folder):
        raise refusal("would show bots the league's files", "keep the two in separate folders")
    if Path.home().resolve().is_relative_to(folder):
        raise refusal(
            "would show bots your whole home folder", "name only the compiler's own folder"
        )
    if os.pathsep in str(folder):
        raise refusal(f"cannot go on the PATH, as it has a {os.pathsep!r}", "rename the folder")
    if not (folder / "bin").is_dir():
        raise refusal(
            "has no folder bin",
            "name the folder above the compiler's bin, which `rustc --print sysroot` or "
            "`go env GOROOT` prints",
        )
    if (folder / "bin/rustup").exists():
        raise refusal(
            "holds only rustup's shortcuts, and perhaps your passwords",
            "name the folder that `rustc --print sysroot` prints",
        )
    modes = [each.stat().st_mode & _OPEN_TO_ALL for each in (folder, folder / "bin")]
    if os.geteuid() == 0 and modes != [_OPEN_TO_ALL] * 2:
        raise refusal("is closed to other users, and each bot is one", "open it with chmod -R o+rX")

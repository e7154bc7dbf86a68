"""The bubblewrap command line: all that a hosted bot can see, and its limits."""

import hashlib
import json
import os
import platform
import re
import secrets
import shutil
import site
import stat
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path, PurePath
from typing import NamedTuple

from simplerace_games import DEFAULT_GAME
from simplerace_games.game import OlderProtocol
from simplerace_league.sandbox import builds, game_files, seccomp
from simplerace_league.sandbox.packages import modules_in, packages_in
from simplerace_league.settings import FILE, Limits, Settings
from simplerace_league.store import locks
from simplerace_protocol.errors import UserError
from simplerace_server.launch.bundle import Manifest
from simplerace_server.play.practice import VERSION

_DESCRIBE = """
import json, sys
print(json.dumps([sys.version_info[:3], [sys.prefix, sys.base_prefix], sys.path]))
"""

SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"]
ETC = Path("/etc")
# Not the files that are meant for passwords, such as maven/settings.xml, npmrc and R/Renviron.site.
SYSTEM_SETTINGS = [
    "alternatives",
    "ld.so.cache",
    "localtime",
    "java-*",
    "python3*",
    "ssl/openssl.cnf",
    *("php/*/cli", "php/*/mods-available", "php.ini", "php.d"),
    *("maven/m2.conf", "maven/logging", "m2.conf", "groovy/groovy-starter.conf"),
    *("R/Renviron", "R/ldpaths", "R/Makeconf"),
    *("mono/config", "mono/*/machine.config", "dotnet/install_location*"),
    *("fpc*.cfg", "ldc2.conf", "ocamlfind.conf", "racket/config.rktd"),
]
# PHP keeps passwords and licence keys among its other settings.
PHP_SETTINGS = ["php/*/cli/**/*.ini", "php/*/mods-available/*.ini", "php.ini", "php.d/*.ini"]
_SETS_A_SECRET = re.compile(
    rb"(?im)^[ \t]*[\w.]*(pw|pass|passw\w+|secret|token|key|licen[cs]e)[ \t]*=[ \t\"']*[^\s\"';]"
    rb"|^[^;\n]*(://[^\s/]*@|[?&]auth)"
)
SDK_PACKAGES = [
    "simplerace",
    "simplerace_games",
    "simplerace_protocol",
]
BOTS_PACKAGE = "simplerace_bots"
# It takes the package's place, since the empty folder that covers it could still be imported.
NO_BOTS = """\
raise ModuleNotFoundError(
    "this league takes no built-in bots or learners from teams, so your bot cannot use "
    "simplerace_bots; remove what imports it"
)
"""
SHARED_MEMORY_BYTES = 16 << 20
OPEN_FILES = 256
MAX_FILES = 50_000
OWN_PROCESSES = 3  # bwrap, the launcher and the shell
HOME = PurePath("/tmp/bot")  # where the launcher unpacks the entry
HOSTED_VARIABLES = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")},
    "PYTHONUNBUFFERED": "1",  # a bot that is killed would lose its buffer
    "SIMPLERACE_HOSTED": "1",
}

_OPEN_TO_ALL = stat.S_IROTH | stat.S_IXOTH


class Interpreter(NamedTuple):
    executable: str
    version: str
    prefixes: list[str]
    package_folders: list[str]

    @property
    def packages(self) -> dict[str, str]:
        """Each package's name and version. Only people ask for this, so no job waits for it."""
        return packages_in(self.package_folders).installed

    @property
    def packages_for_students(self) -> dict[str, str]:
        return packages_in(self.package_folders).for_students

    @property
    def modules(self) -> list[str]:
        return modules_in(self.package_folders)


@cache
def describe(python: str | None) -> Interpreter:
    """Ask a Python about itself. `python` is the setting: a path, or None for the league's own."""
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


class Host(NamedTuple):
    """How a league runs the code that is handed in."""

    sandboxed: bool
    python: str | None
    limits: Limits
    league_folder: Path
    toolchains: tuple[str, ...] = ()
    game: str = DEFAULT_GAME
    shows_game_source: bool = False

    @classmethod
    def of(cls, settings: Settings, folder: Path) -> "Host":
        return cls(
            sandboxed=settings.sandbox != "none",
            python=settings.python,
            limits=settings.limits,
            league_folder=folder,
            toolchains=tuple(settings.toolchains),
            game=settings.game,
            shows_game_source=settings.show_game_source,
        )

    def toolchain_folders(self) -> list[Path]:
        return toolchain_folders(self.toolchains, self.league_folder)


class Descriptors(NamedTuple):
    control: int
    ended: int  # for the CPU time of ended processes
    entry: int | None  # the zip, unless there is a kept build
    built: int | None
    draft: int | None  # for a build that is to be kept
    kernels: int | None


def build_key(archive: bytes, host: Host, *, any_bot: bool) -> str:
    """Name a build by all that decides it. Installing software changes the times of its folders."""
    python = describe(host.python)
    software = [*environment(host, "")["PATH"].split(":")[1:], *python.package_folders]
    times = [
        path.stat().st_mtime_ns
        for path in map(Path, [*software, "/etc/ld.so.cache"])
        if path.exists()
    ]
    files = game_files.written_files(host.game, host.shows_game_source)
    machine = (VERSION, platform.node(), python, times)
    causes = repr((machine, host._replace(league_folder=Path()), files, any_bot))
    return hashlib.sha256(causes.encode() + archive).hexdigest()


def command(
    host: Host,
    manifest: Manifest,
    descriptors: Descriptors,
    lines: tuple[int, ...] = (),
    older_protocol: OlderProtocol | None = None,
    *,
    any_bot: bool = False,
) -> list[str]:
    """Make the bwrap command.

    `lines` are to become the standard input and output of a bot that reads lines.
    """
    python, limits = describe(host.python), host.limits
    as_root = os.geteuid() == 0
    files = game_files.written_files(host.game, host.shows_game_source)
    if not any_bot:
        files = files | {f"{BOTS_PACKAGE}.py": NO_BOTS}
    config = {
        **manifest.model_dump(),
        **descriptors._asdict(),
        "lines": lines,
        "seccomp": seccomp.program().hex(),
        "max_build_bytes": min(2 * limits.disk_mb << 20, builds.MAX_BYTES // 2),
        "files": {f"{game_files.FOLDER}/{name}": text for name, text in files.items()},
        "port": older_protocol.port if older_protocol else 0,
        "udp": bool(older_protocol and older_protocol.is_udp),
        # The process limit exempts root, and counts by user: so each bot is a user of its own.
        "uid": 2**30 + secrets.randbelow(2**29) if as_root else None,
        # These stop a sudden excess. The league watches the real limits, for the whole tree.
        "rlimits": {
            "RLIMIT_DATA": (2 * limits.memory_mb + 8 * limits.processes) << 20,
            "RLIMIT_NPROC": limits.processes + 8,
            "RLIMIT_NOFILE": OPEN_FILES,
            "RLIMIT_CORE": 0,
        },
    }
    rights = (
        ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"] if as_root else ["--unshare-user"]
    )
    return [
        *(
            shutil.which("bwrap") or "bwrap",
            "--die-with-parent",
            "--new-session",
            "--cap-drop",
            "ALL",
            *rights,
        ),
        *("--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts"),
        *("--unshare-cgroup-try", "--as-pid-1"),
        *("--proc", "/proc", "--dev", "/dev"),
        *("--perms", "1777", "--size", str(limits.disk_mb << 20), "--tmpfs", "/tmp"),
        *("--perms", "1777", "--size", str(SHARED_MEMORY_BYTES), "--tmpfs", "/dev/shm"),
        *_read_only_files(python, host, any_bot=any_bot),
        *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/"),
        *(python.executable, "-I", "-S", "/sdk/launcher.py", json.dumps(config)),
    ]


def _read_only_files(python: Interpreter, host: Host, *, any_bot: bool) -> list[str]:
    """Make the arguments that show a bot its files.

    Never a whole prefix or checkout: the league or other entries may lie in one.
    """
    parts = ("bin", "lib", "lib64", "pyvenv.cfg")
    paths = [
        *map(Path, SYSTEM),
        *(path for pattern in SYSTEM_SETTINGS for path in ETC.glob(pattern)),
        *host.toolchain_folders(),
        *(Path(prefix, part) for prefix in python.prefixes for part in parts),
        *map(Path, python.package_folders),
        *_links_from(Path(python.executable)),
    ]
    places: dict[Path, Path] = {}  # inside to outside
    for path in paths:
        if path.exists() and not any(path.is_relative_to(bound) for bound in places):
            places[path] = path
    has_msgpack = any(Path(folder, "msgpack").is_dir() for folder in python.package_folders)
    for package in SDK_PACKAGES + ([] if has_msgpack else ["msgpack"]):
        places[Path("/sdk/python", package)] = _folder_of(package)
    places[Path("/sdk/launcher.py")] = Path(__file__).with_name("launcher.py")

    shown = host.game if host.shows_game_source else None
    for name, path in (game_files.shown_source(shown) if shown else {}).items():
        places[Path("/sdk/python", name)] = path
    private = [
        _private_folder(host.league_folder),
        builds.folder(),
        *_settings_with_secrets(),
        *game_files.hidden_source(shown, python.package_folders),
    ]
    if any_bot:
        places[Path("/sdk/python", BOTS_PACKAGE)] = _folder_of(BOTS_PACKAGE)
    else:
        private += _installed_bots(python)

    arguments, resolved = [], [*map(Path.resolve, private)]
    for inside, outside in places.items():
        # bwrap would make the folders above it for their owner alone.
        arguments += ["--perms", "0755", "--dir", str(inside.parent)]
        arguments += ["--ro-bind", str(outside), str(inside)]
        within = {path for path in resolved if path.is_relative_to(outside.resolve())}
        for path in sorted(within):
            if path.exists() and within.isdisjoint(path.parents):  # or it is covered already
                hidden = str(inside / path.relative_to(outside.resolve()))
                as_empty_folder = ["--tmpfs", hidden, "--remount-ro", hidden]
                arguments += as_empty_folder if path.is_dir() else ["--ro-bind", os.devnull, hidden]
    return arguments


def _private_folder(league_folder: Path) -> Path:
    """The league's folder, or the whole folder of leagues if a server has ever run that."""
    folder = league_folder.resolve()
    return folder.parent if locks.file_of(folder.parent, "department").exists() else folder


def _settings_with_secrets() -> list[Path]:
    paths = (path for pattern in PHP_SETTINGS for path in ETC.glob(pattern))
    readable = (path for path in paths if os.access(path, os.R_OK))
    return [path for path in readable if _SETS_A_SECRET.search(path.read_bytes())]


def _folder_of(package: str) -> Path:
    spec = find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent


def _installed_bots(python: Interpreter) -> list[Path]:
    """Find the built-in bots in our Python, and in the others whose files a bot can read."""
    folders = [*map(Path, python.package_folders)]
    for prefix in (*python.prefixes, "/usr", "/usr/local"):
        folders += Path(prefix).glob("lib*/python*/*-packages")
    copies = (folder / BOTS_PACKAGE for folder in folders)
    return [_folder_of(BOTS_PACKAGE), *filter(Path.is_dir, copies)]


def _links_from(path: Path) -> list[Path]:
    """The links that a venv's python passes through on its way to the real one."""
    if not path.is_symlink():
        return [path]
    return [path, *_links_from(path.parent / path.readlink())]


def environment(host: Host, token: str) -> dict[str, str]:
    python = describe(host.python)
    added = "".join(f"{folder}/bin:" for folder in host.toolchain_folders())
    return {
        "PATH": f"/tmp/bin:{added}/usr/local/bin:/usr/bin:/bin:{Path(python.executable).parent}",
        "HOME": "/tmp",
        "USER": "bot",
        "LANG": "C.UTF-8",
        "PYTHONPATH": f"/sdk/python:{game_files.FOLDER}",
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONHASHSEED": "0",  # so that a rejudge repeats the order of sets
        "JAVA_TOOL_OPTIONS": (
            f"-XX:MaxRAM={host.limits.memory_mb}m -XX:MaxRAMPercentage=60 "
            "-XX:ActiveProcessorCount=1 -XX:+UseSerialGC"
        ),
        "GOMAXPROCS": "1",  # or a build starts a compiler for each of the host's cores
        "SIMPLERACE_TOKEN": token,
        **HOSTED_VARIABLES,
    }


def toolchain_folders(names: Sequence[str], league_folder: Path) -> list[Path]:
    """Check and resolve the setting `toolchains`.

    They are checked at each launch, as a link can change and a worker has its own files.
    """
    folders = []
    for name in names:
        path = os.path.expanduser(name)  # noqa: PTH111, as Path raises for an unknown user
        _check_toolchain(name, Path(path), _private_folder(league_folder))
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
        raise refusal("would show bots a league's files", "keep the two in separate folders")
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

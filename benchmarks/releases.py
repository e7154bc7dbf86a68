"""Runs the commands of this checkout, or those of an earlier commit on the same libraries."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness import SCRIPTS, FailedError

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path.home() / ".cache/simplerace-benchmarks"
BASELINE = "63e3ccd"  # 1.1.0


class Timed(NamedTuple):
    seconds: float
    result: str


@dataclass(frozen=True)
class Release:
    name: str
    env: dict[str, str]
    limit_seconds: float = 600

    def simplerace(self, *arguments: object) -> Timed:
        return self._run(SCRIPTS / "simplerace", *arguments)

    def python(self, *arguments: object) -> Timed:
        return self._run(sys.executable, *arguments)

    def _run(self, *command: object) -> Timed:
        """Time a command from its start to its exit, and keep what it prints."""
        began, words = time.perf_counter(), [str(each) for each in command]
        with subprocess.Popen(
            words,
            env=self.env,
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            process_group=0,
        ) as process:
            try:
                output, errors = process.communicate(timeout=self.limit_seconds)
            except (subprocess.TimeoutExpired, KeyboardInterrupt):
                os.killpg(process.pid, signal.SIGKILL)  # with its bots
                raise
        if process.returncode:
            raise FailedError(f"{self.name}: {(errors or output).strip()[-400:]}")
        return Timed(time.perf_counter() - began, output)


def add_baseline(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--baseline", default=BASELINE, metavar="COMMIT", help="%(default)s")


def checkout() -> Release:
    env = dict(os.environ)
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # users have bytecode
    return Release("now", env)


def installed(commit: str) -> Release:
    """Install the commit in the cache, unless it is there already."""
    git = ["git", "-C", str(ROOT)]
    site = CACHE / subprocess.check_output([*git, "rev-parse", commit], text=True).strip()
    if not site.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            sources, target = Path(scratch, "sources.tar"), Path(scratch, "site")
            subprocess.check_call([*git, "archive", "--output", str(sources), commit])
            install(sources, target)
            target.rename(site)
    return Release(commit, checkout().env | {"PYTHONPATH": str(site)})


def install(package: Path, target: Path) -> None:
    options = ["--quiet", "--disable-pip-version-check", "--no-deps", "--target", str(target)]
    checkout().python("-m", "pip", "install", *options, package.resolve())

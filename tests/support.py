"""Shared by all tests: the two commands as real processes, and toolchains that may be missing."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SCRIPTS = Path(sys.executable).parent


def simplerace(*arguments, check=True, timeout=120, **options):
    result = subprocess.run(
        [SCRIPTS / "simplerace", *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=timeout,
        **options,
    )
    assert not check or result.returncode == 0, result.stderr
    return result


@contextmanager
def server_process(*flags, **options):
    """Yields the process, with its `port` and `address`, and with --web-port its `url`."""
    pages = [] if "--web-port" in flags else ["--no-web"]
    command = [SCRIPTS / "simplerace-server", "--port", "0", *pages, *map(str, flags)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            process.port = int(process.stdout.readline().rpartition(":")[2])
            process.address = f"127.0.0.1:{process.port}"
            process.url = None if pages else process.stdout.readline().split()[-1]
            yield process
        finally:
            process.terminate()
            process.wait(20)


def skip_outside_ci(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def needs(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        skip_outside_ci(f"install {', '.join(missing)}")

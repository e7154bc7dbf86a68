"""Shared by all tests: the two commands as real processes, and toolchains that may be missing."""

import multiprocessing
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import CompletedProcess

import pytest

from simplerace_cli.main import MODULES, main

ROOT = Path(__file__).parent.parent
SCRIPTS = Path(sys.executable).parent
PLAIN = {"NUMBA_DISABLE_JIT": "1"}  # such a server also starts sooner
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["pytest", *(f"simplerace_cli.{name}" for name in MODULES.values())])


def simplerace(*arguments, check=True, env=None, input=""):
    """The command as a process of its own, forked from one that has done its imports."""
    words = ["simplerace", *map(str, arguments)]
    with tempfile.TemporaryDirectory() as name:
        streams = [Path(name, stream) for stream in ("stdin", "stdout", "stderr")]
        streams[0].write_text(input)
        process = FORKS.Process(target=_run, args=(words, dict(env or os.environ), streams))
        process.start()
        try:
            process.join(120)
            assert not process.is_alive(), f"{words} did not end"
        finally:
            process.terminate()
        result = CompletedProcess(words, process.exitcode, *map(Path.read_text, streams[1:]))
    assert not check or result.returncode == 0, result.stderr
    return result


def _run(words, variables, streams):
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), number)
    sys.argv, sys.stdin = words, os.fdopen(0)
    os.environ.clear()
    os.environ.update(variables)
    time.tzset()
    main()


@contextmanager
def server_process(*flags, compiled=False, **options):
    """Yields the process, with its `port` and `address`, and with --web-port its `url`."""
    pages = [] if "--web-port" in flags else ["--no-web"]
    command = [SCRIPTS / "simplerace-server", "--port", "0", *pages, *map(str, flags)]
    options["env"] = os.environ | ({} if compiled else PLAIN)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            process.port = int(process.stdout.readline().rpartition(":")[2])
            process.address = f"127.0.0.1:{process.port}"
            process.url = None if pages else process.stdout.readline().split()[-1]
            yield process
        finally:
            process.terminate()
            process.wait(20)


def free_port(kind=socket.SOCK_STREAM):
    """Below those that the system hands out, or another test's server could be given it next."""
    while True:
        with socket.socket(type=kind) as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port := 20_000 + secrets.randbelow(10_000)))
            return port


def connect(port):
    """As soon as something listens there."""
    for _ in range(3000):
        try:
            return socket.create_connection(("127.0.0.1", port), 30)
        except ConnectionRefusedError:
            time.sleep(0.01)
    pytest.fail("nothing listens")


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def skip_outside_ci(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def needs(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        skip_outside_ci(f"install {', '.join(missing)}")

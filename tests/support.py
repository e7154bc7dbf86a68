"""Shared by all tests: the two commands as real processes, and toolchains that may be missing."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from subprocess import CompletedProcess

import pytest

from simplerace_cli import serve
from simplerace_cli.main import main
from simplerace_protocol.errors import UserError
from tests.forks import Fork

ROOT = Path(__file__).parent.parent
SCRIPTS = Path(sys.executable).parent
PLAIN = {"NUMBA_DISABLE_JIT": "1"}  # such a server also starts sooner


def simplerace(*arguments, check=True, env=None, input=""):
    """The command as a process of its own."""
    words = ["simplerace", *map(str, arguments)]
    with tempfile.TemporaryDirectory() as name:
        files = [Path(name, stream) for stream in ("stdin", "stdout", "stderr")]
        files[0].write_text(input)
        process = _start(main, words, env, [os.open(f, os.O_RDWR | os.O_CREAT) for f in files])
        try:
            process.join(120)
            assert not process.is_alive(), f"{words} did not end"
        finally:
            process.terminate()
        result = CompletedProcess(words, process.exitcode, *map(Path.read_text, files[1:]))
    assert not check or result.returncode == 0, result.stderr
    return result


def _start(command, words, variables, descriptors):
    """The descriptors become its standard streams, and are closed here."""
    with ExitStack() as stack:
        streams = [stack.enter_context(Connection(each)) for each in descriptors]
        process = Fork(target=_run, args=(command, words, streams))
        process.variables = variables
        process.start()
    return process


def _run(command, words, streams):
    for number, stream in enumerate(streams):
        with stream:
            os.dup2(stream.fileno(), number)
    sys.argv = words
    sys.stdin = os.fdopen(0)
    sys.stdout = os.fdopen(1, "w")
    sys.stderr = os.fdopen(2, "w", buffering=1)
    command()


@contextmanager
def server_process(*flags, compiled=False, **options):
    """Yields the process, with its `port` and `address`, and with --web-port its `url`.

    With any of Popen's `options` it is a Popen of the installed command, which starts more slowly.
    """
    pages = [] if "--web-port" in flags else ["--no-web"]
    words = [str(SCRIPTS / "simplerace-server"), "--port", "0", *pages, *map(str, flags)]
    start = _installed_server if options else _forked_server
    with start(words, os.environ | ({} if compiled else PLAIN), **options) as process:
        process.port = int(process.stdout.readline().rpartition(":")[2])
        process.address = f"127.0.0.1:{process.port}"
        process.url = None if pages else process.stdout.readline().split()[-1]
        yield process


@contextmanager
def _installed_server(words, env, **options):
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=env, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.wait(20)


@contextmanager
def _forked_server(words, env):
    ours, theirs = os.pipe()
    process = _start(serve.main, words, env, [os.open(os.devnull, os.O_RDONLY), theirs, os.dup(2)])
    with os.fdopen(ours) as process.stdout:
        try:
            yield process
        finally:
            process.terminate()
            process.join(20)
            process.returncode = process.exitcode
            process.kill()
            assert process.returncode is not None, "the server did not stop"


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


@contextmanager
def refused(code):
    """The block must raise a UserError with this code."""
    with pytest.raises(UserError) as caught:
        yield caught
    assert caught.value.code == code, caught.value

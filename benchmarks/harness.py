"""What the benchmarks share. They read /proc, so they need Linux."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.request import ProxyHandler, Request, build_opener

SCRIPTS = Path(sys.executable).parent
_HTTP = build_opener(ProxyHandler({}))


class FailedError(Exception):
    """A run that does not count."""


class RunningServer(NamedTuple):
    pid: int
    port: int
    url: str

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"

    def ask(self, path: str, token: str | None = None, body: bytes | None = None) -> bytes:
        """Get a page, or post JSON to it."""
        headers = {"Content-Type": "application/json"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        with _HTTP.open(Request(self.url + path, body, headers), timeout=60) as answer:
            return bytes(answer.read())

    def wait_until_idle(self) -> None:
        for _ in range(120):
            before = cpu_seconds(self.pid)
            time.sleep(0.5)
            if cpu_seconds(self.pid) - before < 0.03:
                return


@contextmanager
def running_server(*flags: str, env: dict[str, str] | None = None) -> Iterator[RunningServer]:
    command = [str(SCRIPTS / "simplerace-server"), "--port", "0", *flags]
    # In a session of its own, as a real server is: Linux shares the cores by session.
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=env, start_new_session=True
    ) as process:
        try:
            assert process.stdout
            if not (first_line := process.stdout.readline()):
                raise FailedError("the server did not start")
            port = int(first_line.rpartition(":")[2])
            yield RunningServer(process.pid, port, process.stdout.readline().split()[-1])
        finally:
            process.terminate()
            process.wait()


def peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

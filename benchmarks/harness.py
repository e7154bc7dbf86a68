"""What the benchmarks share. They read /proc, so they need Linux."""

import io
import os
import re
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

SCRIPTS = Path(sys.executable).parent
RELEASE = "d5e0187"  # 1.0.0
_SOURCES = ["bots", "cli", "clients/python", "games", "league", "protocol", "server", "web"]


def release_environment(scratch: Path) -> dict[str, str]:
    """With these variables the two commands are those of the release, on the same libraries."""
    root = Path(__file__).parent.parent
    archive = subprocess.check_output(["git", "-C", str(root), "archive", RELEASE])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(scratch / "release", filter="data")
    paths = (str(scratch / "release" / folder) for folder in _SOURCES)
    return {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}


class RunningServer(NamedTuple):
    pid: int
    port: int
    url: str

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"


@contextmanager
def running_server(*flags: str, env: dict[str, str] | None = None) -> Iterator[RunningServer]:
    command = [str(SCRIPTS / "simplerace-server"), "--port", "0", *flags]
    # In a session of its own, as a real server is: Linux shares the cores by session.
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=env, start_new_session=True
    ) as process:
        try:
            assert process.stdout
            port = int(process.stdout.readline().rpartition(":")[2])
            yield RunningServer(process.pid, port, process.stdout.readline().split()[-1])
        finally:
            process.terminate()
            process.wait()


def peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024

"""What the benchmarks share. They read /proc, so they need Linux."""

import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

SCRIPTS = Path(sys.executable).parent


class RunningServer(NamedTuple):
    pid: int
    port: int
    url: str

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"


@contextmanager
def running_server(*flags: str) -> Iterator[RunningServer]:
    command = [str(SCRIPTS / "simplerace-server"), "--port", "0", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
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

"""The CPU time, memory and threads of a process and all its descendants, from Linux's /proc."""

import os
import re
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

RESCAN_SECONDS = 0.02
AVAILABLE = Path(f"/proc/self/task/{os.getpid()}/children").exists()


class ProcessTree:
    def __init__(self, root: int, traced_seconds: Callable[[], float] = lambda: 0.0) -> None:
        """`traced_seconds` gives the CPU time of the ended processes, if a tracer counts it."""
        self._root, self._traced_seconds = root, traced_seconds
        self._traced = 0.0
        self._zombies: list[int] = []  # still among the living, but perhaps counted by the tracer
        self._living: dict[int, float] = {}  # each process's own CPU seconds
        self._ended = self._reaped = self._total = self._scanned = 0.0
        self.megabytes = 0.0
        self.threads = 0

    def cpu_seconds(self) -> float:
        """Add up the tree's CPU time.

        Known processes' clocks cost a microsecond each; finding new ones costs hundreds.
        """
        self.scan_if_due()
        for pid, seconds in self._living.items():
            try:  # noqa: SIM105 (every step comes through here)
                # The id that clock_getcpuclockid(3) gives.
                self._living[pid] = max(seconds, time.clock_gettime(~pid << 3 | 2))
            except OSError:
                pass
        # Of ended processes we have what we last saw, and what their parents or tracer were told.
        traced = self._traced - sum(self._living[pid] for pid in self._zombies)
        total = sum(self._living.values()) + max(self._ended, self._reaped, traced)
        self._total = max(self._total, total)
        return self._total

    def is_idle(self) -> bool:
        """Whether no thread runs, or waits for a core or the disk."""
        return not self._has_thread_in(b"RD")

    def is_runnable(self) -> bool:
        """Whether a thread runs or waits for a core. A bot can fake waiting for the disk."""
        return self._has_thread_in(b"R")

    def _has_thread_in(self, states: bytes) -> bool:
        for pid in self._living:
            with suppress(OSError):
                for task in _tasks(pid):
                    if _stat_fields(task)[0] in states:
                        return True
        return False

    def waits_for_input(self) -> bool:
        """Whether a thread is blocked in reading a pipe, or in an event loop such as Node's."""
        for pid in self._living:
            with suppress(OSError):
                for task in _tasks(pid):
                    if re.search(rb"pipe_(read|wait)|ep_?poll", _read(f"{task}/wchan")):
                        return True
        return False

    def ask_for_stacks(self) -> None:
        """Signal each process to print its stack.

        The Python SDK answers this signal, and other programs ignore it.
        """
        self.scan()
        for pid in self._living:
            with suppress(OSError):
                os.kill(pid, signal.SIGURG)

    def scan_if_due(self) -> None:
        has_ended = self._traced_seconds() != self._traced  # its time belongs to this step
        if has_ended or time.monotonic() - self._scanned > RESCAN_SECONDS:
            self.scan()

    def scan(self) -> None:
        living, reaped_ticks, kilobytes, threads = {}, 0, 0, 0
        # First, so that each process in that sum is a zombie or gone when we look.
        self._traced, self._zombies = self._traced_seconds(), []
        pids = [self._root]
        for pid in pids:  # parents first, so that no child counts as both reaped and living
            with suppress(OSError):
                folder = f"/proc/{pid}"
                fields = _stat_fields(folder)
                reaped_ticks += int(fields[13]) + int(fields[14])
                tasks = _tasks(pid)
                living[pid] = self._living.get(pid, 0.0)
                if fields[0] in b"ZX" and len(tasks) <= 1:
                    self._zombies.append(pid)
                threads += len(tasks)
                for task in tasks:
                    with suppress(OSError):
                        pids += map(int, _read(f"{task}/children").split())
                # Not the first thread's: it shows no memory once it has ended.
                status = _read(f"{tasks[-1] if tasks else folder}/status")
                kilobytes += sum(map(int, re.findall(rb"\nRss(?:Anon|Shmem):\s+(\d+)", status)))
        for pid in self._living.keys() - living.keys():
            if Path(f"/proc/{pid}").exists():  # it changed parents during the scan
                living[pid] = self._living[pid]
                self._zombies.append(pid)  # for all we know
            else:
                self._ended += self._living[pid]
        self._living, self._reaped = living, reaped_ticks / os.sysconf("SC_CLK_TCK")
        self.megabytes, self.threads, self._scanned = kilobytes / 1024, threads, time.monotonic()


def _tasks(pid: int) -> list[str]:
    """The folder of each thread."""
    folder = f"/proc/{pid}/task"
    return [f"{folder}/{name}" for name in os.listdir(folder)]  # noqa: PTH208


def _stat_fields(folder: str) -> list[bytes]:
    """Read the fields of `stat` after the program's name, which may hold anything."""
    return _read(f"{folder}/stat").rpartition(b")")[2].split()


def _read(path: str) -> bytes:
    """Read a file of /proc.

    Scans are frequent, and a `Path` and a file object would be most of their cost.
    """
    descriptor, data = os.open(path, os.O_RDONLY), b""
    try:
        while more := os.read(descriptor, 4096):
            data += more
    finally:
        os.close(descriptor)
    return data

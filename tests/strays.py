"""Hooks that fail a test run on Linux if it leaves a process behind.

A run marks its processes with a limit that only real-time programs would feel. Unlike a parent, a
session or a variable, that stays with an orphan and inside a sandbox.
"""

import os
import resource
import signal
import sys
import time
from contextlib import suppress
from multiprocessing import forkserver, resource_tracker
from pathlib import Path

import pytest

MARK = 10**12 + os.getpid()
ENDING_SECONDS = 10


def is_watched(session):
    return sys.platform == "linux" and not hasattr(session.config, "workerinput")


def pytest_sessionstart(session):
    if is_watched(session):
        resource.setrlimit(resource.RLIMIT_RTTIME, (MARK, resource.RLIM_INFINITY))


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session):
    if not is_watched(session):
        return
    deadline = time.monotonic() + ENDING_SECONDS
    while (left := strays()) and time.monotonic() < deadline:
        time.sleep(0.05)
    for pid, command in left.items():
        print(f"\nThe tests left process {pid} running: {command:.300}")
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def strays():
    """Give the command of each process of this run, except those that end with this one."""
    helpers = (forkserver._forkserver._forkserver_pid, resource_tracker._resource_tracker._pid)
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if int(folder.name) in (os.getpid(), *helpers):
                continue
            is_ours = f" {MARK} " in (folder / "limits").read_text()
            if is_ours and (command := (folder / "cmdline").read_bytes()):  # a zombie has none
                found[int(folder.name)] = command.replace(b"\0", b" ").decode(errors="replace")
    return found

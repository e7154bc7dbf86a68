"""The first program inside a sandbox. It needs only the standard library.

It stays as process 1, to count the CPU time of the processes that end. Its child gives up its
rights, hands the league a socket on the private loopback, makes the bot's files, and becomes the
bot. The build writes to stdout, and the bot to stderr. A bot that reads lines gets pipes of its own
as stdin and stdout.
"""

import ctypes
import json
import os
import resource
import shlex
import signal
import socket
import struct
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

HOME, PROGRAMS = Path("/tmp/bot"), Path("/tmp/bin")
WRITABLE = (Path("/tmp"), Path("/dev/shm"))
KERNELS = "tmp/.cache/simplerace/kernels"

PR_SET_DUMPABLE, PR_SET_SECCOMP, SECCOMP_MODE_FILTER = 4, 22, 2
PTRACE_CONT, PTRACE_SEIZE, PTRACE_LISTEN, PTRACE_EVENT_STOP = 7, 0x4206, 0x4208, 128
TRACE_DESCENDANTS = 2 | 4 | 8  # PTRACE_O_TRACEFORK, TRACEVFORK and TRACECLONE
ALL_CHILDREN = 0x40000000  # __WALL
LIBC = ctypes.CDLL(None, use_errno=True)


def main(config: dict[str, Any]) -> None:
    # uvloop hands on every inheritable descriptor, such as a worker's pipes to the league.
    names = ("control", "entry", "ended", "built", "draft", "kernels")
    close_all_but(*(config[name] for name in names), *config["lines"])
    Path("/proc/self/oom_score_adj").write_text("1000")  # short of memory, the host ends bots first
    wait_here, release = os.pipe()
    if bot := os.fork():
        call("ptrace", PTRACE_SEIZE, bot, 0, TRACE_DESCENDANTS)
        call("prctl", PR_SET_DUMPABLE, 0)  # so that the bot cannot reach our memory or files
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # process 1 gets only signals that it handles
        os.write(release, b"!")
        close_all_but(config["ended"])
        count_ended(bot, config["ended"])
    os.read(wait_here, 1)
    os.close(config["ended"])
    give_up_rights(config)
    become_bot(config)


def call(function: str, *arguments: int) -> None:
    if getattr(LIBC, function)(*map(ctypes.c_ulong, arguments)) == -1:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")


def close_all_but(*kept: int | None) -> None:
    for descriptor in {int(each.name) for each in Path("/proc/self/fd").iterdir()}:
        if descriptor not in (0, 1, 2, *kept):
            os.closerange(descriptor, descriptor + 1)  # the listing's own is closed already


def count_ended(bot: int, report: int) -> NoReturn:
    """Write the CPU seconds of all ended processes to `report`, and end as the bot does.

    The kernel forgets the time of a child whose parent ignores SIGCHLD, but shows it to a tracer
    first. A seccomp filter cannot tell ignoring that signal from handling it.
    """
    seconds = 0.0
    while True:
        changed = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT | ALL_CHILDREN)
        assert changed
        pid, used = changed.si_pid, 0.0
        with suppress(OSError):  # a thread has no such clock, and its process's clock counts it
            used = time.clock_gettime(~pid << 3 | 2)
        if changed.si_code in (os.CLD_TRAPPED, os.CLD_STOPPED):
            resume(pid, changed.si_status)
            continue
        seconds += used
        os.pwrite(report, struct.pack("d", seconds), 0)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, ALL_CHILDREN)[1])
        if pid == bot:
            os._exit(code if code >= 0 else 128 - code)


def resume(pid: int, status: int) -> None:
    """Let a traced thread do what it would have done untraced."""
    event, number = divmod(status, 256)
    with suppress(ProcessLookupError):  # it was killed meanwhile
        if event == PTRACE_EVENT_STOP and number != signal.SIGTRAP:
            call("ptrace", PTRACE_LISTEN, pid, 0, 0)
        else:
            call("ptrace", PTRACE_CONT, pid, 0, 0 if event else number)


def give_up_rights(config: dict[str, Any]) -> None:
    if config["uid"]:
        os.setgroups([])
        os.setgid(config["uid"])
        os.setuid(config["uid"])
    call("prctl", PR_SET_DUMPABLE, 0)  # until exec, so that the build cannot reach the draft
    for name, limit in config["rlimits"].items():
        kind = getattr(resource, name)
        _, ceiling = resource.getrlimit(kind)
        lower = limit if ceiling == resource.RLIM_INFINITY else min(limit, ceiling)
        resource.setrlimit(kind, (lower, lower))
    code = bytes.fromhex(config["seccomp"])
    instructions = ctypes.create_string_buffer(code)
    header = struct.pack("HP", len(code) // 8, ctypes.addressof(instructions))
    program = ctypes.create_string_buffer(header)
    call("prctl", PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(program))


def become_bot(config: dict[str, Any]) -> None:
    with socket.socket(fileno=config["control"]) as league:
        kind = socket.SOCK_DGRAM if config["udp"] else socket.SOCK_STREAM
        with socket.socket(type=kind) as listener:
            listener.bind(("127.0.0.1", config["port"]))
            if not config["udp"]:
                listener.listen()
            if config["protocol"] == "legacy":
                os.environ["SIMPLERACE_PORT"] = str(config["port"])
            elif not config["protocol"]:
                os.environ["SIMPLERACE_SERVER"] = f"127.0.0.1:{listener.getsockname()[1]}"
            socket.send_fds(league, [b"ready"], [listener.fileno(), os.open("/tmp", os.O_RDONLY)])
        mounts = writable_places()  # such as a Python that the host keeps under /tmp
        if config["built"]:
            restore(config["built"])
        else:
            unpack(config["entry"], config["files"])
            if config["build"]:
                build(config["build"], HOME / (config["folder"] or ""))
        if config["draft"]:
            save(config["draft"], mounts, config["max_build_bytes"])
        if config["kernels"]:
            with suppress(OSError):  # the build has put something in their way
                restore(config["kernels"], KERNELS)
        league.send(b"built")
    os.chdir(HOME / (config["folder"] or ""))
    os.dup2(2, 1)
    for standard, pipe in enumerate(config["lines"]):
        os.dup2(pipe, standard)
        os.close(pipe)
    os.execv("/bin/sh", ["sh", "-c", config["run"]])


def unpack(entry: int, files: dict[str, str]) -> None:
    import zipfile  # every start waits for the imports at the top, and needs only some of these

    HOME.mkdir()
    PROGRAMS.mkdir()
    for name in ("python", "python3"):
        (PROGRAMS / name).write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
        (PROGRAMS / name).chmod(0o755)
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
    with os.fdopen(entry, "rb") as file, zipfile.ZipFile(file) as archive:
        archive.extractall(HOME)
        for name in archive.namelist():
            (HOME / name).chmod(0o755)


def build(command: str, folder: Path) -> None:
    import subprocess

    if code := subprocess.call(command, shell=True, stderr=1, cwd=folder):
        sys.exit(code if code > 0 else 128 - code)
    with suppress(ProcessLookupError):
        os.kill(-1, signal.SIGKILL)  # what it left running, which no later start would have


def writable_places() -> set[Path]:
    return {path for folder in WRITABLE for path in folder.iterdir()}


def save(draft: int, left_out: set[Path], max_bytes: int) -> None:
    """Write the bot's files as a tar, with links as links. If that fails, leave the draft empty."""
    import tarfile

    def within_limit(member: tarfile.TarInfo) -> tarfile.TarInfo:
        if file.tell() + member.size > max_bytes:  # a sparse file can be larger than the disk
            raise OSError("too large to keep")
        return member

    try:
        with (
            os.fdopen(draft, "wb", closefd=False) as file,
            tarfile.open(fileobj=file, mode="w") as tar,
        ):
            for path in sorted(writable_places() - left_out):
                tar.add(path, filter=within_limit)
    except (OSError, RecursionError):
        os.ftruncate(draft, 0)
    os.close(draft)


def restore(saved: int, prefix: str = "") -> None:
    import tarfile

    with os.fdopen(saved, "rb") as file, tarfile.open(fileobj=file, mode="r:") as tar:
        tar.extraction_filter = lambda member, _: member  # we have only the bot's own rights
        tar.extractall("/", [member for member in tar if member.name.startswith(prefix)])


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))

"""The first program inside a sandbox. It needs only the standard library.

It gives up its rights, hands the league a socket on the private loopback, unpacks and builds the
entry, and becomes the bot. The build writes to stdout, and the bot to stderr. A bot that reads
lines gets pipes of its own as stdin and stdout.
"""

import json
import os
import resource
import shlex
import socket
import sys
import zipfile
from pathlib import Path
from typing import Any


def main(config: dict[str, Any]) -> None:
    # uvloop hands on every inheritable descriptor, such as a worker's pipes to the league.
    inherited = {int(each.name) for each in Path("/proc/self/fd").iterdir()}
    for descriptor in inherited - {0, 1, 2, config["control"], config["entry"], *config["lines"]}:
        os.closerange(descriptor, descriptor + 1)  # the listing's own is closed already
    Path("/proc/self/oom_score_adj").write_text("1000")  # short of memory, the host ends bots first
    if config["uid"]:
        os.setgroups([])
        os.setgid(config["uid"])
        os.setuid(config["uid"])
    for name, limit in config["rlimits"].items():
        kind = getattr(resource, name)
        _, ceiling = resource.getrlimit(kind)
        lower = limit if ceiling == resource.RLIM_INFINITY else min(limit, ceiling)
        resource.setrlimit(kind, (lower, lower))

    home, programs = Path("/tmp/bot"), Path("/tmp/bin")
    home.mkdir()
    programs.mkdir()
    for name in ("python", "python3"):
        (programs / name).write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
        (programs / name).chmod(0o755)
    for name, text in config["files"].items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
    os.chdir(home)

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
        with os.fdopen(config["entry"], "rb") as file, zipfile.ZipFile(file) as archive:
            archive.extractall()
            for name in archive.namelist():
                Path(name).chmod(0o755)
        if config["build"]:
            import subprocess  # every job waits for these imports, and few entries have a build

            if code := subprocess.call(config["build"], shell=True, stderr=1):
                sys.exit(code if code > 0 else 128 - code)
        league.send(b"built")
    os.dup2(2, 1)
    for standard, pipe in enumerate(config["lines"]):
        os.dup2(pipe, standard)
        os.close(pipe)
    os.execv("/bin/sh", ["sh", "-c", config["run"]])


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))

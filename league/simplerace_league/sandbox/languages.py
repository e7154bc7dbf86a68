"""The languages that this host can build. Trying takes seconds, so the answer is kept in a file."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from simplerace_league.sandbox import probe
from simplerace_league.sandbox.bubblewrap import Host, environment
from simplerace_protocol.errors import UserError
from simplerace_protocol.files import write_atomically
from simplerace_server.launch.bundle import Manifest

FILE = ".languages.json"
USUAL_PROGRAMS = (
    *("c++", "cargo", "cc", "clang", "clang++", "cmake", "dotnet", "g++", "gcc", "go", "java"),
    *("javac", "julia", "kotlinc", "lua", "make", "mvn", "node", "npm", "perl", "php", "Rscript"),
    *("ruby", "rustc"),
)


class Sample(NamedTuple):
    """A program that does nothing. `works` builds and runs it."""

    file: str
    source: str
    works: str
    version: str


SAMPLES = {
    "Python": Sample("a.py", "pass", "python a.py", "python -V"),
    "Java": Sample(
        "A.java",
        "class A { public static void main(String[] args) {} }",
        "javac A.java && java -cp . A",
        "javac -version",
    ),
    "JavaScript": Sample("a.js", "0", "node a.js", "node --version"),
    "C": Sample("a.c", "#include <stdio.h>\nint main() {}", "cc a.c && ./a.out", "cc --version"),
    "C++": Sample(
        "a.cc", "#include <cstdio>\nint main() {}", "c++ a.cc && ./a.out", "c++ --version"
    ),
    "Rust": Sample("a.rs", "fn main() {}", "rustc a.rs && ./a", "rustc --version"),
    "Go": Sample("a.go", "package main\nfunc main() {}", "go build a.go && ./a", "go version"),
    "Perl": Sample("a.pl", "use strict;", "perl a.pl", "perl -e 'print $^V'"),
}


class LanguageCheck(NamedTuple):
    language: str
    tool: str | None  # the program and its version, if it works
    problem: str | None  # if it is installed, and does not work


async def try_languages(host: Host) -> list[LanguageCheck]:
    """Builds and runs a program in each, as an entry would be, and keeps the answer."""
    checks = [await _try(language, sample, host) for language, sample in SAMPLES.items()]
    keep_languages(host, checks)
    return checks


def keep_languages(host: Host, checks: list[LanguageCheck]) -> None:
    found = {each.language: each.tool for each in checks if each.tool}
    text = json.dumps({"host": _key(host), "languages": found})
    write_atomically(host.league_folder / FILE, text.encode())


def known_languages(host: Host) -> dict[str, str]:
    """Read the languages that were found to work, each with its program and version.

    There are none until they are tried with these settings.
    """
    try:
        kept = json.loads((host.league_folder / FILE).read_bytes())
    except (OSError, json.JSONDecodeError):
        return {}
    return dict(kept["languages"]) if kept["host"] == _key(host) else {}


def require_program(manifest: Manifest, host: Host) -> None:
    """Refuse a bot whose first command begins with a program that this host lacks."""
    if not manifest.program or os.name != "posix":
        return
    variables = {"PATH": environment(host, "")["PATH"]} if host.sandboxed else None
    lookup = ["/bin/sh", "-c", 'command -v -- "$0"', manifest.program]  # it knows its own words too
    if subprocess.run(lookup, env=variables, stdout=subprocess.DEVNULL).returncode:
        raise UserError(
            "no_such_program",
            f"your bot needs the program {manifest.program}, which this league does not have",
            "use a language that the task names, or ask the organiser to install it",
        )


def usual_programs(host: Host) -> dict[str, bool]:
    """Say which of the usual compilers and interpreters this host has."""
    path = environment(host, "")["PATH"] if host.sandboxed else None
    return {name: bool(shutil.which(name, path=path)) for name in USUAL_PROGRAMS}


def _key(host: Host) -> str:
    return repr(host._replace(league_folder=Path()))


async def _try(language: str, sample: Sample, host: Host) -> LanguageCheck:
    program = sample.version.split()[0]
    build = f"{sample.works} && echo it works && {sample.version}"
    manifest = f'build = {json.dumps(build)}\nrun = "exit"'
    log, failure = await probe.try_build({sample.file: sample.source, "bot.toml": manifest}, host)
    _, worked, said = log.partition("it works")
    if worked:
        version = re.search(r"\d+(\.\d+)+|(?<=javac )\d+", said)
        return LanguageCheck(language, f"{program} {version[0]}" if version else program, None)
    if re.search(rf"\b{re.escape(program)}: (command )?not found", log):
        return LanguageCheck(language, None, None)
    return LanguageCheck(language, None, " ".join(f"{failure.problem}. {log[-300:]}".split()))

"""Hosts unlike the developer's: Windows's code pages, Ubuntu's AppArmor, and old versions."""

import csv
import os
import shutil
import sqlite3
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from simplerace_cli import train
from simplerace_cli.new import DEBIAN_JAR
from simplerace_league.sandbox import probe
from simplerace_server.launch.bundle import parse_manifest
from tests.league.harness import needs_sandbox
from tests.support import PLAIN, SCRIPTS, needs, skip_outside_ci


def test_output_redirected_in_a_windows_code_page_is_utf_8(cli):
    def redirected(*words):
        variables = os.environ | PLAIN | {"PYTHONIOENCODING": "cp1252"}
        command = [SCRIPTS / "simplerace", "league", *words]
        return subprocess.check_output(command, env=variables).decode()

    cli("league init course")
    Path("class.csv").write_text("team\nAda\nŁódź\n", encoding="utf-8")
    tokens = list(csv.DictReader(redirected("roster", "course", "class.csv").splitlines()))
    assert [row["team"] for row in tokens] == ["Ada", "Łódź"]
    assert cli("league roster course class.csv").stdout == "team,token\n"  # they were stored
    cli("league add course Łódź sensible")
    assert "Łódź" in redirected("standings", "course")


@pytest.mark.parametrize("line", ["new python", "league roster course"])
def test_a_missing_argument_is_named(cli, line):
    assert "Missing argument" in cli(line, code=2).stderr


def test_an_old_sqlite_is_named(cli, monkeypatch):
    cli("league init course")
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    for line in ("league init other", "league standings course"):
        assert "SQLite 3.35 or later, and this Python has 3.34.1" in cli(line, code=1).stderr


@pytest.mark.parametrize(
    ("version", "restricted", "said", "unsaid"),
    [
        ("0.6.1", "1", "bubblewrap 0.6.1 is too old; install 0.7 or later", "AppArmor"),
        ("0.10.0", "1", "AppArmor profile that grants `userns`", 'sandbox = "none"'),
        ("0.7.0", "0", "setting up uid map", "AppArmor"),
    ],
)
def test_doctor_says_why_bubblewrap_fails(
    cli, tmp_path, monkeypatch, version, restricted, said, unsaid
):
    needs_sandbox()
    (tmp_path / "bwrap").write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && echo bubblewrap {version} && exit\n'
        "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n"
    )
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    setting = tmp_path / probe.APPARMOR_RESTRICTION.name
    setting.write_text(f"{restricted}\n")
    monkeypatch.setattr(probe, "APPARMOR_RESTRICTION", setting)
    report = cli("league doctor", code=1).stdout
    assert said in report and unsaid not in report


def test_the_java_starter_needs_no_jar_program_and_no_path_separator(cli, tmp_path, monkeypatch):
    needs("javac", "java")
    if not DEBIAN_JAR.exists():
        skip_outside_ci("install libmsgpack-java")
    for program in ("javac", "java"):
        (tmp_path / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(tmp_path))
    cli("new java bot")
    manifest = parse_manifest(Path("bot/bot.toml").read_bytes())
    commands = f"{manifest.build} {manifest.run}".replace("-XX:", "")  # the JVM's own options
    assert not set(commands) & set(":;")
    cli("score bot --trials 1 --rule steps=5")


def test_this_matplotlib_draws_a_learning_curve(tmp_path):
    """Without the training, whose kernels are too slow to compile for `make test-lowest`."""
    file = SimpleNamespace(command="train", curve=[1.0, 3.0, 2.0])
    measure = SimpleNamespace(label="Score", mark=2.5, mark_label="sensible")
    assert train.plot(file, measure, tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")

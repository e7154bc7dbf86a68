"""A command starts quickly because it imports only what it needs."""

import subprocess
import sys

import pytest

from tests.support import SCRIPTS


@pytest.mark.parametrize(
    ("line", "unused"),
    [
        ("--version", {"typer", "rich", "pydantic", "simplerace_games"}),
        ("bots", {"simplerace_league", "simplerace_server", "numba"}),
        ("score gp --trials 1 --rule steps=2", {"simplerace_league", "numba", "numpy"}),
    ],
)
def test_a_command_imports_only_what_it_needs(line, unused):
    command = [sys.executable, "-X", "importtime", SCRIPTS / "simplerace", *line.split()]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {row.rpartition("|")[2].strip() for row in report.splitlines()}
    assert "simplerace_cli.main" in imported
    assert not unused & imported

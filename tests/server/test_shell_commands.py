"""One bot.toml makes a command for each platform's shell."""

import tomllib

import pytest

from simplerace_server.launch.processes import for_shell
from tests.support import ROOT


@pytest.mark.parametrize(
    ("command", "on_linux", "on_windows"),
    [
        ("./out/bot --map ./a/b", "./out/bot --map ./a/b", r".\out\bot --map ./a/b"),
        ("go build ./bot.go", "go build ./bot.go", "go build ./bot.go"),
        ("python ./bot.py", '"my python" ./bot.py', '"my python" ./bot.py'),
    ],
)
def test_only_the_program_is_rewritten(command, on_linux, on_windows):
    assert for_shell(command, "my python", "linux") == on_linux
    assert for_shell(command, "my python", "win32") == on_windows


@pytest.mark.parametrize("language", ["go", "rust"])
def test_a_compiled_starter_is_named_as_cmd_expects(language):
    template = (ROOT / "clients" / language / "template/bot.toml.in").read_text()
    run = tomllib.loads(template.replace("$choices", ""))["run"]
    assert for_shell(run, "python", "win32") == r".\bot"

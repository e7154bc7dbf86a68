"""When `score` builds a Java bot again. A script stands in for javac, and counts its calls."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from simplerace_cli.practice import launching
from tests.support import needs


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """A function that builds the folder `bot` as `score` does, and says whether javac ran."""
    needs("sh")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.delenv("CLASSPATH", raising=False)
    calls = tmp_path / "calls"
    Path("javac").write_text(f"#!/bin/sh\ntouch {calls}\ngrep good Bot.java > Bot.class\n")
    Path("javac").chmod(0o755)
    Path("bot").mkdir()
    Path("bot/Bot.java").write_text("good 1\n")
    Path("bot/bot.toml").write_text('build = "javac Bot.java"\nrun = "java Bot"')

    async def builds():
        calls.unlink(missing_ok=True)
        with ExitStack() as cleanup:
            program = launching.find_program("bot", "simplerace", cleanup, as_handed_in=True)
            await launching.build(program)
            assert (program.folder / "Bot.class").read_text() == Path("bot/Bot.java").read_text()
        return calls.exists()

    return builds


async def test_it_is_built_once_for_each_edit_whatever_the_files_time(builds):
    assert [await builds(), await builds()] == [True, False]
    for text in ("good 2\n", "good 1\n"):
        Path("bot/Bot.java").write_text(text)
        os.utime("bot/Bot.java", (0, 0))
        assert [await builds(), await builds()] == [True, False]


@pytest.mark.parametrize(
    "change",
    [
        lambda: Path("bot/Bot.class").unlink(),
        lambda: Path("bot/Bot.class").write_text("other"),
        lambda: Path("bot/.gitignore").write_text("*.class"),
        lambda: os.utime("javac", (0, 0)),
    ],
)
async def test_it_is_built_again_if_a_class_or_the_compiler_changes(builds, change):
    await builds()
    change()
    assert await builds()


async def test_a_build_that_failed_fails_again(builds):
    await builds()
    Path("bot/Bot.java").write_text("bad\n")
    for _ in range(2):
        with pytest.raises(launching.BotFailed):
            await builds()


@pytest.mark.parametrize("command", ["javac -cp /opt/a.jar Bot.java", "javac Bot.java && true"])
async def test_a_build_that_may_read_other_files_always_runs(builds, command):
    Path("bot/bot.toml").write_text(f'build = "{command}"\nrun = "java Bot"')
    assert [await builds(), await builds()] == [True, True]

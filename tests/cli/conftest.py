import gc
import sys
from subprocess import CompletedProcess
from textwrap import dedent

import pytest

from simplerace_cli.main import main


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """The command, run in this process to save its imports. Bots are still real processes."""
    monkeypatch.chdir(tmp_path)

    def run(line, code=0):
        words = line.split()
        monkeypatch.setattr(sys, "argv", ["simplerace", *words])
        with pytest.raises(SystemExit) as ended:
            main()
        gc.unfreeze()  # or this long-lived process would keep every test's garbage
        result = CompletedProcess(words, ended.value.code, *capfd.readouterr())
        assert result.returncode == code, result.stderr
        return result

    return run


@pytest.fixture
def write_bot(tmp_path):
    """Writes a bot whose `act` runs `body` and then drives as `sensible` does."""

    def write(body="pass", name="bot.py", before="", after=""):
        source = dedent("""\
            import os, sys, time
            from simplerace import run
            from simplerace_games.simplerace.house import sensible
            {before}
            class Bot:
                def start(self, trial):
                    self.trial, self.step = trial.number, -1
                def act(self, s):
                    self.step += 1
                    {body}
                    return sensible(s)
            run(Bot)
            {after}
        """).format(body=body, before=before, after=after)
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(source)
        return path

    return write

import os
import subprocess
import sys

import pytest
from hypothesis import settings

from simplerace_games import GAMES
from tests.support import server_process

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

# Hundreds of processes live for a second, which repays no thread pool or optimising compiler.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Fill numba's cache first, or every worker would compile every game."""
    code = "import simplerace_cli, simplerace_games as games; games.GAMES[{!r}].compile()"
    for process in [subprocess.Popen([sys.executable, "-c", code.format(game)]) for game in GAMES]:
        process.wait()


@pytest.fixture(scope="session")
def server():
    """A real `simplerace-server`, shared by the tests that leave it running."""
    with server_process(compiled=True) as process:
        yield process

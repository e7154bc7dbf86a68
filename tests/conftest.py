import os
import subprocess
import sys
import tempfile
import time
import uuid

import pytest
from hypothesis import settings

from simplerace_games.registry import built_in_games
from simplerace_server.launch import workers
from tests.forks import Forks
from tests.installing import install  # noqa: F401 (a fixture)
from tests.strays import pytest_sessionfinish, pytest_sessionstart  # noqa: F401 (hooks)
from tests.support import server_process

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

# Hundreds of processes live for a second, which repays no thread pool or optimising compiler.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"

CACHE = tempfile.TemporaryDirectory(prefix="simplerace-cache-")  # for kept builds
os.environ["SIMPLERACE_CACHE"] = CACHE.name
os.environ["SIMPLERACE_CONFIG"] = f"{CACHE.name}/config"  # never the user's own tokens

LONG_FILES = (
    "tests/bots/",
    "tests/cli/test_check.py",
    "tests/clients/test_kits.py",
    "tests/docs/test_commands.py",
    "tests/games/test_published_scores.py",
    "tests/league/test_recovery.py",
    "tests/plugins/test_whole_course.py",
    "tests/test_install.py",
    "tests/web/",
)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Fill numba's cache first, or every worker would compile every game."""
    code = "import simplerace_cli, simplerace_games as games; games.GAMES[{!r}].compile()"
    names = [game.name for game in built_in_games() if game.kernels]
    for process in [subprocess.Popen([sys.executable, "-c", code.format(name)]) for name in names]:
        process.wait()


def pytest_collection_modifyitems(items):
    """Start the long files first, so that no worker is left with one at the end."""
    items.sort(key=lambda item: not item.nodeid.startswith(LONG_FILES))


@pytest.fixture(scope="session", autouse=True)
def compiled_rules(request):
    """In a run of all tests the cache is full, and loading from it is soon repaid."""
    if hasattr(request.config, "workerinput"):
        for game in built_in_games():
            game.compile()


@pytest.fixture(autouse=True)
def forked_workers(monkeypatch):
    """A league's workers start in the usual way only under the installed commands."""
    monkeypatch.setattr(workers, "PROCESSES", Forks())


@pytest.fixture(autouse=True)
def own_logins(monkeypatch):
    """Each test begins with no saved token."""
    monkeypatch.setenv("SIMPLERACE_CONFIG", f"{CACHE.name}/config-{uuid.uuid4()}")


@pytest.fixture(scope="session")
def server():
    """A real `simplerace-server`, shared by the tests that leave it running."""
    with server_process(compiled=True) as process:
        yield process


@pytest.fixture
def set_tz():
    with pytest.MonkeyPatch.context() as patch:
        yield lambda name: (patch.setenv("TZ", name), time.tzset())
    time.tzset()

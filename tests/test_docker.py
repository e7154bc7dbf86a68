"""The container's scripts and seccomp profile, run without a container."""

import errno
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest
import trustme

from tests.league.harness import needs_sandbox
from tests.support import PLAIN, ROOT, SCRIPTS, free_port, needs, simplerace

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the container runs Linux")

UNDER_THE_PROFILE = """
import asyncio, ctypes, pathlib
from tests.league.harness import SENSIBLE, play_hosted, verdicts

print(ctypes.CDLL(None, use_errno=True).personality(0xFFFFFFFF), ctypes.get_errno())  # only asks
print(*verdicts(asyncio.run(play_hosted(pathlib.Path({folder!r}), SENSIBLE))[0]))
"""


@pytest.fixture(autouse=True)
def as_in_the_container(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(SCRIPTS), prepend=os.pathsep)


def variables():
    return os.environ | PLAIN | {"TMPDIR": os.path.realpath(".")}


def script(name, input=b""):
    return subprocess.run(ROOT / "docker" / name, input=input, capture_output=True, env=variables())


@contextmanager
def started(*flags):
    command = ["sh", ROOT / "docker/start", "--host", "127.0.0.1", f"--port={free_port()}", *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=variables(), text=True, **pipes) as server:
        try:
            assert any(line.startswith("Running the league") for line in server.stdout)
            yield
        finally:
            server.terminate()
        assert server.stderr.read() == ""  # a check every 30 seconds must not fill the log


@pytest.mark.parametrize("flags", ["--no-web", "--web-port 0 --tls-cert own.pem --require-token"])
def test_the_health_check_follows_the_servers_flags(flags):
    needs_sandbox()
    trustme.CA().issue_cert("example.edu").private_key_and_cert_chain_pem.write_to_path("own.pem")
    with started(*flags.split()):
        assert (checked := script("health")).returncode == 0, checked.stderr
        assert b"Stop it first" in script("restore").stderr
    assert script("health").returncode == 1


def test_a_second_backup_is_new_and_a_broken_one_replaces_nothing(tmp_path):
    league = tmp_path / "league"
    simplerace("league", "init", league)
    first = script("backup").stdout
    simplerace("league", "add", league, "Latecomer", "sensible")
    second = script("backup").stdout
    for archive, code, is_entered in [
        (first, 0, False),
        (second, 0, True),
        (first[:2000], 2, True),
    ]:
        assert script("restore", archive).returncode == code
        assert ("Latecomer" in simplerace("league", "standings", league).stdout) == is_entered
    assert len(list(tmp_path.glob("replaced-*/league.sqlite"))) == 2


def test_the_seccomp_profile_lets_a_hosted_bot_play_and_refuses_what_it_does_not_list(tmp_path):
    needs_sandbox()
    code = UNDER_THE_PROFILE.format(folder=str(tmp_path))
    command = [sys.executable, "-m", "tests.seccomp_profile", sys.executable, "-c", code]
    said = subprocess.check_output(command, cwd=ROOT, env=os.environ | PLAIN, text=True)
    assert said.splitlines() == [f"-1 {errno.ENOSYS}", "ok"]


def test_a_checkout_on_windows_changes_no_line_ends(tmp_path):
    needs("git")
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a checkout")
    names = ["docker/start", "docker/health", "tests/stored/v1/league/league.toml"]
    command = ["git", "-c", "core.autocrlf=true", "checkout-index", f"--prefix={tmp_path}/"]
    subprocess.run([*command, *names], cwd=ROOT, check=True)
    assert not any(b"\r" in (tmp_path / name).read_bytes() for name in names)

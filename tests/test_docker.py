"""The container's scripts and seccomp profile, run without a container."""

import errno
import os
import re
import subprocess
import sys
import tomllib
from contextlib import contextmanager

import pytest
import trustme
import yaml

from simplerace_web.handing_in import STOPPING_SECONDS
from tests.league.harness import needs_sandbox
from tests.support import PLAIN, ROOT, SCRIPTS, free_port, needs, simplerace

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the container runs Linux")

UNDER_THE_PROFILE = """
import asyncio, ctypes, pathlib, threading
from tests.league.harness import SENSIBLE, play_hosted, verdicts

threading.Thread().start()
print(ctypes.CDLL(None, use_errno=True).personality(0xFFFFFFFF), ctypes.get_errno())  # only asks
print(*verdicts(asyncio.run(play_hosted(pathlib.Path({folder!r}), SENSIBLE))[0]))
"""


@pytest.fixture(autouse=True)
def as_in_the_container(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(SCRIPTS), prepend=os.pathsep)


def variables():
    return os.environ | PLAIN | {"TMPDIR": os.path.realpath(".")}


def script(name, input=b"", *words):
    command = [ROOT / "docker" / name, *words]
    return subprocess.run(command, input=input, capture_output=True, env=variables())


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


def test_a_backup_of_release_1_1_0_is_restored(tmp_path):
    simplerace("league", "init", tmp_path / "old/league", "--name", "Earlier")
    backup = subprocess.check_output(["tar", "--create", "--file=-", "--directory=old", "league"])
    assert script("restore", backup).returncode == 0
    assert "Earlier" in (tmp_path / "league/league.toml").read_text()


@pytest.mark.slow
def test_a_backup_has_everything_or_one_league(tmp_path, monkeypatch):
    places = ["league", "ai", "bad", ".archive/old"]
    for place in places:
        simplerace("league", "init", tmp_path / place)
    (tmp_path / "bad/league.toml").write_text("format = ")
    own = ["administrator.token", "lti.json", "server.toml"]
    for name in own:
        (tmp_path / name).write_text(name)
    whole, one = script("backup").stdout, script("backup", b"", "ai").stdout
    assert script("backup", b"", "other").returncode == 1
    for at, (backup, words, code, leagues, files) in enumerate(
        [
            (whole, [], 1, {"league", "ai", ".archive/old"}, own),
            (whole, ["old"], 0, {".archive/old"}, []),
            (one, [], 0, {"ai"}, []),
            (one, ["league"], 1, set(), []),
        ]
    ):
        (volume := tmp_path / f"volume{at}").mkdir()
        monkeypatch.chdir(volume)
        assert script("restore", backup, *words).returncode == code
        assert {each for each in places if (volume / each / "league.sqlite").exists()} == leagues
        assert sorted(each.read_text() for each in volume.iterdir() if each.is_file()) == files
    assert len(list(tmp_path.glob("volume0/broken-*/league.sqlite"))) == 1


@pytest.mark.parametrize(
    ("engine", "refusal"),
    [
        pytest.param({}, errno.ENOSYS, id="recent"),
        pytest.param({"OLD_ENGINE": "1"}, errno.EPERM, id="docker-20.10"),
    ],
)
def test_the_seccomp_profile_lets_a_hosted_bot_play_and_refuses_what_it_does_not_list(
    tmp_path, engine, refusal
):
    needs_sandbox()
    code = UNDER_THE_PROFILE.format(folder=str(tmp_path))
    command = [sys.executable, "-m", "tests.seccomp_profile", sys.executable, "-c", code]
    said = subprocess.check_output(command, cwd=ROOT, env=os.environ | PLAIN | engine, text=True)
    assert said.splitlines() == [f"-1 {refusal}", "ok"]


def test_the_image_has_every_program_that_a_starter_names():
    debian_packages = {
        "cc": "g++",
        "go": "golang-go",
        "java": "default-jdk-headless",
        "javac": "default-jdk-headless",
        "node": "nodejs",
        "pkg-config": "pkgconf",
        "python": "python3-venv",
        "rustc": "rustc",
    }
    named = set()
    for path in ROOT.glob("clients/*/*/bot.toml*"):
        manifest = tomllib.loads(path.read_text().replace("$choices", ""))
        for command in (manifest.get("build", ""), manifest["run"]):
            named.update(re.findall(r"(?:^|\$\(|&& )(\w[\w+-]*)", command))
    assert named == set(debian_packages)
    dockerfile = (ROOT / "docker/Dockerfile").read_text()
    installed = re.search(r"apt-get install(.*?)&&", dockerfile, re.DOTALL)[1].split()
    assert set(debian_packages.values()) <= set(installed)


def test_the_images_debian_has_compilers_as_new_as_the_manual_asks_for():
    shipped = {"debian:trixie-slim": {"Rust": 85, "Go": 24}}  # the N of 1.N
    base = re.match(r"FROM (\S+)", (ROOT / "docker/Dockerfile").read_text())[1]
    manual = (ROOT / "docs/languages.md").read_text()
    for language, version in shipped[base].items():
        assert version >= int(re.search(rf"In {language} 1\.(\d+) or later", manual)[1])


def test_compose_waits_longer_than_the_server_waits_for_uploads():
    league = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]["league"]
    assert int(league["stop_grace_period"].removesuffix("s")) >= STOPPING_SECONDS + 10


def test_a_checkout_on_windows_changes_no_line_ends(tmp_path):
    needs("git")
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a checkout")
    names = ["docker/start", "docker/health", "tests/stored/v1/league/league.toml"]
    command = ["git", "-c", "core.autocrlf=true", "checkout-index", f"--prefix={tmp_path}/"]
    subprocess.run([*command, *names], cwd=ROOT, check=True)
    assert not any(b"\r" in (tmp_path / name).read_bytes() for name in names)

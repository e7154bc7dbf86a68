"""A client of the 2008 contest, over a real socket and in real time."""

import re
import subprocess

import pytest

from tests.games.harness import world
from tests.support import SCRIPTS, connect, free_port


@pytest.mark.slow
def test_a_client_plays_two_runs_and_the_server_hangs_up(tmp_path):
    (tmp_path / "near.wrld").write_text(world(-8, 0, 0, runs=2))
    port = free_port()
    flags = ["--game", "rover", "--map", tmp_path / "near.wrld", "--csv"]
    command = [SCRIPTS / "simplerace", "race", f"legacy:{port}", *flags]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as race,
        connect(port) as client,
    ):
        heard = client.recv(4096)
        assert heard == b"I 400.000 400.000 3000 30.000 60.000 20.000 20.0 60.0 ;"
        client.sendall(b"l;l;")  # before the run, so it has no effect
        while data := client.recv(4096):
            heard += data
            if b"T 0 " in data:
                client.sendall(b"x;b;a;a")
                client.sendall(b";")
            if b"E " in data:
                client.sendall(b"r;")
        score = int(race.communicate(timeout=30)[0].splitlines()[1].split(",")[1])
    home = r"h 0\.000 0\.000 5\.000 ;"
    run = rf"T 0 -- -8\.000 0\.000 0\.0 0\.000 {home}(?:T \d+00 [-a]- \S+ 0\.000 0\.0 \S+ {home})+"
    ends = re.fullmatch("I[^;]*;" + 2 * rf"{run}S (\d+) ;E (\d+) (\d+) ;", heard.decode()).groups()
    assert len(set(ends[:3])) == len(set(ends[3:])) == 1
    assert score == int(ends[0]) + int(ends[3]) and race.returncode == 0

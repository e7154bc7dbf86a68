"""Clients of the contests of 2007 and 2008, over real sockets."""

import json
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from simplerace_bots.gateways.simplerace import data_line
from simplerace_games.simplerace.rows import Sensors
from tests.support import SCRIPTS, connect, free_port

PLAY = "--seed 3 --trials 3 --rule steps=300 --csv"


def sensible_of_2007(port, on_reset="", ending="\n", starts_after=0, first=None):
    """Returns the first word of each line that it was sent."""
    heard = []
    with connect(port) as link, link.makefile() as lines:
        time.sleep(starts_after)
        for line in lines:
            kind, *values = line.split()
            heard.append(kind)
            answer = on_reset
            if kind == "data":
                speed, angle = float(values[1]), float(values[2])
                motor = 0 if speed > 14 else 1 if speed > 7 else 2
                answer = f"{first or 3 * motor + (0 if angle > 0 else 2)}{ending}"
            link.sendall(answer.encode())
    return heard


@pytest.mark.parametrize(
    "habits",
    [
        pytest.param({}, id="silent-on-reset"),
        pytest.param({"on_reset": "4\r\n", "ending": "\r\n"}, id="answers-reset"),
        pytest.param(
            {"on_reset": "0\n", "starts_after": 1.3}, id="answers-reset-after-a-slow-start"
        ),
    ],
)
@pytest.mark.slow
def test_sensible_gives_exactly_the_built_ins_results(cli, habits):
    port = free_port()
    with ThreadPoolExecutor() as pool:
        client = pool.submit(sensible_of_2007, port, **habits)
        result = cli(f"score legacy:{port} {PLAY}")
    assert f"127.0.0.1:{port}" in result.stderr
    assert result.stdout == cli(f"score sensible {PLAY}").stdout
    assert client.result() == (["reset"] + ["data"] * 300) * 9


def test_two_clients_race_each_other(cli):
    ports = free_port(), free_port()
    with ThreadPoolExecutor() as pool:
        for port in ports:
            pool.submit(sensible_of_2007, port, on_reset="4\n")
        rows = cli(f"race legacy:{ports[0]} legacy:{ports[1]} {PLAY}").stdout.splitlines()
    assert len(rows) == 4 and all(row.endswith(",0,ok,ok,") for row in rows[1:])


def test_a_wrong_command_and_a_wrong_port_are_named(cli):
    port = free_port()
    with ThreadPoolExecutor() as pool:
        pool.submit(sensible_of_2007, port, on_reset="4\n", first="9")
        assert "send a line with one digit" in cli(f"race legacy:{port}", code=1).stderr
    assert "names no port" in cli("race legacy:red", code=1).stderr


def test_a_data_line_has_22_values_in_the_old_order_each_followed_by_a_space():
    line = data_line(Sensors(*map(float, range(29))))
    columns = [*range(7), *range(11, 16), *range(17, 22), *range(23, 27)]
    assert line.decode() == "data true " + "".join(f"{column}.0 " for column in columns) + "\n"


@pytest.mark.slow
def test_a_client_plays_two_runs_and_the_server_hangs_up(tmp_path):
    speeds = {"maxSpeed": 20, "accel": 10, "brake": 3, "turn": 20, "hardTurn": 60, "rotAccel": 120}
    vehicle = speeds | {"frontView": 60, "rearView": 30}
    world = {"size": 400, "timeLimit": 3000, "vehicleParams": vehicle, "martianParams": vehicle}
    runs = [{"vehicle": {"x": -8, "y": 0, "dir": 0}, "enemies": []}] * 2
    (tmp_path / "near.wrld").write_text(
        json.dumps(world | {"craters": [], "boulders": [], "runs": runs})
    )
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

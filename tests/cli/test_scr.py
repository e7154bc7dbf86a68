"""A client of SCR over real UDP, which drives as the championship's SimpleDriver does."""

import re
import socket
import subprocess
from contextlib import contextmanager
from math import cos, radians, sin

import pytest

from simplerace_bots.gateways import circuit
from simplerace_protocol.errors import UserError
from tests.support import SCRIPTS, free_port

ANGLES = [-90, -75, -60, -45, -30, -20, -15, -10, -5, 0, 5, 10, 15, 20, 30, 45, 60, 75, 90]
NAMES = (
    "angle curLapTime damage distFromStart distRaced fuel gear lastLapTime opponents racePos rpm "
    "speedX speedY speedZ track trackPos wheelSpinVel z focus"
)
SHIFT_UP, SHIFT_DOWN = [5000, 6000, 6000, 6500, 7000, 1e9], [0, 2500, 3000, 3000, 3500, 3500]


def simple_driver(s):
    (speed,), (rpm,), gear = s["speedX"], s["rpm"], max(int(s["gear"][0]), 1)
    left, ahead, right = s["track"][8:11]
    wanted = 150
    if ahead <= 70 and ahead < max(left, right):
        across, along = ahead * sin(radians(5)), max(left, right) - ahead * cos(radians(5))
        wanted = 150 * ahead * along**2 / (across**2 + along**2) / 70
    pedal = max(-1, min(1, (wanted - speed) / 2))
    steer = (s["angle"][0] - 0.5 * s["trackPos"][0]) / (0.366519 * max(speed - 80, 1))
    gear += (rpm >= SHIFT_UP[gear - 1]) - (rpm <= SHIFT_DOWN[gear - 1])
    return f"(accel {max(pedal, 0)})(brake {max(-pedal, 0)})(gear {gear})(steer {steer})\0".encode()


@contextmanager
def race(*flags):
    address = "127.0.0.1", free_port(socket.SOCK_DGRAM)
    command = [SCRIPTS / "simplerace", "race", f"legacy:{address[1]}", "--game", "circuit", "--csv"]
    with (
        subprocess.Popen(
            [*command, *map(str, flags)], stdout=subprocess.PIPE, text=True
        ) as process,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        try:
            yield process, udp, address
        finally:
            process.terminate()


def identify(udp, address):
    udp.settimeout(0.2)
    while True:
        udp.sendto(f"SCR(init {' '.join(map(str, ANGLES))})".encode(), address)
        try:
            assert udp.recv(1000) == b"***identified***\0"
            return udp.settimeout(60)
        except TimeoutError:
            continue


def packets(udp, ending):
    while (data := udp.recv(2000)) != ending:
        assert len(data) < 1000 and re.fullmatch(rb"(\(\w+( [-+.e\d]+)+\))+\0", data)
        groups = (group.split() for group in re.findall(r"\((.*?)\)", data.decode()))
        yield {name: [float(value) for value in values] for name, *values in groups}


@pytest.mark.slow
def test_simple_driver_laps_restarts_and_is_shut_down():
    steps = 25_000  # it restarts after one lap
    with race("--trials", 2, "--rule", f"steps={steps}") as (process, udp, address):
        identify(udp, address)
        seen = []
        for s in packets(udp, b"***restart***\0"):
            seen.append(s)
            udp.sendto(b"(meta 1)" if s["lastLapTime"][0] else simple_driver(s), address)
        assert " ".join(seen[0]) == NAMES
        assert (seen[0]["curLapTime"], seen[50]["curLapTime"]) == ([-1], [0])
        assert seen[0]["track"][5] == pytest.approx(64.58, abs=0.5)  # at the client's own angle
        assert 70 < seen[-1]["lastLapTime"][0] < 100
        assert max(abs(s["trackPos"][0]) for s in seen) < 1

        identify(udp, address)
        for s in packets(udp, b"***shutdown***\0"):
            assert s["distRaced"] == [0]
            udp.sendto(b"(meta 1)", address)
            assert udp.recv(1000) == b"***restart***\0"
            identify(udp, address)  # for a race that there is not
            assert udp.recv(1000).startswith(b"(angle ")
        scores = [float(line.split(",")[1]) for line in process.stdout.readlines()[1:]]
        assert (process.wait(), scores) == (0, [pytest.approx(2158, abs=2), 0])


def test_a_client_that_quits_at_a_restart_drives_every_trial():
    """As snakeoil does, and the Java client and pyScrcClient with their one episode."""
    with race("--trials", 3, "--rule", "steps=100") as (process, udp, address):
        identify(udp, address)
        times = []
        for s in packets(udp, b"***shutdown***\0"):  # which takes no other word than this
            times += s["curLapTime"]
            udp.sendto(simple_driver(s).rstrip(b"\0"), address)
        scores = [float(line.split(",")[1]) for line in process.stdout.readlines()[1:]]
        assert (process.wait(), times.count(-1)) == (0, 3)
        assert scores == [scores[0]] * 3 and scores[0] > 3


def test_malformed_and_foreign_datagrams_change_nothing():
    with (
        race("--trials", 2, "--rule", "steps=150") as (process, udp, address),
        socket.socket(type=socket.SOCK_DGRAM) as stranger,
    ):
        drives = []
        for ending in (b"***restart***\0", b"***shutdown***\0"):
            identify(udp, address)
            drives.append([])
            for s in packets(udp, ending):
                drives[-1].append(s)
                if len(drives) == 2:
                    for junk in (b"", b"\xff" * 3000, b"(brake one)", b"(brake 1"):
                        udp.sendto(junk, address)
                    for order in (b"(meta 1)", b"(brake 1)", b"SCR(init)"):
                        stranger.sendto(order, address)
                udp.sendto(simple_driver(s), address)
        assert drives[0] == drives[1] and drives[0][-1]["distRaced"][0] > 10
        assert process.wait() == 0


@pytest.fixture
def restarted():
    """A gateway's client that asked for a restart, and missed the handshake that followed."""
    with (
        socket.socket(type=socket.SOCK_DGRAM) as port,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        port.bind(("127.0.0.1", 0))
        udp.connect(port.getsockname())
        udp.settimeout(60)
        client = circuit.Client(port)
        udp.send(b"SCR(init)")
        assert client.identify(60)
        udp.send(b"(accel 1.000)(meta 1.000)")
        client.ask(b"sensors")
        assert [udp.recv(99), udp.recv(99)] == [b"***identified***\0", b"***restart***\0"]
        assert not client.identify(0)
        yield client, udp


def test_a_client_may_come_back_late_from_a_new_socket(restarted):
    """As gym_torcs does, which repeats its request, and may train between episodes."""
    client, old = restarted
    with socket.socket(type=socket.SOCK_DGRAM) as new:
        new.connect(old.getpeername())
        new.settimeout(60)
        new.send(b"SCR(init)")
        old.send(b"(meta 1.000)")
        new.send(b"(steer 0.5)")
        assert client.ask(b"sensors").steer == 0.5
        assert [new.recv(99), new.recv(99)] == [b"***identified***\0", b"sensors"]


def test_a_client_may_drive_on_without_identifying(restarted):
    client, udp = restarted
    udp.send(b"(steer 0.5)")
    assert client.ask(b"sensors").steer == 0.5


def test_a_client_that_ran_out_of_episodes_is_named_as_the_cause(restarted, monkeypatch):
    monkeypatch.setattr(circuit, "SILENT_TICKS", 1)
    with pytest.raises(UserError, match="set its maxEpisodes"):
        restarted[0].ask(b"sensors")

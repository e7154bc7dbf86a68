"""The four SDKs and their starters."""

import asyncio
import json
import os
import re
import shutil
import socket
import struct
import subprocess
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

import msgpack
import pytest
import trustme

from simplerace_cli.new import DEBIAN_JAR
from simplerace_games import GAMES, hockey, rover
from simplerace_games.notes import STEP_IS_FULL, TRIAL_IS_FULL
from simplerace_protocol import MAX_REPLY_NOTE_BYTES
from simplerace_protocol.messages import to_wire
from simplerace_server.launch import bundle
from simplerace_server.launch.bundle import parse_manifest
from simplerace_server.play import practice
from simplerace_server.play.notes import BatchNotes
from simplerace_server.play.replay import Replay, playback
from tests.league.harness import play_hosted, verdicts
from tests.support import ROOT, SCRIPTS, needs, server_process, simplerace, skip_outside_ci

HERE = Path(__file__).parent
CONVERSATIONS = json.loads((HERE / "conversations.json").read_text())
TOOLS = {"python": [], "java": ["javac", "java"], "javascript": ["npm"], "c": ["cc", "c++"]}
SOURCES = {"python": "bot.py", "java": "Bot.java", "javascript": "bot.js", "c": "bot.c"}
SCORE = ["--seed", 5, "--trials", 4, "--rule", "steps=250", "--csv"]
PATH = f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture(autouse=True)
def no_extra_certificates(monkeypatch):
    """With this variable, Node reads every authority's certificate each time that it starts."""
    monkeypatch.delenv("NODE_EXTRA_CA_CERTS", raising=False)


@pytest.fixture(scope="module", params=TOOLS)
def language(request):
    needs(*TOOLS[request.param])
    library = {"java": DEBIAN_JAR, "c": Path("/usr/include/msgpack.h")}.get(request.param)
    if library and not library.exists():
        skip_outside_ci("install libmsgpack-java and libmsgpack-dev")
    return request.param


@pytest.fixture(scope="module")
def starter(language, tmp_path_factory):
    folder = tmp_path_factory.mktemp(language) / "my bot"
    assert not simplerace("new", language, folder).stderr
    return folder


@pytest.fixture(scope="module")
def bot(language, starter):
    """The test's own bot, built. The C one is compiled as C++, with the sanitizers."""
    folder = shutil.copytree(starter, starter.with_name("probe"))
    shutil.copy(HERE / "bots" / SOURCES[language], folder)
    manifest = parse_manifest((folder / "bot.toml").read_bytes())
    build = manifest.build or "true"
    if language == "c":
        flags = "-fsanitize=address,undefined -fno-sanitize-recover=all"
        build = f"cc {flags} -c simplerace.c && c++ {flags} -o bot bot.c simplerace.o -lmsgpackc"
    subprocess.run(build, shell=True, cwd=folder, check=True)
    (folder / "bot.toml").write_text(f'run = "{manifest.run}"')
    return folder


def launched(bot, arguments="", **variables):
    command = parse_manifest((bot / "bot.toml").read_bytes()).run
    return subprocess.Popen(
        f"exec {command} {arguments}",
        shell=True,
        cwd=bot,
        env=os.environ | {"PATH": PATH} | variables,
        stderr=subprocess.PIPE,
        text=True,
    )


def on_the_wire(message):
    if "rows" not in message:
        return message
    numbers = [number for row in message["rows"] for number in row]
    return message | {"rows": struct.pack(f"<{len(numbers)}d", *numbers)}


@pytest.mark.parametrize("name", CONVERSATIONS)
@pytest.mark.slow
def test_recorded_conversation(bot, name):
    converse(bot, "probe", *CONVERSATIONS[name])


def test_it_reads_the_rovers_objects(bot):
    welcome = to_wire(practice.welcome(GAMES["rover"]))
    (_, start, _), *_, (_, done) = (
        turn["server"] for turn in CONVERSATIONS["sensors and actions by name"] if "server" in turn
    )
    seen = {"first_person": dict.fromkeys(welcome["sensors"], 0), "third_person": {}}
    turns = [{"server": [welcome, start]}]
    for tick, (kinds, craters) in enumerate([(["crater", "martian", "crater"], 5), ([], 0)], 1):
        things = [rover.Thing(kind, 2.0**at, 9, 9, 0, 0)._asdict() for at, kind in enumerate(kinds)]
        turns += [
            {"server": [{"type": "frame", "tick": tick, "step": tick, "objects": things} | seen]},
            {"bot": {"type": "act", "tick": tick, "pedal": craters, "steering": len(kinds)}},
        ]
    converse(bot, "rover", *turns, {"server": [done]}, {"exit": 0})


def test_it_stops_in_another_game_than_the_one_it_names(bot):
    welcome = to_wire(practice.welcome(GAMES["hockey"]))
    says = "plays rover, not hockey; add --game rover"
    converse(bot, "rover", {"server": [welcome]}, {"exit": 1, "says": says})


def notes_sent(bot, lanes, depth, steps):
    """The notes of each reply, when all lanes are asked for theirs."""
    first, *_, last, ending = CONVERSATIONS["a state for each lane"]
    welcome, start, frames = first["server"]
    turns, replies = [{"server": [welcome, start | {"lanes": lanes, "notes": [*range(lanes)]}]}], []
    for step in range(steps):
        frame = frames | {"tick": step + 1, "step": step, "rows": [[depth, 0, 9]] * lanes}
        turns += [{"server": [frame]}, {"keep": replies}]
    converse(bot, "probe", *turns, last, ending)
    return [reply.get("notes", []) for reply in replies]


def test_a_careless_note_is_cut_mended_or_named(bot):
    kept = BatchNotes([0], [0])
    kept.take(0, *notes_sent(bot, lanes=2, depth=21, steps=1))
    invalid, huge, nan, no_points, many_points = (text for _, _, text in kept.of_lane[0])
    assert re.fullmatch("a[? \ufffd]+", invalid)
    assert huge == "é" * 1000
    assert "finite" in nan
    assert "polygon" in no_points
    assert "400 pairs" in many_points or many_points == STEP_IS_FULL


def test_a_flood_of_notes_in_every_lane_fits_in_a_reply(bot):
    (notes,) = notes_sent(bot, lanes=20, depth=22, steps=1)
    assert len(msgpack.packb(notes)) <= MAX_REPLY_NOTE_BYTES
    assert [lane for lane, _, text in notes if text == STEP_IS_FULL] == [*range(20)]


def test_notes_stop_just_where_the_server_would_stop_them(bot):
    expected, sent = BatchNotes([0], [0]), []
    for step, notes in enumerate(notes_sent(bot, lanes=2, depth=22, steps=135)):
        expected.take(step, [[0, "note", "x" * 100]] * 100)
        sent += [[step, *note] for lane, *note in notes if lane == 0]
    assert sent == expected.of_lane[0]
    assert sent[-1][-1] == TRIAL_IS_FULL


def converse(bot, argument, *conversation):
    *turns, ending = conversation
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        process = launched(bot, argument, SIMPLERACE_SERVER=address, SIMPLERACE_TOKEN="ticket")
        connection, _ = listener.accept()
    connection.settimeout(60)
    with process, connection, connection.makefile("rb") as heard:

        def receive():
            return msgpack.unpackb(heard.read(int.from_bytes(heard.read(4))))

        hello = receive()
        assert [hello[key] for key in ("type", "protocol", "token")] == ["hello", 1, "ticket"]
        assert hello["lanes"] == 1000
        for turn in turns:
            if "keep" in turn:
                turn["keep"].append(receive())
            if "bot" in turn:
                assert receive() == on_the_wire(turn["bot"])
            bodies = [msgpack.packb(on_the_wire(each)) for each in turn.get("server", [])]
            framed = b"".join(len(body).to_bytes(4) + body for body in bodies)
            connection.sendall(framed + turn.get("text", "").encode())
        with suppress(OSError):  # it has gone already
            connection.shutdown(socket.SHUT_WR)
        said = process.communicate(timeout=60)[1]
        assert process.returncode == ending["exit"], said
        assert ending.get("says", "") in said
        assert "Sanitizer" not in said
        with suppress(ConnectionResetError):  # it left some of ours unread
            assert heard.read() == b""


@cache
def scores_of(bot):
    return simplerace("score", bot, *SCORE).stdout


@pytest.mark.parametrize("lanes", [1, 3])
@pytest.mark.slow
def test_sensible_gives_exactly_the_built_ins_results(bot, lanes):
    assert simplerace("score", bot, *SCORE, "--lanes", lanes).stdout == scores_of("sensible")


def test_it_plays_hockey_by_name(bot, tmp_path):
    command = parse_manifest((bot / "bot.toml").read_bytes()).run
    (tmp_path / "bot.toml").write_text(f"run = \"cd '{bot}' && {command} hockey\"")
    flags = "--game", "hockey", "--seed", 1, "--trials", 3, "--rule", "steps=300"
    simplerace("race", tmp_path, *flags, "--replay", tmp_path / "r")
    replay = Replay.from_bytes((tmp_path / "r").read_bytes())
    batches = playback(replay, replay.trials[2:])
    seen = hockey.Sensors(*next(batches).sensors[0])
    for batch in islice(batches, 100):
        push = [(seen.puck_x - seen.left_x) / 8, (seen.puck_y - seen.left_y) / 8]
        assert batch.actions[0].tolist() == pytest.approx(2 * push, abs=2**-14)
        seen = hockey.Sensors(*batch.sensors[0])


@pytest.mark.slow
def test_started_cold_and_by_hand_it_acts_on_step_0_and_prints_its_score(bot, server):
    with launched(bot, SIMPLERACE_SERVER=server.address) as process:
        assert re.search(r"Mean score \d+\.00.* late steps: 0", process.communicate()[1])


def test_with_no_server_it_says_what_to_do(bot):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with launched(bot, SIMPLERACE_SERVER=f"127.0.0.1:{unused.getsockname()[1]}") as process:
            assert "Start simplerace-server there" in process.communicate()[1]
    assert process.returncode == 1


@pytest.fixture(scope="module")
def tls_server(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "own")
    with server_process("--tls-cert", folder / "own") as process:
        yield f"tls://{process.address}", folder


@pytest.mark.slow
def test_tls_is_used_only_with_a_trusted_certificate(language, bot, tls_server):
    address, folder = tls_server
    with launched(bot, SIMPLERACE_SERVER=address) as process:
        assert ("no TLS" if language == "c" else "cannot connect") in process.communicate()[1]
    if language == "c":
        return
    if language == "java":
        keytool = "keytool -importcert -noprompt -file ca.pem -keystore ca.p12 -storepass secret"
        subprocess.run(keytool.split(), cwd=folder, check=True, capture_output=True)
    store = "-Djavax.net.ssl.trustStore"
    trust = {
        "SSL_CERT_FILE": str(folder / "ca.pem"),
        "NODE_EXTRA_CA_CERTS": str(folder / "ca.pem"),
        "JDK_JAVA_OPTIONS": f"{store}={folder / 'ca.p12'} {store}Password=secret",
    }
    with launched(bot, SIMPLERACE_SERVER=address, **trust) as process:
        assert "Mean score" in process.communicate()[1]


def hosted(starter, folder):
    options = {"trials": 5, "steps": 1000, "step_ms": 1}
    (side,) = asyncio.run(play_hosted(folder, bundle.read_bot(starter), **options))
    return side


@pytest.fixture(scope="module")
def pythons_trials(tmp_path_factory):
    return hosted(ROOT / "clients/python/starter", tmp_path_factory.mktemp("league")).trials


@pytest.mark.slow
def test_the_starter_is_on_time_in_the_sandbox_and_drives_as_the_others(
    starter, pythons_trials, tmp_path
):
    own = hosted(starter, tmp_path)
    assert verdicts(own) == {"ok"}, own.build_log + own.run_log
    assert [trial.late_steps for trial in own.trials] == [0] * 5
    assert own.trials == pythons_trials


@pytest.mark.slow
def test_check_passes_the_starter(starter):
    output = simplerace("check", starter).stdout
    assert re.findall(r"^\S+", output, re.MULTILINE) == ["ok"] * 9
    assert "random" not in output


@pytest.mark.parametrize(
    ("file", "pattern"),
    [
        ("java/sdk/simplerace/Sensors.java", r'return get\("(\w+)"\)'),
        ("javascript/sdk/simplerace.d.ts", r"\*/\n  (?!motor|steer|code)(\w+): number"),
        ("c/sdk/simplerace.h", r"\bX\((\w+)\)"),
    ],
)
def test_typed_sensors_are_those_of_the_game(file, pattern):
    found = re.findall(pattern, (ROOT / "clients" / file).read_text("utf-8"))
    assert found == list(GAMES["simplerace"].sensors)


def test_new_overwrites_nothing(tmp_path):
    (tmp_path / "bot.py").write_text("mine")
    assert "is not empty" in simplerace("new", "python", tmp_path, check=False).stderr
    assert (tmp_path / "bot.py").read_text() == "mine"


def test_the_manuals_bot_without_an_sdk_plays_as_sensible(tmp_path):
    needs("perl")
    page = (ROOT / "docs/languages.md").read_text("utf-8")
    (tmp_path / "bot.pl").write_text(page.split("```perl\n")[-1].split("```")[0])
    (tmp_path / "bot.toml").write_text('run = "perl bot.pl"')
    race = ["combined", "--seed", 5, "--csv"]
    assert (
        simplerace("race", tmp_path, *race).stdout == simplerace("race", "sensible", *race).stdout
    )

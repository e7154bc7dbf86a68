"""What the pages show, against a real server."""

import json
import os
import re
import socket
import subprocess
import sys
from contextlib import closing

import pytest
from jsonschema import Draft202012Validator

from simplerace._connection import ServerConnection
from tests.docs.harness import examples, read
from tests.support import ROOT, simplerace

SCHEMA = Draft202012Validator(json.loads((ROOT / "docs/protocol.schema.json").read_text("utf-8")))
HELLO = {"type": "hello", "protocol": 1, "name": "me"}


@pytest.mark.parametrize(
    "code",
    [
        pytest.param(code, id=f"{page}-{number}")
        for page in (
            "README.md",
            "docs/bots.md",
            "docs/debugging.md",
            "docs/protocol.md",
            "docs/guides/researcher.md",
        )
        for number, code in enumerate(examples(page))
    ],
)
@pytest.mark.slow
def test_example_plays_to_the_end(code, server):
    result = subprocess.run(
        [sys.executable, "-c", code],
        env={**os.environ, "SIMPLERACE_SERVER": server.address},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=60,
    )
    assert result.returncode == 0, result.stdout
    assert re.search(r"(Mean score|CompetitionScore) \d", result.stdout), result.stdout


def test_the_raw_bot_scores_as_the_readmes_does(tmp_path):
    results = []
    for page in ("README.md", "docs/protocol.md"):
        (tmp_path / "bot.py").write_text(examples(page)[0], "utf-8")
        flags = "--seed", 1, "--trials", 2, "--rule", "steps=300", "--json"
        results.append(json.loads(simplerace("race", tmp_path / "bot.py", *flags).stdout))
    assert results[0] == results[1]
    assert results[0]["mean"] > 0


def test_the_conversation_is_what_a_server_says(server):
    def rounded(line):
        return json.loads(line, parse_float=lambda text: round(float(text), 9))

    lines = re.findall(r"^([→←]) (\{.*)", read("docs/protocol.md"), re.MULTILINE)
    with socket.create_connection(("127.0.0.1", server.port), 30) as sock, sock.makefile() as heard:
        for arrow, line in lines:
            SCHEMA.validate(json.loads(line))
            if arrow == "→":
                sock.sendall(f"{line}\n".encode())
            else:
                assert rounded(heard.readline()) == rounded(line)
    assert json.loads(lines[-1][1])["type"] == "done"


@pytest.mark.parametrize(
    ("wishes", "last", "types"),
    [
        pytest.param(
            {"lanes": 2, "play": {"mode": "score", "trials": 3, "rules": {"steps": 1}}},
            "done",
            {"hello", "welcome", "start", "frames", "acts", "frame", "act", "end", "done"},
            id="score",
        ),
        pytest.param(
            {"play": {"room": "schema"}}, "waiting", {"hello", "welcome", "waiting"}, id="room"
        ),
        pytest.param({"game": "chess"}, "error", {"hello", "error"}, id="error"),
    ],
)
def test_real_messages_fit_the_schema(wishes, last, types, server):
    messages = [HELLO | wishes]
    with closing(ServerConnection(server.address)) as wire:
        wire.send(messages[0])
        while messages[-1]["type"] != last:
            messages.append(message := wire.receive())
            if message["type"] in ("frame", "frames"):
                reply = {"type": "act", "motor": 1, "steer": 0}
                if message["type"] == "frames":
                    reply = {"type": "acts", "rows": bytes(32)}
                messages.append(reply | {"tick": message["tick"]})
                wire.send(messages[-1])
    assert {message["type"] for message in messages} == types
    for message in messages:
        SCHEMA.validate(message | ({"rows": message["rows"].hex()} if "rows" in message else {}))


@pytest.mark.parametrize(
    "message",
    [
        pytest.param(HELLO | {"lane": 2}, id="unknown-key"),
        pytest.param(HELLO | {"lanes": 1001}, id="too-many-lanes"),
        pytest.param(HELLO | {"play": {"trials": 0}}, id="no-trials"),
        pytest.param({"type": "act", "motor": 1, "steer": 0}, id="no-tick"),
        pytest.param({"type": "error", "code": "oops", "message": ""}, id="unknown-code"),
    ],
)
def test_the_schema_refuses(message):
    assert not SCHEMA.is_valid(message)
